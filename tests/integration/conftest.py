import os
import subprocess

import pytest


@pytest.fixture
def as_root():
    """These tests make mounts, namespaces and other users' processes."""
    if os.geteuid() or subprocess.run(["unshare", "-mu", "true"], check=False).returncode:
        pytest.skip("needs root, with the right to make namespaces")
