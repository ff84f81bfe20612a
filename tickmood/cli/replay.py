"""`tickmood replay`."""

from typing import Annotated

import typer

from tickmood.cli.daemon import daemon
from tickmood.cli.options import (
    FromOption,
    HomeOption,
    JsonOption,
    ToOption,
    open_home,
    optional,
    print_json,
)
from tickmood.cli.read_options import with_read_options
from tickmood.core.errors import TickmoodError
from tickmood.core.time import format_time, parse_time
from tickmood.history.options import ReadOptions

app = typer.Typer()


@app.command()
@with_read_options
def replay(
    paths: Annotated[list[str], typer.Argument(help="Files or folders of posts, ticks or bars.")],
    options: ReadOptions,
    speed: Annotated[str, typer.Option(metavar="N|max", help="Times real speed.")] = "max",
    start: FromOption = None,
    end: ToOption = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Send recorded files through the bus and the live workers. It resumes if interrupted."""
    from tickmood.service import replay as service

    with daemon():
        done = service.replay(
            open_home(home),
            paths,
            options,
            speed=_speed(speed),
            start=optional(parse_time, start),
            end=optional(parse_time, end),
            progress=True,
        )
        if json:
            print_json(done)
        else:
            typer.echo(f"Read {_listed(done.read)}.\nStored {_listed(done.stored)}.")
        if not done.finished:
            at = f" at {format_time(done.watermark)}" if done.watermark else ""
            raise TickmoodError(f"the replay was stopped{at}; run the same command to go on.")


def _speed(text: str) -> float | None:
    try:
        return None if text.lower() == "max" else float(text.lower().removesuffix("x"))
    except ValueError:
        raise TickmoodError(f'--speed cannot be "{text}"; give a number, or max.') from None


def _listed(counts: dict[str, int]) -> str:
    named = (f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)
    return ", ".join(named) or "nothing new"
