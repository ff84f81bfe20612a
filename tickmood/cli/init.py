"""`tickmood init`."""

import typer

from tickmood.cli.options import HomeOption, open_home

app = typer.Typer()


@app.command()
def init(home: HomeOption = None) -> None:
    """Write a commented tickmood.toml."""
    typer.echo(f"Wrote {open_home(home).write_settings()}")
