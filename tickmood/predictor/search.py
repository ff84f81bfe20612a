"""A search over settings: a grid or Optuna's TPE, in parallel, and resumable."""

import json
import math
import random
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from tickmood.core.errors import TickmoodError
from tickmood.learn.progress import progress_bar

Values = dict[str, Any]
Space = Mapping[str, Sequence[Any]]  # the choices for each setting, as JSON could hold them
LARGEST_GRID = 100_000


@dataclass(frozen=True)
class Trial:
    values: Values
    loss: float


def search(
    space: Space,
    loss: Callable[[Values], float],
    *,
    trials: int | None = None,
    jobs: int = 1,
    journal: Path | None = None,
    seed: int = 0,
    progress: str | None = None,
) -> list[Trial]:
    """Try the whole grid or, given `trials`, that many of its points. The best comes first.

    `loss` runs on `jobs` threads. Each result is appended to `journal`, and is not tried again.
    """
    size = math.prod(len(choices) for choices in space.values())
    if not 0 < size <= LARGEST_GRID:
        raise TickmoodError(f"The search has {size:,} points; give it 1 to {LARGEST_GRID:,}.")
    grid = {
        point: {name: space[name][i] for name, i in zip(space, point, strict=True)}
        for point in product(*(range(len(choices)) for choices in space.values()))
    }
    recorded = _read(journal)
    losses = {p: recorded[key] for p in grid if (key := _key(grid[p])) in recorded}
    wanted = size if trials is None else min(trials, size)
    running: dict[Future[float], tuple[int, ...]] = {}
    with ThreadPoolExecutor(jobs) as pool, progress_bar(progress) as show:
        while len(losses) < wanted:
            while len(running) < min(jobs, wanted - len(losses)):
                untried = [p for p in grid if p not in losses and p not in running.values()]
                point = untried[0] if wanted == size else _suggest(space, losses, untried, seed)
                running[pool.submit(loss, grid[point])] = point
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                point = running.pop(finished)
                losses[point] = finished.result()
                _append(journal, Trial(grid[point], losses[point]))
                show(len(losses) / wanted, f"best loss {min(losses.values()):.5g}")
    return [Trial(grid[p], losses[p]) for p in sorted(losses, key=lambda p: (losses[p], p))]


def _suggest(
    space: Space, losses: Mapping[tuple[int, ...], float], untried: list[tuple[int, ...]], seed: int
) -> tuple[int, ...]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed += len(untried)
    ranges: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.IntDistribution(0, len(choices) - 1)
        for name, choices in space.items()
    }
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6))
    for point, value in losses.items():
        params = dict(zip(space, point, strict=True))
        study.add_trial(optuna.create_trial(params=params, distributions=ranges, value=value))
    asked = study.ask(ranges).params
    # TPE likes to propose its best point again; the nearest new one teaches more.
    random.Random(seed).shuffle(untried)
    return min(untried, key=lambda p: math.dist(p, [asked[name] for name in space]))


def _key(values: Values) -> str:
    return json.dumps(values, sort_keys=True)


def _read(journal: Path | None) -> dict[str, float]:
    if journal is None or not journal.exists():
        return {}
    # A line without its end was cut short by a crash, and its trial runs again.
    whole = journal.read_text().rpartition("\n")[0]
    with journal.open("r+") as file:
        file.truncate(len(whole) + bool(whole))
    return {_key(row["values"]): row["loss"] for row in map(json.loads, whole.splitlines())}


def _append(journal: Path | None, trial: Trial) -> None:
    if journal is not None:
        journal.parent.mkdir(parents=True, exist_ok=True)
        with journal.open("a") as file:
            file.write(json.dumps(asdict(trial)) + "\n")
