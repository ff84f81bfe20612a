"""What nameless columns of prices mean, by how their numbers relate."""

from collections.abc import Sequence

import polars as pl

from tickmood.history.numbers import decimal_marks, parse_numbers, share_numeric
from tickmood.history.roles import Roles

_OHLC_ORDERS = (
    ("open", "high", "low", "close"),
    ("low", "high", "open", "close"),
    ("open", "close", "high", "low"),
    ("close", "high", "low", "open"),
)
_AFTER_A_KLINE = ("size", "end", "notional", "trades", "buy_volume")


def roles_by_shape(sample: pl.DataFrame, columns: Sequence[str], times: Sequence[str]) -> Roles:
    """`times` are the columns that tell the time."""
    rest = [name for name in columns if name not in times and sample[name].count()]
    numeric = [name for name in rest if share_numeric(sample[name]) > 0.8]
    marks = decimal_marks(sample, numeric)
    numbers = [parse_numbers(sample[name], marks[name]) for name in numeric]
    roles = _worded(sample, [name for name in rest if name not in numeric], columns, times)
    if len(numbers) > 1 and _is_serial(numbers[0], columns, times):
        roles["id"] = numbers.pop(0).name
    return roles | (_bars(numbers) or _ticks(numbers)) if numbers else roles


def _worded(
    sample: pl.DataFrame, names: Sequence[str], columns: Sequence[str], times: Sequence[str]
) -> Roles:
    roles: Roles = {}
    for name in names:
        words = set(sample[name].cast(pl.String).str.strip_chars().str.to_lowercase().drop_nulls())
        if words <= {"true", "false"}:
            roles.setdefault("buyer_maker", name)
        elif words <= {"buy", "sell"} or words == {"b", "s"}:
            roles.setdefault("side", name)
        elif columns.index(name) < columns.index(times[0]):
            roles.setdefault("symbol", name)
    return roles


def _is_serial(numbers: pl.Series, columns: Sequence[str], times: Sequence[str]) -> bool:
    """Whole numbers that never repeat, in order, and stand before the time."""
    ordered = numbers.is_sorted() or numbers.is_sorted(descending=True)
    leading = columns.index(numbers.name) < columns.index(times[0])
    return leading and ordered and not (numbers % 1 != 0).any() and numbers.is_unique().all()


def _mostly(condition: pl.Series) -> bool:
    return condition.count() > 0 and condition.sum() >= 0.9 * condition.count()


def _near(a: pl.Series, b: pl.Series, share: float) -> bool:
    return _mostly((a - b).abs() <= share * a.abs())


def _bars(numbers: list[pl.Series]) -> Roles:
    if len(numbers) < 4:
        return {}
    for order in _OHLC_ORDERS:
        bar = dict(zip(order, numbers, strict=False))
        high, low, ends = bar["high"], bar["low"], (bar["open"], bar["close"])
        if all(_mostly((low <= end) & (end <= high)) for end in ends) and _near(high, low, 0.9):
            rest = numbers[4:]
            if (
                len(rest) > 1
                and _near(bar["close"], rest[0], 0.02)
                and (rest[0] != rest[0][0]).any()
            ):
                rest = rest[1:]  # an average or adjusted price
            is_kline = len(rest) >= 5 and _mostly(rest[1] > 1e11)
            after = _AFTER_A_KLINE if is_kline else ("size",)
            return {role: n.name for role, n in [*bar.items(), *zip(after, rest, strict=False)]}
    return {}


def _ticks(numbers: list[pl.Series]) -> Roles:
    first = numbers[0]
    if len(numbers) >= 4 and _is_quote(first, numbers[2]) and not _near(first, numbers[1], 0.02):
        return {"bid": first.name, "ask": numbers[2].name}  # each followed by its size
    roles = ["price", "size"]
    if len(numbers) >= 3 and _near(first, numbers[1], 0.02) and _is_quote(numbers[1], numbers[2]):
        roles = ["price", "bid", "ask", "size"]
    elif len(numbers) >= 2 and _is_quote(first, numbers[1]):
        roles = ["bid", "ask", "size"] if len(numbers) == 3 else ["bid", "ask"]
    return {role: column.name for role, column in zip(roles, numbers, strict=False)}


def _is_quote(bid: pl.Series, ask: pl.Series) -> bool:
    """An ask stays just above its bid and moves with it, which a size of 100 does not."""
    bid, ask = (side.set(side == 0, None).forward_fill() for side in (bid, ask))
    moves_too = ask.drop_nulls().n_unique() > 1 or (ask % 1 != 0).any()
    return moves_too and _mostly(ask >= bid) and _near(bid, ask, 0.02)
