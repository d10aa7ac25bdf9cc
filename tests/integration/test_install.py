"""The package as a new user gets it."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from support.manual import README, ROOT, TUTORIAL, blocks, follow

pytestmark = pytest.mark.timeout(600)


def install(live, python_prefix):
    """Follow the README in a copy of the project, with that Python and none of the checkout's commands."""
    shutil.copytree(ROOT, live.work, ignore=shutil.ignore_patterns(".*", "__pycache__"), dirs_exist_ok=True)
    # pip needs the caller's own settings. Other tests import htcondor2, which sets CONDOR_CONFIG.
    of_schedulers = "GRIDHERD_", "SGE_", "CONDOR_", "SLURM_"
    env = {name: value for name, value in os.environ.items() if not name.startswith(of_schedulers)}
    follow(blocks(README)[0], partial(live.sh, **env | {"PATH": f"{python_prefix}/bin:/usr/bin:/bin"}))


def files_in(package):
    files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(package) for path in files}


def test_the_readme_installs_a_package_that_works_and_has_every_file(unstarted):
    install(unstarted, sys.base_prefix)
    [installed] = unstarted.work.glob(".venv/lib/*/site-packages/gridherd")
    assert files_in(installed) == files_in(unstarted.work / "src/gridherd")
    assert Path("dashboard/static/index.html") in files_in(installed)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba, which Debian 12 does not have")
def test_the_readme_and_the_tutorial_work_on_condas_python_3_13(unstarted, tmp_path):
    """It is built for an old Linux, and lacks some of the standard library's system calls."""
    python = tmp_path / "python"
    subprocess.run(["micromamba", "create", "-qyp", python, "-c", "conda-forge", "python=3.13"], check=True)
    install(unstarted, python)
    shell = partial(unstarted.sh, PATH=f"{unstarted.work}/.venv/bin:/usr/bin:/bin")
    assert shell("python --version").startswith("Python 3.13.")
    follow([step for block in blocks(TUTORIAL) for step in block], shell)
