"""The next day's direction of StockNet's shares, on the official dates."""

from datetime import timedelta
from pathlib import Path

from benchmarks.results.markdown import header, points, row
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import parse_time
from tickmood.history.options import ReadOptions
from tickmood.predictor.backtest.wording import method
from tickmood.predictor.wording import percent
from tickmood.service.home import Home
from tickmood.service.imports import import_files
from tickmood.service.predict.backtest import backtest

# A call belongs to the split of the day whose move it foretells, which is the day after its own.
START, VALIDATE, TEST_FROM, END = map(
    parse_time, ("2013-12-31", "2015-07-31", "2015-09-30", "2016-01-01")
)
SETTINGS = PredictorSettings(
    horizon=timedelta(days=1),
    flat_bps=(50, 55),
    held_out=(TEST_FROM - VALIDATE) / (TEST_FROM - START),
    retrain=False,
)


def study(home: Home, data: Path) -> None:
    folder = data / "text" / "stocknet"
    tweets = {file.name.partition(".")[0]: file for file in sorted((folder / "tweets").iterdir())}
    if not home.tables.bars.count():
        import_files(home, "bars", folder / "prices")
    if not home.tables.scores.count():
        for symbol, file in tweets.items():
            import_files(home, "posts", file, ReadOptions(symbol=symbol))
    traded = home.tables.bars.read(lambda rows: rows.select("symbol").unique(), START, TEST_FROM)
    symbols = sorted(tweets.keys() & set(traded["symbol"]))
    found = backtest(home, symbols, SETTINGS, start=START, end=END, test_from=TEST_FROM).summary
    lift = found.sentiment_lift
    header(
        *("Shares", "moves", "days", "accuracy", "MCC", "majority", "momentum", "reversal"),
        *("over the best rule", "sentiment's lift", "verdict"),
    )
    row(
        *(len(symbols), f"{found.moves:,}", found.margin.independent),
        *(
            percent(found.accuracy),
            f"{found.mcc:.3f}",
            *map(percent, vars(found.baselines).values()),
        ),
        *(points(found.margin), points(lift), lift.verdict),
    )
    print("", method(found), *found.notes, sep="\n")
