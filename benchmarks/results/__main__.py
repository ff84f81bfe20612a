"""`python -m benchmarks.results STUDY`."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from tickmood.service.home import Home

STUDIES = ("controls", "ticks", "btc", "stocknet", "transformer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the data sets")
    parser.add_argument("--home", type=Path, help="keeps what is imported, for the next run")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        import_module(f"{__package__}.{given.study}").study(Home(given.home or folder), given.data)


main()
