"""The installed command needs nothing from the checkout."""

import os
import subprocess
import sys

import pytest

from tests.harness import ROOT

pytestmark = pytest.mark.skipif(not os.environ.get("CI"), reason="downloads packages: set CI=true to run it")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_package(tmp_path, source):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=800, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        [package] = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", "--no-compile", package)
    assert "Both came out as they should" in run(tmp_path / "venv/bin/metrale-load", "demo")
