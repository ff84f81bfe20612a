"""Each command and its Python function, on a small history and on one ten times the size."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

import tickmood
from tests.recordings import record
from tickmood.ingest.simulator import Simulator

HOURS = (6, 60)
PLAN = {"horizon": "1m", "interval": "10s"}
FLAGS = "--horizon 1m --interval 10s"
AT = "2025-01-06T12:00"
# Linux counts what a child had before its exec, so the command reports its own peak.
MEASURED = """
import atexit
atexit.register(lambda: open("status", "w").write(open("/proc/self/status").read()))
from tickmood.cli.main import main
main()
"""


def jobs(folder: Path) -> dict[str, Callable[[tickmood.Home], object] | None]:
    texts = pl.read_csv(folder / "past" / "posts.csv")["text"].to_list()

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
    }


def measure(hours: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, simulator, cells = Path(scratch), Simulator(seed=7), {}
        record(simulator, hours * 3600, folder / "past")
        record(simulator, hours * 60, folder / "next")
        home = tickmood.Home(folder / "python")
        for line, call in jobs(folder).items():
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
        f"{HOURS[0] * 3600:,} ticks) and of {HOURS[1]}; the replay is a sixtieth as long. A "
        "command's time includes starting Python, and stands beside its peak memory. The Python "
        "calls share one process, so the small ones pay for loading libraries.\n"
    )
    print("| `tickmood …` | Small | In Python | Ten times | In Python |\n|---|--:|--:|--:|--:|")
    for line in small:
        print(f"| `{line}` | {small[line]} | {large[line]} |")


if __name__ == "__main__":
    main()
