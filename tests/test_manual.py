"""What the README and the manual tell a new user to type."""

import os
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from tests.conftest import CHECKOUT
from tests.homes import COMMAND, make_home

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_the_readmes_commands_and_examples_work(tmp_path, unanswered_config):
    home = make_home(tmp_path / "home", unanswered_config)

    def run(*command):
        variables = os.environ | {"TICKMOOD_HOME": str(home.path)}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    said = {}
    for line in "".join(blocks(PAGES[0], "sh")).splitlines():
        program, name, *rest = shlex.split(line, comments=True)
        if program == "tickmood":
            ending = ["--duration", "1s", "--port", "0"] if name == "run" else []
            said[name] = run(*COMMAND, name, *rest, *ending)
    assert re.search(r"SIM \(simulated\) .* call (up|down|flat)", said["demo"])
    assert "95% interval" in said["mood"]
    assert re.search(r"[1-9]\d* calls?, 0 mismatches", said["verify"])
    assert "majority" in (tmp_path / "sim.html").read_text().lower()
    assert len(pd.read_csv(tmp_path / "bars.csv")) >= 8 * 60
    examples = blocks(PAGES[0], "python") + blocks(CHECKOUT / "docs" / "python.md", "python")
    assert "ETH" in run(sys.executable, "-c", "\n".join(examples))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_example_settings_are_valid(tmp_path):
    (example,) = blocks(CHECKOUT / "docs" / "config.md", "toml")
    assert list(make_home(tmp_path, example).settings.symbols) == ["BTC", "AAPL"]
