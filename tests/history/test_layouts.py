"""The same few prices, as each vendor lays them out."""

import io
import json
import zipfile

import pandas as pd
import polars as pl
import pytest

from tests.history.samples import read, utc, written
from tickmood.history.reader import kind_of

T = 1_710_512_940  # 2024-03-15 14:29 UTC, 10:29 in New York
BARS = [(101.5, 104.25, 100.75, 103.5, 1200), (103.5, 106.5, 102.25, 105.75, 800)] * 2
TRADES = [(101.5, 3), (101.25, 1), (101.75, 20), (101.5, 7)]
NEW_YORK = {"tz": "America/New_York"}


def fields(n):
    s, (o, h, low, c, v), (p, q) = T + 60 * n, BARS[n], TRADES[n]
    times = {"s": s, "ms": s * 1000, "us": s * 10**6, "ns": s * 10**9, "end": s * 1000 + 59_999}
    prices = {"o": o, "h": h, "l": low, "c": c, "v": v, "p": p, "q": q}
    return {**times, **prices, "m": 29 + n, "id": 7000 + n, "bid": p - 0.25, "ask": p + 0.25}


def filled(layout):
    """Between « and » stands a row; what follows ¦ there joins the rows."""
    head, row, tail = layout.replace("»", "«").split("«")
    row, _, joint = row.partition("¦")
    row = row.replace("{", "{{").replace("}", "}}").replace("<<", "{").replace(">>", "}")
    return head + (joint or "\n").join(row.format(**fields(n)) for n in range(4)) + tail


OHLC = "<<o>>,<<h>>,<<l>>,<<c>>"
QUOTED = '"<<o>>","<<h>>","<<l>>","<<c>>"'
NAMED = '"open":<<o>>,"high":<<h>>,"low":<<l>>,"close":<<c>>,"volume":<<v>>'
LETTERS = '"o":<<o>>,"h":<<h>>,"l":<<l>>,"c":<<c>>,"v":<<v>>'
ISO = "2024-03-15T14:<<m>>:00Z"
BAR_LAYOUTS = {
    "binance archive": (f"«<<ms>>,{OHLC},<<v>>,<<end>>,9000.5,12,3.5,400.5,0»", {}),
    "binance archive in microseconds": (f"«<<us>>,{OHLC},<<v>>,<<end>>999,9000.5,12,3,4,0»", {}),
    "binance api": (f'[«[<<ms>>,{QUOTED},"<<v>>",<<end>>,"9000.5",12,"3","4","0"]¦,»]', {}),
    "coinbase api": ("[«[<<s>>,<<l>>,<<h>>,<<o>>,<<c>>,<<v>>]¦,»]", {}),
    "bitfinex api": ("[«[<<ms>>,<<o>>,<<c>>,<<h>>,<<l>>,<<v>>]¦,»]", {}),
    "kraken archive": (f"«<<s>>,{OHLC},<<v>>,12»", {}),
    "kraken api": (
        f'{{"error":[],"result":{{"XXBTZUSD":[«[<<s>>,{QUOTED},"<<c>>1","<<v>>",9]¦,»],"last":1}}}}',
        {},
    ),
    "bybit api": (
        '{"retCode":0,"result":{"symbol":"BTCUSDT","category":"spot","list":'
        f'[«["<<ms>>",{QUOTED},"<<v>>","99999"]¦,»]}},"time":1710513200000}}',
        {},
    ),
    "tiingo": (f'[{{"ticker":"btcusd","priceData":[«{{"date":"{ISO}",{NAMED}}}¦,»]}}]', {}),
    "polygon": (
        f'{{"ticker":"A","adjusted":true,"results":[«{{{LETTERS},"t":<<ms>>,"n":4}}¦,»],"count":4}}',
        {},
    ),
    "alpaca": (f'{{"bars":{{"A":[«{{"t":"{ISO}",{LETTERS}}}¦,»]}},"next_page_token":null}}', {}),
    "oanda": (
        f'{{"instrument":"EUR_USD","granularity":"M1","candles":[«{{"volume":<<v>>,"time":"{ISO}",'
        '"mid":{"o":"<<o>>","h":"<<h>>","l":"<<l>>","c":"<<c>>"}}¦,»]}',
        {},
    ),
    "alpha vantage": (
        '{"Meta Data":{"2. Symbol":"A"},"Time Series (1min)":{«"2024-03-15 10:<<m>>:00":{'
        '"1. open":"<<o>>","2. high":"<<h>>","3. low":"<<l>>","4. close":"<<c>>",'
        '"5. volume":"<<v>>"}¦,»}}',
        NEW_YORK,
    ),
    "metatrader 4": (f"«2024.03.15,16:<<m>>,{OHLC},<<v>>»", {"tz": "+02:00"}),
    "metatrader 5": (
        "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>\n"
        "«2024.03.15\t16:<<m>>:00\t<<o>>\t<<h>>\t<<l>>\t<<c>>\t55\t<<v>>\t2»",
        {"tz": "Europe/Athens"},
    ),
    "stooq": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n"
        f"«A.US,1,20240315,15<<m>>00,{OHLC},<<v>>,0»",
        {"tz": "Europe/Warsaw"},
    ),
    "dukascopy": (
        f"Gmt time,Open,High,Low,Close,Volume\n«15.03.2024 14:<<m>>:00.000,{OHLC},<<v>>»",
        {},
    ),
    "dukascopy in local time": (
        f"Local time,Open,High,Low,Close,Volume\n"
        f"«15.03.2024 15:<<m>>:00.000 GMT+0100,{OHLC},<<v>>»",
        {},
    ),
    "tradingview": (
        f"time,open,high,low,close,MA,Volume\n«2024-03-15T10:<<m>>:00-04:00,{OHLC},NaN,<<v>>»",
        {},
    ),
    "kibot": (f"«03/15/2024,10:<<m>>,{OHLC},<<v>>»", NEW_YORK),
    "sierra chart": (
        "Date, Time, Open, High, Low, Last, Volume, NumberOfTrades, BidVolume, AskVolume\n"
        "«2024/3/15, 14:<<m>>:00, <<o>>, <<h>>, <<l>>, <<c>>, <<v>>, 5, 2, 3»",
        {"tz": "UTC"},
    ),
    "interactive brokers": (
        f",date,open,high,low,close,volume,average,barCount\n"
        f"«<<id>>,20240315 10:<<m>>:00 US/Eastern,{OHLC},<<v>>,102,5»",
        {},
    ),
    "databento": (
        "ts_event,rtype,publisher_id,instrument_id,open,high,low,close,volume,symbol\n"
        f"«<<ns>>,33,1,5002,{OHLC},<<v>>,ESM4»",
        {},
    ),
    "barchart": (
        f'Time,Open,High,Low,Last,Change,%Chg,Volume\n«"03/15/2024 09:<<m>>",{OHLC},1,+0.5%,<<v>>»',
        {"tz": "America/Chicago"},
    ),
    "odd names": (
        f"Wann,A,B,C,D,E\n«{ISO},{OHLC},<<v>>»",
        {"columns": "time=Wann,open=A,high=B,low=4,close=D,volume=E"},
    ),
}
TICK_LAYOUTS = {
    "kibot": ("«03/15/2024,10:<<m>>:00,<<p>>,<<q>>»", NEW_YORK),
    "kibot with quotes": ("«03/15/2024,10:<<m>>:00,<<p>>,<<bid>>,<<ask>>,<<q>>»", NEW_YORK),
    "binance trades": ("«<<id>>,<<p>>,<<q>>,304.5,<<ms>>,True,True»", {}),
    "binance aggregate trades": ("«<<id>>,<<p>>,<<q>>,9<<id>>,9<<id>>,<<us>>,False,True»", {}),
    "binance futures": (
        "agg_trade_id,price,quantity,first_trade_id,last_trade_id,transact_time,is_buyer_maker\n"
        "«<<id>>,<<p>>,<<q>>,1,2,<<ms>>,true»",
        {},
    ),
    "binance api": ('[«{"a":<<id>>,"p":"<<p>>","q":"<<q>>","T":<<ms>>,"m":true,"M":true}¦,»]', {}),
    "bybit": (
        "timestamp,symbol,side,size,price,tickDirection,trdMatchID\n"
        "«<<s>>.0,BTCUSDT,Buy,<<q>>,<<p>>,PlusTick,ab-<<id>>»",
        {},
    ),
    "bitmex": (
        "timestamp,symbol,side,size,price\n«2024-03-15D14:<<m>>:00.000000000,X,Buy,<<q>>,<<p>>»",
        {"tz": "UTC"},
    ),
    "tardis": (
        "exchange,symbol,timestamp,local_timestamp,id,side,price,amount\n"
        "«okex,BTC-USD,<<us>>,<<end>>000,<<id>>,buy,<<p>>,<<q>>»",
        {},
    ),
    "ninjatrader": ("«20240315 14<<m>>00 0000000;<<p>>;<<bid>>;<<ask>>;<<q>>»", {"tz": "UTC"}),
    "taq": ("DATE,TIME_M,EX,SIZE,PRICE\n«20240315,10:<<m>>:00.000000000,P,<<q>>,<<p>>»", NEW_YORK),
    "spaces": ("«2024-03-15 14:<<m>>:00 <<p>> <<q>>»", {"tz": "UTC"}),
    "times alone": (
        "time,price,size\n«10:<<m>>:00,<<p>>,<<q>>»",
        {"date": "2024-03-15", **NEW_YORK},
    ),
    "in given order": ("«<<q>>,x,<<p>>,<<s>>»", {"columns": "size,-,price,time"}),
}
QUOTE_LAYOUTS = {
    "truefx": ("«EUR/USD,20240315 14:<<m>>:00.000,<<bid>>,<<ask>>»", {"tz": "UTC"}),
    "histdata": ("«20240315 10<<m>>00000,<<bid>>,<<ask>>,0»", NEW_YORK),
    "dukascopy": (
        "Gmt time,Ask,Bid,AskVolume,BidVolume\n«15.03.2024 14:<<m>>:00.000,<<ask>>,<<bid>>,1,2»",
        {},
    ),
    "metatrader 5": (
        "<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\t<VOLUME>\t<FLAGS>\n"
        "«2024.03.15\t14:<<m>>:00.000\t<<bid>>\t<<ask>>\t\t\t6»",
        {"tz": "UTC"},
    ),
}
MINUTES = [T + 60 * n for n in range(4)]


def assert_the_bars(path, **options):
    bars, rejects = read(path, "bars", symbol="A", **options)
    assert bars["open", "high", "low", "close", "volume"].rows() == BARS
    assert bars["time"].dt.epoch("s").to_list() == MINUTES
    assert bars["event_time"].dt.epoch("s").to_list() == [start + 60 for start in MINUTES]
    assert not rejects


@pytest.mark.parametrize("vendor", BAR_LAYOUTS)
def test_bars(tmp_path, vendor):
    layout, options = BAR_LAYOUTS[vendor]
    assert_the_bars(written(tmp_path, filled(layout)), **options)


@pytest.mark.parametrize("vendor", TICK_LAYOUTS)
def test_trades(tmp_path, vendor):
    layout, options = TICK_LAYOUTS[vendor]
    ticks, rejects = read(written(tmp_path, filled(layout)), symbol="A", **options)
    assert ticks["price", "size"].rows() == TRADES
    assert ticks["event_time"].dt.epoch("s").to_list() == MINUTES
    assert not rejects


@pytest.mark.parametrize("vendor", QUOTE_LAYOUTS)
def test_a_quote_is_its_midpoint_and_spread(tmp_path, vendor):
    layout, options = QUOTE_LAYOUTS[vendor]
    ticks, _ = read(written(tmp_path, filled(layout)), symbol="A", **options)
    assert ticks["price", "spread"].rows() == [(price, 0.5) for price, _ in TRADES]
    assert ticks["event_time"].dt.epoch("s").to_list() == MINUTES


def test_binance_names_the_maker_and_the_takers_side_is_stored(tmp_path):
    path = written(
        tmp_path, filled(TICK_LAYOUTS["binance trades"][0]), "BTCUSDT-trades-2024-03.csv"
    )
    ticks, _ = read(path)
    assert ticks["symbol", "side", "id"].row(0) == ("BTCUSDT", -1, 7000)


def frame_of_bars():
    index = pd.to_datetime(MINUTES, unit="s", utc=True).rename("Datetime")
    return pd.DataFrame(BARS, index, ["Open", "High", "Low", "Close", "Volume"])


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_pandas_json(tmp_path, orient):
    text = frame_of_bars().to_json(orient=orient, date_format="iso")
    assert_the_bars(written(tmp_path, text, "bars.json"))


def test_json_with_a_list_for_each_column(tmp_path):
    columns = dict(zip("ohlcv", zip(*BARS, strict=True), strict=True))
    assert_the_bars(written(tmp_path, json.dumps({"s": "ok", "t": MINUTES, **columns})))


def test_parquet_with_its_index(tmp_path):
    frame_of_bars().to_parquet(tmp_path / "bars.parquet")
    assert_the_bars(tmp_path / "bars.parquet")


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "bars.xlsx") as book:
        pd.DataFrame(["From the desk"]).to_excel(book, sheet_name="Notes")
        frame_of_bars().tz_localize(None).to_excel(book, sheet_name="Bars", startrow=2, startcol=1)
        book.sheets["Bars"]["A1"] = "Minute bars"
    assert_the_bars(tmp_path / "bars.xlsx", tz="UTC")


def test_lean_ticks_take_their_date_from_the_name_and_are_scaled(tmp_path):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(
            "20131007_acme_Trade_Tick.csv", "34200000,139400,500,P,0,0\n34200250,139500,100,T,0,0\n"
        )
    path = written(tmp_path, packed.getvalue(), "20131007_trade.zip")
    assert read(path)[0]["symbol", "event_time", "price", "size"].rows() == [
        ("ACME", utc("2013-10-07T13:30"), 13.94, 500),
        ("ACME", utc("2013-10-07T13:30:00.250"), 13.95, 100),
    ]
    overridden, _ = read(path, date="2013-12-02", price_scale=100)
    assert overridden["event_time", "price"].row(0) == (utc("2013-12-02T14:30"), 1394)


@pytest.mark.parametrize(
    "header",
    ["Date,AAA,BBB", "Date,AAA.Close,BBB.Close", "Price,Close,Close\nTicker,AAA,BBB\nDate,,"],
)
def test_a_wide_file_gives_a_symbol_for_each_column(tmp_path, header):
    path = written(tmp_path, f"{header}\n2024-03-14,1.5,20\n2024-03-15,1.75,N/A\n")
    bars, rejects = read(path)
    assert sorted(bars["symbol", "close"].rows()) == [("AAA", 1.5), ("AAA", 1.75), ("BBB", 20)]
    assert not rejects
    assert read(path, symbol="bbb")[0]["close"].to_list() == [20]


def test_an_adjusted_close_adjusts_the_whole_bar(tmp_path):
    text = "Date,Open,High,Low,Close,Adj Close\n2024-03-14,10,14,8,12,6\n2024-03-15,6,7,5,6,6\n"
    bars, _ = read(written(tmp_path, text), symbol="A")
    assert bars["open", "high", "low", "close"].rows() == [(5, 7, 4, 6), (6, 7, 5, 6)]


@pytest.mark.parametrize(
    ("days", "options", "close"),
    [
        (5, {}, "2024-03-11T20:00"),
        (5, {"tz": "Asia/Tokyo"}, "2024-03-11T06:00"),
        (5, {"tz": "Europe/Paris", "market_close": "22:00"}, "2024-03-11T21:00"),
        (7, {}, "2024-03-12T00:00"),
    ],
)
def test_a_daily_bar_closes_with_its_market(tmp_path, days, options, close):
    text = "date,close\n" + "".join(f"2024-03-{11 + n},{50 + n}\n" for n in range(days))
    bars, _ = read(written(tmp_path, text), symbol="A", **options)
    assert bars["time", "event_time"].row(0) == (utc("2024-03-11T00:00"), utc(close))


def test_days_that_start_at_midnight_utc_end_then(tmp_path):
    text = "time,close\n2024-03-11T00:00:00Z,5\n2024-03-12T00:00:00Z,6\n"
    assert read(written(tmp_path, text), symbol="A")[0]["event_time"][0] == utc("2024-03-12T00:00")


def test_bars_stamped_at_their_end_start_an_interval_earlier(tmp_path):
    path = written(tmp_path, filled(BAR_LAYOUTS["kraken archive"][0]))
    bars, _ = read(path, symbol="A", stamp="end")
    assert bars["event_time"].dt.epoch("s").to_list() == MINUTES


def test_symbol_picks_one_of_several_and_never_merges_them(tmp_path):
    path = written(tmp_path, f"time,sym,price,size\n{T},aa,1,1\n{T},bb,2,1\n{T + 1},aa,3,1\n")
    assert read(path)[0]["symbol"].to_list() == ["AA", "BB", "AA"]
    assert read(path, symbol="AA")[0].filter(pl.col("symbol") == "AA")["price"].to_list() == [1, 3]


def test_a_file_tells_what_it_holds(tmp_path):
    for layouts, kind in ((BAR_LAYOUTS, "bars"), (TICK_LAYOUTS, "ticks")):
        assert kind_of(written(tmp_path, filled(layouts["kibot"][0]))) == kind
    assert kind_of(written(tmp_path, f"time,text\n{T},Bitcoin is up\n")) == "posts"
