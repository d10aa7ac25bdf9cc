import os
import subprocess

import pytest
from support.needs import lacking


@pytest.fixture(scope="session")
def as_root():
    """These tests make mounts, namespaces and other users' processes."""
    if os.geteuid() or subprocess.run(["unshare", "-mu", "true"], check=False).returncode:
        lacking("root, with the right to make namespaces")
