from typing import Annotated

import typer

from tickmood.cli.options import HomeOption, JsonOption, open_home, print_json, printable
from tickmood.cli.score import ModelOption

app = typer.Typer()


@app.command()
def speech(
    source: Annotated[str, typer.Argument(metavar="FILE|URL", help="Plain text or a web page.")],
    speaker: Annotated[
        str | None, typer.Option(help="Who spoke, if the page does not say.")
    ] = None,
    day: Annotated[str | None, typer.Option("--date", help="When, likewise.")] = None,
    previous: Annotated[
        str | None,
        typer.Option(metavar="FILE|URL", help="Compare with this. Default: their last stored one."),
    ] = None,
    sentences: Annotated[int, typer.Option(min=1, help="The length of the summary.")] = 5,
    model: ModelOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """A speech's tone, stance and summary.

    The stance is hawkish or dovish. It also gives the change from the last speech.
    """
    from tickmood.core.time import parse_time
    from tickmood.service.sentiment.speeches import report_speech

    report = report_speech(
        open_home(home),
        source,
        speaker=speaker,
        day=parse_time(day).date() if day else None,
        previous=previous,
        highlights=sentences,
        model=model,
    )
    if as_json:
        print_json(report)
        return
    change = report.change
    lines = [
        _joined(report.speaker, report.title, report.day) or source,
        f"Tone {_signed(report.tone)} (negative -1 to positive +1)",
        f"Stance {_signed(report.stance)} (dovish -1 to hawkish +1)",
        f"Change: tone {_signed(change.tone)}, stance {_signed(change.stance)}, since "
        f"{_joined(change.previous_title, change.previous_day) or 'the previous speech'}"
        if change
        else "Change: no earlier speech is known; pass --previous, or run `tickmood download fed`.",
        "",
        f"Summary of {len(report.sentences)} sentences",
        report.summary,
        "",
        "Decisive sentences",
        *(f"{_signed(s.tone if s.stance is None else s.stance)} {s.text}" for s in report.decisive),
    ]
    typer.echo("\n".join(map(printable, lines)))


def _signed(value: float | None) -> str:
    return "unknown" if value is None else f"{value:+.2f}"


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)
