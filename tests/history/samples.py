"""Writing a file, and reading it as `import` does."""

from datetime import datetime

import polars as pl

from tickmood.history.options import ReadOptions
from tickmood.history.reader import read_history


def written(folder, content, name="sample.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, kind=None, **options):
    """The rows in time order, and the rejects as (line, reason)."""
    batches = list(read_history([path], kind, ReadOptions(**options)))
    rows = pl.concat(batch.rows for batch in batches).sort("event_time", maintain_order=True)
    return rows, [reject for batch in batches for reject in batch.rejected.rows()]


def utc(text):
    return datetime.fromisoformat(text + "Z")
