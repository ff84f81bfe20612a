"""`tickmood models`."""

from typing import Annotated

import typer

from tickmood.cli.options import HomeOption, JsonOption, open_home, print_json, print_table
from tickmood.core.time import format_time

app = typer.Typer(name="models", help="List models, switch, and roll back.", no_args_is_help=True)


@app.command("list")
def list_models(home: HomeOption = None, json: JsonOption = False) -> None:
    """Every sentiment model and predictor, and which are in use."""
    from tickmood.service import models

    found = models.list_models(open_home(home))
    if json:
        return print_json({"models": found})
    rows = [
        (m.name, m.role, format_time(m.created_at) if m.created_at else "shipped", "yes" * m.active)
        for m in found
    ]
    return print_table(("name", "for", "made (UTC)", "in use"), rows)


@app.command()
def use(
    name: Annotated[str, typer.Argument(help='A name from the list, or "shipped".')],
    home: HomeOption = None,
    json: JsonOption = False,
) -> None:
    """Switch to a model; to roll back, name the earlier one. Running workers follow."""
    from tickmood.service import models

    chosen = models.use_model(open_home(home), name)
    if json:
        print_json(chosen)
    else:
        typer.echo(f"{chosen.name} is now in use for {chosen.role}.")
