"""The master is killed at each step of a transaction. All of it happens or none, and no file is left over."""

import hashlib
import itertools
import os
from pathlib import Path

import pytest
from support.live import is_alive, kill, wait_until
from support.rest import call, post

from gridherd import Client
from gridherd.wire.listening import Listening, write_listening

CONTENT = os.urandom(100_000)
IDLE = {"format": "ads", "attributes": {"Cmd": "/bin/true", "Requirements": "Nowhere", "Mark": 0}}
SPOOLED = {
    "format": "ads",
    "spool": True,
    "attributes": {"Cmd": "/bin/cat", "In": "in", "Out": "out"},
    "procs": 2,
}
# Once the file `fuse` holds a number, the master kills itself at that step of its work on the disk.
FUSE = """
import itertools, os, sys

def wire(owner, name):
    real = getattr(owner, name)

    def burn():
        if os.path.exists(FUSE) and next(steps) == int(open(FUSE).read()):
            os.unlink(FUSE)
            os.kill(os.getpid(), 9)

    def wired(*arguments, **options):
        burn()
        result = real(*arguments, **options)
        burn()
        return result

    setattr(owner, name, wired)

if "gridherd.master" in sys.orig_argv:
    from gridherd.spool.store import Spool

    steps = itertools.count()
    for owner, name in (os, "mkdir"), (os, "link"), (os, "fsync"), (Spool, "commit"):
        wire(owner, name)
"""


class Drill:
    def __init__(self, live):
        self.live = live
        self.edited, self.removed = (post(live, "jobs", IDLE)["id"] for _ in range(2))
        self.route = self.job = None

    def steps(self):
        """All but the commit. It pauses after each call."""
        live, file = self.live, {"name": "in", "size": len(CONTENT)}
        self.route = f"transactions/{post(live, 'transactions')['id']}"
        yield
        post(live, f"{self.route}/files", [file | {"sha256": hashlib.sha256(CONTENT).hexdigest()}])
        yield
        for offset in 0, 50_000:
            part = CONTENT[offset : offset + 50_000]
            assert call(live, "PUT", f"{self.route}/files/0?offset={offset}", part)[0] == 200
            yield
        self.job = post(live, f"{self.route}/jobs", [SPOOLED])[0]["id"]
        yield
        edit = {"action": "edit", "ids": [self.edited], "attributes": {"Mark": 1}}
        for control in edit, {"action": "remove", "ids": [self.removed]}:
            post(live, f"{self.route}/control", control)
            yield

    def outcome(self, directory):
        """After a restart: whether it was committed, which all else must agree with."""
        live = self.live
        live.up()
        status, answer = call(live, "POST", f"{self.route}/commit")
        assert status == 200 or answer["code"] == "unknown_transaction"
        with Client(home=live.home.path) as client:
            queue = [(ad["ClusterId"], ad.get("Mark")) for ad in client.query(None, ["ClusterId", "Mark"])]
            if status == 200:
                assert queue == [(self.edited, 1), (self.job, None), (self.job, None)]
                assert client.wait(self.job, timeout=60).state == "succeeded"
                wait_until(lambda: stores(live) == [f"{self.job}.0", f"{self.job}.1"])
                for proc in 0, 1:
                    (out,) = client.fetch_outputs(self.job, directory / f"{self.job}.{proc}", proc=proc)
                    assert out.read_bytes() == CONTENT
            else:
                assert queue == [(self.edited, 0), (self.removed, 0)]
            wait_until(lambda: not stores(live))
            client.remove(constraint="true")
        return status == 200


def stores(live):
    return sorted(path.name for path in Path(live.home.proc_files).glob("*"))


@pytest.fixture
def fused(unstarted, tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(f"FUSE = {str(tmp_path / 'fuse')!r}\n{FUSE}")
    unstarted.env["PYTHONPATH"], unstarted.fuse = str(site), tmp_path / "fuse"
    write_listening(unstarted.home, Listening("127.0.0.1", 0))
    return unstarted.start()


def light(live, step):
    live.fuse.with_suffix(".new").write_text(str(step))
    live.fuse.with_suffix(".new").rename(live.fuse)


@pytest.mark.parametrize("calls", range(1, 9))
def test_a_kill_between_calls(live, tmp_path, calls):
    drill = Drill(live)
    if is_last := len(list(itertools.islice(drill.steps(), calls))) < calls:
        post(live, f"{drill.route}/commit")
    kill(live.daemon_pids()["master"])
    assert drill.outcome(tmp_path) == is_last == (calls == 8)


# It starts the master some 40 times.
@pytest.mark.timeout(400)
def test_a_kill_at_each_step_of_the_commit(fused, tmp_path):
    outcomes = []
    for step in itertools.count():
        drill, master = Drill(fused), fused.daemon_pids()["master"]
        list(drill.steps())
        light(fused, step)
        try:
            post(fused, f"{drill.route}/commit")
            break
        except ConnectionError:
            wait_until(lambda pid=master: not is_alive(pid))
        outcomes.append(drill.outcome(tmp_path))
    fused.fuse.unlink(missing_ok=True)
    assert outcomes == sorted(outcomes) and outcomes.count(False) > 20 and outcomes[-1]


# While the transaction is begun, the input comes, the stores are filled, and around the commit.
@pytest.mark.parametrize("step", [1, 3, 7, 12, 20, *range(24, 32)])
def test_condor_submit_from_afar_submits_once_across_a_kill(fused, step):
    status, master = fused.client.status(), fused.daemon_pids()["master"]
    afar = {"GRIDHERD_URL": status["url"], "GRIDHERD_CA_FILE": status["ca_file"]}
    afar["GRIDHERD_TOKEN"] = fused.client.create_token()["token"]
    write_listening(fused.home, Listening("127.0.0.1", int(status["url"].rpartition(":")[2])))
    fused.write("in", CONTENT)
    fused.write("job", "executable = /bin/cat\ninput = in\noutput = out\nqueue\n")
    light(fused, step)
    submitting = fused.spawn("condor_submit -spool -terse job", **afar)
    wait_until(lambda: not is_alive(master))
    fused.up()
    told, error = submitting.communicate()
    assert submitting.returncode == 0, error
    fused.wait_for_end(job := int(told.partition(".")[0]))
    assert fused.sh("condor_q -af ClusterId") == f"{job}\n"
    fused.sh(f"condor_transfer_data {job}", **afar)
    assert (fused.work / "out").read_bytes() == CONTENT
    wait_until(lambda: stores(fused) == [f"{job}.0"])
