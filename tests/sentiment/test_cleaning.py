import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickmood.sentiment import memo
from tickmood.sentiment.cleaning import TARGET, clean, clean_for


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("RT @a_b: up 3.5% https://t.co/x1", "up 3.5%"),
        ("S&amp;amp;P  is\tdown\n&gt; 2", "S&P is down > 2"),
        ("It isn’t good, I won't buy", "It is not good, I will not buy"),
        ("the U.S. economy", "the U.S. economy"),
        ("#BuyTheDip #to_the_moon", "Buy The Dip to the moon"),
        ("$U at $35, $brk.B too", "ABC at $35, ABC too"),
        ("$A $B $C $D $E fell", "ABC ABC ABC fell"),
        ("rekt📉 👍🏽 𝐛𝐮𝐲", "rekt📉 👍 buy"),
        ("mooooooon 1000000", "mooon 1000000"),
        ("see(www.example.com/a", "see("),
    ],
)
def test_noise_goes_and_meaning_stays(raw, cleaned):
    assert clean(raw) == cleaned


def test_the_asset_asked_about_is_marked_in_each_of_its_spellings():
    text = "Long $ETH (#Ethereum), short bitcoin and $SOL; no method"
    expected = "Long § ( § ), short ABC and ABC; no method"
    assert clean_for(text, ["$eth", "ethereum"], ["bitcoin"]) == expected


@given(st.text(st.characters(codec=None) | st.sampled_from("§$#@&' ")))
def test_no_text_can_forge_the_mark_or_break_the_encoding(text):
    assert TARGET.encode() not in clean(text + " &sect; &#167; \ud83d").encode()


def test_the_memo_of_words_stays_bounded(monkeypatch):
    monkeypatch.setattr(memo, "_MOST_WORDS", 10)
    upper = memo.WordMemo(str.upper)
    words = [f"w{number}" for number in range(25)] + ["long" * 10]
    assert [upper[word] for word in words] == [word.upper() for word in words]
    assert list(upper) == words[20:25]
