"""A progress bar on standard error, for long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn


@contextmanager
def progress_bar(title: str | None) -> Iterator[Callable[[float, str], None]]:
    """Yield `show(fraction done, note)`. With no title nothing is drawn.

    Where standard error is not a terminal, a line is printed for each new note and each tenth.
    """
    if title is None:
        yield lambda done, note: None
        return
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1.0)
        last = "", 0

        def show(done: float, note: str) -> None:
            nonlocal last
            bar.update(task, completed=done, description=f"{title} {note}")
            reached = note, int(10 * done) if done < 1 else last[1]
            if reached != last and not console.is_terminal:
                console.print(f"{title} {done:.0%} {note}".rstrip(), soft_wrap=True)
            last = reached

        yield show
