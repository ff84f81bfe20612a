"""Bitcoin in May 2018, with and without its tweets."""

from pathlib import Path

from benchmarks.results.markdown import header, points, row
from tickmood.core.settings.predictor import revised
from tickmood.history.options import ReadOptions
from tickmood.predictor.wording import percent
from tickmood.service.home import Home
from tickmood.service.imports import import_files
from tickmood.service.predict.backtest import backtest

HORIZONS = ("1m", "5m", "15m", "60m")


def study(home: Home, data: Path) -> None:
    folder, tagged = data / "prices" / "aligned_btc_2018", ReadOptions(symbol="BTC")
    if not home.tables.scores.count():
        import_files(home, "bars", folder / "binance_1m", tagged)
        import_files(home, "posts", folder / "tweets", tagged, progress=True)
    results = [
        backtest(
            home,
            "BTC",
            revised(home.settings.predictor, {"horizon": horizon}),
            variants=len(HORIZONS),
        ).summary
        for horizon in HORIZONS
    ]
    header(
        *("Horizon", "accuracy", "majority", "momentum", "reversal", "over the best rule"),
        *("gain of a call", "traded", "net return", "buy and hold"),
    )
    for found in results:
        row(
            found.horizon,
            *map(percent, (found.accuracy, *vars(found.baselines).values())),
            points(found.margin),
            f"{found.edge_bps:.2f} bps",
            f"{found.trades:,} of {found.calls:,}",
            *(percent(share, True, 2) for share in (found.net_return, found.buy_and_hold)),
        )
    header(
        *("Horizon", "with sentiment", "without", "lift", "independent outcomes", "detectable"),
        *("placebos as good", "verdict"),
    )
    for found in results:
        lift = found.sentiment_lift
        row(
            found.horizon,
            *map(percent, (lift.accuracy_with, lift.accuracy_without)),
            points(lift),
            f"{lift.independent:,}",
            f"{100 * (lift.detectable or 0):.1f}",
            f"{sum(sham >= (lift.value or 0) for sham in lift.placebos)} of {len(lift.placebos)}",
            lift.verdict,
        )
    print("", *results[0].notes, sep="\n")
