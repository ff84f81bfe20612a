"""`tickmood train`."""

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
)
from tickmood.core.time import format_time, parse_time

app = typer.Typer()


@app.command()
def train(
    symbols: shared.Symbols,
    horizon: shared.HorizonOption = None,
    interval: shared.IntervalOption = None,
    model: shared.ModelOption = None,
    also: shared.AlsoOption = None,
    start: FromOption = None,
    end: ToOption = None,
    session: shared.SessionOption = None,
    tz: shared.ZoneOption = None,
    changes: shared.SetOption = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Fit a predictor. It makes calls from the end of its history on."""
    from tickmood.predictor.wording import against_rules
    from tickmood.service.predict.train import train

    place = open_home(home)
    named = {"horizon": horizon, "interval": interval, "model": model}
    models = train(
        place,
        symbols,
        shared.predictor_settings(place, changes, named),
        also=also or (),
        start=optional(parse_time, start),
        end=optional(parse_time, end),
        session=shared.session_of(session, tz),
        progress=True,
    )
    for trained in models:
        if json:
            print_json(trained)
            continue
        inputs = "prices and sentiment" if trained.uses_sentiment else "prices alone"
        typer.echo(
            f"{trained.name}: {trained.model} on {inputs}, from {trained.rows:,} bars of "
            f"{trained.interval}.\nHeld out, it was {against_rules(trained.held_out)}. Those bars "
            "also chose the model's size; `tickmood backtest` is the fair test.\n"
            f"It calls {trained.symbol} on {trained.venue} prices, {trained.horizon} ahead, from "
            f"{format_time(trained.cutoff)} UTC."
        )
        if trained.next_cutoff:
            typer.echo(f"It is retrained at {format_time(trained.next_cutoff)} UTC.")
