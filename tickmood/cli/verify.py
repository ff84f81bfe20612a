"""`tickmood verify`."""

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
    print_table,
)
from tickmood.core.errors import TickmoodError
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import format_time, parse_time

app = typer.Typer()


@app.command()
def verify(
    symbol: Annotated[str | None, typer.Argument(help="Default: every symbol.")] = None,
    start: FromOption = None,
    end: ToOption = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Make the live calls again, and fail if any differs."""
    from tickmood.service.predict.verify import verify

    period = optional(parse_time, start), optional(parse_time, end)
    result = verify(open_home(home), optional(parse_symbol, symbol), *period, progress=True)
    if json:
        print_json(result)
    else:
        typer.echo(f"{result.calls:,} calls, {result.mismatches:,} mismatches.")
        if result.unchecked:
            typer.echo(f"{result.unchecked:,} more were made on ticks since rolled into bars.")
        if result.mismatches:
            rows = [(format_time(m.time), m.model, m.problem) for m in result.first_mismatches]
            print_table(("bar", "model", "problem"), rows)
    if result.mismatches:
        raise TickmoodError(
            f"{result.mismatches:,} calls do not follow from the tables; look for changes to the "
            "stored rows, the models or timing.grace."
        )
