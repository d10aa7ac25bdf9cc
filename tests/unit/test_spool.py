import sqlite3
from contextlib import closing

import pytest

from gridherd.model.changes import Changes
from gridherd.model.hosts import HostFacts, KnownHost
from gridherd.spool.batch import to_batch
from gridherd.spool.schema import MIGRATIONS, UnusableSpool, migrate
from gridherd.spool.store import CommitFailed, Spool

NEW_HOST = to_batch(Changes(hosts=[KnownHost(HostFacts("node1", 4, 2**30, "lx-amd64"))]))


@pytest.fixture
def path(tmp_path):
    with closing(Spool(str(tmp_path / "spool.db"))) as spool:
        spool.take_over()
        spool.commit(NEW_HOST)
    return spool.path


def version_of(database):
    return database.execute("PRAGMA user_version").fetchone()[0]


def test_an_older_spool_is_migrated_with_its_data(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        migrate(database, [*MIGRATIONS, "ALTER TABLE hosts ADD rack DEFAULT 7"])
        assert database.execute("SELECT name, rack FROM hosts").fetchall() == [("node1", 7)]
        assert version_of(database) == len(MIGRATIONS) + 1
    with pytest.raises(UnusableSpool, match="install a newer gridherd"):
        Spool(path)


def test_a_migration_that_fails_leaves_the_spool_as_it_was(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        with pytest.raises(sqlite3.OperationalError):
            migrate(database, [*MIGRATIONS, "DELETE FROM hosts", "DROP TABLE nosuch"])
        assert version_of(database) == len(MIGRATIONS)
    assert len(Spool(path).take_over().hosts) == 1


def test_another_programs_database_is_left_alone(tmp_path):
    path = tmp_path / "spool.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE recipes (name)")
    before = path.read_bytes()
    with pytest.raises(UnusableSpool, match="other program"):
        Spool(str(path))
    assert path.read_bytes() == before


def test_a_damaged_record_stops_the_start(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("UPDATE hosts SET record = '{}'")
    with pytest.raises(UnusableSpool, match="damaged"):
        Spool(path).take_over()


def test_a_master_of_an_earlier_epoch_cannot_write(path):
    spool = Spool(path)
    spool.take_over()
    spool.commit([("UPDATE cluster SET epoch = epoch + ?", [(1,)])])
    with pytest.raises(UnusableSpool, match="taken it over"):
        spool.commit(NEW_HOST)


def test_a_commit_is_all_or_nothing_and_a_failed_one_frees_the_ballast(path, tmp_path):
    spool = Spool(path)
    spool.take_over()
    assert spool.ballast.has_room_for(0)
    with pytest.raises(CommitFailed):
        spool.commit([("DELETE FROM hosts", [()]), ("DELETE FROM nosuch", [()])])
    assert len(spool.reload().hosts) == 1
    assert not list(tmp_path.glob("*ballast"))


def test_the_spool_needs_no_shared_memory_and_admits_no_second_connection(path, tmp_path):
    spool = Spool(path)
    spool.take_over()
    assert {file.name for file in tmp_path.iterdir()} == {"spool.db", "spool.db-wal"}
    with pytest.raises(sqlite3.OperationalError, match="locked"):
        sqlite3.connect(path, timeout=0).execute("SELECT * FROM hosts")
