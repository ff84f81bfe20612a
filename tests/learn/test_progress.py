from tickmood.learn import progress


def test_a_log_gets_a_line_for_each_new_note_and_each_slow_tenth(capsys, monkeypatch):
    second = 0
    monkeypatch.setattr(progress, "monotonic", lambda: second)
    with progress.progress_bar("Working") as show:
        for taken, done, note in ((1, 0.1, ""), (9, 0.2, ""), (9, 0.29, ""), (0, 0.29, "storing")):
            second += taken
            show(done, note)
    assert capsys.readouterr().err.splitlines() == ["Working 20%", "Working 29% storing"]
