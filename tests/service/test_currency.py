import numpy as np
import pandas as pd
import pytest

from tests.homes import make_home, tickmood, tickmood_json
from tickmood.core.errors import TickmoodError
from tickmood.core.time import parse_time
from tickmood.history.options import ReadOptions
from tickmood.predictor.currency.classifier import Classifier, Recipe
from tickmood.service import currency
from tickmood.service.imports import import_files

DAYS = pd.date_range("2020-01-01", periods=280, name="Date")
SIZES = {"EUR": 0.004, "JPY": 0.005, "NOK": 0.005, "AAA": 0.02, "BBB": 0.02, "CCC": 0.02}


def walks(sizes):
    steps = {
        name: np.random.default_rng(list(name.encode())).normal(0, size, len(DAYS))
        for name, size in sizes.items()
    }
    return np.exp(pd.DataFrame(steps, DAYS).cumsum()) * 1.5


def home_with(folder, *tables):
    home = make_home(folder)
    for number, table in enumerate(tables):
        table.to_csv(path := folder / f"{number}.csv")
        import_files(home, "bars", path, ReadOptions(tz="UTC"))
    return home


def test_a_classifier_is_trained_kept_and_ranks_a_coin_last(tmp_path):
    home = home_with(tmp_path, walks(SIZES | {"COIN": 0.06}))
    with pytest.raises(TickmoodError, match="run `tickmood currency train`"):
        currency.rank(home, ["EUR"])
    lists = ["--currencies", "eur,jpy,nok", "--others", "AAA,BBB,CCC", "--hold-out", "NOK,CCC"]
    shown = tickmood(home, "currency", "train", *lists, "--length", 20, "--no-search").stdout
    assert all(name in shown for name in ("z-scored", "volatility threshold", "a pair left out"))

    report = tmp_path / "ranking.html"
    found = tickmood_json(home, "currency", "rank", "COIN", "JPY", "--report", report)
    first, last = found["ranking"]
    assert (first["symbol"], first["low"] > 0, last["high"] < 0) == ("JPY", True, True)
    page = report.read_text("utf-8")
    assert "<svg" in page
    assert "extrapolation: COIN" in page
    with pytest.raises(TickmoodError, match="knows windows of 20 days, not 28"):
        currency.rank(home, ["JPY"], length=28)


@pytest.mark.parametrize("per_euro", [False, True])
def test_prices_are_weekday_closes_in_dollars(tmp_path, per_euro):
    prices = walks({"EUR": 0.004, "JPY": 0.005, "GLD": 0.01})
    quoted = prices.assign(JPY=prices["EUR"] / prices["JPY"]).rename(columns={"EUR": "USD"})
    dollars = currency.Dollars(home_with(tmp_path, quoted if per_euro else prices), None, None)
    for symbol in prices:
        assert dollars.series(symbol).closes == pytest.approx(
            prices[symbol][DAYS.day_of_week < 5].to_numpy()
        )
    assert dollars.converted == ["EUR", "JPY"] * per_euro


def test_real_series_that_were_held_out_are_told_apart(tmp_path, shared_data):
    home = make_home(tmp_path)
    for folder in ("fx_ecb", "etf_reit"):
        import_files(home, "bars", shared_data / "prices/daily" / folder)
    dollars = currency.Dollars(home, parse_time("2010-08-01"), parse_time("2018-01-01"))
    series = [
        dollars.series(symbol, symbol in currency.CURRENCIES)
        for symbol in (*currency.CURRENCIES, *currency.OTHERS)
    ]
    learnt = [one for one in series if one.symbol not in currency.HELD_OUT]
    classifier = Classifier(Recipe(250, stride=5)).fit(learnt)
    right = [
        np.mean((classifier.log_odds(one.returns(250, 5)) > 0) == one.is_currency)
        for one in series
        if one.symbol in currency.HELD_OUT
    ]
    assert np.mean(right) > 0.9
