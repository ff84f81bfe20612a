"""`tickmood run` and `tickmood demo`."""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tickmood.cli.daemon import daemon
from tickmood.cli.options import HomeOption, JsonOption, open_home, optional, print_json
from tickmood.core.time import format_time, parse_duration

if TYPE_CHECKING:
    from tickmood.features.mood import Mood

app = typer.Typer()
log = logging.getLogger(__name__)

DurationOption = Annotated[
    str | None, typer.Option(metavar="D", help="Stop after this long. Default: at Ctrl-C.")
]
PortOption = Annotated[
    int | None, typer.Option(metavar="N", help="Of the API and dashboard; 0 picks a free one.")
]


@app.command()
def demo(
    duration: DurationOption = None,
    port: PortOption = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the simulated market.")] = 0,
    strength: Annotated[
        float,
        typer.Option(min=0, max=5, help="How strongly posts lead the price; 0 is not at all."),
    ] = 0.25,
    home: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the demo's own home here. Default: discard it."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """See the whole pipeline work on a simulated market. No keys, no network."""
    length = optional(parse_duration, duration)
    with daemon():
        log.info("SIMULATED MARKET: every price and post is generated. None of this is real.")
        from tickmood.ingest.simulator import Simulator
        from tickmood.service import demo as service
        from tickmood.web.server import serve

        def show(call: dict[str, Any], mood: "Mood") -> None:
            if json:
                print_json({**call, "mood": mood.mean, "texts": mood.count, "simulated": True})
            else:
                typer.echo(_line(call, mood))

        with service.demo_home(home) as own:
            if home:
                log.info("The demo's home is %s", own.path)
            # Unless told otherwise it keeps clear of a real service's port.
            api = partial(serve, port=port or 0, simulated=True)
            service.demo(own, Simulator(seed=seed, strength=strength), show, length, api)


@app.command()
def run(
    roles: Annotated[
        list[str] | None,
        typer.Argument(help="Any of ingest, score, record, predict and api. Default: all."),
    ] = None,
    duration: DurationOption = None,
    port: PortOption = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log details too.")] = False,
    home: HomeOption = None,
) -> None:
    """Follow the live sources, call trends and serve the API."""
    length = optional(parse_duration, duration)
    with daemon(verbose, timed=True):
        from tickmood.service import run as service

        async def serve(*shared: Any, **options: Any) -> None:
            from tickmood.web import server  # which only the role `api` needs

            await server.serve(*shared, **options)

        chosen = [role.lower() for role in roles or ()]
        service.run(open_home(home), partial(serve, port=port), chosen, length)


def _line(call: dict[str, Any], mood: "Mood") -> str:
    feeling = "  none" if mood.mean is None else f"{mood.mean:+6.2f}"
    verdict = (
        f"call {call['call']:<4} {call['confidence']:.0%}"
        if call["call"]
        else f"no call: {call['abstained']}"
    )
    return (
        f"{format_time(call['event_time'])}  {call['symbol']} (simulated)  "
        f"price {call['price']:7.2f}  sentiment {feeling} from {mood.count:2} posts  {verdict}"
    )
