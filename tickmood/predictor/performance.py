"""What trading the calls would have earned."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from tickmood.core.schemas import TIME
from tickmood.core.settings.predictor import CostSettings
from tickmood.predictor.models.interface import Array
from tickmood.predictor.simulation import simulate
from tickmood.predictor.trading import Tape, shared_positions, sides_worth_taking

YEAR_US = 365.25 * 86_400e6
CONVINCING = 0.95  # the deflated Sharpe ratio from which a profit is not put down to luck
FEWEST_PERIODS = 30  # with a position, for that ratio to mean anything


@dataclass(frozen=True)
class Performance:
    net_return: float
    gross_return: float
    buy_and_hold: float
    excess_return: float  # over buy-and-hold and inflation
    sharpe: float | None  # yearly
    deflated_sharpe: float | None  # the chance that the true ratio is above zero
    max_drawdown: float
    turnover: float
    trades: int  # calls that were traded
    orders: int
    break_even_fee_bps: float | None  # the fee that would leave these orders no profit
    edge_bps: float | None  # what a call gains between its fills, traded or not, before costs
    profitable: bool


@dataclass(frozen=True)
class Traded:
    performance: Performance
    curve: pl.DataFrame  # time, equity, drawdown, market
    calls: pl.DataFrame  # with side, entry_time, entry_price, exit_time and exit_price


def trade(
    calls: pl.DataFrame,
    tapes: Mapping[str, Tape],
    costs: CostSettings,
    grace_us: int,
    slots: int,
    variants: int,
) -> Traded:
    """Trade `calls` (symbol, time, until, expected_return). Each symbol has an equal account."""
    wait = grace_us + round(costs.delay.total_seconds() * 1e6)
    last = calls["until"].dt.epoch("us").to_numpy().max() + wait
    times = np.append(calls["time"].dt.epoch("us").unique().sort().to_numpy(), last)
    net, gross, market, filled = [], [], [], []
    orders, turnover, deepest = 0, 0.0, 0.0
    for (symbol,), own in calls.group_by("symbol", maintain_order=True):
        made, due = (own[name].dt.epoch("us").to_numpy() + wait for name in ("time", "until"))
        tape = tapes[symbol].between(made.min(), due.max())
        entries, exits = tape.after(made), tape.after(due)
        expected = own["expected_return"].to_numpy()
        sides = sides_worth_taking(expected, costs.per_order, costs.long_only) * (exits > entries)
        positions = shared_positions(len(tape.times), entries, exits, sides, slots)
        account = simulate(tape.prices, positions, costs.per_order)
        marks = tape.after(times + wait)
        net.append(np.append(1.0, account.equity[marks[1:]]))
        gross.append(simulate(tape.prices, positions, 0.0).equity[-1])
        market.append(tape.prices[marks] / tape.prices[0])
        orders, turnover = orders + account.orders, turnover + account.turnover
        deepest = max(deepest, float(drawdowns(account.equity).max()))
        filled.append(
            own.with_columns(
                side=pl.Series(sides, dtype=pl.Int8),
                entry_time=pl.Series(tape.times[entries]).cast(TIME),
                entry_price=tape.prices[entries],
                exit_time=pl.Series(tape.times[exits]).cast(TIME),
                exit_price=tape.prices[exits],
            )
        )
    equity, held = np.mean(net, 0), np.mean(market, 0)
    calls, turnover = pl.concat(filled).sort("time", maintain_order=True), turnover / len(net)
    years = (times[-1] - times[0]) / YEAR_US
    sampled = np.append(equity[:-1:slots], equity[-1])
    returns = sampled[1:] / np.maximum(sampled[:-1], 1e-300) - (sampled[:-1] > 0)
    sharpe = float(returns.mean() / returns.std()) if returns.std() > 0 else None
    deflated = deflated_sharpe(returns, variants)
    profit, before_costs = float(equity[-1] - 1), float(np.mean(gross))
    beyond_fee = costs.per_order * 1e4 - costs.fee_bps
    moved = pl.col("exit_price") / pl.col("entry_price") - 1
    performance = Performance(
        net_return=profit,
        gross_return=before_costs - 1,
        buy_and_hold=float(held[-1] - 1),
        excess_return=float((1 + profit) / ((1 + costs.inflation) ** years - 1 + held[-1]) - 1),
        sharpe=None if sharpe is None else sharpe * float(np.sqrt(len(returns) / years)),
        deflated_sharpe=deflated,
        # One account is measured at every price; several, where their calls line up.
        max_drawdown=deepest if len(net) == 1 else float(drawdowns(equity).max()),
        turnover=turnover,
        trades=int((calls["side"] != 0).sum()),
        orders=orders,
        break_even_fee_bps=(
            float(np.log(before_costs) / turnover * 1e4 - beyond_fee)
            if turnover and before_costs > 0
            else None
        ),
        edge_bps=calls.select((pl.col("expected_return").sign() * moved).mean() * 1e4).item(),
        profitable=profit > 0 and deflated is not None and deflated >= CONVINCING,
    )
    curve = {"time": pl.Series(times).cast(TIME), "equity": equity, "market": held}
    return Traded(performance, pl.DataFrame(curve | {"drawdown": drawdowns(equity)}), calls)


def drawdowns(equity: Array) -> Array:
    return np.asarray(1 - equity / np.maximum(np.maximum.accumulate(equity), 1.0))


def deflated_sharpe(returns: Array, variants: int) -> float | None:
    """The chance that the true Sharpe ratio exceeds what the luckiest of `variants` would show.

    After Bailey and López de Prado (2014), with the variance of a strategy that has no skill.
    """
    if np.count_nonzero(returns) < FEWEST_PERIODS or not returns.std() > 0:
        return None
    normal, standard = NormalDist(), (returns - returns.mean()) / returns.std()
    sharpe = returns.mean() / returns.std()
    luck = 0.0
    if variants > 1:
        quantiles = normal.inv_cdf(1 - 1 / variants), normal.inv_cdf(1 - 1 / (variants * np.e))
        luck = (1 - np.euler_gamma) * quantiles[0] + np.euler_gamma * quantiles[1]
    variance = 1 - np.mean(standard**3) * sharpe + (np.mean(standard**4) - 1) / 4 * sharpe**2
    return normal.cdf((sharpe * np.sqrt(len(returns) - 1) - luck) / np.sqrt(max(variance, 1e-12)))
