"""The wrapper of a routed attempt, run by real shells with the variables that an engine would set."""

import json
import os
import random
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.live import wait_until
from support.needs import lacking

from gridherd.cli import autostart
from gridherd.dialects.gridengine.environment import Site
from gridherd.dialects.gridengine.launch import make_order
from gridherd.model.attempts import Attempt, AttemptId, Cause, Grant, Limits, Outcome, Parallel, Share
from gridherd.model.jobs import Submission
from gridherd.model.routing import EngineKind, Routing
from gridherd.model.settings import Route
from gridherd.model.spec import Identity, JobSpec
from gridherd.model.tasks import TaskRange
from gridherd.routes.engine import Batch, Rejected
from gridherd.routes.traces import Trace, claim, read_traces, result_name
from gridherd.routes.wrapper import SCRIPT, compose_wrapper
from gridherd.shepherd.spawn import CannotStart, spawn
from gridherd.wire import pidfd
from gridherd.wire.files import replace_file
from gridherd.wire.home import MASTER_VARIABLE, Home

SLURM = Route(name="pool", engine=EngineKind.SLURM)


@pytest.fixture(params=["dash", "bash", "busybox sh"])
def shell(request):
    if not shutil.which((argv := request.param.split())[0]):
        lacking(f"{argv[0]}, which .ci/run installs")
    return argv


class Routed:
    def __init__(self, root, script=None, *, route=SLURM, slots=1, grant=None, tasks=None, **spec):
        self.root, self.route = root, route
        (root / "batch").mkdir(parents=True)
        (root / "tmp").mkdir()
        spec = JobSpec(**{"name": "j", "command": "j.sh", "script": script, "stdout": {"": "out"}} | spec)
        given = Grant((Share("pool", "pool", slots),), **{"routing": Routing(route.engine)} | (grant or {}))
        tasks = tasks or (range(spec.array.first, spec.array.last + 1) if spec.array else [1])
        self.batch = Batch(
            "tag",
            Submission(7, Identity(os.getuid(), "ann", os.getgid(), "lab"), 0, spec, "key"),
            tuple(Attempt(AttemptId(7, task, 1), given, "", 0) for task in tasks),
            Site(Home(f"{root}/home"), "node1", "lx-amd64", "/tmp", str(root), "/bin/sh"),
            root / "batch",
        )
        self.files = compose_wrapper(self.batch, route)
        for name, text in self.files.items():
            (self.batch.directory / name).write_bytes(os.fsencode(text))

    def start(self, shell=("sh",), index=0, cwd="/", stdout=None, **variables):
        engine = {"PATH": "/usr/bin:/bin", "TMPDIR": f"{self.root}/tmp", "SLURMD_NODENAME": "node1"}
        argv = [*shell, self.batch.directory / SCRIPT, str(index)]
        return subprocess.Popen(
            argv, env=engine | variables, cwd=cwd, stdin=subprocess.DEVNULL, stdout=stdout
        )

    def run(self, shell=("sh",), index=0, **variables):
        self.start(shell, index, **variables).wait()
        assert not os.listdir(self.root / "tmp")
        return self.trace(index).result

    def trace(self, index=0):
        return read_traces(self.batch).get(self.batch.attempts[index].id)

    def await_output(self):
        wait_until(lambda: self.output)

    @property
    def output(self):
        return os.fsdecode((self.root / "out").read_bytes()) if (self.root / "out").exists() else ""

    @property
    def variables(self):
        return dict(item.split("=", 1) for item in self.output.split("\0")[:-1])

    def local_order(self, index=0):
        return make_order(self.batch.job, self.batch.attempts[index], self.batch.site, 0, None)


def binary(root, *argv, **spec):
    return Routed(root, command=argv[0], arguments=argv[1:], through_shell=False, **spec)


def test_a_task_has_the_variables_of_a_local_one_and_the_engines(tmp_path, shell):
    own = {"CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_ID": "1", "SLURM_NTASKS": "9"}
    job = binary(tmp_path, "env", "-0", array=TaskRange(8, 12, 1), environment=own)
    result = job.run(shell, 3, SLURM_JOB_ID="55", SLURM_EXPORT_ENV="NONE", CUDA_VISIBLE_DEVICES="3")

    order, scratch = job.local_order(3), result.process.scratch
    roots = os.path.dirname(order["scratch"]), os.path.dirname(scratch)
    expected = {name: value.replace(*roots) for name, value in order["environment"].items()}
    expected |= {"SLURM_JOB_ID": "55", "SLURM_EXPORT_ENV": "ALL", "CUDA_VISIBLE_DEVICES": "3"}
    expected |= {"SLURM_NTASKS": None, "SGE_STDOUT_PATH": f"{tmp_path}/out"}
    assert {name: job.variables.get(name) for name in expected} == expected
    assert (expected["SGE_TASK_ID"], expected["HOSTNAME"]) == ("11", "node1")
    assert not [name for name in job.variables if name.startswith("gh_")]
    assert result.process.stderr == f"{tmp_path}/j.e7.11"
    assert result.process.allocation.hosts == (("node1", 1),)


def test_any_text_stays_text(tmp_path, shell):
    pieces = [*"'\"`$\\%\n\t *?[#;&|=-é\udcff\x01\x7f\udc81", "$(touch x)", "${gh_1}", "%s", "7", "EOF"]
    names = "A", "a.b", "BASH_FUNC_f%%", "-x", "1st", "é\udcff", "IFS", "UID", "OPTIND", "gh_root", "a b\n"
    for seed in range(3):
        rng = random.Random(seed)
        texts = ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(40)]
        variables = dict(zip(names, texts, strict=False))
        directory = tmp_path / f"{seed}{texts[-1]}"
        job = binary(directory, "cat", "/proc/self/environ", environment=variables, name=f"n{texts[-2]}")
        assert job.run(shell).outcome.succeeded
        assert {name: job.variables[name] for name in names} == variables
        assert (directory / f"n{texts[-2]}.e7").exists()

        job = binary(directory / "again", "printf", "%s\\0", *texts)
        job.run(shell)
        assert job.output.split("\0")[:-1] == texts


@pytest.mark.parametrize(
    ("script", "code", "number"), [("exit 137", 137, None), ("kill -9 $$", None, 9), ("kill $$", None, 15)]
)
def test_an_exit_code_is_told_from_a_signal(tmp_path, shell, script, code, number):
    assert Routed(tmp_path, script).run(shell).outcome == Outcome(Cause.FINISHED, code, number)


@pytest.mark.parametrize(
    "spec",
    [
        {"directory": "/no/such"},
        {"directory": "/etc/passwd"},
        {"stdin": {"": "absent"}},
        {"stdout": {"": "no/such/$JOB_ID"}},
        {"stderr": {"": "/etc/passwd/x"}},
        {"command": "absent"},
        {"command": "/etc/passwd"},
    ],
    ids=json.dumps,
)
def test_what_cannot_start_is_worded_as_it_is_locally(tmp_path, spec, shell, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = Routed(tmp_path, **{"command": "true", "through_shell": False} | spec)
    with pytest.raises(CannotStart) as local:
        spawn(order := job.local_order(), order["commands"]["job"], 0)
    assert job.run(shell).outcome == Outcome(Cause(local.value.cause), detail=str(local.value))


def test_streams_limits_and_procedures(tmp_path, shell):
    limits = Limits(of_processes={"s_stack": 2**21, "h_stack": 2**22, "h_fsize": 2**20}, niceness=3)
    pe = Parallel("mpi", "echo start $pe_slots", "echo stop; exit 3")
    job = Routed(
        tmp_path,
        "cat; echo $1 >&2; ulimit -Ss; ulimit -Hs; ulimit -f; stat -c %a $TMPDIR; kill -INT $$; echo deaf",
        arguments=("one word",),
        stdin={"": "in"},
        stdout={"": "elsewhere", "node1": "$HOSTNAME"},
        merge_stderr=True,
        slots=2,
        grant={"limits": limits, "parallel": pe, "prolog": "echo $host", "epilog": "echo last"},
    )
    (tmp_path / "in").write_text("input\n")
    (tmp_path / "node1").mkdir()

    assert job.run(shell).outcome.detail == "its stop procedure exited with code 3"
    said = (tmp_path / "node1/j.o7").read_text().splitlines()
    assert said == ["node1", "input", "one word", "2048", "4096", "2048", "700", "last"]
    assert (tmp_path / "node1/j.po7").read_text() == "start 2\nstop\n"


@pytest.mark.parametrize(
    ("grant", "cause", "output"),
    [
        ({"prolog": "exit 1", "epilog": "echo e"}, Cause.BAD_PROLOG, ""),
        ({"prolog": "exit 99"}, Cause.ASKED_FOR_RERUN, ""),
        ({"epilog": "exit 100"}, Cause.ASKED_FOR_ERROR, "job\n"),
        ({"parallel": Parallel("p", "false", "echo s"), "epilog": "echo e"}, Cause.BAD_PROCEDURE, "s\ne\n"),
        ({"tmp": "/no/such"}, Cause.HOST_UNFIT, ""),
    ],
)
def test_a_procedure_can_decide_the_outcome(tmp_path, grant, cause, output):
    job = Routed(tmp_path, "echo job", grant=grant)
    assert (job.run().outcome.cause, job.output) == (cause, output)


@pytest.mark.parametrize(("limit", "name"), [("soft_time", "s_rt"), ("hard_time", "h_rt")])
def test_a_time_limit_ends_even_a_job_that_ignores_the_warning(tmp_path, shell, limit, name):
    limits = Limits(**{limit: 0.08}, grace=0.04)
    job = Routed(tmp_path, "trap '' USR1 USR2; sleep 60", warn_before_kill=True, grant={"limits": limits})
    result = job.run(shell)
    assert result.outcome.cause is Cause.TIME_LIMIT
    assert result.outcome.detail.endswith(f"{name} allows 0.08 s")
    assert result.usage.wall_s >= 0.07


def test_the_engines_signal_warns_the_job_and_nothing_is_left(tmp_path, shell):
    script = "trap 'exit 4' USR2; setsid sleep 60 & echo $!; wait"
    job = Routed(tmp_path, script, warn_before_kill=True, grant={"limits": Limits(hard_time=60)})
    wrapper = job.start(shell, stdout=subprocess.PIPE)
    job.await_output()
    daemon = pidfd.open_process(int(job.output))
    assert job.trace() == Trace(job.trace().process) != Trace()

    wrapper.send_signal(signal.SIGTERM)
    wrapper.communicate()
    assert (wrapper.returncode, job.trace().result.outcome.exit_code, job.trace().interrupted) == (4, 4, True)
    assert select.select([daemon], [], [], 10)[0]
    os.close(daemon)


def test_the_host_file_is_slurms_allocation(tmp_path, shell):
    job = Routed(
        tmp_path, "echo $NHOSTS $NSLOTS; cat $PE_HOSTFILE", slots=13, grant={"parallel": Parallel("p")}
    )
    job.run(shell, SLURM_JOB_NODELIST="a[08-10,0],node1,r[1-2]n[3]x", SLURM_TASKS_PER_NODE="2(x3),4,1(x3)")
    hosts = ("node1", 1), ("a08", 2), ("a09", 2), ("a10", 2), ("a0", 4), ("r1n3x", 1), ("r2n3x", 1)
    assert job.output == "7 13\n" + "".join(f"{host} {n} pool@{host} UNDEFINED\n" for host, n in hosts)
    assert job.trace().process.allocation.hosts == hosts


def test_only_the_first_of_htcondors_nodes_runs_the_script(tmp_path):
    route = Route(name="pool", engine=EngineKind.HTCONDOR)
    job = Routed(tmp_path, "cat $PE_HOSTFILE", route=route, slots=6, grant={"parallel": Parallel("p")})
    (tmp_path / "ad").write_text('RemoteHosts = "slot1@node1.lab,slot1_2@b.lab,slot2@node1.lab"\n')
    pool = {"_CONDOR_NPROCS": "3", "_CONDOR_JOB_AD": f"{tmp_path}/ad"}
    other = job.start(_CONDOR_PROCNO="1", **pool)
    job.run(_CONDOR_PROCNO="0", **pool)
    assert other.poll() is None
    other.kill()
    other.wait()
    assert job.output == "node1 4 pool@node1 UNDEFINED\nb 2 pool@b UNDEFINED\n"


def test_an_attempt_is_claimed_once(tmp_path, shell):
    job = Routed(tmp_path, "echo $SGE_TASK_ID", array=TaskRange(1, 2, 1))
    first, second = (attempt.id for attempt in job.batch.attempts)
    assert claim(job.batch, second)
    wrappers = [job.start(shell, index) for index in (0, 0, 0, 1)]
    assert sorted(wrapper.wait() for wrapper in wrappers) == [0, 75, 75, 75]
    assert (job.output, list(read_traces(job.batch))) == ("1\n", [first])
    assert (claim(job.batch, first), claim(job.batch, second)) == (False, True)
    assert (job.batch.directory / "0.end").stat().st_mode & 0o077 == 0


def test_one_file_brings_the_result_back_from_a_sandbox(tmp_path):
    route = Route(name="pool", engine=EngineKind.HTCONDOR, shared_filesystem=False)
    job = Routed(tmp_path, "pwd; echo $PWD; exit 3", route=route, directory="/no/such")
    sandbox = shutil.copytree(job.batch.directory, tmp_path / "sandbox")
    assert job.start(cwd=sandbox, stdout=subprocess.PIPE).communicate()[0].decode() == f"{sandbox}\n" * 2
    assert job.trace() is None
    shutil.copy(sandbox / result_name(0), job.batch.directory)
    assert job.trace().result.outcome.exit_code == 3
    assert job.trace().process.pid


def test_a_record_that_is_cut_short_or_spoilt_is_no_result(tmp_path):
    job = Routed(tmp_path, "true")
    job.run()
    whole = (path := job.batch.directory / result_name(0)).read_bytes()
    for text in (whole[:-1], whole[:40], b"\xff=\0" * 9, whole.replace(b"date=", b"date=nan\0x=")):
        path.write_bytes(text)
        assert job.trace().result is None


@pytest.mark.parametrize(("stdout", "growth"), [({"": "out"}, 10), ({"": "out", "node2": "its"}, 200 * 120)])
def test_a_task_adds_a_short_line_at_most_to_the_wrapper(tmp_path, stdout, growth):
    small, large = (
        Routed(tmp_path / f"{n:03}", "true", array=TaskRange(1, n, 1), stdout=stdout) for n in (2, 202)
    )
    assert len(large.files[SCRIPT]) - len(small.files[SCRIPT]) < growth


@pytest.mark.parametrize("tasks", [(5, 8, 11), (5, 6, 11), (9, 10, 11)], ids=str)
def test_each_index_runs_its_own_task_and_no_other_index_runs(tmp_path, shell, tasks):
    job = Routed(tmp_path, "echo $SGE_TASK_ID", array=TaskRange(1, 11, 1), tasks=tasks)
    assert [job.start(shell, index).wait() for index in range(4)] == [0, 0, 0, 64]
    assert tuple(map(int, job.output.split())) == tasks


def test_each_task_has_its_own_start_and_a_short_one_takes_some_time(tmp_path, shell):
    job = Routed(tmp_path, "true", array=TaskRange(1, 3, 1))
    for index in range(3):
        before, result, after = time.time(), job.run(shell, index), time.time()
        # The wrapper's clock has hundredths, and the first task reads it a while after the date.
        assert before - 0.5 < result.started_at < after + 0.02
        assert result.usage.wall_s > 0
        # As if the batch's first task had begun earlier.
        (answers,) = job.batch.directory.glob(f"{os.uname().nodename}.*")
        date, uptime, *rest = answers.read_text().split()
        answers.write_text(f"{float(date) - 3} {float(uptime) - 3:.2f} {' '.join(rest)}\n")


@pytest.mark.parametrize("forks", [0, 120])
def test_a_daemon_ends_with_its_job(tmp_path, shell, forks):
    script = f"setsid sh -c 'sleep 60 & echo $!'; for n in $(seq {forks}); do (:); done; read _ <gate"
    job = Routed(tmp_path, script)
    os.mkfifo(tmp_path / "gate")
    wrapper = job.start(shell)
    with (tmp_path / "gate").open("w"):
        daemon = pidfd.open_process(int(job.output))
    wrapper.wait()
    assert select.select([daemon], [], [], 10)[0]
    os.close(daemon)


def test_the_job_has_the_engines_umask(tmp_path, shell):
    job = Routed(tmp_path, "umask")
    job.run(["sh", "-c", 'umask 027; exec "$@"', "sh", *shell])
    assert job.output == "0027\n"


def test_a_nul_is_refused(tmp_path):
    with pytest.raises(Rejected, match="holds a NUL"):
        binary(tmp_path, "echo", "a\0b")


# An older bash keeps a here-document in a file.
@pytest.mark.parametrize("variables", [{}, {"BASH_COMPAT": "50"}], ids=str)
@pytest.mark.parametrize("engine", EngineKind)
def test_the_job_does_not_outlive_a_killed_wrapper(tmp_path, shell, engine, variables):
    job = Routed(tmp_path, "echo $$; exec sleep 60", route=Route(name="pool", engine=engine))
    wrapper = job.start(shell, **variables)
    job.await_output()
    program = pidfd.open_process(int(job.output))
    wrapper.kill()
    wrapper.wait()
    assert select.select([program], [], [], 10)[0]
    os.close(program)
    wait_until(lambda: not os.listdir(tmp_path / "tmp"))
    assert job.trace().result is None


def test_tstp_suspends_the_job_until_cont(tmp_path):
    job = Routed(tmp_path, "echo $$; exec sleep 60")
    wrapper = job.start()
    job.await_output()
    status = Path(f"/proc/{int(job.output)}/status")
    for number, state in (signal.SIGTSTP, "T (stopped)"), (signal.SIGCONT, "S (sleeping)"):
        wrapper.send_signal(number)
        wait_until(lambda state=state: state in status.read_text())
    wrapper.terminate()
    assert wrapper.wait() == 137


def test_only_a_job_on_another_machine_gets_the_token(tmp_path, monkeypatch):
    for machine, expected in (os.uname().nodename, ""), ("login", "https://login:1 secret /ca"):
        monkeypatch.setattr(os, "uname", lambda machine=machine: SimpleNamespace(nodename=machine))
        job = Routed(tmp_path / machine, "echo $GRIDHERD_URL $GRIDHERD_TOKEN $GRIDHERD_CA_FILE")
        replace_file(job.batch.site.cluster.route_contact("pool"), b"https://login:1\nsecret\n/ca\n")
        job.run()
        assert job.output.strip() == expected


def test_a_command_on_a_worker_starts_no_cluster_and_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv(MASTER_VARIABLE, "login.example")
    with pytest.raises(autostart.CannotStart, match=r"master on login.example.\nRun `gridherd up --listen"):
        autostart.ensure_master(Home(str(tmp_path)))
    assert not os.listdir(tmp_path)
