"""Fixtures that start PostgreSQL, MariaDB and an S3 server on loopback, once a session."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa

from tests.conftest import unavailable

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = Path(os.environ.get("TICKMOOD_TEST_TOOLS", CACHE / "tickmood" / "tools"))


def program(name):
    folders = [TOOLS / "bin", *Path("/usr/lib/postgresql").glob("*/bin"), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or unavailable(f"{name} is not installed; run scripts/install-services.sh")


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [s.getsockname()[1] for s in sockets]


def eventually(check, seconds=120, ignoring=(), every=0.1):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
            assert time.monotonic() < deadline, f"still false after {seconds} s"
        except ignoring:
            if time.monotonic() > deadline:
                raise
        time.sleep(every)


@contextmanager
def _running(command, folder, answers, ending=signal.SIGKILL, **options):
    log = Path(folder, "server.log")
    with log.open("w") as out:
        server = subprocess.Popen(command, cwd=folder, stdout=out, stderr=out, **options)

    def started():
        assert server.poll() is None, log.read_text()[-2000:]
        return answers()

    try:
        eventually(started, ignoring=(sa.exc.OperationalError, httpx.TransportError))
        yield
    finally:
        server.send_signal(ending)
        server.wait()


def _execute(url, statement):
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.execute(sa.text(statement))
    return True


def _new_database(server):
    name = f"test_{uuid.uuid4().hex}"
    _execute(server, f"CREATE DATABASE {name}")
    return server + name


@pytest.fixture(scope="session")
def postgres_server():
    (port,) = free_ports(1)
    url = f"postgresql+psycopg://postgres@127.0.0.1:{port}/"
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())
        create = [program("initdb"), "-Ddata", "-Upostgres", "-Atrust", "-EUTF8", "--no-sync"]
        subprocess.run(create, cwd=folder, user=user, check=True, capture_output=True)
        command = [program("postgres"), "-Ddata", "-h127.0.0.1", f"-p{port}", "-k", "", "-F"]
        with _running(
            command, folder, lambda: _execute(url, "SELECT 1"), signal.SIGQUIT, user=user
        ):
            yield url


@pytest.fixture(scope="session")
def mariadb_server(tmp_path_factory):
    (port,) = free_ports(1)
    url = f"mysql+pymysql://root@127.0.0.1:{port}/"
    folder = tmp_path_factory.mktemp("mariadb")
    command = [
        *(program("mariadbd"), "--no-defaults", f"--datadir={folder}", "--socket=socket"),
        *("--bind-address=127.0.0.1", f"--port={port}", "--skip-grant-tables"),
        *(["--user=root"] if os.geteuid() == 0 else []),
    ]
    with _running(command, folder, lambda: _execute(url, "SELECT 1")):
        yield url


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty PostgreSQL database."""
    return _new_database(postgres_server)


@pytest.fixture
def mariadb(mariadb_server):
    """The URL of an empty MariaDB database, with the server's own default character set."""
    return _new_database(mariadb_server)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """SeaweedFS with a bucket called `test`; yields the AWS_* variables that reach it."""
    folder = tmp_path_factory.mktemp("s3")
    names = [f"{p}.port{g}" for p in ("master", "volume", "filer", "s3") for g in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = {"accessKey": "tickmood", "secretKey": uuid.uuid4().hex}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [
        *(program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-s3", "-s3.config=s3.json"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=64"),
        *(
            "-master.peers=none",
            "-s3.port.iceberg=0",
            "-filer.localSocket=filer.sock",
            "-s3.localSocket=s3.sock",
        ),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def answers():
        filer = f"http://127.0.0.1:{ports['filer.port']}"
        stored = httpx.put(f"{filer}/buckets/test/ready", content=b"ready", timeout=30)
        return stored.is_success and httpx.get(f"{endpoint}/status").is_success

    with _running(command, folder, answers):
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@pytest.fixture
def s3(s3_server, monkeypatch):
    """An empty s3:// folder, which this process and its children can reach."""
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    return f"s3://test/{uuid.uuid4().hex}"
