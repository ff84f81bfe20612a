"""Homes, and the command, as a user has them."""

import json
import subprocess
import sys

from tickmood.service.home import Home

COMMAND = [sys.executable, "-m", "tickmood"]


def make_home(folder, text="", **sections):
    """`sections` are dicts of settings; `text` is more TOML."""
    lines = [
        line
        for name, values in sections.items()
        for line in (
            f"[{name}]",
            *(f"{key} = {json.dumps(value)}" for key, value in values.items()),
        )
    ]
    home = Home(folder)
    home.settings_path.write_text("\n".join([*lines, text]))
    return home


def command(home, *arguments):
    return [*COMMAND, *map(str, arguments), "--home", str(home.path)]


def tickmood(home, *arguments, status=0):
    done = subprocess.run(command(home, *arguments), capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def tickmood_json(home, *arguments, status=0):
    return json.loads(tickmood(home, *arguments, "--json", status=status).stdout)
