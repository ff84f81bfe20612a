"""Generated requests, valid and invalid, against the server's own OpenAPI description."""

import subprocess
import sys
from itertools import combinations, product
from pathlib import Path

from tests.web.harness import call, speech, text, tick


def fill(site):
    site.add("scores", [text(seconds, 0.5) for seconds in range(100)] + [speech(10, 0.5)])
    site.add("ticks", [tick(seconds, 100.0) for seconds in range(300)])
    site.add("calls", [call(60), call(120)])


def test_schemathesis_finds_no_server_error_and_no_answer_off_the_schema(site, tmp_path):
    fill(site)
    command = [
        *(
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{site.url}/openapi.json",
        ),
        "--checks=not_a_server_error,response_schema_conformance,status_code_conformance",
        "--exclude-path=/v1/events",  # it never ends
        *("--phases=examples,coverage,fuzzing", "--max-examples=20", "--seed=1", "--no-color"),
        *("--generation-database=none", "--suppress-health-check=all", "--request-timeout=120"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout[-1500:])
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_extreme_of_time_or_length_is_a_server_error(site):
    """Generated strings are seldom valid times, so they rarely get this far."""
    fill(site)
    times = ("0001-01-01", "1800-01-01", "2024-03-05T11:59", "2199-12-31", "9999-12-31T23:59")
    periods = [{"from": a, "to": b} for a, b in combinations(times, 2)]
    periods += [{name: time} for time in times for name in ("from", "to")]
    for (path, period), length in product(
        [
            *product(("bars", "calls", "sentiment/series", "speeches"), periods),
            *product(("sentiment", "posts", "calls/trace"), [{"at": t, "time": t} for t in times]),
        ],
        ("1s", "366d"),
    ):
        lengths = dict.fromkeys(("interval", "window", "horizon"), length)
        query = {"symbol": "BTC", "limit": 10_000 if length == "366d" else 2} | period | lengths
        response = site.http.get(f"/v1/{path}", params=query)
        assert response.status_code in (200, 422), response.url
