import polars as pl
import pytest

from tickmood.core.errors import TickmoodError
from tickmood.history.labelled import parse_mapping, read_labelled

TEXTS = ["Profit rose, again", "The board met", "Sales fell – badly"]
TONES = ["positive", "neutral", "negative"]


def saved(tmp_path, labels, name="own.csv"):
    path = tmp_path / name
    pl.DataFrame({"Tweet": TEXTS, "Sentiment": labels}).write_csv(path)
    return path


@pytest.mark.parametrize(
    "labels",
    [TONES, ["Bullish ", "NEU", "bearish"], [1, 0, -1], [0.1, -0.1, -0.11], ["+0,8", "0", "−1"]],
)
def test_words_signs_and_scores_are_labels(tmp_path, labels):
    rows = read_labelled(saved(tmp_path, labels))
    assert rows.select("text", "label").rows() == list(zip(TEXTS, TONES, strict=True))


def test_every_format_gives_the_same_rows(tmp_path):
    frame = pl.DataFrame({"id": [7, 8, 9], "text": TEXTS, "label": [1, 0, -1]})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    frame.to_pandas().to_excel(tmp_path / "a.xlsx", index=False)
    lines = (f"{text};{label}" for text, label in zip(TEXTS, TONES, strict=True))
    (tmp_path / "a.csv").write_text("\r\n".join(["My labels", "", "TEXT;Label", *lines]), "cp1252")
    for path in tmp_path.iterdir():
        rows = read_labelled(path)
        assert (rows["text"].to_list(), rows["label"].to_list()) == (TEXTS, TONES), path


@pytest.mark.parametrize("labels", [[1, 2, 0], [1, 1, 0], [5, 3, 1], [0.9, 0.5, 0.1], [2, 0, -2]])
def test_numbers_that_could_mean_several_things_are_refused(tmp_path, labels):
    with pytest.raises(TickmoodError, match=r"ambiguous.*--labels"):
        read_labelled(saved(tmp_path, labels))


def test_a_stated_mapping_is_followed_and_must_be_complete(tmp_path):
    path = saved(tmp_path, [1.0, 2.0, 0.0])
    mapping = parse_mapping("0=Bearish, 1=positive,2=neutral")
    assert read_labelled(path, mapping=mapping)["label"].to_list() == TONES
    with pytest.raises(TickmoodError, match=r'line 3: "2.0" is not a label'):
        read_labelled(path, mapping=parse_mapping("0=negative,1=positive"))


def test_a_mistyped_label_names_its_line(tmp_path):
    with pytest.raises(TickmoodError, match='line 4: "negatvie"'):
        read_labelled(saved(tmp_path, ["positive", "neutral", "negatvie"]))


def test_a_row_without_a_label_is_counted_as_empty(tmp_path):
    assert read_labelled(saved(tmp_path, ["positive", None, "negative"]))["text"][1] == ""


def test_stances_are_a_task_of_their_own(tmp_path):
    rows = read_labelled(saved(tmp_path, ["hawkish", "neutral", "dovish"]))
    assert set(rows["task"]) == {"stance"}
    with pytest.raises(TickmoodError, match="mixes tones and stances"):
        read_labelled(saved(tmp_path, ["hawkish", "neutral", "negative"]))


def test_a_missing_column_lists_those_that_there_are(tmp_path):
    with pytest.raises(TickmoodError, match="only Tweet, Sentiment; pass --label-column"):
        read_labelled(saved(tmp_path, TONES), label_column="mood")


def test_phrasebank_is_read_in_each_form_that_circulates(shared_data):
    folder = shared_data / "text" / "phrasebank"
    official, headerless = (
        read_labelled(folder / n) for n in ("Sentences_50Agree.txt", "all-data.csv")
    )
    assert official.height == 4846
    assert official["label"].equals(headerless["label"])


def test_a_column_is_never_both_the_texts_and_the_labels(tmp_path):
    (tmp_path / "own.csv").write_text("score\n0.5\n-0.5\n")
    with pytest.raises(TickmoodError, match="no column of labels"):
        read_labelled(tmp_path / "own.csv")


def test_an_unreadable_score_is_named_before_the_rest_are_called_ambiguous(tmp_path):
    (tmp_path / "own.csv").write_text("text,score\nup,0.5\nflat,n/a\ndown,(0.5)\n")
    with pytest.raises(TickmoodError, match="line 4"):
        read_labelled(tmp_path / "own.csv")
