"""Jobs of several users under a root execd. The host `head` has no cgroups, and `boxed` has."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.live import is_alive, kill, wait_until
from support.system import LAB, USERS, Site

from gridherd.wire.locks import holder_of

ALICE, BOB = USERS["alice"], USERS["bob"]
# It leaves its session, its environment and its brand behind.
ESCAPE = "(ulimit -Sx unlimited; env -i setsid sh -c 'echo $$ > escaped.$0; exec sleep 600' $JOB_ID &)"
ROOT_JOBS = "qconf -sconf | sed 's/^root_jobs.*/root_jobs {}/' > global && qconf -Mconf global"
on_both = pytest.mark.parametrize("host", ["head", "boxed"])


@pytest.fixture(scope="module")
def cgroup():
    mounts = [mount.mountpoint for mount in psutil.disk_partitions(True) if mount.fstype == "cgroup2"]
    try:
        (path := Path(mounts[0], f"gridherd-test-{os.getpid()}")).mkdir()
    except (IndexError, OSError):
        yield None
        return
    yield path
    for directory, _, _ in os.walk(path, topdown=False):
        os.rmdir(directory)


@pytest.fixture(scope="module")
def site(cgroup):
    with Site() as site:
        site.init()
        line = site.head.sh("gridherd invite").strip()
        site.machine("boxed").sh(f"{line} --name boxed --slots 4", GRIDHERD_CGROUP=str(cgroup or "none"))
        yield site


@pytest.fixture(autouse=True)
def _needs_cgroup(request, cgroup):
    if cgroup is None and "boxed" in request.node.name:
        pytest.skip("no version 2 cgroup can be made here")


class Job:
    def __init__(self, site, script, options="", user="alice", host="head"):
        self._site, self._user = site, user
        command = f"qsub -terse -cwd -j y -o 'out.$JOB_ID' -S /bin/bash -l h={host} {options}"
        self.id = int(site.head.sh(command, user, stdin=script))

    def words(self, name="out"):
        path = self._site.directory_of(self._user) / f"{name}.{self.id}"
        wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
        return path.read_text().split()

    def pids(self, name="out"):
        return list(map(int, self.words(name)))

    def end(self):
        self._site.head.run(f"gridherd wait {self.id}", self._user)
        return self._site.head.json(f"show {self.id}", self._user)

    def delete(self):
        self._site.head.sh(f"qdel {self.id}", self._user)
        return self.end()


def execd_of(site, host):
    return holder_of(site.machine(host).home.execd_lock(host)).pid


def restart_execd(site, host, cgroup):
    site.machine(host).sh("gridherd up", GRIDHERD_CGROUP=str(cgroup) if host == "boxed" else "none")


def cgroup_of(pid, parent):
    return parent / Path(f"/proc/{pid}/cgroup").read_text().rpartition(f"/{parent.name}/")[2].strip()


@on_both
def test_a_job_has_its_owners_identity_and_nothing_of_roots(site, host):
    script = """echo $(id -G) $HOME \
        $(grep -hE '^(Uid|Gid|CapPrm|SigBlk)' /proc/self/status | cut -f2-) \
        $(ls /proc/self/fd) $(stat -c %u:%a $0 $TMPDIR $TMPDIR/..)"""
    for user, groups in ("alice", [ALICE, LAB]), ("bob", [BOB]):
        uid, home = USERS[user], site.directory_of(user)
        expected = [*groups, home, *[uid] * 8, *["0" * 16] * 2, 0, 1, 2, 3, *[f"{uid}:700"] * 3]
        assert Job(site, script, user=user, host=host).words() == list(map(str, expected))


def test_a_jobs_environment_reaches_neither_its_shepherd_nor_root(site):
    job = Job(site, "echo $PPID; sleep 600", "-v PYTHONPATH=/planted,SECRET=planted")
    shepherd = psutil.Process(job.pids()[0])
    assert (set(shepherd.uids()), set(shepherd.parent().uids())) == ({ALICE}, {0})
    for process in shepherd, shepherd.parent():
        assert "planted" not in str([process.environ(), process.cmdline()])
    directory = f"{site.head.home.host('head')}/shepherds"
    for place in directory, f"/proc/{shepherd.pid}/fd":
        assert "Permission denied" in site.head.run(f"ls {place}", "alice", LC_ALL="C").stderr
    job.delete()


def test_output_is_opened_as_the_user(site):
    (roots := site.directory_of("root") / "precious").write_text("kept")
    (site.directory_of("alice") / "link").symlink_to(roots)
    job = site.head.sh("qsub -terse -o link -b y echo spoilt", "alice").strip()
    wait_until(lambda: "Permission denied" in site.head.sh(f"qstat -j {job}", "alice"))
    assert roots.read_text() == "kept"


@on_both
def test_a_job_that_kills_its_shepherd_leaves_nothing_and_harms_nobody(site, host):
    script = f"{ESCAPE}; mkdir $TMPDIR/x; touch $TMPDIR/x/y; echo $PPID $(ulimit -Sx) $TMPDIR; sleep 600"
    job = Job(site, script, host=host)
    shepherd, brand, tmpdir = job.words()
    # What the user could not remove must stay: root would have removed it.
    (foreign := Path(tmpdir, "roots")).mkdir()
    (foreign / "file").touch()
    copier = Job(site, f"ulimit -Sx {brand}; echo $$; sleep 600", user="bob", host=host)
    (escaped,), (bystander,) = job.pids("escaped"), copier.pids()
    site.head.sh(f"kill -KILL {shepherd}", "alice")
    assert job.end()["outcome"].startswith("lost")
    assert not is_alive(escaped) and is_alive(bystander)
    assert os.listdir(tmpdir) == ["roots"] and (foreign / "file").exists()
    subprocess.run(["rm", "-r", os.path.dirname(tmpdir)], check=True)
    copier.delete()


def test_without_an_execd_a_stopped_shepherd_is_continued_and_then_killed_with_its_job(site):
    job = Job(site, f"{ESCAPE}; echo $PPID; sleep 600")
    (shepherd,), (escaped,) = job.pids(), job.pids("escaped")
    kill(execd_of(site, "head"))
    for _ in range(3):
        os.kill(shepherd, signal.SIGSTOP)
        wait_until(lambda: psutil.Process(shepherd).status() == "sleeping")
    with suppress(ProcessLookupError):
        while is_alive(shepherd):
            os.kill(shepherd, signal.SIGSTOP)
    wait_until(lambda: not is_alive(escaped))
    restart_execd(site, "head", None)
    assert job.end()["outcome"].startswith("lost")


def test_a_suspended_job_that_its_user_continues_is_stopped_again(site):
    job = Job(site, "echo $$; exec sleep 600")
    process = psutil.Process(job.pids()[0])
    site.head.sh(f"qmod -sj {job.id}")
    for _ in range(2):
        wait_until(lambda: process.status() == "stopped")
        process.resume()
    wait_until(lambda: process.status() == "stopped")
    site.head.sh(f"qmod -usj {job.id}")
    wait_until(lambda: process.status() == "sleeping")
    job.delete()


def test_boxed_jobs_are_frozen_and_thawed_across_a_restart_of_the_execd(site, cgroup):
    job = Job(site, "echo $$ $PPID; until [ -e go.$JOB_ID ]; do sleep 0.05; done; exit 7", host="boxed")
    pid, shepherd = job.pids()
    box = cgroup_of(pid, cgroup)
    site.head.sh(f"qmod -sj {job.id}")
    wait_until(lambda: "frozen 1" in (box / "cgroup.events").read_text())
    assert cgroup_of(shepherd, cgroup) == box.parent
    kill(execd_of(site, "boxed"))
    restart_execd(site, "boxed", cgroup)
    wait_until(lambda: "frozen 1" in (box / "cgroup.events").read_text())
    site.head.sh(f"touch go.{job.id}", "alice")
    site.head.sh(f"qmod -usj {job.id}")
    assert job.end()["exit_code"] == 7
    wait_until(lambda: not box.parent.exists())


def test_a_boxed_job_ends_only_when_its_cgroup_is_empty(site, cgroup):
    job = Job(site, "echo $$; until [ -e go.$JOB_ID ]; do sleep 0.05; done; exit 7", host="boxed")
    # Neither below the shepherd nor branded, so only the cgroup knows of it, and of its processor time.
    work = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True); time.sleep(600)"
    enter = f'echo 0 > {cgroup_of(job.pids()[0], cgroup)}/cgroup.procs; exec "$0" -c "$1"'
    with subprocess.Popen(["sh", "-ec", enter, sys.executable, work], stdout=subprocess.PIPE) as stray:
        stray.stdout.readline()
        site.head.sh(f"touch go.{job.id}", "alice")
        assert job.end()["exit_code"] == 7
        assert stray.poll() == -signal.SIGKILL
    (cpu,) = (
        line.split()[1] for line in site.head.sh(f"qacct -j {job.id}").splitlines() if line[:4] == "cpu "
    )
    assert float(cpu.rstrip("s")) >= 0.25


def test_a_user_of_a_delegated_cgroup_gets_boxed_jobs_in_a_personal_cluster(site, cgroup):
    (scope := cgroup / "scope").mkdir()
    os.setxattr(scope, "user.delegate", b"1")
    for path in scope, scope / "cgroup.procs", scope / "cgroup.subtree_control":
        os.chown(path, BOB, BOB)
    home = site.directory_of("bob")
    script = f"cd {home}; qsub -sync y -cwd -o where -b y cat /proc/self/cgroup; gridherd down"
    become = f"setpriv --reuid bob --regid bob --init-groups env -u GRIDHERD_CGROUP HOME={home}"
    site.head.sh(f"echo $$ > {scope}/cgroup.procs; {become} sh -ec '{script}'", GRIDHERD_HOME=f"{home}/own")
    assert re.search(r"^0::.*/scope/[0-9a-f]{16}/job$", (home / "where").read_text(), re.M)
    assert not [path for path in scope.iterdir() if path.is_dir() and path.name != "gridherd-daemons"]


def test_doctor_names_the_containment_of_head_and_boxed(site):
    found = site.head.run("gridherd doctor").stdout
    assert "a subreaper for each job, with sampled memory, on head" in found
    assert "a cgroup (kill, freeze" in found


def test_a_job_is_not_run_for_an_account_that_has_changed_or_for_root_once_that_is_off(site):
    passwd = site.root / "etc/passwd"
    usual = passwd.read_text()

    def add(name, uid):
        passwd.write_text(usual + f"{name}:x:{uid}:{BOB}::/tmp:/bin/sh\n")

    def refusal(job):
        site.head.sh(f"qrls {job}")
        wait_until(lambda: "error reason" in site.head.sh(f"qstat -j {job}"))
        return site.head.sh(f"qstat -j {job}")

    add("carol", 61003)
    submit = "qsub -terse -h -wd / -o /dev/null -j y -b y true"
    jobs = [
        site.head.sh(f"setpriv --reuid 61003 --regid {BOB} --clear-groups {submit}").strip() for _ in "ab"
    ]
    add("carol", 61004)
    assert "carol has uid 61004 on this host, and 61003" in refusal(jobs[0])
    add("dave", 61003)
    assert "this host has no user carol" in refusal(jobs[1])
    passwd.write_text(usual)

    site.head.sh(ROOT_JOBS.format("true"))
    held = site.head.sh(submit).strip()
    assert Job(site, "id -u", user="root").words() == ["0"]
    site.head.sh(ROOT_JOBS.format("false"))
    assert "root_jobs is off" in refusal(held)


def test_a_package_that_the_user_cannot_read_is_named(site):
    (hidden := site.root / "hidden").mkdir(0o700)
    package = Path(sys.modules["gridherd"].__file__).parent
    site.head.sh(f"cp -r {package} {hidden}")
    machine = site.machine("closed")
    machine.sh(f"{site.head.sh('gridherd invite').strip()} --name closed --slots 1", PYTHONPATH=str(hidden))
    job = Job(site, "true", host="closed")
    wait_until(lambda: f"can't read {hidden}/gridherd" in site.head.sh(f"qstat -j {job.id}", "alice"))
