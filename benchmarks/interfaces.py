"""Each command and its Python function, on a small history and on one ten times the size."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import tickmood
from tests.recordings import record
from tests.standins.archives import ArchiveStandin
from tickmood.ingest.simulator import Simulator

HOURS = (6, 60)
PLAN = {"horizon": "1m", "interval": "10s"}
FLAGS = "--horizon 1m --interval 10s"
AT = "2025-01-06T12:00"
MOVES = {"EUR": 0.004, "JPY": 0.005, "NOK": 0.005, "AAA": 0.02, "BBB": 0.02, "CCC": 0.02}
CLASSES = ("EUR", "JPY", "NOK"), ("AAA", "BBB", "CCC"), ("NOK", "CCC")
# Linux counts what a child had before its exec, so the command reports its own peak.
MEASURED = """
import atexit
atexit.register(lambda: open("status", "w").write(open("/proc/self/status").read()))
from tickmood.cli.main import main
main()
"""


def write_inputs(folder: Path, hours: int) -> None:
    simulator = Simulator(seed=7)
    posts = record(simulator, hours * 3600, folder / "past").posts
    record(simulator, hours * 60, folder / "next")
    posts.select("text", label="tone").head(hours * 100).write_csv(folder / "labelled.csv")
    (folder / "speech.txt").write_text(". ".join(posts["text"].head(hours * 30)))
    days = pd.date_range(end="2024-12-31", periods=hours * 60, name="Date")
    steps = np.random.default_rng(7).normal(0, list(MOVES.values()), (len(days), len(MOVES)))
    pd.DataFrame(np.exp(steps.cumsum(0)), days, list(MOVES)).to_csv(folder / "daily.csv")


def jobs(folder: Path, hours: int) -> dict[str, Callable[[tickmood.Home], object] | None]:
    texts = pl.read_csv(folder / "past" / "posts.csv")["text"].to_list()
    labelled, until = folder / "labelled.csv", str(pd.Period("2024-01-01") + hours // 6)
    classes = "--currencies {} --others {} --hold-out {}".format(*map(",".join, CLASSES))

    def importing(kind: str) -> Callable[[tickmood.Home], object]:
        path = folder / "past" / f"{kind}.csv"
        return lambda home: tickmood.import_history(kind, path, symbol="SIM", home=home)

    return {
        "--help": None,
        "import posts past/posts.csv --symbol SIM": importing("posts"),
        "import ticks past/ticks.csv --symbol SIM": importing("ticks"),
        "score rekt": lambda home: tickmood.score("rekt", home=home),
        "score --input past/posts.csv -o out.csv": lambda home: tickmood.score(texts, home=home),
        f"mood SIM --at {AT}": lambda home: tickmood.mood("SIM", at=AT, home=home),
        "export scores -o out.parquet": lambda home: tickmood.read("scores", home=home),
        "export features --interval 10s -o out.parquet": lambda home: tickmood.read(
            "features", interval="10s", home=home
        ),
        f"backtest SIM {FLAGS} --placebos 0": lambda home: tickmood.backtest(
            "SIM", placebos=0, home=home, **PLAN
        ),
        f"train SIM {FLAGS}": lambda home: tickmood.train("SIM", home=home, **PLAN),
        "replay next --symbol SIM": lambda home: tickmood.replay(
            folder / "next", symbol="SIM", home=home
        ),
        "verify": lambda home: tickmood.verify(home=home),
        "status": lambda home: tickmood.status(home=home),
        "models list": lambda home: tickmood.models(home=home),
        "erase --author simulated_7": lambda home: tickmood.erase(author="simulated_7", home=home),
        f"tune SIM {FLAGS} --trials 4": lambda home: tickmood.tune(
            "SIM", trials=4, home=home, **PLAN
        ),
        "forecast SIM --interval 1m": lambda home: tickmood.forecast(
            "SIM", interval="1m", home=home
        ),
        "speech speech.txt": lambda home: tickmood.speech(folder / "speech.txt", home=home),
        "sentiment evaluate labelled.csv": lambda home: tickmood.evaluate_sentiment(
            labelled, home=home
        ),
        "sentiment train labelled.csv --start-from shipped --epochs 1": lambda home: (
            tickmood.train_sentiment(labelled, start_from="shipped", epochs=1, home=home)
        ),
        "sentiment rescore": lambda home: tickmood.rescore(home=home),
        "import bars daily.csv": lambda home: tickmood.import_history(
            "bars", folder / "daily.csv", home=home
        ),
        f"currency train {classes} --length 28 --no-search": lambda home: tickmood.train_currency(
            *CLASSES, lengths=[28], search=False, home=home
        ),
        "currency rank EUR AAA": lambda home: tickmood.rank_currency(["EUR", "AAA"], home=home),
        f"download BTC --from 2024-01-01 --to {until}": lambda home: tickmood.download(
            "BTC", "2024-01-01", until, home=home
        ),
    }


def measure(hours: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch, ArchiveStandin() as archive:
        folder, cells = Path(scratch), {}
        write_inputs(folder, hours)
        for place in (folder / "python", folder / "command"):
            place.mkdir()
            (place / "tickmood.toml").write_text(f'[sources.binance]\nrest_url = "{archive.url}"')
        home = tickmood.Home(folder / "python")
        for line, call in jobs(folder, hours).items():
            command = [sys.executable, "-c", MEASURED, "--home", "command", *line.split()]
            began = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            peak_mb = int((folder / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024
            cells[line] = f"{time.perf_counter() - began:.2f} s, {peak_mb:.0f} MB | "
            if call:
                began = time.perf_counter()
                call(home)
                cells[line] += f"{time.perf_counter() - began:.3f} s"
        return cells


def main() -> None:
    small, large = map(measure, HOURS)
    print("## Commands and Python calls\n")
    print(
        f"One run of each on a simulated market of {HOURS[0]} hours ({HOURS[0] * 1800:,} posts, "
        f"{HOURS[0] * 3600:,} ticks) and of {HOURS[1]}; the replay is a sixtieth as long. The "
        f"other small inputs are {HOURS[0] * 100} labelled texts, a speech of {HOURS[0] * 30} "
        f"sentences, {HOURS[0] * 60} days of six prices, and a day of minute bars from a loopback "
        "server. A command's time includes starting Python, and stands beside its peak memory. "
        "The Python calls share one process, so the small ones pay for loading libraries.\n"
    )
    print("| `tickmood …` | Small | In Python | Ten times | In Python |\n|---|--:|--:|--:|--:|")
    for (line, cells), larger in zip(small.items(), large.values(), strict=True):
        print(f"| `{line}` | {cells} | {larger} |")


if __name__ == "__main__":
    main()
