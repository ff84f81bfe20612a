"""The bus on a broker that asks for TLS, and for a password or a client certificate."""

import asyncio
import subprocess
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from tests.kafka import INSTALLED, Broker, bus_settings
from tests.servers import free_ports, program
from tickmood.bus.interface import BusError
from tickmood.bus.kafka import KafkaBus
from tickmood.core.settings.plumbing import BusSettings

JAVA = INSTALLED.parent / "java" / "bin"
PASSWORD = "open-sesame"
LOGIN = "org.apache.kafka.common.security"


def run(folder, *command):
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def certify(folder, name):
    """A self-signed certificate for 127.0.0.1 in NAME.crt, and with its key in NAME.pem."""
    run(
        *(folder, program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"),
        *("-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"),
        *("-keyout", f"{name}.key", "-out", f"{name}.crt"),
    )
    both = [(folder / f"{name}.{part}").read_text() for part in ("key", "crt")]
    (folder / f"{name}.pem").write_text("".join(both))


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure-kafka")
    sasl, mutual = free_ports(2)
    jaas = "listener.name.sasl_ssl.{}.sasl.jaas.config"

    def settings(port):
        scram = f"{LOGIN}.scram.ScramLoginModule required;"
        return [
            f"listeners=PLAINTEXT://127.0.0.1:{port},"
            f"SASL_SSL://127.0.0.1:{sasl},SSL://127.0.0.1:{mutual}",
            *(f"ssl.keystore.location={folder}/broker.p12", "ssl.keystore.type=PKCS12"),
            *(f"ssl.truststore.location={folder}/clients.jks", "ssl.client.auth=required"),
            *(f"ssl.{store}.password={PASSWORD}" for store in ("keystore", "truststore")),
            "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            f'{jaas.format("plain")}={LOGIN}.plain.PlainLoginModule required user_me="{PASSWORD}";',
            *(f"{jaas.format(f'scram-sha-{bits}')}={scram}" for bits in (256, 512)),
        ]

    broker = Broker(folder, settings)
    for name in ("broker", "client"):
        certify(folder, name)
    run(
        *(folder, program("openssl"), "pkcs12", "-export", "-in", "broker.pem"),
        *("-out", "broker.p12", "-passout", f"pass:{PASSWORD}"),
    )
    run(
        *(folder, JAVA / "keytool", "-importcert", "-noprompt", "-file", "client.crt"),
        *("-keystore", "clients.jks", "-storepass", PASSWORD),
    )
    try:
        broker.start()
        run(
            *(folder, JAVA / "java", "-classpath", f"{INSTALLED.parent}/jars/*"),
            *("kafka.admin.ConfigCommand", "--zookeeper", f"127.0.0.1:{broker.zookeeper_port}"),
            *("--alter", "--entity-type", "users", "--entity-name", "me", "--add-config"),
            f"SCRAM-SHA-256=[password={PASSWORD}],SCRAM-SHA-512=[password={PASSWORD}]",
        )
        tls = {"tls": True, "ca_file": folder / "broker.crt"}
        login = {"sasl": "PLAIN", "username": "me", "password": PASSWORD}
        yield SimpleNamespace(
            sasl=bus_settings(f"127.0.0.1:{sasl}") | tls | login,
            mutual=bus_settings(f"127.0.0.1:{mutual}") | tls | {"cert_file": folder / "client.pem"},
        )
    finally:
        broker.stop()


async def round_trip(settings, payload):
    async with aclosing(KafkaBus(BusSettings(**settings))) as bus, asyncio.timeout(120):
        while True:
            try:
                await bus.send("texts", [(0, payload)])
                break
            except BusError as error:
                if "being created" not in str(error):
                    raise
        subscription = await bus.subscribe("texts")
        while payload not in [message.payload for message in await subscription.poll(0.2)]:
            pass
        await subscription.close()


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
async def test_messages_pass_with_a_password_over_tls(secure, mechanism):
    await round_trip(secure.sasl | {"sasl": mechanism}, mechanism.encode())


async def test_messages_pass_with_a_client_certificate(secure):
    await round_trip(secure.mutual, b"certified")


@pytest.mark.parametrize(
    ("listener", "fault"),
    [
        ("sasl", {"password": "a-wrong-guess"}),
        ("sasl", {"ca_file": None}),
        ("sasl", {"tls": False}),
        ("mutual", {"cert_file": None}),
    ],
    ids=["wrong password", "unknown authority", "no tls", "no certificate"],
)
async def test_bad_credentials_are_refused_and_never_quoted(secure, listener, fault):
    with pytest.raises(BusError, match=r"Kafka at 127\.0\.0\.1") as refusal:
        await round_trip(getattr(secure, listener) | fault, b"refused")
    print(refusal.value)
    assert PASSWORD not in str(refusal.value)
    assert "a-wrong-guess" not in str(refusal.value)
