"""The columns of frames that cross between parts, and of the stored tables."""

from collections.abc import Mapping

import polars as pl

Schema = Mapping[str, pl.DataType]

TIME = pl.Datetime("us", "UTC")
_TEXT, _INT, _FLAG = pl.String(), pl.Int64(), pl.Boolean()
_REAL, _SMALL = pl.Float64(), pl.Float32()

# The store fills these. `import_no` is 0 for a live row. `seq` keeps the order of arrival among
# rows of equal time, which compaction would otherwise lose.
ORIGIN: Schema = {"import_no": _INT, "seq": _INT}

# Texts on their way in: the fields of `events.Post`.
POSTS: Schema = {
    "source": _TEXT,
    "id": _TEXT,
    "kind": _TEXT,
    "event_time": TIME,
    "known_at": TIME,
    "text": _TEXT,
    "author": _TEXT,
    "author_name": _TEXT,
    "followers": _INT,
    "following": _INT,
    "lang": _TEXT,
    "title": _TEXT,
    "url": _TEXT,
    "symbol": _TEXT,
    "replaces": _TEXT,
    "recorded": _FLAG,
}

SENTIMENT: Schema = {
    "label": _TEXT,
    "score": _SMALL,
    "positive": _SMALL,
    "neutral": _SMALL,
    "negative": _SMALL,
    "stance": _SMALL,  # speeches only
    "model": _TEXT,
}

# One row per text and symbol. A null symbol is market-wide talk, or a speech, which counts for
# every symbol. A row of kind "deletion" has no text and only retracts.
SCORES: Schema = {
    "event_time": TIME,
    "known_at": TIME,
    "symbol": _TEXT,
    "kind": _TEXT,
    "text": _TEXT,
    **SENTIMENT,
    "dropped": _TEXT,  # why the text does not count; null if it does
    "retracts": _INT,  # the key of a text that stops counting at this row's known_at
    "key": _INT,  # a keyed hash of source and id
    "primary": _FLAG,  # true on one row of each text
    "source": _TEXT,
    "id": _TEXT,
    "author": _TEXT,
    "author_name": _TEXT,
    "author_hash": _INT,
    "followers": _INT,
    "following": _INT,
    "recorded": _FLAG,
    "title": _TEXT,
    "url": _TEXT,
    "keywords": _TEXT,  # joined by KEYWORD_SEPARATOR, as pandas cannot read Delta's lists
    "fingerprint": _INT,  # equal for copies of a text
    **ORIGIN,
}
KEYWORD_SEPARATOR = "; "
ERASABLE = ("text", "id", "author", "author_name", "title", "url")

# Stored history scored again by another model.
RESCORES: Schema = {"known_at": TIME, "key": _INT, "symbol": _TEXT, **SENTIMENT, **ORIGIN}

TICKS: Schema = {
    "event_time": TIME,
    "known_at": TIME,
    "symbol": _TEXT,
    "venue": _TEXT,
    "price": _REAL,
    "size": _REAL,
    "side": pl.Int8(),
    "id": _INT,
    "spread": _REAL,
    **ORIGIN,
}

# Bars that arrived as bars. Those made from ticks are derived on reading.
BARS: Schema = {
    "time": TIME,  # its start
    "event_time": TIME,  # its close; a daily bar closes with its market
    "known_at": TIME,
    "symbol": _TEXT,
    "venue": _TEXT,
    "interval_s": _INT,
    "open": _REAL,
    "high": _REAL,
    "low": _REAL,
    "close": _REAL,
    "volume": _REAL,
    "notional": _REAL,
    "trades": _INT,
    "buy_volume": _REAL,  # bought by takers
    "median": _REAL,
    **ORIGIN,
}

OUTAGES: Schema = {
    "start": TIME,
    "end": TIME,
    "known_at": TIME,
    "feed": _TEXT,
    "source": _TEXT,
    "symbol": _TEXT,
    "reason": _TEXT,
    **ORIGIN,
}

DEAD_LETTERS: Schema = {
    "known_at": TIME,
    "topic": _TEXT,
    "reason": _TEXT,
    "payload": _TEXT,
    **ORIGIN,
}


def conform(frame: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """`frame` with exactly the columns and types of `schema`; absent columns are null."""
    columns = frame.to_dict()
    return pl.DataFrame(
        _typed(columns[name], dtype)
        if name in columns
        else pl.Series(name, dtype=dtype).clear(frame.height)
        for name, dtype in schema.items()
    )


def _typed(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    return column if column.dtype == dtype else column.cast(dtype)


def empty(schema: Schema) -> pl.DataFrame:
    return pl.DataFrame(schema=dict(schema))
