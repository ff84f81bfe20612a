import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import polars as pl
import pytest

from tickmood.core.errors import TickmoodError
from tickmood.history.datasets import Dataset, PinnedFile, dataset
from tickmood.history.labelled import read_labelled
from tickmood.sentiment.training.corpus import prepare, with_test_split

CONTENT = b"Sales rose .@positive\r\n"


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/a.txt"
        file = PinnedFile("a.txt", url, hashlib.sha256(CONTENT).hexdigest())
        yield folder, Dataset("", "", 2020, "phrasebank", (file,))
        server.shutdown()


@pytest.mark.parametrize("mirrored", [False, True])
def test_only_a_file_with_the_pinned_hash_is_kept(site, tmp_path, mirrored):
    folder, pinned = site
    fetch = partial(pinned.fetch, tmp_path / "set", folder if mirrored else None)
    with pytest.raises(TickmoodError, match=r"404|holds no a\.txt"):
        fetch()
    (folder / "a.txt").write_bytes(CONTENT + b"more")
    with pytest.raises(TickmoodError, match="pinned hash"):
        fetch()
    assert not (tmp_path / "set").exists()
    (folder / "a.txt").write_bytes(CONTENT)
    fetch()
    assert pinned.read(tmp_path / "set").row(0)[:2] == ("Sales rose .", "positive")


@pytest.mark.parametrize(
    ("name", "test_rows"),
    [
        ("phrasebank", 968),
        ("phrasebank_allagree", 457),
        ("fiqa", 224),
        ("tfns", 2388),
        ("pyfin_tweets", 1971),
        ("sentfin", 1861),
        ("stockemotions", 1000),
        ("fomc", 496),
    ],
)
def test_each_set_has_its_fixed_test_split(shared_data, tmp_path, name, test_rows):
    dataset(name).fetch(tmp_path, shared_data / "text")
    rows = with_test_split(dataset(name).read(tmp_path))
    assert rows.filter("test", pl.col("target").is_null()).height == test_rows


def test_the_conflicting_labels_of_a_corrupt_merge_are_found(shared_data):
    rows = read_labelled(shared_data / "text" / "fiqa_phrasebank_kaggle" / "data.csv")
    corpus = prepare(rows.with_columns(source=pl.lit("merge")), None, 0.2, 0)
    assert corpus.audits[0].conflicts == 514
    assert not corpus.train["text"].is_duplicated().any()
