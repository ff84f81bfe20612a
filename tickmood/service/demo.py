"""The whole pipeline on a simulated market, in a home that holds nothing else."""

import asyncio
import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import polars as pl

from tickmood.core.settings.root import Settings
from tickmood.core.time import format_duration
from tickmood.features.mood import Mood
from tickmood.ingest.simulator import Simulator
from tickmood.service.home import Home
from tickmood.service.mood import mood
from tickmood.service.pipeline import running, together, until_stopped
from tickmood.service.playback import Playback, tape
from tickmood.service.predict.train import train
from tickmood.service.run import Serve

log = logging.getLogger(__name__)

SPEED = 10
_HISTORY = timedelta(hours=8)
_STEP_S = 5
_SETTINGS = """\
# A simulated market. Nothing in this home is real.
[symbols.SIM]

[predictor]
horizon = "1m"
interval = "10s"
"""

OnCall = Callable[[dict[str, object], Mood], object]


@contextmanager
def demo_home(folder: Path | None = None) -> Iterator[Home]:
    """`folder` if it is empty, a new folder in it if not, or else a temporary one."""
    with tempfile.TemporaryDirectory(prefix="tickmood-demo-") as temporary:
        home = Home(folder or temporary)
        if any(home.path.iterdir()):
            home = Home(tempfile.mkdtemp(prefix="demo-", dir=home.path))
        home.settings_path.write_text(_SETTINGS, "utf-8")
        # Variables that point at a real bus, store or webhook must not receive simulated rows.
        own = {name: getattr(home.settings, name) for name in ("api", "predictor")}
        own["symbols"] = {"SIM": home.settings.symbols["SIM"]}
        home.settings = Settings.model_construct(**own)
        yield home


def demo(
    home: Home,
    simulator: Simulator,
    on_call: OnCall,
    duration: timedelta | None = None,
    serve: Serve | None = None,
) -> None:
    """Learn from some simulated hours, then run on at `SPEED` for `duration` of real time."""

    def on_calls(calls: pl.DataFrame) -> None:
        for call in calls.iter_rows(named=True):
            on_call(call, mood(home, simulator.symbol, at=call["event_time"]))

    async def advance(
        playback: Playback, seconds: int, speed: float | None, *more: pl.DataFrame
    ) -> None:
        stretch = simulator.advance(seconds)
        rows = pl.concat([tape("posts", stretch.posts), tape("ticks", stretch.ticks), *more])
        until = simulator.now + simulator.latency - timedelta(microseconds=1)
        await playback.play(rows.sort("known_at"), until, speed)

    async def live(playback: Playback, stop: asyncio.Event) -> None:
        log.info("Scoring %s of simulated history...", format_duration(_HISTORY))
        speeches = tape("posts", simulator.speeches())
        await advance(playback, int(_HISTORY.total_seconds()), None, speeches)
        await playback.settle()
        if stop.is_set():
            return
        log.info("Training a predictor on it...")
        await asyncio.to_thread(train, home, simulator.symbol)
        log.info("Live, at %d times real speed. Stop with Ctrl-C.", SPEED)
        if duration is not None:
            asyncio.get_running_loop().call_later(duration.total_seconds(), stop.set)
        while not stop.is_set():
            await advance(playback, _STEP_S, SPEED)

    async def main(stop: asyncio.Event) -> None:
        async with running(home, on_calls=on_calls) as pipeline:
            playback = Playback(home, pipeline, stop)
            await playback.play(tape("ticks", pl.DataFrame()).clear(), simulator.now, None)
            jobs = [live(playback, stop)]
            if serve:
                jobs.append(serve(home, playback.outlet, playback.now, stop))
            await together(jobs, stop)

    until_stopped(main)
