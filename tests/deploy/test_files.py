"""The deployment files, checked by the tools that read them. No container is started."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from kubernetes_validate import validate

from tests.conftest import CHECKOUT
from tests.servers import program
from tickmood.core.settings.root import load_settings

ROLES = ["api", "ingest", "predict", "record", "score"]


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def deploy(tmp_path_factory):
    folder = shutil.copytree(CHECKOUT / "deploy", tmp_path_factory.mktemp("repository") / "deploy")
    shutil.copy(folder / "kubernetes/secrets.env.example", folder / "kubernetes/secrets.env")
    return folder


@pytest.fixture(scope="module")
def compose(deploy):
    secrets = {"POSTGRES_PASSWORD": "password", "TICKMOOD_API__TOKEN": "token"}
    command = [program("docker-compose"), "config", "--format", "json"]
    return json.loads(output(*command, cwd=deploy, env=os.environ | secrets))["services"]


@pytest.fixture(scope="module")
def manifests(deploy):
    return list(yaml.safe_load_all(output(program("kubectl"), "kustomize", deploy / "kubernetes")))


def test_compose_runs_each_role_with_settings_that_load(compose, deploy, monkeypatch):
    for role in ROLES:
        assert compose[role]["command"] == ["run", role]
    for name, value in compose["api"]["environment"].items():
        monkeypatch.setenv(name, value)
    settings = load_settings(deploy / "tickmood.toml")
    assert settings.bus.url == "kafka://kafka:9092"
    assert settings.api.token.get_secret_value() == "token"


def test_compose_publishes_only_the_api_and_only_on_loopback(compose):
    published = [(n, p["host_ip"]) for n, s in compose.items() for p in s.get("ports", [])]
    assert published == [("api", "127.0.0.1")]


def test_compose_refuses_to_start_without_its_secrets(deploy):
    command = [program("docker-compose"), "config"]
    done = subprocess.run(command, cwd=deploy, env={}, capture_output=True, text=True)
    assert done.returncode != 0
    assert "deploy/.env" in done.stderr


def test_manifests_match_the_kubernetes_schemas(manifests):
    assert len(manifests) == 10
    for manifest in manifests:
        validate(manifest, "1.33", strict=True)


def test_every_pod_has_probes_its_settings_and_no_root(manifests, deploy):
    pods = [m["spec"]["template"]["spec"] for m in manifests if m["kind"] == "Deployment"]
    made = {m["metadata"]["name"] for m in manifests if m["kind"] in ("ConfigMap", "Secret")}
    assert sorted(pod["containers"][0]["args"][1] for pod in pods) == ROLES
    for pod in pods:
        (container,) = pod["containers"]
        assert {"startupProbe", "livenessProbe"} <= set(container)
        assert pod["securityContext"]["runAsNonRoot"]
        (settings,) = [v["configMap"]["name"] for v in pod["volumes"] if "configMap" in v]
        assert {settings, container["envFrom"][0]["secretRef"]["name"]} == made
    (scaler,) = [m for m in manifests if m["kind"] == "HorizontalPodAutoscaler"]
    bus = load_settings(deploy / "kubernetes/tickmood.toml").bus
    assert scaler["spec"]["maxReplicas"] == bus.partitions


def test_systemd_accepts_the_units(deploy):
    unit = deploy / "systemd/tickmood@.service"
    unit.write_text(unit.read_text().replace("/opt/tickmood/bin", str(Path(sys.executable).parent)))
    units = [unit.with_name("tickmood@score.service"), unit.with_name("tickmood.target")]
    complaints = output(program("systemd-analyze"), "verify", *units).splitlines()
    assert [line for line in complaints if "tickmood" in line] == []


def test_the_image_copies_files_that_exist_and_drops_root(deploy):
    lines = [line.split() for line in (deploy / "Dockerfile").read_text().splitlines() if line]
    let_through = (deploy / "Dockerfile.dockerignore").read_text().split()
    copies = [line[1:-1] for line in lines if line[0] == "COPY" and "--from" not in line[1]]
    assert copies
    for source in (source for sources in copies for source in sources):
        assert (CHECKOUT / source).exists()
        assert f"!{source}" in let_through
    assert [line[1] for line in lines if line[0] == "USER"] == ["10001"]
