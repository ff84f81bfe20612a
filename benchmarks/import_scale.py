"""Time and memory of importing years of ticks. It needs 8 GB of temporary disk."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.imports import ZONE, write_ticks

COUNTS = (17_500_000, 175_000_000)


def scale(folder: Path) -> None:
    print("## Importing years of ticks\n\n`tickmood import ticks` on files of the same layout.\n")
    print("| Ticks | GB | Seconds | CPU seconds | Peak memory, GB |\n|--:|--:|--:|--:|--:|")
    for count in COUNTS:
        write_ticks(csv := folder / "ticks.csv", count)
        options = ["--symbol", "YM", "--tz", ZONE, "--home", str(folder / str(count))]
        command = [sys.executable, "-m", "tickmood", "import", "ticks", str(csv), *options]
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(child.pid, 0)
        if status:
            raise SystemExit("The import failed.")
        print(
            f"| {count:,} | {csv.stat().st_size / 1e9:.1f} | {time.perf_counter() - began:.0f} "
            f"| {used.ru_utime + used.ru_stime:.0f} | {used.ru_maxrss * 1024 / 1e9:.2f} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        scale(Path(scratch))
