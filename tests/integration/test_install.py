"""The package as a new user gets it."""

import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]


@pytest.mark.timeout(600)
def test_a_wheel_works_outside_the_checkout(unstarted, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "--quiet", "install", *tmp_path.glob("*.whl")], check=True)
    unstarted.env["PATH"] = f"{tmp_path}/venv/bin:/usr/bin:/bin"
    unstarted.sh("gridherd up && echo 'gridherd --version' | qsub -sync y -cwd")
    assert unstarted.read("STDIN.o1").startswith("gridherd, version")
