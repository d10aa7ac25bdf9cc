import os

import pytest


def lacking(what):
    """A test that cannot run is a failure in CI, where nobody reads the list of skipped tests."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
