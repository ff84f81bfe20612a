"""`tickmood download`."""

from typing import Annotated

import typer

from tickmood.cli.imports import print_summary
from tickmood.cli.options import HomeOption, JsonOption, ToOption, open_home, optional
from tickmood.core.errors import TickmoodError

app = typer.Typer()


@app.command()
def download(
    symbol: Annotated[str, typer.Argument(metavar="SYMBOL|fed", help="Bars, or Fed speeches.")],
    start: Annotated[
        str, typer.Option("--from", metavar="TIME", help="Start, inclusive. UTC by default.")
    ],
    end: ToOption = None,
    source: Annotated[
        str | None,
        typer.Option(metavar="binance|tiingo|yahoo", help="Default: binance, for its markets."),
    ] = None,
    interval: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Default: 1m, or 1d from Yahoo.")
    ] = None,
    market: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source's name for the symbol.")
    ] = None,
    venue: Annotated[
        str | None, typer.Option(metavar="NAME", help="Store under this. Default: the source.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Get history from Binance, Tiingo, Yahoo or the Federal Reserve."""
    from tickmood.core.time import parse_duration, parse_time
    from tickmood.service import downloads

    period = parse_time(start), optional(parse_time, end)
    if symbol.lower() == "fed" and source is None:
        if interval or market or venue:
            raise TickmoodError("--interval, --market and --venue are for bars; leave them out.")
        summary = downloads.download_speeches(open_home(home), *period, progress=True)
    else:
        summary = downloads.download_bars(
            open_home(home),
            symbol,
            *period,
            interval=optional(parse_duration, interval),
            source=source,
            market=market,
            venue=venue,
            progress=True,
        )
    print_summary(summary, as_json)
