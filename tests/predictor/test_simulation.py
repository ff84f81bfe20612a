from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tickmood.core.settings.predictor import CostSettings
from tickmood.predictor import simulation
from tickmood.predictor.performance import deflated_sharpe, trade
from tickmood.predictor.simulation import simulate
from tickmood.predictor.trading import Tape, shared_positions

START = datetime(2024, 1, 1, tzinfo=UTC)
SECOND, MINUTE, DAY = timedelta(seconds=1), timedelta(minutes=1), timedelta(days=1)
FREE = CostSettings(fee_bps=0, spread_bps=0, slippage_bps=0)


def walk(length, seed=0):
    return 100 * np.exp(np.random.default_rng(seed).normal(0, 0.004, length).cumsum())


def tape(opens, closes, starts, length):
    frame = {"time": starts, "event_time": [start + length for start in starts]}
    return Tape.of(pl.DataFrame(frame | {"open": opens, "close": closes}).cast({pl.Int64: float}))


def traded(times, untils, expected, prices, costs=FREE, slots=1):
    calls = pl.DataFrame({"time": times, "until": untils, "expected_return": expected})
    return trade(calls.with_columns(symbol=pl.lit("X")), {"X": prices}, costs, 2_000_000, slots, 1)


def test_profit_agrees_with_a_case_worked_out_by_hand():
    # 1,010 buys 10 units at 100 and pays 10. They sell at 121 for 1,210, less 12.10: 1,197.90.
    # That shorts 10 units at 118.6040 and pays 11.8604, leaving 2,372.0792 in cash.
    # Buying them back at 100 takes 1,000 and 10 more: 1,362.0792.
    prices = np.array([100, 110, 121, 1197.9 / 10.1, 100])
    account = simulate(prices, np.array([1.0, 1, 0, -1, 0]), 0.01)
    assert account.equity * 1010 == pytest.approx([1000, 1100, 1197.9, 1186.0396, 1362.0792])
    assert account.orders == 4


def test_profit_agrees_with_vectorbt_on_the_same_signals(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling takes far longer than running
    vectorbt = pytest.importorskip("vectorbt")
    monkeypatch.setattr(simulation, "BLOCK", 97)
    prices = walk(2000)
    sides = np.repeat(np.random.default_rng(1).integers(-1, 2, 400), 5).astype(float)
    theirs = vectorbt.Portfolio.from_signals(
        prices,
        entries=sides > 0,
        exits=sides == 0,
        short_entries=sides < 0,
        short_exits=sides == 0,
        fees=0.0007,
        init_cash=1e6,
    )
    ours = simulate(prices, sides, 0.0007)
    assert ours.equity == pytest.approx(theirs.value().to_numpy() / 1e6, rel=1e-9)
    assert ours.orders == theirs.orders.count()


def test_partial_positions_agree_with_a_ledger_kept_order_by_order():
    prices, cost = walk(300), 0.002
    positions = np.repeat(np.random.default_rng(2).integers(-4, 5, 100), 3) / 4
    cash, units, target, ledger = 1.0, 0.0, 0.0, []
    for price, wanted in zip(prices, positions, strict=True):
        if wanted != target:
            bought = 0.0
            for _ in range(20):
                bought = wanted * (cash + units * price - cost * abs(bought)) - units * price
            cash, units, target = cash - bought - cost * abs(bought), units + bought / price, wanted
        ledger.append(cash + units * price)
    assert simulate(prices, positions, cost).equity == pytest.approx(ledger, rel=1e-10)


def test_a_ruined_account_stays_at_zero():
    account = simulate(np.array([100.0, 150, 210, 50, 60]), np.array([-1.0, -1, -1, 1, 1]), 0)
    assert account.equity.tolist() == [1, 0.5, 0, 0, 0]


def test_overlapping_calls_share_one_capital():
    entries = np.arange(4)
    positions = shared_positions(7, entries, entries + 3, np.array([1, 1, 1, -1]), slots=3)
    assert positions * 3 == pytest.approx([1, 2, 3, 1, 0, -1, 0])


@pytest.mark.parametrize(("delay", "entry"), [("0s", 103), ("1s", 104), ("5s", 108)])
def test_an_order_fills_at_the_first_price_after_the_call_is_known_and_delayed(delay, entry):
    opens = list(range(100, 130))
    prices = tape(opens, [p + 0.5 for p in opens], [START + i * SECOND for i in range(30)], SECOND)
    costs = FREE.model_copy(update={"delay": CostSettings(delay=delay).delay})
    result = traded([START + SECOND], [START + 11 * SECOND], [0.01], prices, costs)
    assert result.performance.net_return == pytest.approx((entry + 10) / entry - 1)


def test_a_call_on_fridays_bar_fills_at_mondays_open():
    days = [START + DAY * i for i in (4, 7, 8)]
    prices = tape([100, 120, 132], [101, 125, 90], days, timedelta(hours=21))
    closes = [day + timedelta(hours=21) for day in days]
    result = traded(closes[:1], closes[1:2], [0.01], prices)
    assert result.performance.net_return == pytest.approx(132 / 120 - 1)


def test_an_order_that_misses_a_minute_bars_open_fills_at_its_close():
    prices = tape([1, 2, 4], [2, 3, 6], [START + MINUTE * i for i in range(3)], MINUTE)
    result = traded([START + MINUTE], [START + 2 * MINUTE], [0.01], prices)
    assert result.calls.select("entry_price", "exit_price").row(0) == (3, 6)


@pytest.mark.parametrize(("long_only", "sides"), [(False, [0, 1, 0, -1]), (True, [0, 1, 0, 0])])
def test_a_call_is_traded_only_if_it_pays_for_both_orders(long_only, sides):
    days = [START + DAY * i for i in range(7)]
    costs = CostSettings(fee_bps=8, spread_bps=2, slippage_bps=1, long_only=long_only)
    expected = [0.0019, 0.0021, -0.0019, -0.0021]
    result = traded(days[1:5], days[2:6], expected, tape([5] * 7, [5] * 7, days, DAY), costs)
    assert result.calls["side"].to_list() == sides
    assert result.performance.net_return == pytest.approx(-0.002 * np.abs(sides).sum(), rel=0.01)


def test_the_break_even_fee_leaves_no_profit_and_the_excess_is_over_market_and_inflation():
    days, closes = [START + DAY * i for i in range(368)], walk(368)
    prices = tape(np.append(100, closes[:-1]), closes, days, DAY)
    expected = np.sign(np.diff(closes))[:365] * 0.5
    first = traded(days[1:366], days[2:367], expected, prices, CostSettings()).performance
    costs = CostSettings(fee_bps=first.break_even_fee_bps)
    second = traded(days[1:366], days[2:367], expected, prices, costs).performance
    assert first.profitable and first.net_return > 1
    assert second.net_return == pytest.approx(0, abs=0.005)
    assert first.buy_and_hold == pytest.approx(closes[365] / closes[0] - 1)
    excess = (1 + first.net_return) / (1 + 0.02 + first.buy_and_hold) - 1
    assert first.excess_return == pytest.approx(excess, rel=1e-3)


def test_the_best_of_many_random_strategies_does_not_survive_deflation():
    strategies = np.random.default_rng(0).normal(0, 0.01, (200, 500))
    best = strategies[strategies.mean(1).argmax()]
    assert deflated_sharpe(best, 1) > 0.99
    assert deflated_sharpe(best, 200) < 0.9
