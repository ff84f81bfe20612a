"""Files as vendors really export them, against pandas told their layout."""

import pandas as pd
import pytest

from tests.history.samples import read

FRENCH = {"decimal": ",", "thousands": "."}
# The file, the zone to give, how pandas reads it, its closes, its interval and its first start.
BARS = [
    ("BTCUSDT-1m-2024-12-31.csv", None, {"header": None}, 4, 60, "2024-12-31 00:00"),
    ("BTCUSDT-1m-2025-01-01.csv", None, {"header": None}, 4, 60, "2025-01-01 00:00"),
    ("bloomberg_fields_cl.csv", None, {}, "PX_LAST", 86_400, "1994-01-03 00:00"),
    (
        "cryptodatadownload_Coinbase_BTCUSD_1h.csv",
        None,
        {"skiprows": 1},
        "close",
        3600,
        "2019-07-26 02:00",
    ),
    ("excel_mangled_SOLUSDT_1h.csv", None, {}, "close", 3600, "2021-10-25 09:00"),
    ("investing_com_en_spx.csv", None, {"thousands": ","}, "Price", 86_400, "2016-03-08 00:00"),
    ("investing_com_fr_decimal_comma_DAX.csv", None, FRENCH, "Dernier", 86_400, "2018-01-02 00:00"),
    ("metatrader5_edited_EURUSD_H1.csv", "EET", {}, "Adj Close", 3600, "2015-03-09 12:00"),
    (
        "nasdaq_com_AAPL.csv",
        None,
        {"converters": {1: lambda cell: float(cell.strip("$ "))}},
        " Close/Last",
        86_400,
        "2010-03-01 00:00",
    ),
    ("ninjatrader_spy_1m.csv", "UTC", {"sep": ";", "header": None}, 4, 60, "2011-03-01 09:01"),
    ("semicolon_dayfirst_EURUSD_H1.csv", None, {"sep": ";"}, "Close", 3600, "2014-12-31 22:00"),
    ("yahoo_classic_DAX.csv", None, {}, "Adj Close", 86_400, "2013-02-15 00:00"),
    ("yahoo_pre2017_DAX.csv", None, {}, "Adj Close", 86_400, "2014-11-10 00:00"),
    (
        "yfinance_3row_header_NLY.csv",
        None,
        {"skiprows": [1, 2]},
        "Close",
        86_400,
        "2024-11-05 00:00",
    ),
    (
        "../crypto_bars/BTCUSDT_30m_2017_2025_DERIVED.csv.gz",
        None,
        {},
        "close",
        1800,
        "2017-08-17 04:00",
    ),
    ("../crypto_bars/ETHUSD_M30.csv.gz", "UTC", {"sep": "\t"}, "Close", 1800, "2017-12-11 23:30"),
    *(
        (
            f"../crypto_bars/binance_1h_2021_2023/{coin}USDT_1h.csv.gz",
            None,
            {},
            "close",
            3600,
            f"2021-04-04 {hour}:00",
        )
        for coin, hour in (("BTC", 20), ("ETH", 20), ("SOL", 21))
    ),
]


@pytest.mark.parametrize("case", BARS, ids=lambda case: case[0])
def test_bars(shared_data, case):
    name, zone, layout, column, interval_s, first = case
    path = shared_data / "prices" / "user_formats" / name
    bars, _ = read(path, "bars", symbol="A", tz=zone)
    closes = pd.read_csv(path, **layout)[column].dropna().tolist()
    either_way = [pytest.approx(order, rel=1e-12) for order in (closes[::-1], closes)]
    assert bars["close"].to_list() in either_way
    assert (set(bars["interval_s"]), f"{bars['time'][0]:%F %R}") == ({interval_s}, first)


@pytest.mark.parametrize(
    ("name", "zone", "scale"),
    [
        ("ticks_lean_equity_2013/bac/20131007_trade.zip", "America/New_York", 10_000),
        ("ticks_lean_eurusd_2014/20140504_quote.zip", "Etc/GMT+5", None),
    ],
)
def test_lean(shared_data, name, zone, scale):
    path = shared_data / "prices" / name
    ticks, rows = read(path)[0], pd.read_csv(path, header=None)
    times = pd.Timestamp(path.name[:8], tz=zone) + pd.to_timedelta(rows[0], "ms")
    assert (ticks["event_time"].to_pandas() == times).all()
    prices = rows[1] / scale if scale else (rows[1] + rows[2]) / 2
    assert ticks["price"].to_list() == prices.tolist()


@pytest.mark.parametrize(
    ("name", "posts", "rejected"),
    [
        ("v1_1_stocknet_AAPL_2015-10-01.jsonl", 30, 0),
        ("v2_noflat.jsonl", 100, 0),
        ("v2_streaming_output_with_error.jsonl", 7, 1),
    ],
)
def test_payloads_of_x(shared_data, name, posts, rejected):
    rows, rejects = read(shared_data / "text" / "tweet_payloads" / name)
    assert (rows["id"].n_unique(), len(rejects), set(rows["source"])) == (posts, rejected, {"x"})
    assert not rows["followers"].has_nulls()
