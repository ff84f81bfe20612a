"""The `tickmood` command."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from tickmood.cli.options import HomeOption, printable
from tickmood.core.errors import TickmoodError

# Modules of this package, in the order of `--help`. Each has a Typer called `app`; a group of
# subcommands gives its own a name.
COMMANDS = (
    "run",
    "init",
    "status",
    "replay",
    "imports",
    "download",
    "export",
    "score",
    "speech",
    "mood",
    "data",
    "sentiment",
    "train",
    "tune",
    "backtest",
    "verify",
    "forecast",
    "currency",
    "models",
    "erase",
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in COMMANDS:
    app.add_typer(import_module(f"tickmood.cli.{name}").app)


@app.callback(invoke_without_command=True)
def tickmood(
    home: HomeOption = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Market sentiment, trend calls, and backtests that say whether either is worth anything."""
    if version:
        from importlib import metadata

        typer.echo(f"tickmood {metadata.version('tickmood')}")
    if home is not None:
        os.environ["TICKMOOD_HOME"] = str(home)


def main() -> None:
    # Otherwise a third of a short command goes on searching the libraries' objects for cycles.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (TickmoodError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
