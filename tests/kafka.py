"""A real Kafka broker: the one at TICKMOOD_TEST_KAFKA, or one started by scripts/kafka.sh."""

import os
import socket
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT, unavailable
from tests.servers import CACHE, eventually, free_ports

SCRIPT = CHECKOUT / "scripts" / "kafka.sh"
INSTALLED = Path(os.environ.get("TICKMOOD_KAFKA_HOME", CACHE / "tickmood" / "kafka")) / "ready"


class Broker:
    def __init__(self, folder, settings=lambda port: ()):
        if not INSTALLED.exists():
            unavailable("there is no Kafka; run scripts/kafka.sh install")
        self.folder = folder
        self.port, self.zookeeper_port = free_ports(2)
        self.address = f"127.0.0.1:{self.port}"
        self._settings = settings(self.port)
        self._zookeeper = self._broker = None

    def start(self):
        if self._zookeeper is None:
            self._zookeeper = self._spawn("zookeeper", self.zookeeper_port)
            place = ("127.0.0.1", self.zookeeper_port)
            eventually(lambda: not socket.create_connection(place).close(), ignoring=OSError)

        def started():
            # After a kill, a broker gives up until ZooKeeper has forgotten the one before.
            if self._broker is None or self._broker.poll() is not None:
                self._broker = self._spawn(
                    "broker", self.port, self.zookeeper_port, *self._settings
                )
            return "id=0] started" in (self.folder / "broker.log").read_text()

        eventually(started)

    def kill(self):
        self._broker.kill()
        self._broker.wait()

    def stop(self):
        for process in filter(None, (self._broker, self._zookeeper)):
            process.kill()
            process.wait()

    def _spawn(self, role, *arguments):
        with (self.folder / f"{role}.log").open("w") as log:
            command = [SCRIPT, role, self.folder, *map(str, arguments)]
            return subprocess.Popen(command, stdout=log, stderr=log)


@contextmanager
def running_broker(folder):
    broker = Broker(folder)
    try:
        broker.start()
        yield broker
    finally:
        broker.stop()


def bus_settings(address):
    prefix = f"test{uuid.uuid4().hex[:8]}"
    return {"url": f"kafka://{address}", "prefix": prefix, "session_timeout": "3s"}


@pytest.fixture(scope="session")
def kafka_address(tmp_path_factory):
    if address := os.environ.get("TICKMOOD_TEST_KAFKA"):
        yield address
    else:
        with running_broker(tmp_path_factory.mktemp("kafka")) as broker:
            yield broker.address


@pytest.fixture
def kafka(kafka_address):
    """The `[bus]` settings of topics that nothing else uses."""
    return bus_settings(kafka_address)


@pytest.fixture(params=["sqlite", "kafka"])
def either_bus(request):
    return request.getfixturevalue("kafka") if request.param == "kafka" else {}
