"""What holds for either database. `make test-integration` runs it again with `--postgres`."""

import random
import sqlite3
import sys
from contextlib import closing

import pytest
from support.model import ALICE
from support.postgres import connect_to

from gridherd.model.changes import Changes
from gridherd.model.hosts import HostFacts, KnownHost
from gridherd.spool.batch import to_batch
from gridherd.spool.database import CommitFailed, Deposed, UnusableSpool
from gridherd.spool.location import Server, parse_location, require_driver
from gridherd.spool.schema import MIGRATIONS
from gridherd.spool.sqlite import Sqlite
from gridherd.spool.store import Spool
from gridherd.spool.text import glob

NEW_HOST = to_batch(Changes(hosts=[KnownHost(HostFacts("node1", 4, 2**30, "lx-amd64"))]))


@pytest.fixture
def connect(tmp_path, server):
    return lambda: connect_to(server) if server else Sqlite(str(tmp_path / "spool.db"))


@pytest.fixture
def spool(tmp_path, connect):
    with closing(Spool(str(tmp_path / "spool.db"), connect())) as spool:
        spool.take_over()
        spool.commit(NEW_HOST)
        yield spool


def test_an_older_spool_is_migrated_with_its_data(spool, connect):
    spool.database.migrate([*MIGRATIONS, "ALTER TABLE hosts ADD rack INTEGER DEFAULT 7"])
    assert spool.fetch("SELECT name, rack FROM hosts") == [("node1", 7)]
    spool.close()
    with pytest.raises(UnusableSpool, match="install a newer gridherd"):
        Spool(spool.path, connect())


def test_a_migration_that_fails_leaves_the_spool_as_it_was(spool, connect):
    with pytest.raises((sqlite3.OperationalError, CommitFailed)):
        spool.database.migrate([*MIGRATIONS, "DELETE FROM hosts", "DROP TABLE nosuch"])
    spool.close()
    with closing(Spool(spool.path, connect())) as again:
        assert len(again.take_over().hosts) == 1


def test_another_programs_database_is_left_alone(tmp_path, connect):
    with closing(connect()) as database, database.transaction():
        database.change("CREATE TABLE recipes (name TEXT)", [()])
    before = [path.read_bytes() for path in tmp_path.iterdir()]
    with pytest.raises(UnusableSpool, match="other program"):
        Spool(":memory:", connect())
    assert [path.read_bytes() for path in tmp_path.iterdir()] == before


def test_a_damaged_record_stops_the_start(spool):
    spool.commit([("UPDATE hosts SET record = '{}'", [()])])
    with pytest.raises(UnusableSpool, match="damaged"):
        spool.take_over()


def test_a_master_of_an_earlier_epoch_cannot_write(spool):
    spool.commit([("UPDATE cluster SET epoch = epoch + ?", [(1,)])])
    with pytest.raises(Deposed, match="taken it over"):
        spool.commit([("DELETE FROM hosts", [()])])
    assert len(spool.reload().hosts) == 1


def test_a_commit_is_all_or_nothing_and_a_failed_one_frees_the_ballast(spool, tmp_path):
    assert spool.ballast.has_room_for(0)
    with pytest.raises(CommitFailed):
        spool.commit([("DELETE FROM hosts", [()]), ("DELETE FROM nosuch", [()])])
    assert len(spool.reload().hosts) == 1
    assert not list(tmp_path.glob("*ballast"))


def test_a_file_needs_no_shared_memory_and_admits_no_second_connection(tmp_path):
    with closing(Spool(str(tmp_path / "spool.db"))) as spool:
        spool.take_over()
        assert {file.name for file in tmp_path.iterdir()} == {"spool.db", "spool.db-wal"}
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            sqlite3.connect(spool.path, timeout=0).execute("SELECT * FROM hosts")


def test_a_pattern_means_the_same_to_each_database(spool):
    dice = random.Random(1)
    with closing(sqlite3.connect(":memory:")) as judge:
        for _ in range(3000):
            pattern = glob("".join(dice.choices("ab*?[[]]!^--.\\é\n", k=dice.randint(1, 6))))
            name = "".join(dice.choices("ab[]^-.\\é\n", k=dice.randint(1, 2)))
            query = "SELECT CAST(? AS TEXT) GLOB ?", (name, pattern)
            assert spool.fetch(*query) == judge.execute(*query).fetchall(), query


@pytest.mark.parametrize("key", ["a\0b", "\udcff", random.Random(1).randbytes(9000).hex()], ids=range(3))
def test_any_request_key_finds_its_job(cluster, key):
    cluster._keys = iter([key])
    job = cluster.submit()
    assert cluster.spool.job_by_request(ALICE.uid, key).id == job
    assert cluster.spool.job_by_request(ALICE.uid, key + "x") is None


@pytest.mark.parametrize(
    "url", ["postgresql://me:hush@db/x", "postgres://db/x?password=hush", "postgres://me:hu/sh@db", "hush"]
)
def test_a_password_is_neither_taken_from_a_command_line_nor_repeated(url):
    with pytest.raises(ValueError, match=r"PGPASSWORD|a URL such as") as refusal:
        parse_location(url)
    assert "hu" not in str(refusal.value)


def test_a_location_takes_its_password_from_the_environment(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "hush")
    server = parse_location(" Postgres://me@db:5433/x\r\n")
    assert server == Server("postgresql://me@db:5433/x", "hush")
    assert "hush" not in repr(server)
    assert parse_location("SQLite") is None


def test_a_missing_driver_is_named_with_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(UnusableSpool, match=r"gridherd\[postgres\]"):
        require_driver()
