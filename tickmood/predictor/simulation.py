"""An account that follows target positions and pays for each order."""

from dataclasses import dataclass

import numpy as np

from tickmood.predictor.models.interface import Array

BLOCK = 1 << 16  # prices worked on at a time, so that the arrays in between stay in the cache


@dataclass(frozen=True)
class Account:
    equity: Array  # at each price, after that price's order; it starts from 1
    orders: int
    turnover: float  # the value of all orders, each as a share of the equity at its time


def simulate(prices: Array, positions: Array, cost: float) -> Account:
    """Trade to `positions[i]` at `prices[i]`, paying the share `cost` of each order's value.

    A position is a signed share of the equity that is left after paying for the order. While
    the target stands the units are held, not rebalanced. An account that reaches zero stays there.
    """
    equity = np.empty(len(prices))
    cash, units, target, orders, turnover = 1.0, 0.0, 0.0, 0, 0.0
    for start in range(0, len(prices), BLOCK):
        price, wanted = prices[start : start + BLOCK], positions[start : start + BLOCK]
        changed = np.empty(len(price), bool)
        changed[0] = wanted[0] != target
        np.not_equal(wanted[1:], wanted[:-1], out=changed[1:])
        at = np.flatnonzero(changed)
        with np.errstate(divide="ignore", invalid="ignore"):
            cashes, holdings, traded = _orders(price[at], wanted[at], cash, units, cost)
        lengths = np.diff(at, prepend=0, append=len(price))
        value = equity[start : start + BLOCK]
        np.multiply(np.repeat(holdings, lengths), price, out=value)
        value += np.repeat(cashes, lengths)
        if not value.min() > 0:
            ruin = int(np.argmin(value > 0))
            equity[start + ruin :] = 0.0
            before = traded[at < ruin]
            return Account(equity, orders + len(before), turnover + float(before.sum()))
        cash, units, target = cashes[-1], holdings[-1], wanted[-1]
        orders, turnover = orders + len(at), turnover + float(traded.sum())
    return Account(equity, orders, turnover)


def _orders(
    price: Array, wanted: Array, cash: float, units: float, cost: float
) -> tuple[Array, Array, Array]:
    """Cash and units before the first order and after each, and each order's share of equity."""
    # What the last order's cash and holding are worth now, for each unit of equity then.
    idle, held = np.empty(len(price)), np.empty(len(price))
    per_price = wanted / price
    idle[:1], idle[1:] = cash, 1 - wanted[:-1]
    held[:1], held[1:] = units * price[:1], per_price[:-1] * price[1:]
    worth = idle + held
    # The equity left, e, solves e = worth - cost * |wanted * e - held|.
    signed_cost = np.copysign(cost, wanted * worth - held)
    left = (worth + signed_cost * held) / (1 + signed_cost * wanted)
    equity = np.cumprod(left)
    return (
        np.concatenate([[cash], equity * (1 - wanted)]),
        np.concatenate([[units], equity * per_price]),
        np.abs(wanted * left - held) / worth,
    )
