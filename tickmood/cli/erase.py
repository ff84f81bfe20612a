"""`tickmood erase`."""

from typing import Annotated

import typer

from tickmood.cli.options import HomeOption, JsonOption, open_home, print_json

app = typer.Typer()


@app.command()
def erase(
    post: Annotated[str | None, typer.Option(metavar="ID", help="The post's id.")] = None,
    author: Annotated[str | None, typer.Option(metavar="ID", help="An id or a name.")] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="x, bluesky..., if the id is not enough.")
    ] = None,
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Erase a post's, or an author's, text and name for good. Scores and calls stay."""
    from tickmood.service import erasure

    done = erasure.erase(open_home(home), post, author, source)
    if json:
        print_json(done)
    else:
        typer.echo(f"Erased {done.texts:,} {'text' if done.texts == 1 else 'texts'}.")
