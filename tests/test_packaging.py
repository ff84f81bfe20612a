import os
import subprocess
import sys

from tests.conftest import CHECKOUT


def test_an_install_from_git_runs_the_demo_outside_the_checkout(tmp_path):
    """pip builds the wheel from the last commit, so a file that was never added fails this."""
    target = tmp_path / "installed"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", target]
    subprocess.run([*install, f"git+{CHECKOUT.as_uri()}"], check=True)
    variables = os.environ | {"PYTHONPATH": str(target)}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    assert str(target) in run(sys.executable, "-c", "import tickmood; print(tickmood.__file__)")
    assert (target / "tickmood" / "web" / "static" / "index.html").exists()
    assert "SIM (simulated)" in run(target / "bin" / "tickmood", "demo", "--duration", "4s")
