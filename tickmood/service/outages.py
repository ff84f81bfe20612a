"""The outages that leave a hole in a symbol's market."""

from datetime import timedelta

import polars as pl

from tickmood.service.home import Home


def read_outages(
    home: Home, symbol: str, venue: str, interval: timedelta, last_import: int
) -> pl.DataFrame:
    """Those of its texts, and those of its trades that imported bars have not filled since."""
    of_trades = pl.col("feed") == "trades"
    lost = home.tables.outages.read(
        lambda rows: rows.filter(
            pl.col("symbol").fill_null(symbol) == symbol, ~of_trades | (pl.col("source") == venue)
        )
    )
    first, last = lost.filter(of_trades).select(pl.min("start"), pl.max("end")).row(0)
    if first is None:
        return lost

    def unbroken(bars: pl.LazyFrame) -> pl.LazyFrame:
        usable = bars.filter(
            pl.col("import_no").is_between(1, last_import),
            (interval // timedelta(milliseconds=1)) % (1000 * pl.col("interval_s")) == 0,
            symbol=symbol,
            venue=venue,
        )
        after_gap = pl.col("time") > pl.col("event_time").cum_max().shift()
        runs = usable.sort("time").group_by(run=after_gap.fill_null(False).cum_sum())
        return runs.agg(start=pl.min("time"), filled_to=pl.max("event_time")).drop("run")

    filled = home.tables.bars.read(unbroken, first, last + 2 * interval).sort("start")
    matched = lost.sort("start").join_asof(filled, on="start")
    is_filled = (of_trades & (pl.col("filled_to") >= pl.col("end"))).fill_null(False)
    return matched.filter(~is_filled).drop("filled_to")
