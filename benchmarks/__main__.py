"""Run the named benchmarks, or all, and put their tables into docs/benchmarks.md."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "benchmarks.md"
# In the order of the page.
NAMES = (
    *("sentiment", "pipeline", "live_posts", "bluesky", "kafka_ticks", "imports"),
    *("import_scale", "features", "forecast", "training"),
    *("backtest", "live_call", "api", "sizing", "interfaces", "routes", "soak"),
)


def heading() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        "# Benchmarks\n\n"
        "`make bench` writes this page, and `make bench ARGS=NAME` one section of it. Peers are "
        "measured in the same run. Several need the [public data sets](contributing.md#tests).\n\n"
        f"The machine has {os.cpu_count()} {platform.machine()} cores and {memory:.0f} GB of "
        f"memory, and runs {platform.system()} and Python {platform.python_version()}. "
        "Everything runs on the CPU.\n"
    )


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {min(unknown)}; choose from {', '.join(NAMES)}.")
    for name in sys.argv[1:] or NAMES:
        command = [sys.executable, "-m", f"benchmarks.{name}"]
        print(section := subprocess.check_output(command, cwd=ROOT, text=True), flush=True)
        _, *parts = re.split(r"\n<!-- (\w+) -->\n", PAGE.read_text() if PAGE.exists() else "")
        sections = dict(zip(parts[::2], parts[1::2], strict=True)) | {name: section}
        kept = (f"\n<!-- {each} -->\n{sections[each]}" for each in NAMES if each in sections)
        PAGE.write_text(heading() + "".join(kept))


main()
