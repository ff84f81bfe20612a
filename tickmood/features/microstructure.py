"""Which side of the spread the last trade was on, and how hard that side is being hit.

Over seconds, a traded price mostly bounces between the bid and the ask, unless one gives way.
"""

import numpy as np

from tickmood.features import indicators as ta
from tickmood.features.arrays import Reals, ratio
from tickmood.features.registry import Bars, Columns, feature

_MEMORY = 40  # bars for which a move is remembered


def _age(steps: Reals) -> Reals:
    """Bars since the latest step that was not zero, up to the memory."""
    rows = np.arange(len(steps))
    latest = np.maximum.accumulate(np.where(np.abs(steps) > 0, rows, -_MEMORY))
    return np.minimum(rows - latest, _MEMORY).astype(np.float64)


def _latest(steps: Reals) -> Reals:
    age = _age(steps).astype(np.int64)
    return np.where(age < _MEMORY, steps[np.maximum(np.arange(len(steps)) - age, 0)], 0.0)


def _share(distance: Reals, bars: Bars) -> Reals:
    return ratio(distance, np.abs(bars.close))


def _steps(bars: Bars) -> Reals:
    return bars.close - ta.lag(bars.close, 1)


def _middle(bars: Bars, rows: int) -> Reals:
    return (ta.highest(bars.high, rows) + ta.lowest(bars.low, rows)) / 2


@feature(lookback=_MEMORY + 21, recovery=21, group="flow")
def bounce(bars: Bars) -> Columns:
    # The last trade's side shows in the close against the bar's other trades, if any differ.
    clues = [bars.close - level for level in (bars.median, bars.open, _middle(bars, 1))]
    lean = _latest(np.select([np.abs(clue) > 0 for clue in clues], clues, _steps(bars)))
    side = np.sign(lean)
    return {
        "last_move": _share(_latest(_steps(bars)), bars),
        "last_lean": _share(lean, bars),
        "side_5": ta.sma(side, 5),
        "side_20": ta.sma(side, 20),
        "side_volume": side * np.log1p(ratio(bars.volume, ta.sma(bars.volume, 20), 0)),
        "side_trades": side * np.log1p(bars.trades),
        "side_size": side * np.log1p(ratio(bars.volume, bars.trades, 0)),
    }


@feature(lookback=_MEMORY + 2, recovery=2, group="flow")
def tick_run(bars: Bars) -> Columns:
    """The sign of the latest change between two trades, and how long its price has held."""
    ticks = np.where(bars.last_tick == 0, np.sign(_steps(bars)), bars.last_tick)
    side = np.where(np.isnan(bars.last_tick), np.nan, _latest(ticks))
    rows = np.arange(len(side))
    began = np.maximum(rows - _age(ticks).astype(np.int64), 0)

    def since(amounts: Reals) -> Reals:
        """Summed bar by bar: a running total's rounding would depend on where history starts."""
        totals, going = amounts.copy(), rows[began < rows]
        for back in range(1, _MEMORY + 1):
            if not len(going := going[going - back >= began[going]]):
                break
            totals[going] += amounts[going - back]
        return np.log1p(totals)

    return {
        "tick_side": side,
        "tick_run_volume": side * since(bars.run_volume),
        "tick_run_trades": side * since(bars.run_trades),
        "tick_age": side * (bars.event_time - bars.priced_at) / (bars.event_time - bars.time),
    }


@feature(lookback=_MEMORY + 1, recovery=2, group="flow", directionless=True)
def stillness(bars: Bars) -> Reals:
    return _age(_steps(bars))


@feature(lookback=11, group="flow")
def middle_gaps(bars: Bars) -> Columns:
    """Trades at both the bid and the ask put the middle of their range near the true price."""
    gaps = {f"middle_{rows}_gap": bars.close - _middle(bars, rows) for rows in (1, 2, 3, 5, 10)}
    gaps["opening_gap"] = bars.open - ta.lag(bars.close, 1)
    gaps |= {f"vwap_return_{rows}": bars.vwap - ta.lag(bars.vwap, rows) for rows in (1, 3)}
    return {name: np.round(_share(gap, bars), 13) for name, gap in gaps.items()}


@feature(lookback=20, group="flow")
def lifted(bars: Bars) -> Columns:
    """Volume traded above the recent middle, less that below it, in usual bars' volumes."""
    signed = np.sign(np.round(_share(bars.vwap - _middle(bars, 5), bars), 10)) * bars.volume
    usual = ta.sma(bars.volume, 20)
    return {
        f"lifted_{rows}": np.arcsinh(ratio(ta.total(signed, rows), usual, 0)) for rows in (3, 10)
    }
