from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings
from support.forker import Forker
from support.live import LiveCluster
from support.model import Cluster
from support.postgres import Postgres

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def cluster():
    """The real core, spool and host ledgers, on a fake clock."""
    return Cluster()


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(scope="session")
def forker():
    with closing(Forker()) as forker:
        yield forker


@pytest.fixture
def unstarted(tmp_path, forker):
    """A home for real daemons, none of which runs yet."""
    live = LiveCluster(tmp_path, forker=forker)
    yield live
    live.close()


@pytest.fixture
def live(unstarted):
    """Real daemons, with one host of four slots."""
    return unstarted.start()
