"""`tickmood import`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    from tickmood.history.summary import ImportSummary

app = typer.Typer()


class Kind(StrEnum):
    posts = "posts"
    speeches = "speeches"
    ticks = "ticks"
    bars = "bars"


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@app.command("import")
def import_files(
    kind: Annotated[Kind, typer.Argument(case_sensitive=False, help="What the files hold.")],
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or globs.")],
    symbol: Annotated[str | None, _option("SYMBOL", "Tag every row with this symbol.")] = None,
    tz: Annotated[str | None, _option("ZONE", "The zone of times that name none.")] = None,
    columns: Annotated[
        list[str] | None,
        _option(
            "ROLES", "time=When,price=Last, or a role for each column: date,time,price,-,size."
        ),
    ] = None,
    date: Annotated[str | None, _option("DATE", "The day of a file with only times.")] = None,
    date_order: Annotated[str | None, _option("dmy|mdy|ymd", "How to read 03/04/2021.")] = None,
    decimal: Annotated[str | None, _option("point|comma", "The decimal mark.")] = None,
    overlap: Annotated[
        str | None, _option("earlier|later", "Which to take of a time that came twice.")
    ] = None,
    price_scale: Annotated[float | None, _option("N", "Divide prices by this.")] = None,
    interval: Annotated[str | None, _option("DURATION", "The length of a bar.")] = None,
    stamp: Annotated[str | None, _option("start|end", "Which end of a bar its time is.")] = None,
    market_close: Annotated[str | None, _option("HH:MM", "When a daily bar closes.")] = None,
    venue: Annotated[str | None, _option("NAME", "Where the prices are from.")] = None,
    separator: Annotated[str | None, _option("CHAR", "What separates the cells.")] = None,
    encoding: Annotated[str | None, _option("NAME", "If not UTF-8, UTF-16 or cp1252.")] = None,
    start: FromOption = None,
    end: ToOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Load history from CSV, TSV, JSON, parquet or xlsx files, plain or compressed."""
    from tickmood.core.time import parse_time
    from tickmood.history.options import ReadOptions
    from tickmood.service import imports

    options = ReadOptions(
        symbol=symbol,
        venue=venue,
        tz=tz,
        columns=columns,
        date=date,
        date_order=date_order,
        decimal=decimal,
        overlap=overlap,
        price_scale=price_scale,
        interval=interval,
        stamp=stamp,
        market_close=market_close,
        separator="\t" if separator in ("\\t", "tab") else separator,
        encoding=encoding,
    )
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
