"""The stages behind the bus, running in one process. `run`, `replay` and `demo` all use this."""

import asyncio
import signal
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any, TypeVar

import polars as pl

from tickmood.bus.interface import Bus
from tickmood.core.errors import TickmoodError
from tickmood.service.home import Home
from tickmood.service.maintenance import STEP_S, Maintainer
from tickmood.service.pulse import Pulse, pause
from tickmood.service.workers.record import RecordStage
from tickmood.service.workers.score import ScoreStage
from tickmood.service.workers.worker import Worker

Result = TypeVar("Result")
OnCalls = Callable[[pl.DataFrame], object]

STAGES = ("score", "record", "predict")
# A stop takes these two in turn, and must fit in the ten seconds that supervisors allow.
_INTAKE_STOP_S = 2.5
_DRAIN_S = 3.0
_PREDICT_S, _PREDICT_REMOTE_S = 0.1, 0.5  # an object store bills for each look
_STUCK_S = 600.0


class Pipeline:
    def __init__(self, home: Home, bus: Bus, on_calls: OnCalls | None, patient: bool) -> None:
        self.bus = bus
        self._home, self._on_calls, self._patient = home, on_calls, patient
        self._stop = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._pulses: list[Pulse] = []
        self._maintainer = Maintainer(home)
        self._idle_since = 0.0  # when the predictor began its latest step that found nothing

    @property
    def trouble(self) -> str | None:
        return next((f"{p.name}: {p.trouble}" for p in self._pulses if p.trouble), None)

    def start(self, stages: Collection[str]) -> None:
        for stage in (ScoreStage, RecordStage):
            if stage.name in stages:
                worker = Worker(self._home, self.bus, stage, self._pulse(stage.name))
                self._spawn(worker.run(self._stop))
        if "predict" in stages:
            pulse = self._pulse("predict")
            self._spawn(pulse.keep_trying(lambda stop: self._predict(pulse, stop), self._stop))
        if stages:
            self._spawn(self._pulse("maintenance").every(STEP_S, self._maintainer.step, self._stop))
        self._spawn(self._heartbeat())

    def called_since(self, moment: float) -> bool:
        """Whether every call is made that the tables allowed at this `time.monotonic()`."""
        return self._idle_since >= moment

    async def drain(self) -> None:
        """What the workers cannot store in a few seconds stays on the bus for the next start."""
        self._stop.set()
        await _finish(self._tasks, _DRAIN_S)
        await asyncio.to_thread(self._home.tables.tidy)
        with suppress(TickmoodError):
            await asyncio.to_thread(self._maintainer.resign)
        for pulse in self._pulses:
            await pulse.sign_off()

    async def _predict(self, pulse: Pulse, stop: asyncio.Event) -> None:
        from tickmood.service.predict.worker import PredictWorker

        worker = await asyncio.to_thread(PredictWorker, self._home, patient=self._patient)
        idle_s = _PREDICT_S if self._home.tables.ticks.location.folder else _PREDICT_REMOTE_S
        while not stop.is_set():
            began = time.monotonic()
            calls = await asyncio.to_thread(worker.step)
            if problems := "; ".join(f"{role}: {why}" for role, why in worker.problems.items()):
                await pulse.fail(problems, quietly=True)
            else:
                await pulse.beat("running", calls.height)
            if calls.is_empty():
                self._idle_since = began
                await pause(idle_s, stop)
            elif self._on_calls:
                await asyncio.to_thread(self._on_calls, calls)

    async def _heartbeat(self) -> None:
        """A file for liveness probes, which goes stale when a stage is stuck."""
        while not self._stop.is_set():
            if all(time.monotonic() - pulse.alive_at < _STUCK_S for pulse in self._pulses):
                with suppress(OSError):
                    await asyncio.to_thread((self._home.path / "heartbeat").touch)
            await pause(2, self._stop)

    def _pulse(self, name: str) -> Pulse:
        self._pulses.append(Pulse(self._home, name))
        return self._pulses[-1]

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.create_task(work))


@asynccontextmanager
async def running(
    home: Home,
    stages: Collection[str] = STAGES,
    on_calls: OnCalls | None = None,
    patient: bool = False,
) -> AsyncIterator[Pipeline]:
    """A `patient` predictor waits for each retraining, so the speed of a replay changes no call."""
    home.digest  # noqa: B018 - opens the catalog once, before threads race to
    await asyncio.to_thread(home.tables.tidy)
    async with aclosing(home.bus()) as bus:
        pipeline = Pipeline(home, bus, on_calls, patient)
        pipeline.start(stages)
        try:
            yield pipeline
        finally:
            await pipeline.drain()


async def together(jobs: Collection[Coroutine[Any, Any, object]], stop: asyncio.Event) -> None:
    """Run jobs that end when `stop` is set. If one fails, stop the rest and raise its error."""
    tasks = [asyncio.create_task(job) for job in (*jobs, stop.wait())]
    ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    stop.set()
    await _finish(tasks, _INTAKE_STOP_S)
    for task in ended:
        task.result()


async def _finish(tasks: Collection[asyncio.Task[Any]], seconds: float) -> None:
    """Give tasks some time to end, then cancel them."""
    if tasks:
        await asyncio.wait(tasks, timeout=seconds)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=1)


def until_stopped(main: Callable[[asyncio.Event], Awaitable[Result]]) -> Result:
    """Run `main`, whose event is set by SIGINT or SIGTERM. Works inside a notebook's loop too."""
    loop, stop = asyncio.new_event_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(32))
    on_main_thread = threading.current_thread() is threading.main_thread()
    stopping = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        for number in stopping
    }
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(loop.run_until_complete, main(stop)).result()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        loop.close()
