"""Homes, and the command, as a user has them."""

import asyncio
import json
import multiprocessing
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

import polars as pl

from tickmood.bus.outlet import Outlet
from tickmood.cli.main import main
from tickmood.service.home import Home
from tickmood.service.pulse import Pulse
from tickmood.service.workers.record import RecordStage
from tickmood.service.workers.score import ScoreStage
from tickmood.service.workers.worker import Worker

COMMAND = [sys.executable, "-m", "tickmood"]


def make_home(folder, text="", **sections):
    """`sections` are dicts of settings; `text` is more TOML."""
    lines = [
        line
        for name, values in sections.items()
        for line in (
            f"[{name}]",
            *(f"{key} = {json.dumps(value)}" for key, value in values.items()),
        )
    ]
    home = Home(folder)
    home.settings_path.write_text("\n".join([*lines, text]))
    return home


def command(home, *arguments):
    return [*COMMAND, *map(str, arguments), "--home", str(home.path)]


def tickmood(home, *arguments, status=0):
    done = subprocess.run(command(home, *arguments), capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def tickmood_json(home, *arguments, status=0):
    return json.loads(tickmood(home, *arguments, "--json", status=status).stdout)


def forked(home, *arguments):
    """The command in a process that starts at once, its libraries being loaded already."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tickmood.service.replay", "tickmood.service.predict.worker"])
    process = context.Process(target=_main, args=[command(home, *arguments)[len(COMMAND) :]])
    process.start()
    return process


def _main(arguments):
    sys.argv[1:] = arguments
    main()


def deliver(home, *events, raw=()):
    """Put `raw` (topic, payload) pairs and events on the bus, and run the workers until idle."""

    async def send_and_store():
        async with aclosing(home.bus()) as bus:
            for topic, payload in raw:
                await bus.send(topic, [(0, payload)])
            await Outlet(bus).publish(events)
            stop = asyncio.Event()
            stop.set()
            for stage in (ScoreStage, RecordStage):
                pulse = Pulse(home, stage.name)
                await Worker(home, bus, stage, pulse).run(stop)
                assert pulse.trouble is None

    asyncio.run(send_and_store())


def files_holding(home, text):
    """Parquet is compressed, so it is decoded before it is searched."""

    def content(path):
        if path.suffix == ".parquet":
            return pl.read_parquet(path).write_json().encode()
        return path.read_bytes()

    files = filter(Path.is_file, home.path.rglob("*"))
    return [path.name for path in files if text.encode() in content(path)]
