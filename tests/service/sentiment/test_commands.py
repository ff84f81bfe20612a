import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from typer.testing import CliRunner

from tests.conftest import CHECKOUT
from tests.sentiment.test_speech import DOVISH, HAWKISH
from tests.sentiment.toys import toy_rows, write_glove
from tickmood.cli.main import app
from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import POSTS, conform
from tickmood.service.home import Home
from tickmood.service.scoring import TextPipeline
from tickmood.service.sentiment.active import ROLE, active_scorer

NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def run(home):
    def lines(*words):
        arguments = [*map(str, words), "--json", "--home", str(home.path)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    return lines


def store(home, *posts):
    rows = [
        {
            "source": "test",
            "id": str(n),
            "kind": "post",
            "recorded": False,
            "known_at": post["event_time"],
        }
        | post
        for n, post in enumerate(posts)
    ]
    scored = TextPipeline(home).process(conform(pl.DataFrame(rows), POSTS))
    home.tables.scores.writer().append(scored.with_columns(import_no=0).with_row_index("seq"))


def test_score_prints_a_line_for_each_text_with_its_assets(run):
    plain, pair = run("score", "Profit soared", "long $ETH, short bitcoin")
    assert (plain["label"], plain["assets"]) == ("positive", [])
    assert plain["score"] == pytest.approx(plain["positive"] - plain["negative"], abs=1e-6)
    assert {a["symbol"]: a["label"] for a in pair["assets"]} == {
        "ETH": "positive",
        "BTC": "negative",
    }


def test_a_scored_file_keeps_its_rows_columns_and_order(run, tmp_path):
    (tmp_path / "in.csv").write_text(
        "id;Tweet;label\n007;Profit soared;x\n2;;y\n3;=Sales plunged;z\n"
    )
    run("score", "--input", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv", infer_schema=False)[:, :4].to_dict(
        as_series=False
    ) == {
        "id": ["007", "2", "3"],
        "Tweet": ["Profit soared", None, "'=Sales plunged"],
        "input_label": ["x", "y", "z"],
        "label": ["positive", "neutral", "negative"],
    }


def test_a_text_file_is_a_text_to_a_line_commas_and_all(run, tmp_path):
    texts = ["Profit soared, again", "Sales plunged, sadly", '"Quoted", he said']
    (tmp_path / "in.txt").write_text("\n".join(texts))
    run("score", "--input", tmp_path / "in.txt", "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["text"].to_list() == texts


def test_scoring_never_overwrites_its_input(run, tmp_path):
    (tmp_path / "in.csv").write_text("text\nup\n")
    with pytest.raises(TickmoodError, match="is the input"):
        run("score", "--input", tmp_path / "in.csv", "-o", tmp_path / "in.csv")


def test_retrain_compare_switch_rescore_and_roll_back(run, home, tmp_path):
    toy_rows().write_csv(tmp_path / "own.csv")
    store(
        home,
        {"event_time": NOON, "text": "the bitcoin fund said quax"},
        {"event_time": NOON + timedelta(days=2), "text": "long $ETH, short $BTC"},
    )
    shipped = active_scorer(home).name
    assert run("sentiment", "rescore")[0]["rescored"] == 3
    same = home.tables.rescores.read().join(home.tables.scores.read(), ["key", "symbol"])
    assert same["score"].to_list() == pytest.approx(same["score_right"].to_list(), abs=1e-5)

    [trained] = run("sentiment", "train", tmp_path / "own.csv", "--start-from", "shipped")
    accuracy = {result["model"]: result["accuracy"] for result in trained["results"]}
    assert accuracy[trained["model"]] > accuracy[shipped] + 0.2
    [tested] = run(
        "sentiment", "evaluate", tmp_path / "own.csv", "--held-out", "--model", trained["model"]
    )
    assert tested["results"][0]["accuracy"] == accuracy[trained["model"]]
    assert active_scorer(home).name == shipped

    home.models.use(ROLE, trained["model"])
    assert active_scorer(Home(home.path)).name == trained["model"]
    assert [line["label"] for line in run("score", "not bullish", "Profit soared")] == [
        "negative",
        "positive",
    ]
    assert run("sentiment", "rescore", "--to", "2024-03-06")[0]["rescored"] == 1
    [rest] = run("sentiment", "rescore")
    assert (rest["rescored"], rest["already_done"]) == (2, 1)
    assert set(home.tables.scores.read()["model"]) == {shipped}

    home.models.use(ROLE, None)
    assert run("score", "up")[0]["model"] == shipped


def test_a_running_pipeline_switches_model_at_its_next_batch(run, home, tmp_path):
    toy_rows().write_csv(tmp_path / "own.csv")
    small = ("--embeddings", write_glove(tmp_path / "glove.txt"), "--width", 4, "--epochs", 1)
    [trained] = run("sentiment", "train", tmp_path / "own.csv", *small)
    pipeline, used = TextPipeline(home), []
    for number, name in enumerate(("shipped", trained["model"], "shipped")):
        run("models", "use", name)
        post = {"source": "test", "id": str(number), "kind": "post", "recorded": False}
        post |= {"event_time": NOON, "known_at": NOON, "text": "bitcoin is going up today"}
        used += pipeline.process(conform(pl.DataFrame([post]), POSTS))["model"].to_list()
    assert used == [trained["previous"], trained["model"], trained["previous"]]


def test_a_new_model_comes_with_its_card_and_report(run, home, tmp_path):
    own = tmp_path / "<b>own.csv"
    toy_rows().write_csv(own)
    glove = write_glove(tmp_path / "glove.txt")
    small = ("--embeddings", glove, "--cell", "gru", "--width", 8, "--epochs", 2)
    [trained] = run("sentiment", "train", own, *small, "--until", "2020-01-01")
    folder = home.models.folder(trained["model"])
    assert "1 GRU layer(s) of width 8" in (folder / "card.md").read_text()
    assert "later than 2020-01-01" in (folder / "card.md").read_text()
    report = (folder / "report.html").read_text()
    assert (report.count("<svg"), "<b>own" in report, "called neutral" in report) == (
        4,
        False,
        True,
    )
    (tmp_path / "speech.txt").write_text(HAWKISH)
    assert run("speech", tmp_path / "speech.txt", "--model", trained["model"])[0]["stance"] is None


def test_a_speech_is_compared_with_the_same_speakers_previous_one(run, home, tmp_path):
    def speech(days, author, title, text):
        when = NOON + timedelta(days=days)
        return {
            "event_time": when,
            "kind": "speech",
            "author": author,
            "title": title,
            "text": text,
        }

    store(
        home,
        speech(0, "Governor Ann Roe", "Oldest", "Thank you."),
        speech(1, "Vice Chair Ann B. Roe", "Easing", DOVISH),
        speech(2, "Governor Monroe", "Someone else", "Good morning."),
        speech(3, "Chair Ann Roe", "Itself", HAWKISH),
        speech(4, "Chair Ann Roe", "Later", "Good evening."),
    )
    (tmp_path / "now.txt").write_text(HAWKISH, "utf-16")
    (tmp_path / "then.txt").write_text(DOVISH)
    [report] = run("speech", tmp_path / "now.txt", "--speaker", "Roe")
    [given] = run("speech", tmp_path / "now.txt", "--previous", tmp_path / "then.txt")
    assert report["change"]["previous_title"] == "Easing"
    assert report["change"]["stance"] == given["change"]["stance"] > 0.4
    assert run("speech", tmp_path / "now.txt")[0]["change"] is None


def test_powell_sounds_more_hawkish_in_2022_than_in_2020(run, shared_data):
    pages = shared_data / "text" / "fed_speeches" / "html"
    [report] = run(
        "speech", pages / "powell20220826a.htm", "--previous", pages / "powell20200827a.htm"
    )
    assert (report["speaker"], report["day"]) == ("Chair Jerome H. Powell", "2022-08-26")
    assert report["stance"] > 0 < report["change"]["stance"]
    assert "inflation" in report["summary"]


def test_a_set_must_be_fetched_before_it_is_used(run, shared_data):
    with pytest.raises(TickmoodError, match="data fetch phrasebank"):
        run("sentiment", "evaluate", "phrasebank")
    run("data", "fetch", "phrasebank", "--mirror", shared_data / "text")
    assert [s["name"] for s in run("data", "list")[0] if s["fetched"]] == ["phrasebank"]


def test_the_shipped_model_scores_what_the_model_card_says(run, shared_data):
    run("data", "fetch", "all", "--mirror", shared_data / "text")
    results = run("sentiment", "evaluate")[0]["results"]
    card = (CHECKOUT / "docs" / "model-card.md").read_text()
    assert len(results) == 10
    assert results[0]["model"] in card
    for result in results:
        line = next(line for line in card.splitlines() if line.startswith(f"| {result['set']} |"))
        rows, *figures = (float(cell.replace(",", "")) for cell in line.split("|")[2:6])
        measured = [result[name] for name in ("accuracy", "macro_f1", "weighted_f1")]
        assert (rows, figures) == (result["rows"], pytest.approx(measured, abs=0.005))
