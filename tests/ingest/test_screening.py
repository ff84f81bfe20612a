from datetime import UTC, datetime, timedelta
from itertools import count

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tickmood.core.digest import Digest
from tickmood.core.schemas import POSTS, SCORES, conform
from tickmood.core.settings.root import Settings
from tickmood.ingest import repeats
from tickmood.ingest.matching import Matcher
from tickmood.ingest.screening import Screener

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
SENTENCE = "$BTC looks ready for another leg up after the long and very dull sideways stretch"
SIMILAR = "$BTC looks ready for another leg up after the long and quite flat sideways stretch"
_ids = count()


def post(text, minute=0, **fields):
    time, number = NOON + timedelta(minutes=minute), next(_ids)
    given = {"id": f"p{number}", "author": f"a{number}", "event_time": time, "known_at": time}
    return {"source": "x", "kind": "post", "text": text, **given, **fields}


def frame(posts):
    return pl.DataFrame(list(posts), schema=dict(POSTS))


def screener(symbols=None, **screening):
    chosen = {"symbols": symbols} if symbols else {}
    return Screener(Settings(screening=screening, **chosen), Digest(b"key"))


def screen(*posts, **settings):
    return screener(**settings).screen(frame(posts))


def verdicts(*posts, **settings):
    return screen(*posts, **settings).filter("primary")["dropped"].to_list()


def as_stored(rows):
    return conform(rows.drop("keywords").with_row_index("seq"), SCORES)


def counting(rows):
    gone = pl.col("key").is_in(rows["retracts"].drop_nulls().to_list())
    return rows.filter(pl.col("dropped").is_null(), ~gone)["text"].to_list()


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("#Bitcoin is back", ["BTC"]),
        ("🚀BITCOIN🚀 and ethereum's rise", ["BTC", "ETH"]),
        ("Trimmed $BRK.B today", ["BRK.B"]),
        ("Trimmed $brk-b, $AAPL.", ["BRK.B", "AAPL"]),
        ("WE ARE ON, paid $100 for $BTC", ["BTC"]),
        ("$BTC.X $btc bitcoin $Bitcoin", ["BTC"]),
        ("$AAPL$MSFT$TSLA", ["AAPL", "MSFT", "TSLA"]),
        ("Bitcoin Cash is not bitcoin", ["BTC"]),
        ("Sell bitcoin - cash is king", ["BTC"]),
        ("Sold my Bitcoin\nCash is king", ["BTC"]),
        ("Bitcoin cashback cards", ["BTC"]),
        ("$ON beat estimates", ["ON"]),
        ("𝐁𝐢𝐭𝐜𝐨𝐢𝐧 rallies", ["BTC"]),
        ("The S&P closed higher", [None]),
        ("The S&amp;P500 closed higher", [None]),
        ("Frankfurt's Börse opens", [None]),
        ("Frankfurt's BO\u0308RSE opens", [None]),
        ("ECB holds, and $ETH jumps", ["ETH"]),
    ],
)
def test_a_text_counts_for_what_it_names(text, symbols):
    rows = screen(post(text))
    assert rows["symbol"].to_list() == symbols
    matcher = Matcher(Settings().symbols, Settings().screening)
    assert matcher.candidates(pl.Series(["lunch", text])).to_list() == [1]
    assert rows["dropped"].null_count() == len(symbols)
    assert rows["primary"].to_list() == [True] + [False] * (len(symbols) - 1)


@pytest.mark.parametrize(
    "text",
    [
        "Bitcoin Cash soars",
        "bitcoin-cash soars",
        "These shoes are back in stock",
        "A method in Macbeth, says Élisabeth",
        "I paid $100 and US$5m to see A$AP",
        "Thanks @bitcoin, see https://bitcoin.org/eth and example.com/btc",
    ],
)
def test_look_alikes_are_off_topic(text):
    assert verdicts(post(text), keywords=["stock"]) == ["off_topic"]


def test_aliases_win_over_ignored_phrases_and_give_the_spellings():
    symbols = {"BCH": {"aliases": ["Bitcoin Cash"]}, "RY.TO": {}, "BRK": {}}
    rows = screen(post("Bitcoin  Cash ($BCH), $RY.TO, $BRK.B and the ECB"), symbols=symbols)
    assert dict(rows.select("symbol", "mentions").iter_rows()) == {
        "BCH": ["bitcoin  cash", "$bch"],
        "RY.TO": ["$ry.to"],
        "BRK.B": ["$brk.b"],
    }
    assert rows["keywords"][0].to_list() == ["bitcoin cash", "$bch", "$ry.to", "$brk.b", "ecb"]


@pytest.mark.parametrize("text", ["İŞBANK", "СБЕР", "ΔΕΗ", "Straße", "AT&AMP;T"])
def test_the_quick_filter_ignores_case_in_any_script(text):
    aliases = ["İşbank", "сбер", "δεη", "straße", "at&t"]
    matcher = Matcher(Settings(symbols={"A": {"aliases": aliases}}).symbols, Settings().screening)
    assert matcher.candidates(pl.Series(["lunch", text])).to_list() == [1]


def test_a_posts_own_symbol_overrides_its_text_and_a_speech_has_none():
    rows = screen(
        post("$ETH is better", symbol="BTC"),
        post("Nothing in particular", symbol="BTC"),
        post("Bitcoin is no giveaway", kind="speech"),
        blocked_words=["giveaway"],
    )
    assert rows.select("symbol", "dropped").rows() == [("BTC", None), ("BTC", None), (None, None)]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"lang": "ja"}, "language"),
        ({"lang": "en-GB"}, None),
        ({"lang": "qct"}, None),
        ({"text": "$BTC ビットコインが急上昇しています", "lang": "en"}, "language"),
        ({"text": "El precio del bitcoin sube por la demanda"}, "language"),
        ({"text": "Bitcoin ist heute stark gefallen"}, "language"),
        ({"text": "El Salvador buys more bitcoin in Las Vegas"}, None),
        ({"text": "https://example.com/a", "symbol": "BTC"}, "empty"),
        ({"text": "Free $BTC GIVEAWAY!"}, "blocked_word"),
        ({"text": "$BTC giveaways are scams"}, None),
        ({"author_name": "PriceBot"}, "blocked_account"),
        ({"author": "Shill"}, "blocked_account"),
        ({"author_name": "botanist"}, None),
        ({"followers": 9}, "few_followers"),
        ({"followers": 10, "following": 5000}, None),
        ({"followers": -1}, None),
        ({"event_time": NOON.replace(year=2019)}, "late"),
        ({"event_time": NOON.replace(year=2099)}, "misdated"),
        ({"event_time": NOON + timedelta(minutes=1)}, None),
        ({"event_time": NOON - timedelta(minutes=6)}, "late"),
        ({"event_time": NOON - timedelta(minutes=6), "kind": "headline"}, None),
        ({"event_time": NOON - timedelta(hours=3), "kind": "speech"}, "late"),
        ({"event_time": NOON - timedelta(hours=24), "recorded": True}, None),
    ],
)
def test_each_rule_gives_its_reason(fields, reason):
    rules = {"blocked_words": ["giveaway"], "blocked_accounts": ["*bot", "@shill"]}
    assert verdicts({**post("$BTC is up"), **fields}, **rules) == [reason]


def test_the_following_rule_can_be_switched_on():
    counts = [(50, 150), (50, 151), (-1, 5000), (None, 5000)]
    posts = [post(f"$BTC {n}", followers=a, following=b) for n, (a, b) in enumerate(counts)]
    assert verdicts(*posts, max_following_excess=100) == [None, "follows_many", None, None]


def test_a_similar_repeat_is_dropped_and_a_near_exact_one_takes_the_first_with_it():
    first = post(SENTENCE, author="ann")
    assert counting(screen(first, post(SIMILAR, 30, author="ann"))) == [SENTENCE]
    assert counting(screen(first, post(SENTENCE + "s", 30, author="ann"))) == []
    assert len(counting(screen(first, post(SENTENCE + "s", 61, author="ann")))) == 2
    assert len(counting(screen(first, post(SIMILAR, 30, author="bob")))) == 2


def test_two_hundred_copies_count_once_an_hour():
    copies = [post(f"RT @u{n}: $BTC to the moon! https://t.co/{n}", n / 400) for n in range(200)]
    bears = [post(f"$BTC will crash, reason {n}", 0.6) for n in range(5)]
    later = [post("$btc to the moon", minute) for minute in (59, 60, 61)]
    expected = [None, *["copy"] * 199, *[None] * 5, "copy", None, "copy"]
    assert verdicts(*copies, *bears, *later) == expected


def test_signs_and_emoji_make_different_texts():
    texts = ["$BTC 🚀", "$BTC 📉", "$BTC +5%", "$BTC -5%"]
    assert verdicts(*map(post, texts)) == [None] * 4


def test_only_the_latest_edit_counts():
    first = post(SENTENCE, author="ann")
    edits = [post(SENTENCE + end, 1, author="ann", replaces=first["id"]) for end in ("!", " too")]
    assert counting(screen(first, *edits)) == [SENTENCE + " too"]


def test_a_replayed_post_neither_counts_twice_nor_retracts_itself():
    once = post(SENTENCE)
    assert counting(screen(once, once)) == [SENTENCE]


def test_one_post_listed_under_two_symbols_counts_for_both():
    once = post(SENTENCE)
    assert verdicts({**once, "symbol": "AAPL"}, {**once, "symbol": "MSFT"}) == [None, None]


def test_a_misdated_post_does_not_make_the_screener_forget():
    misdated = post("$BTC from the future", 1, event_time=NOON.replace(year=2099))
    assert verdicts(post(SENTENCE), misdated, post(SENTENCE, 2)) == [None, "misdated", "copy"]


def test_copies_are_caught_across_workers():
    one, other = screener(), screener()
    other.remember(as_stored(one.screen(frame([post(SENTENCE, 1)]))))
    assert other.screen(frame([post(SENTENCE, 0)]))["dropped"].to_list() == ["copy"]


def test_memory_is_bounded_by_time_and_by_number(monkeypatch):
    slow, fast = screener(), screener()
    slow.screen(frame(post(f"$BTC {n}", n, author="ann") for n in range(1000)))
    assert len(slow._recent) == 71
    monkeypatch.setattr(repeats, "MAX_TEXTS", 50)
    fast.screen(frame(post(f"$BTC {n}") for n in range(1000)))
    assert max(len(part) for part in vars(fast._recent).values() if hasattr(part, "__len__")) == 50


_TEXTS = [SENTENCE, SENTENCE + "s", SIMILAR, "$ETH and $BTC fall", "ecb cuts", "lunch"]
_STEPS = st.tuples(
    st.sampled_from(_TEXTS), st.sampled_from([0, 1, 20, 45]), st.sampled_from("ab"), st.booleans()
)


@given(st.lists(_STEPS, min_size=2, max_size=25), st.data())
def test_verdicts_do_not_depend_on_batches_or_restarts(steps, data):
    posts, minute, firsts = [], 0, {}
    for text, wait, author, edits in steps:
        minute += wait
        posts.append(
            post(text, minute, author=author, replaces=firsts.get(author) if edits else None)
        )
        firsts[author] = posts[-1]["replaces"] or posts[-1]["id"]
    cut = data.draw(st.integers(1, len(posts) - 1))
    whole, running, restarted = screen(*posts), screener(), screener()
    before = running.screen(frame(posts[:cut]))
    stored = as_stored(before)
    for each in (running, restarted):
        each.remember(stored.reverse())
        assert_frame_equal(pl.concat([before, each.screen(frame(posts[cut:]))]), whole)
