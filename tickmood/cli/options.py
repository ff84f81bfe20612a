"""Options and output that commands share. Nothing heavy is imported until a command runs."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from tickmood.service.home import Home

Value = TypeVar("Value")

HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        metavar="DIR",
        help="Holds the settings, tables and models. Default: $TICKMOOD_HOME, or ~/.tickmood.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
FromOption = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="Start, inclusive. UTC by default.")
]
ToOption = Annotated[str | None, typer.Option("--to", metavar="TIME", help="End, exclusive.")]


def open_home(path: Path | None) -> "Home":
    from tickmood.service.home import Home

    return Home(path)


def optional(parse: Callable[[str], Value], text: str | None) -> Value | None:
    return None if text is None else parse(text)


def print_json(result: object) -> None:
    """One line of JSON from dataclasses, dicts, lists and times. NaN becomes null."""
    import msgspec

    typer.echo(msgspec.json.encode(result, enc_hook=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 240
    console.print(table)


def printable(text: str) -> str:
    """Other people's text on one line, without the control codes that a terminal would obey."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
