"""The drill of a full disk, under an SQLite spool, while two users keep submitting."""

from contextlib import closing

from support.drill import Drill
from support.live import wait_until
from support.system import USERS


def test_a_full_spool_refuses_new_jobs_and_loses_none(as_root):
    with closing(Drill({"head": 0, "node1": 4}, postgres=False, disk="24m")) as drill:
        head = drill.site.head
        drill.start_load(alice="head", bob="node1")
        job = head.sh("qsub -terse -N w recording 'until [ -e go ]; do sleep 0.1; done'", "alice").strip()
        assert "No space left" in head.run("cat /dev/zero > $GRIDHERD_HOME/filler").stderr
        for user in USERS:
            assert "is full" in wait_until(lambda: drill.lines(user, "refusals"))[0]  # noqa: B023
        head.sh(f"touch go; timeout 60 gridherd wait {job}", "alice")
        head.sh("rm $GRIDHERD_HOME/filler")
        assert not drill.audit()
