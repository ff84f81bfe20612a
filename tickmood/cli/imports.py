"""`tickmood import`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tickmood.cli.options import (
    FromOption,
    HomeOption,
    JsonOption,
    ToOption,
    open_home,
    optional,
    print_json,
    printable,
)
from tickmood.cli.read_options import with_read_options
from tickmood.history.options import ReadOptions

if TYPE_CHECKING:
    from tickmood.history.summary import ImportSummary

app = typer.Typer()


class Kind(StrEnum):
    posts = "posts"
    speeches = "speeches"
    ticks = "ticks"
    bars = "bars"


@app.command("import")
@with_read_options
def import_files(
    kind: Annotated[Kind, typer.Argument(case_sensitive=False, help="What the files hold.")],
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or globs.")],
    options: ReadOptions,
    start: FromOption = None,
    end: ToOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Load history from files.

    They may be CSV, TSV, JSON, parquet or xlsx, plain or compressed.
    """
    from tickmood.core.time import parse_time
    from tickmood.service import imports

    summary = imports.import_files(
        open_home(home),
        kind.value,
        paths,
        options,
        start=optional(parse_time, start),
        end=optional(parse_time, end),
        progress=True,
    )
    print_summary(summary, as_json)


def print_summary(summary: "ImportSummary", as_json: bool) -> None:
    from tickmood.history.summary import describe

    if as_json:
        print_json(summary)
    else:
        typer.echo("\n".join(map(printable, describe(summary))))
