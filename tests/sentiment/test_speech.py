import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickmood.sentiment.scorer import load_scorer
from tickmood.sentiment.sentences import split_sentences
from tickmood.sentiment.speech import read_speech, summarise

HAWKISH = (
    "Inflation is far too high, and the labor market is extremely tight. "
    "We will keep raising interest rates until inflation is under control."
)
DOVISH = (
    "Inflation is running below our objective, and unemployment remains elevated. "
    "We will lower interest rates and keep policy accommodative to support the recovery."
)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. Lee of the U.S. Treasury saw 3.5 percent growth.", "Dr. Roe did not."],
        ["Prices rose in the U.S.", "The rest of the world followed."],
        ["Jerome H. Powell spoke at 10 a.m. on Jan. 5.", "Was he right?", "Yes!"],
        ['He said "we will act."', "(Nobody did.)", "2021 was different."],
        ["See Smith et al. (2004), vol. 3, pp. 1-9, e.g. Table 2.", "It agrees."],
        ["Inflation fell.12", "Wages rose by 2.5.", "Jobs grew.[3]", "All is well."],
    ],
)
def test_abbreviations_numbers_and_footnotes_do_not_fool_the_splitter(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_a_blank_line_ends_a_sentence_and_a_wrapped_line_does_not():
    assert split_sentences("Outlook\r\n\r\nRates will\r\nrise.") == ["Outlook", "Rates will rise."]


@given(st.text('aB3.?"( \n'))
def test_splitting_loses_nothing(text):
    assert " ".join(split_sentences(text)).split() == text.split()


def test_the_summary_is_the_sentences_on_the_main_subject_in_their_order():
    sentences = [
        "Thank you all.",
        "Wages follow inflation.",
        "Lunch is at noon.",
        "Inflation lifts wages.",
    ]
    assert summarise([*sentences, sentences[1]], 2) == [sentences[1], sentences[3]]


def test_a_heading_stays_out_of_the_summary():
    sentences = ["Inflation and Wages", 'I said "inflation is high."3', "Wages rose.", "Hello."]
    assert summarise(sentences, 2) == sentences[1:3]
    assert summarise(["inflation is high", "hello"], 1) == ["inflation is high"]


def test_stance_tells_tightening_from_easing():
    scorer = load_scorer(device="cpu")
    assert read_speech(scorer, HAWKISH).stance > 0.2
    assert read_speech(scorer, DOVISH).stance < -0.2


def test_the_last_sentences_of_a_long_speech_count_and_are_found():
    speech = read_speech(load_scorer(device="cpu"), "Thank you for having me. " * 3000 + HAWKISH, 2)
    assert len(speech.sentences) == 3002
    assert speech.decisive[0].text in HAWKISH
    assert speech.tone == pytest.approx(sum(s.tone for s in speech.sentences) / 3002, abs=1e-5)


def test_an_empty_speech_is_neutral():
    speech = read_speech(load_scorer(device="cpu"), " ")
    assert (speech.tone, speech.stance, speech.label, speech.sentences) == (0, 0, "neutral", [])
