"""Faults in a cluster of four machines with a standby master, while two users keep submitting."""

import os
import shutil
import signal
from contextlib import closing
from pathlib import Path

import pytest
from support.drill import Drill
from support.live import kill, wait_until
from support.needs import lacking
from support.system import USERS

UNTIL_GO = "until [ -e go ]; do sleep 0.1; done"
CLIENT = "import gridherd, sys; print(gridherd.Client().wait(int(sys.argv[1])).state)"
NODE = """executable = /bin/sh
arguments = "-c '{script}' sh {directory}"
"""
DAG = "JOB a a.sub\nJOB b b.sub\nPARENT a CHILD b\n"


@pytest.fixture(scope="module")
def cluster(as_root):
    with closing(Drill({"head": 0, "spare": 4, "node1": 4, "node2": 4})) as drill:
        yield drill


@pytest.fixture
def drill(cluster):
    """Alice submits on the master's own machine."""
    wait_until(cluster.is_whole)
    cluster.start_load(alice=cluster.master.name, bob="node2")
    yield cluster
    print(cluster.logs())
    cluster.stop_load()


class Waiters:
    """One of each program that waits on the master, each for a job that runs until `go`."""

    def __init__(self, drill, machine, user, queue="all.q"):
        self._drill, self._machine, self._user = drill, machine, user
        machine.sh("rm -f began.* d.dag*; cat > d.dag", user, DAG)
        for node, script in (
            ("a", f"echo carried > made; cd $1; touch began.dag; {UNTIL_GO}"),
            ("b", "cd $1; mv made d.dag.ran"),
        ):
            lines = NODE.format(script=script, directory=drill.site.directory_of(user))
            machine.sh(
                f"cat > {node}.sub", user, lines + "should_transfer_files = YES\n" * (node == "a") + "queue"
            )
        machine.sh("condor_submit_dag d.dag", user)
        self._sync = machine.spawn(f"qsub -sync y -terse -N w -q {queue} recording '{UNTIL_GO}'", user)
        self.job = self._sync.stdout.readline().strip()
        self._wait = machine.spawn(f"gridherd wait {self.job}", user)
        self._afar = machine.spawn(f"gridherd wait {self.job}", user, **drill.afar(user))
        self._client = machine.spawn(f"python -c '{CLIENT}' {self.job}", user)
        self._qrsh = machine.spawn(f"qrsh -now n -q {queue} cat", user)
        assert self._echo("before") == "before"
        wait_until((drill.site.directory_of(user) / "began.dag").exists)

    def check(self):
        """The DAG's first node sends its output back, whether or not a master serves just now."""
        (self._drill.site.directory_of(self._user) / "go").touch()
        assert self._echo("after") == "after"
        waiters = self._qrsh, self._sync, self._wait, self._afar, self._client
        said = [each.communicate(timeout=60) for each in waiters]
        assert [each.returncode for each in waiters] == [0] * 5, said
        assert said[-1][0] == "succeeded\n"
        assert wait_until(lambda: self._drill.lines(self._user, "d.dag.ran")) == ["carried"]

    def _echo(self, word):
        print(word, file=self._qrsh.stdin, flush=True)
        return self._qrsh.stdout.readline().strip()


def refusals(drill):
    return [line for user in USERS for line in drill.lines(user, "refusals")]


def test_the_standby_takes_over_from_a_killed_master(drill):
    old = drill.master
    waiters = Waiters(drill, drill.machines["node1"], "bob")
    kill(drill.master_pid(old))
    assert drill.master is not old
    old.sh("gridherd up")
    waiters.check()
    assert not drill.audit() and not refusals(drill)


def test_a_frozen_master_is_replaced_and_stands_by_when_it_wakes(drill):
    old, (epoch,) = drill.master, drill.epochs()
    waiters = Waiters(drill, old, "alice")
    os.kill(pid := drill.master_pid(old), signal.SIGSTOP)
    try:
        waiters.check()
        drill.await_progress()
    finally:
        os.kill(pid, signal.SIGCONT)
    wait_until(drill.is_whole)
    assert not drill.audit() and not refusals(drill)
    assert drill.master is not old and drill.epochs() == {epoch + 1}


def test_postgresql_crashes_and_comes_back(drill):
    (epoch,) = drill.epochs()
    drill.postgres.restart(crash=True)
    assert not drill.audit() and not refusals(drill)
    assert min(drill.epochs()) > epoch


def test_a_killed_execd_leaves_its_hosts_jobs_and_commands_alone(drill):
    node = drill.machines["node2"]
    waiters = Waiters(drill, node, "bob", "all.q@node2")
    kill(drill.execd_pid(node))
    wait_until(lambda: not drill.is_whole())
    node.sh("gridherd up")
    waiters.check()
    assert not drill.audit() and not refusals(drill)


def test_a_host_that_is_cut_off_past_its_lease_has_its_jobs_run_elsewhere(drill):
    head, lease = (
        drill.site.head,
        "printf '[cluster]\\nreschedule_unknown = \"{}\"' > l.toml; gridherd config apply l.toml",
    )
    head.sh(lease.format("00:00:04"))
    job = head.sh(f"qsub -terse -N w -soft -q all.q@node1 recording '{UNTIL_GO}'", "alice").strip()

    def hosts():
        return [line.split()[2] for line in drill.lines("alice", "starts") if line.startswith(f"{job} ")]

    assert wait_until(hosts) == ["node1"]
    drill.network.cut_off("node1")
    try:
        wait_until(lambda: len(hosts()) == 2)
    finally:
        drill.network.mend("node1")
    wait_until(drill.is_whole)
    head.sh(lease.format("00:00:00"))
    reruns = drill.audit()
    assert job in reruns and all(first == "node1" != second for first, second in reruns.values())


def test_an_mpi_job_spans_two_hosts(cluster):
    if not shutil.which("mpicc"):
        lacking("Open MPI")
    head, source = cluster.site.head, Path(__file__).parents[1] / "judges/programs/ranks.c"
    head.sh("mpicc -o ranks -x c -", "alice", source.read_text())
    # The hosts' names do not resolve, and they share their processors and /dev/shm.
    options = "--mca if_base_do_not_resolve 1 --mca btl self,tcp --mca mpi_yield_when_idle 1 --bind-to none"
    script = f"mpirun {options} sh -c 'hostname; exec ./ranks sum'"
    done = head.run("qsub -sync y -cwd -j y -o mpi.out -pe mpi 5 -q all.q@node1,all.q@node2", "alice", script)
    said = cluster.lines("alice", "mpi.out")
    assert done.returncode == 0, said
    assert set(said) == {"node1", "node2", *(f"rank {n} of 5 has 332833500" for n in range(5))}


def test_files_reach_a_host_that_cannot_see_the_submitters_directory(cluster):
    private = cluster.site.directory_of("bob") / "private"
    cluster.network.machines["node1"].sh(
        f"mkdir {private}; mount -t tmpfs -o uid={USERS['bob']} own {private}"
    )
    job = f"""executable = /bin/sh
    arguments = "-c 'hostname; ls {private}; rev in > made'"
    transfer_executable = false
    should_transfer_files = YES
    transfer_input_files = in
    requirements = Machine == "node2"
    output = out
    log = log
    queue
    """
    steps = "cd private; echo abc > in; (condor_submit; condor_wait -wait 60 log) >&2; cat out made"
    assert cluster.machines["node1"].sh(f"{steps}; stat -c %U made", "bob", job) == "node2\ncba\nbob\n"
