"""`tickmood mood`."""

from typing import Annotated

import typer

from tickmood.cli.options import HomeOption, JsonOption, open_home, optional, print_json
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import format_duration, format_time, parse_duration, parse_time

app = typer.Typer()


@app.command()
def mood(
    symbol: Annotated[str | None, typer.Argument(help="Default: all texts.")] = None,
    window: Annotated[str, typer.Option(metavar="D", help="How far to look back.")] = "60s",
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="As it was known then. Default: now.")
    ] = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """The average sentiment of recent texts, from -1 to 1."""
    from tickmood.service import mood as service

    place, length = open_home(home), parse_duration(window)
    found = service.mood(place, optional(parse_symbol, symbol), length, optional(parse_time, at))
    if json:
        return print_json(found)
    heading = f"{found.symbol or 'All texts'}, {format_duration(length)} to {format_time(found.at)}"
    if found.newest_age_s is None:
        advice = "None are stored yet; add some with `tickmood run` or `tickmood import posts`."
        if stored := place.tables.scores.span("known_at"):
            first, last = map(format_time, stored)
            advice = f"Texts are stored from {first} to {last}. Try a longer --window, or --at."
        return typer.echo(f"{heading} UTC: no texts. {advice}")
    value = "no opinion" if found.mean is None else f"{found.mean:+.3f}"
    if found.low is not None:
        value += f" (95% interval {found.low:+.3f} to {found.high:+.3f})"
    return typer.echo(
        f"{heading} UTC: {value}\n"
        f"Not neutral: {found.count:,} of {found.texts:,}. "
        f"The newest came {found.newest_age_s:,.0f} s before."
    )
