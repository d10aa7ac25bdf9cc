import random
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from gridherd.spool.database import UnusableSpool
from gridherd.spool.sqlite import Sqlite


@pytest.fixture
def crashed(tmp_path):
    """A spool's path, the bytes of its log at a crash, and where the last of five commits starts in them."""
    with closing(Sqlite(live := str(tmp_path / "live.db"))) as database:
        database.migrate(["CREATE TABLE rows (text)"])
        for _ in range(5):
            last = Path(f"{live}-wal").stat().st_size if Path(f"{live}-wal").exists() else 0
            with database.transaction():
                database.change("INSERT INTO rows VALUES (?)", [["x" * 9000]])
        log = Path(f"{live}-wal").read_bytes()
        shutil.copy(live, tmp_path / "crashed.db")
    return tmp_path / "crashed.db", log, last


def flipped(log, at):
    return log[:at] + bytes([log[at] ^ 1]) + log[at + 1 :]


def test_damage_before_the_last_commit_is_refused(crashed):
    path, log, last = crashed
    # The last frame before it has the only proof, in its own header, that it was a commit.
    for at in [0, 20, 40, *random.Random(1).sample(range(last - 4120), 10)]:
        Path(f"{path}-wal").write_bytes(damaged := flipped(log, at))
        with pytest.raises(UnusableSpool, match="wal is damaged"):
            Sqlite(str(path))
        assert Path(f"{path}-wal").read_bytes() == damaged


@pytest.mark.parametrize("tear", [flipped, lambda log, at: log[:at]])
def test_a_torn_last_commit_is_dropped(crashed, tear):
    path, log, last = crashed
    Path(f"{path}-wal").write_bytes(tear(log, last + 100))
    with closing(Sqlite(str(path))) as database:
        assert database.fetch("SELECT count(*) FROM rows") == [(4,)]
