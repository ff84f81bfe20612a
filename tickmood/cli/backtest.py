"""`tickmood backtest`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    printable,
)
from tickmood.cli.predictor_options import option
from tickmood.core.errors import TickmoodError
from tickmood.core.time import parse_time

if TYPE_CHECKING:
    from tickmood.service.predict.backtest import Summary

app = typer.Typer()

Subjects = Annotated[
    list[str],
    typer.Argument(
        metavar="SYMBOL|FILE...",
        help="The symbols to call. Files of prices and posts are tested in place of the tables.",
    ),
]


@app.command()
def backtest(
    subjects: Subjects,
    horizon: shared.HorizonOption = None,
    interval: shared.IntervalOption = None,
    model: shared.ModelOption = None,
    also: shared.AlsoOption = None,
    start: FromOption = None,
    end: ToOption = None,
    test_from: shared.TestFromOption = None,
    session: shared.SessionOption = None,
    tz: Annotated[
        str | None, option("--tz", "ZONE", "The zone of --session, and of a file's times.")
    ] = None,
    fee_bps: Annotated[float | None, option("--fee-bps", "N", "Per order. Default: 5.")] = None,
    spread_bps: Annotated[float | None, option("--spread-bps", "N", "Default: 1.")] = None,
    slippage_bps: Annotated[float | None, option("--slippage-bps", "N", "Default: 0.5.")] = None,
    delay: Annotated[str | None, option("--delay", "D", "Of an order. Default: 1s.")] = None,
    long_only: Annotated[bool, typer.Option("--long-only", help="Never sell short.")] = False,
    placebos: Annotated[
        int | None, option("--placebos", "N", "Default: 4, or 19 if sentiment seems to help.")
    ] = None,
    variants: Annotated[
        int, option("--variants", "N", "How many you have tried, if this home has not seen all.")
    ] = 1,
    rescored: Annotated[
        str | None, option("--rescored", "MODEL", "Use the scores of `sentiment rescore`.")
    ] = None,
    changes: shared.SetOption = None,
    report: Annotated[Path | None, option("--report", "FILE", "Write an HTML page.")] = None,
    signals: Annotated[
        Path | None, option("--signals", "FILE", "Write each call and its fills: CSV or parquet.")
    ] = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Test the calls on history, with costs.

    It says whether they beat trivial rules, pay their costs, and gain from sentiment.
    """
    from tickmood.core.settings.predictor import revised
    from tickmood.history.writer import check_output, write_table
    from tickmood.service.predict.backtest import backtest
    from tickmood.service.predict.files import home_of_files

    if signals is not None:
        check_output(signals)
    if report is not None and (report.is_dir() or not report.parent.is_dir()):
        raise TickmoodError(f"{report} cannot be written; name a file in a folder that exists.")
    place = open_home(home)
    files = [subject for subject in subjects if _names_a_file(subject)]
    symbols = [subject for subject in subjects if subject not in files]
    named = {"horizon": horizon, "interval": interval, "model": model}
    settings = shared.predictor_settings(place, changes, named)
    charged = {"fee_bps": fee_bps, "spread_bps": spread_bps, "slippage_bps": slippage_bps}
    terms = charged | {"delay": delay, "long_only": long_only or None}
    costs = revised(place.settings.costs, terms)
    hours = shared.session_of(session, None if files and not session else tz)
    with ExitStack() as stack:
        notes: list[str] = []
        if files:
            place, symbols, notes = stack.enter_context(home_of_files(place, files, symbols, tz))
        result = backtest(
            place,
            symbols,
            settings,
            costs,
            also=also or (),
            start=optional(parse_time, start),
            end=optional(parse_time, end),
            test_from=optional(parse_time, test_from),
            session=hours,
            placebos=placebos,
            variants=variants,
            rescored=rescored,
            notes=notes,
            progress=True,
        )
    (print_json if json else _print_summary)(result.summary)
    if signals is not None:
        write_table(result.signals, signals)
    if report is not None:
        report.write_text(result.report(), "utf-8")


def _names_a_file(subject: str) -> bool:
    """BRK.B is a symbol, and a folder called BTC does not make BTC a file."""
    return len(Path(subject).suffix) > 1 and (
        Path(subject).is_file() or subject.lower().endswith((".parquet", ".csv", ".gz", ".zip"))
    )


def _print_summary(found: "Summary") -> None:
    from tickmood.predictor.backtest import wording

    typer.echo(f"{found.verdict}\n\n{wording.method(found)}")
    for table in (
        wording.calls_table(found),
        wording.trading_table(found),
        wording.sentiment_table(found.sentiment_lift),
        wording.events_table(found.events),
    ):
        if table.rows:
            typer.echo()
            print_table(*table)
    for note in found.notes:
        typer.echo(f"\n{printable(note)}")
