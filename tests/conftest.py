from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings
from support.forker import Forker
from support.live import LiveCluster
from support.model import Cluster
from support.postgres import Postgres, connect_to

from gridherd.spool.location import Server, write_location
from gridherd.spool.store import Spool

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="Give each test's cluster a spool in PostgreSQL."
    )


@pytest.fixture(scope="session", autouse=True)
def shared_clusters_spools(request):
    if request.config.getoption("--postgres"):
        LiveCluster.postgres = request.getfixturevalue("postgres")


@pytest.fixture
def server(request):
    """Where the test's spool is. None is SQLite."""
    if getattr(request, "param", None) == "postgres" or request.config.getoption("--postgres"):
        return Server(request.getfixturevalue("postgres").new_database())
    return None


@pytest.fixture
def cluster(server):
    """The real core, spool and host ledgers, on a fake clock."""
    with closing(Spool(":memory:", server and connect_to(server))) as spool:
        yield Cluster(spool)


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(scope="session")
def forker():
    with closing(Forker()) as forker:
        yield forker


@pytest.fixture
def unstarted(tmp_path, forker, server):
    """A home for real daemons, none of which runs yet."""
    live = LiveCluster(tmp_path, forker=forker)
    write_location(live.home, server)
    yield live
    live.close()


@pytest.fixture
def live(unstarted):
    """Real daemons, with one host of four slots."""
    return unstarted.start()


@pytest.fixture(scope="module")
def over_tls(tmp_path_factory, forker):
    """Real daemons for a whole module. With the variables in `afar`, a command calls them over TLS."""
    root = tmp_path_factory.mktemp("remote")
    with closing(LiveCluster(root, forker=forker)) as live:
        live.afar = live.start_for_other_machines()
        yield live
        assert not (root / "none").exists()
