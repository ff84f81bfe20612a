"""A progress bar on standard error, for long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

_QUIET_S = 3


@contextmanager
def progress_bar(title: str | None) -> Iterator[Callable[[float, str], None]]:
    """Yield `show(fraction done, note)`. With no title nothing is drawn.

    Where standard error is not a terminal, a line is printed for each new note, and for each
    tenth of work that is slow.
    """
    if title is None:
        yield lambda done, note: None
        return
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1.0)
        last_note, last_tenth, said_at = "", 0, monotonic()

        def show(done: float, note: str) -> None:
            nonlocal last_note, last_tenth, said_at
            bar.update(task, completed=done, description=f"{title} {note}")
            overdue = int(10 * done) > last_tenth and monotonic() - said_at > _QUIET_S
            if (note != last_note or overdue) and not console.is_terminal:
                console.print(f"{title} {done:.0%} {note}".rstrip(), soft_wrap=True)
                last_note, last_tenth, said_at = note, int(10 * done), monotonic()

        yield show
