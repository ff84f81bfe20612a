"""`tickmood tune`."""

import json as json_text
import shlex
from collections.abc import Mapping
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
from tickmood.cli.predictor_options import option
from tickmood.core.time import format_time, parse_time

app = typer.Typer()

SHOWN = 10


@app.command()
def tune(
    symbols: shared.Symbols,
    horizon: shared.HorizonOption = None,
    interval: shared.IntervalOption = None,
    model: shared.ModelOption = None,
    choices: Annotated[
        list[str] | None,
        option("--try", "KEY=A,B,...", "Values of a setting. Default: the model's usual ones."),
    ] = None,
    trials: Annotated[
        int | None,
        option("--trials", "N", "Let Optuna pick this many. Default: all of --try, or else 16."),
    ] = None,
    jobs: Annotated[
        int | None, option("--jobs", "N", "Trials at once. Default: a core each.")
    ] = None,
    also: shared.AlsoOption = None,
    start: FromOption = None,
    end: ToOption = None,
    test_from: shared.TestFromOption = None,
    session: shared.SessionOption = None,
    tz: shared.ZoneOption = None,
    changes: shared.SetOption = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Search for settings, on the history before a backtest's test. Run it again to resume."""
    from tickmood.service.predict.tune import tune

    place = open_home(home)
    named = {"horizon": horizon, "interval": interval, "model": model}
    written = shared.assignments(choices)
    tuned = tune(
        place,
        symbols,
        shared.predictor_settings(place, changes, named),
        {key: values if isinstance(values, list) else [values] for key, values in written.items()},
        trials=trials,
        jobs=jobs,
        also=also or (),
        start=optional(parse_time, start),
        end=optional(parse_time, end),
        test_from=optional(parse_time, test_from),
        session=shared.session_of(session, tz),
        progress=True,
    )
    if json:
        print_json(tuned)
        return
    rows = [(f"{trial.loss:.5f}", *trial.values.values()) for trial in tuned.trials[:SHOWN]]
    print_table(("Brier score", *tuned.trials[0].values), rows)
    typer.echo(
        f"\nThe present settings score {tuned.present_loss:.5f}, and the base rates "
        f"{tuned.baseline_loss:.5f}; lower is better. Each of {len(tuned.trials)} trials made "
        f"{tuned.calls:,} calls before {format_time(tuned.test_from)} UTC, so test from there."
    )
    typer.echo(_advice(tuned.best))


def _advice(best: Mapping[str, object]) -> str:
    if not best:
        return "Keep the present settings."
    written = {key: json_text.dumps(value, separators=(",", ":")) for key, value in best.items()}
    flags = " ".join(f"--set {shlex.quote(f'{key}={value}')}" for key, value in written.items())
    return f"To use the best, give `backtest` and `train`: {flags}"
