"""`tickmood status`."""

import typer

from tickmood.cli.options import HomeOption, JsonOption, open_home, print_json, print_table
from tickmood.core.time import format_time

app = typer.Typer()


@app.command()
def status(home: HomeOption = None, json: JsonOption = False) -> None:
    """Sources, lag, watermarks, rows and disk growth."""
    from rich.filesize import decimal

    from tickmood.service import status as service

    found = service.status(open_home(home))
    if json:
        return print_json(found)
    typer.echo(f"Home: {found.home}\n")
    if found.sources:
        parts = [
            (p.name, "ok" if p.ok else "TROUBLE", f"{p.events:,}", p.message) for p in found.sources
        ]
        print_table(("part", "state", "events", "says"), parts)
    else:
        typer.echo("Nothing is running; start it with `tickmood run`.")
    typer.echo()
    marks = {name: mark and format_time(mark) for name, mark in found.watermarks.items()}
    print_table(
        ("table", "rows", "watermark (UTC)", "lag"),
        [
            (name, f"{rows:,}", marks.get(name), _lag(found.lag_s.get(name)))
            for name, rows in found.rows.items()
        ],
    )
    if found.dropped:
        reasons = ", ".join(f"{count:,} {why}" for why, count in found.dropped.items())
        typer.echo(f"\nTexts that do not count: {reasons}.")
    disk = found.disk
    line = f"\nDisk: {decimal(disk.used_bytes)} of tables, {decimal(disk.bytes_per_day)} more a day"
    if disk.free_bytes is not None:
        line += f", {decimal(disk.free_bytes)} free"
    if disk.days_until_full is not None:
        line += f", full in {disk.days_until_full:,.0f} days"
    return typer.echo("\n".join([f"{line}.", *found.notes]))


def _lag(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    for unit, size in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.1f} s"
