"""Training the currency classifier on stored daily prices, and ranking symbols with it."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from tickmood.core.errors import TickmoodError
from tickmood.features.arrays import reals, times
from tickmood.predictor.currency import ranking, study
from tickmood.predictor.currency.classifier import Classifier, Recipe, Series
from tickmood.predictor.currency.report import ranking_page
from tickmood.service.home import Home
from tickmood.service.market import coverage, load_bars

ROLE = "currency"
CURRENCIES = ("EUR", "JPY", "GBP", "CHF", "AUD", "NZD", "CAD", "SEK", "NOK", "HKD")
OTHERS = ("GLD", "SLV", "USO", "CORN", "QQQ", "DIA", "SPY", "NLY", "SPG", "PLD")
HELD_OUT = ("NOK", "HKD", "SPG", "PLD")
LENGTHS = (28, 250)

_ECB = {
    *CURRENCIES,
    *("BGN", "BRL", "CNY", "CZK", "DKK", "HRK", "HUF", "IDR", "ILS", "INR", "ISK", "KRW", "MXN"),
    *("MYR", "PHP", "PLN", "RON", "RUB", "SGD", "THB", "TRY", "ZAR"),
}


@dataclass(frozen=True)
class Trained:
    name: str
    length: int  # the best in validation, which ranks by default
    converted: list[str]  # from rates per euro
    results: list[study.Result]


def train(
    home: Home,
    currencies: Sequence[str] = CURRENCIES,
    others: Sequence[str] = OTHERS,
    held_out: Sequence[str] | None = None,
    *,
    lengths: Sequence[int] = LENGTHS,
    start: datetime | None = None,
    end: datetime | None = None,
    tune: bool = True,
    progress: bool = False,
) -> Trained:
    """Test a classifier for each length of window, then fit them to all series and keep them."""
    symbols = [*currencies, *others]
    if held_out is None:
        held_out = [symbol for symbol in HELD_OUT if symbol in symbols]
    dollars = Dollars(home, start, end)
    series = [dollars.series(symbol, symbol in currencies) for symbol in symbols]
    for length in lengths:
        study.check(series, held_out, length)
    results = [
        study.study(series, held_out, length, tune=tune, progress=progress)
        for length in sorted(set(lengths))
    ]
    best = max(results, key=lambda result: result.validation.accuracy).recipe.length
    facts = {
        "length": best,
        "recipes": [asdict(result.recipe) for result in results],
        "wildest": max(one.usual_volatility(best) for one in series),
    }
    with tempfile.TemporaryDirectory() as folder:
        for result in results:
            state = Classifier(result.recipe).fit(series).model.state()
            weights = {name: np.ascontiguousarray(values) for name, values in state.items()}
            save_file(weights, Path(folder) / f"{result.recipe.length}.safetensors")
        name = home.models.add(ROLE, Path(folder), facts)
    home.models.use(ROLE, name)
    return Trained(name, best, dollars.converted, results)


def rank(
    home: Home,
    symbols: Sequence[str],
    *,
    length: int | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    report: Path | None = None,
) -> ranking.Ranking:
    """Each symbol over its own history."""
    if (name := home.models.active(ROLE)) is None:
        raise TickmoodError("There is no currency classifier yet; run `tickmood currency train`.")
    facts = home.models.get(name).facts
    recipes = {recipe["length"]: Recipe(**recipe) for recipe in facts["recipes"]}
    length = facts["length"] if length is None else length
    if length not in recipes:
        raise TickmoodError(
            f"{name} knows windows of {' and '.join(map(str, recipes))} days, not {length}; "
            "choose one, or train with that --length."
        )
    dollars = Dollars(home, start, end)
    series = [dollars.series(symbol) for symbol in dict.fromkeys(symbols)]
    state = load_file(home.models.folder(name) / f"{length}.safetensors")
    ranked = ranking.rank(Classifier(recipes[length], state), series)
    found = ranking.Ranking(name, length, facts["wildest"], dollars.converted, ranked)
    if report is not None:
        report.write_text(ranking_page(found), "utf-8")
    return found


class Dollars:
    """Weekday closes in dollars.

    The ECB quotes each currency per euro. Its table is known by having a price for USD and none
    for EUR, which no table in dollars would.
    """

    def __init__(self, home: Home, start: datetime | None, end: datetime | None) -> None:
        self._home, self._start, self._end = home, start, end
        self._per_euro = coverage(home, "EUR").is_empty() and not coverage(home, "USD").is_empty()
        self.converted: list[str] = []

    def series(self, symbol: str, is_currency: bool = False) -> Series:
        if self._per_euro and symbol in _ECB:
            closes = self._closes("USD")
            if symbol != "EUR":
                both = closes.join(self._closes(symbol), on="day").sort("day")
                closes = both.select("day", close=pl.col("close") / pl.col("close_right"))
            self.converted.append(symbol)
        else:
            closes = self._closes(symbol)
        return Series(symbol, times(closes["day"]), reals(closes["close"]), is_currency)

    def _closes(self, symbol: str) -> pl.DataFrame:
        bars = load_bars(self._home, symbol, timedelta(days=1), self._start, self._end)
        # Noon, or the close if that is sooner, falls on the bar's own date in UTC in any market.
        day = pl.min_horizontal(
            pl.col("time") + timedelta(hours=12), pl.col("event_time") - timedelta(seconds=1)
        ).dt.truncate("1d")
        return bars.select(day.alias("day"), "close").filter(
            pl.col("day").dt.weekday() <= 5, pl.col("close") > 0
        )
