"""The tables of one deployment."""

from collections.abc import Iterator

from tickmood.core import schemas
from tickmood.core.calls import CALLS
from tickmood.core.errors import TickmoodError
from tickmood.store.delta import Location
from tickmood.store.table import Table


class Tables:
    def __init__(self, root: str) -> None:
        """`root` is a folder or an s3:// address. A table is created by its first write."""
        if set(root) & set("[]|"):
            raise TickmoodError(f"Delta Lake cannot use {root}; choose a path without [, ] or |.")
        self.root = root = root.rstrip("/")
        self.scores = Table(Location(f"{root}/scores", schemas.SCORES))
        self.rescores = Table(Location(f"{root}/rescores", schemas.RESCORES))
        self.ticks = Table(Location(f"{root}/ticks", schemas.TICKS))
        self.bars = Table(Location(f"{root}/bars", schemas.BARS), clocked_by=self.ticks)
        self.outages = Table(Location(f"{root}/outages", schemas.OUTAGES), clocked_by=self.ticks)
        self.calls = Table(Location(f"{root}/calls", CALLS))
        self.dead_letters = Table(Location(f"{root}/dead_letters", schemas.DEAD_LETTERS))

    def __iter__(self) -> Iterator[tuple[str, Table]]:
        return ((name, value) for name, value in vars(self).items() if isinstance(value, Table))

    def tidy(self) -> None:
        """Call on starting and on stopping cleanly, so that plain parquet readers are exact."""
        for _, table in self:
            table.writer().tidy()
