"""`tickmood forecast`."""

from pathlib import Path
from typing import Annotated

import typer

from tickmood.cli import predictor_options as shared
from tickmood.cli.options import (
    FromOption,
    HomeOption,
    JsonOption,
    ToOption,
    open_home,
    optional,
    print_json,
    print_table,
)
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import parse_duration, parse_time

app = typer.Typer()


@app.command()
def forecast(
    symbol: str,
    steps: Annotated[int, typer.Option(metavar="N", help="Bars to look ahead.")] = 30,
    interval: Annotated[
        str | None, typer.Option(metavar="D", help="Default: 1d, if the history is long enough.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="M", help="svr (default), trees, linear, mlp, lstm, gru, transformer."
        ),
    ] = None,
    kernel: Annotated[
        str | None, typer.Option(metavar="K", help="rbf, poly, sigmoid, mixed or stacked.")
    ] = None,
    level: Annotated[
        float, typer.Option(metavar="SHARE", help="Of outcomes that the band should cover.")
    ] = 0.8,
    compare: Annotated[bool, typer.Option("--compare", help="Test every kernel too.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML page with the chart.")
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
    changes: shared.SetOption = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """A price path with a band.

    It says how the path compares with "tomorrow equals today".
    """
    from tickmood.predictor.forecast.report import accuracy_table, band_record, path_table
    from tickmood.service.forecast import forecast

    place = open_home(home)
    named = {"model": model, "svr.kernel": kernel}
    found = forecast(
        place,
        parse_symbol(symbol),
        steps,
        shared.predictor_settings(place, ["model=svr", *(changes or ())], named),
        interval=optional(parse_duration, interval),
        level=level,
        start=optional(parse_time, start),
        end=optional(parse_time, end),
        compare=compare,
        report=report,
        progress=True,
    )
    if json:
        return print_json(found)
    print_table(*path_table(found))
    typer.echo(f"\n{band_record(found)}\n")
    print_table(*accuracy_table(found))
    return typer.echo(f"\n{found.verdict}")
