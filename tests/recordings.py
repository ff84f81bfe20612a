"""Files of a simulated market, and events made by hand."""

from datetime import UTC, datetime, timedelta

import polars as pl

from tickmood.core.events import Mark, Post, Tick
from tickmood.core.time import to_us

START = datetime(2024, 3, 5, 12, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def mark(seconds):
    return Mark(to_us(at(seconds)))


def post(name, seconds, text=None, **fields):
    time = to_us(at(seconds))
    fields = {"author": f"author-{name}", "event_time": time, "known_at": time} | fields
    return Post(source="test", id=name, text=text or f"Bitcoin surges, says {name}", **fields)


def tick(number, seconds, price=100.0, **fields):
    time = to_us(at(seconds))
    fields = {"event_time": time, "known_at": time, "size": 1.0} | fields
    return Tick(symbol="BTC", venue="test", id=number, price=price, **fields)


def record(simulator, seconds, folder):
    """Writes the simulator's next stretch as posts.csv and ticks.csv, and returns it."""
    stretch = simulator.advance(seconds)
    folder.mkdir()
    time = pl.col("event_time").alias("time")
    stretch.posts.select(time, "id", "author", "text").write_csv(folder / "posts.csv")
    stretch.ticks.select(time, "price", "size").write_csv(folder / "ticks.csv")
    return stretch
