"""`tickmood currency`."""

from pathlib import Path
from typing import Annotated, Any

import typer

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
from tickmood.core.time import parse_time

app = typer.Typer(name="currency", help="Which assets move like currencies.", no_args_is_help=True)


def _list_option(text: str) -> Any:
    return typer.Option(metavar="SYMBOL,...", help=text)


def _symbols(text: str) -> list[str]:
    return [parse_symbol(symbol) for symbol in text.replace(",", " ").split()]


@app.command()
def train(
    currencies: Annotated[str | None, _list_option("Default: EUR and nine others.")] = None,
    others: Annotated[str | None, _list_option("Default: ten funds and REITs.")] = None,
    hold_out: Annotated[
        str | None, _list_option("Only tested. Default: NOK, HKD, SPG and PLD, where listed.")
    ] = None,
    length: Annotated[
        list[int] | None,
        typer.Option(metavar="DAYS", help="Weekdays in a window; repeatable. Default: 28 and 250."),
    ] = None,
    search: Annotated[bool, typer.Option(help="Search stride, batch size and dropout.")] = True,
    start: FromOption = None,
    end: ToOption = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Teach an LSTM to tell currencies from other assets.

    It is tested on series that it has not seen.
    """
    from tickmood.predictor.currency.report import conversion, series_table, summary_table
    from tickmood.service import currency

    trained = currency.train(
        open_home(home),
        optional(_symbols, currencies) or currency.CURRENCIES,
        optional(_symbols, others) or currency.OTHERS,
        optional(_symbols, hold_out),
        lengths=length or currency.LENGTHS,
        start=optional(parse_time, start),
        end=optional(parse_time, end),
        tune=search,
        progress=True,
    )
    if json:
        return print_json(trained)
    if trained.converted:
        typer.echo(f"{conversion(trained.converted)}\n")
    for table in (series_table, summary_table):
        print_table(*table(trained.results))
        typer.echo()
    return typer.echo(f"Saved {trained.name}. It ranks on {trained.length}-day windows by default.")


@app.command()
def rank(
    symbols: Annotated[list[str], typer.Argument(metavar="SYMBOL...")],
    length: Annotated[
        int | None, typer.Option(metavar="DAYS", help="Default: the best in validation.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write an HTML page, with a chart over time."),
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Order symbols by how much they move like a currency."""
    from tickmood.predictor.currency.report import ranking_table, reading
    from tickmood.service import currency

    found = currency.rank(
        open_home(home),
        _symbols(" ".join(symbols)),
        length=length,
        start=optional(parse_time, start),
        end=optional(parse_time, end),
        report=report,
    )
    if json:
        return print_json(found)
    print_table(*ranking_table(found.ranking))
    return typer.echo(f"\n{reading(found)}")
