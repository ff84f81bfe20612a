"""Generated requests, valid and invalid, against the server's own OpenAPI description."""

import subprocess
import sys
from pathlib import Path

from tests.web.harness import call, speech, text, tick


def test_schemathesis_finds_no_server_error_and_no_answer_off_the_schema(new_site, tmp_path):
    site = new_site()
    site.add("scores", [text(seconds, 0.5) for seconds in range(100)] + [speech(10, 0.5)])
    site.add("ticks", [tick(seconds, 100.0) for seconds in range(300)])
    site.add("calls", [call(60), call(120)])
    command = [
        *(
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{site.start().url}/openapi.json",
        ),
        "--checks=not_a_server_error,response_schema_conformance,status_code_conformance",
        "--exclude-path=/v1/events",  # it never ends
        *("--phases=examples,coverage,fuzzing", "--max-examples=20", "--seed=1", "--no-color"),
        *("--generation-database=none", "--suppress-health-check=all", "--request-timeout=120"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout[-1500:])
    assert done.returncode == 0, done.stdout + done.stderr
