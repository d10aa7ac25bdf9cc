"""The package as a new user gets it."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from support.manual import README, ROOT, blocks, follow


@pytest.mark.timeout(600)
def test_the_readmes_first_commands_install_a_whole_package_that_works(unstarted):
    ignored = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(ROOT, unstarted.work, ignore=ignored, dirs_exist_ok=True)
    # This Python, without the checkout's commands, and with the caller's settings for pip.
    path = f"{Path(sys.base_prefix) / 'bin'}:/usr/bin:/bin"
    for_pip = {
        name: value for name, value in os.environ.items() if not name.startswith(("GRIDHERD_", "SGE_"))
    }
    follow(blocks(README)[0], partial(unstarted.sh, **for_pip | {"PATH": path}))

    [installed] = unstarted.work.glob(".venv/lib/*/site-packages/gridherd")
    assert files_in(installed) == files_in(unstarted.work / "src/gridherd")


def files_in(package):
    """Not only modules: the dashboard's page is among them."""
    return {path.relative_to(package) for path in package.rglob("*") if "__pycache__" not in path.parts}
