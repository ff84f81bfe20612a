from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tickmood.cli.options import HomeOption, JsonOption, open_home, print_json, print_table

if TYPE_CHECKING:
    from tickmood.service.sentiment.data import DataStatus

app = typer.Typer(name="data", help="Public labelled data sets.", no_args_is_help=True)


@app.command("list")
def list_sets(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """The sets, their licences, and which are fetched."""
    from tickmood.service.sentiment.data import list_data

    _show(list_data(open_home(home)), as_json)


@app.command()
def fetch(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help='Sets, or "all".')],
    mirror: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the files from under this folder.")
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Download sets into the home.

    Each file is checked against its pinned hash.
    """
    from tickmood.service.sentiment.data import fetch_data

    _show(fetch_data(open_home(home), names, mirror), as_json)


def _show(sets: Sequence["DataStatus"], as_json: bool) -> None:
    if as_json:
        print_json(sets)
    else:
        rows = ((s.name, "yes" if s.fetched else "no", s.licence, s.about) for s in sets)
        print_table(("name", "fetched", "licence", "what"), rows)
