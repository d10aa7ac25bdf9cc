import pytest
from support.system import Site


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def head(site):
    """The master's machine, with four slots."""
    return site.init()
