"""Keyed 64-bit hashes, which let erased ids, authors and texts be compared but not recovered."""

from hashlib import blake2b

import polars as pl
import pyarrow as pa


class Digest:
    def __init__(self, secret: bytes) -> None:
        self._keyed = blake2b(digest_size=8, key=secret)

    def of(self, values: pl.Series) -> pl.Series:
        """An Int64 hash of each string, null for null."""
        distinct = values.drop_nulls().unique()
        hashes = bytearray()
        for value in distinct.cast(pl.Binary).to_list():
            state = self._keyed.copy()
            state.update(value)
            hashes += state.digest()
        numbers = pa.Array.from_buffers(pa.int64(), len(distinct), [None, pa.py_buffer(hashes)])
        return values.replace_strict(
            distinct, pl.Series(numbers), default=None, return_dtype=pl.Int64
        )

    def within(self, sources: pl.Series, names: pl.Series) -> pl.Series:
        """Hashes of ids or authors, which are unique only within their source."""
        return self.of(sources + "\n" + names)
