import threading

import pytest

from tickmood.predictor.search import search

SPACE = {"a": [1, 2, 3, 4, 5, 6], "b": [[0], [1], [2], [3], [4], [5]]}


def bowl(values):
    return (values["a"] - 5) ** 2 + (values["b"][0] - 1) ** 2


def test_a_grid_tries_every_point_once_and_in_parallel():
    both = threading.Barrier(2, timeout=60)

    def loss(values):
        both.wait()
        return bowl(values)

    trials = search(SPACE, loss, jobs=2)
    assert len({str(trial.values) for trial in trials}) == len(trials) == 36
    assert trials[0].values == {"a": 5, "b": [1]}


def test_optuna_finds_the_best_point_with_half_of_the_grid():
    trials = search(SPACE, bowl, trials=18)
    assert len(trials) == 18
    assert trials[0].loss == 0


@pytest.mark.parametrize("trials", [None, 12])
def test_an_interrupted_search_resumes_without_repeating_a_trial(tmp_path, trials):
    journal, tried = tmp_path / "search.jsonl", []

    def loss(values):
        if len(tried) == 5 and not journal.with_suffix(".resumed").exists():
            raise KeyboardInterrupt
        tried.append(str(values))
        return bowl(values)

    with pytest.raises(KeyboardInterrupt):
        search(SPACE, loss, trials=trials, journal=journal)
    journal.write_text(journal.read_text() + '{"values": {"a"')
    journal.with_suffix(".resumed").touch()
    found = search(SPACE, loss, trials=trials, journal=journal)
    assert search(SPACE, loss, trials=trials, journal=journal) == found
    assert len(set(tried)) == len(tried) == len(found) == (trials or 36)
