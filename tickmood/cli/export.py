"""`tickmood export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tickmood.cli.options import (
    FromOption,
    HomeOption,
    JsonOption,
    ToOption,
    open_home,
    optional,
    print_json,
)

app = typer.Typer()


class What(StrEnum):
    scores = "scores"
    ticks = "ticks"
    bars = "bars"
    features = "features"
    calls = "calls"


@app.command()
def export(
    what: Annotated[What, typer.Argument(case_sensitive=False, help="What to write.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .parquet or .jsonl."),
    ],
    symbol: Annotated[
        str | None, typer.Option("--symbol", metavar="SYMBOL", help="Default: every symbol.")
    ] = None,
    interval: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Of bars. Default: the finest stored.")
    ] = None,
    venue: Annotated[str | None, typer.Option(metavar="NAME", help="Whose prices.")] = None,
    start: FromOption = None,
    end: ToOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write scores, ticks, bars, features or calls to a file."""
    from tickmood.core.time import parse_duration, parse_time
    from tickmood.service import exports

    rows = exports.export(
        open_home(home),
        what.value,
        output,
        symbol,
        optional(parse_time, start),
        optional(parse_time, end),
        interval=optional(parse_duration, interval),
        venue=venue,
    )
    if as_json:
        print_json({"rows": rows, "file": output})
    else:
        typer.echo(f"Wrote {rows:,} row{'s' * (rows != 1)} to {output}.")
