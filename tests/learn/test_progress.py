from tickmood.learn.progress import progress_bar


def test_a_log_gets_a_line_for_each_tenth_and_each_new_note(capsys):
    with progress_bar("Working") as show:
        for done, note in ((0.01, ""), (0.12, ""), (0.19, ""), (0.19, "storing"), (1, "storing")):
            show(done, note)
    assert capsys.readouterr().err.splitlines() == ["Working 12%", "Working 19% storing"]
