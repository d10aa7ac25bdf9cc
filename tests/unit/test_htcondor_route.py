"""The adapter for HTCondor, with a fake clock and a schedd that answers as it is told."""

import asyncio
import json
import random
import re

import pytest
from support.submit_files import Expanded

from gridherd.classad import parse, quote
from gridherd.dialects.gridengine.environment import Site
from gridherd.dialects.htcondor.pool.literals import exact, expression
from gridherd.model.attempts import Attempt, AttemptId, Cause, Grant, Limits, Outcome, Parallel, Share
from gridherd.model.condor.ads import ProcAds
from gridherd.model.jobs import Submission
from gridherd.model.routing import Allocation, EngineKind, Routing, Standing
from gridherd.model.settings import Route
from gridherd.model.spec import Identity, JobSpec
from gridherd.model.tasks import TaskRange
from gridherd.routes import htcondor
from gridherd.routes.engine import Answer, Batch, Crowded, Outage, Rejected, Ticket
from gridherd.wire.home import Home

NOW = 2_000_000_000
STARTED = NOW - 60
EXECUTE = 1, "Job executing on host: <10.0.0.1:9618?alias=w1>\n\tSlotName: slot1_1@w1.example.org\n\tCpus = 2"
EVICTED = 4, "Job was evicted.\n\t(0) CPU times"
EXITED = (
    5,
    "Job terminated.\n\t(1) Normal termination (return value 3)\n"
    "\t\tUsr 0 00:01:02, Sys 0 00:00:03  -  Run Remote Usage",
)
RUNNING = Allocation("9.0", STARTED, (("w1.example.org", 2),))
DOWN = Answer(1, "", "ERROR: Failed to connect to local queue manager")


def held(reason, code, subcode=0):
    return 12, f"Job was held.\n\t{reason}\n\tCode {code} Subcode {subcode}"


def aborted(reason):
    return 9, f"Job was aborted.\n\t{reason} (by user ann)"


class Pool:
    def __init__(self, directory, *, slots=1, tasks=1, ads=None, route=None, routing=None, **grant):
        routing = Routing(EngineKind.HTCONDOR, **routing or {})
        grant = Grant((Share("pool", "pool", slots),), routing=routing, **grant)
        spec = JobSpec("j", "j.sh", script="true", array=TaskRange(1, tasks), ads=ads)
        self.batch = Batch(
            "tag",
            Submission(7, Identity(1, "ann", 1, "lab"), 0, spec, "key"),
            tuple(Attempt(AttemptId(7, task + 1, 1), grant, "", 0) for task in range(tasks)),
            Site(Home("/cluster"), "pool", "lx-amd64", "/tmp", "/home/ann", "/bin/sh"),
            directory,
        )
        self.now, self.answers, self.asked, self.log = NOW, {}, [], directory / "events.log"
        route = Route(name="pool", engine=EngineKind.HTCONDOR, **route or {})
        self.engine = htcondor.HTCondor(route, self._answer, lambda: self.now)

    async def _answer(self, argv, jobs=(), cwd=None):
        self.asked.append(argv)
        return self.answers.get(argv[0], Answer(0, "", ""))

    def lines(self):
        text = self.engine.compose(self.batch).files[htcondor.DESCRIPTION]
        return dict(line.split(" = ", 1) for line in text.splitlines()[:-1])

    def submit(self):
        return asyncio.run(self.engine.submit(self.batch, self.engine.compose(self.batch)))

    def tell(self, program, **attributes):
        ad = {"GridherdTag": "tag", "ClusterId": 9, "ProcId": 0} | attributes
        self.answers[program] = Answer(0, json.dumps([ad]), "")

    def look(self, *events, after=0, text=""):
        self.now += after
        text += "".join(
            f"{code:03d} (009.000.000) 2033-05-18T03:32:20Z {body}\n...\n" for code, body in events
        )
        if text:
            with self.log.open("a") as log:
                log.write(text)
        id = self.batch.attempts[0].id
        return asyncio.run(self.engine.look([Ticket(self.batch, id, "9.0")])).get(id)


def test_any_text_comes_through_a_submit_file_as_it_was():
    draw = random.Random(1)
    pieces = [
        "$",
        "$$",
        "(",
        ")",
        "$(x)",
        "$ENV(HOME)",
        '"',
        "\\",
        "\n",
        "queue",
        "#",
        " ",
        ",",
        "é",
        "\udcff",
        "'",
    ]
    texts = ["".join(draw.choices(pieces, k=draw.randrange(7))) for _ in range(300)]
    for write in exact, lambda text: expression(quote(text)):
        lines = [f"MY.A{number} = {write(text)}\n" for number, text in enumerate(texts)]
        ads = Expanded("".join(lines) + "queue\n").ads
        assert [parse(ads.text(f"A{number}", 0)).evaluate(now=0) for number in range(len(texts))] == texts
    assert not any("$$" in exact(text) for text in texts)


def test_a_request_becomes_the_pools_own(tmp_path):
    resources = ("request_matlab", "2"), ("+Flavour", "$(x)"), ("Scratch", "10"), ("CpuFamily", "zen")
    lines = Pool(
        tmp_path,
        slots=8,
        routing={"per_host": 4, "memory_per_slot": 2**30, "gpus_per_host": 1, "resources": resources},
        route={"account": "lab", "directives": ("request_disk = 1G", "Requirements = HasAvx")},
        limits=Limits(hard_time=89.5),
    ).lines()
    expected = {
        "universe": "parallel",
        "machine_count": "2",
        "request_cpus": "4",
        "request_memory": "4096",
        "request_gpus": "1",
        "allowed_execute_duration": "90",
        "request_matlab": "2",
        "MY.Flavour": '"$(DOLLAR)(x)"',
        "accounting_group": "lab",
        "request_disk": "1G",
    }
    assert {name: lines[name] for name in expected} == expected
    assert lines["requirements"].startswith(
        'TARGET.Scratch >= 10 && TARGET.CpuFamily == "zen" && (HasAvx) &&'
    )


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"route": {"directives": ("queue 5",)}}, "NAME = VALUE"),
        ({"route": {"directives": ("a = 1\nqueue",)}}, "NAME = VALUE"),
        ({"route": {"directives": ("Log = x",)}}, "cannot set Log"),
        ({"slots": 3, "routing": {"per_host": 2}}, "3 slots into nodes of 2"),
        ({"slots": 2, "route": {"shared_filesystem": False}}, "needs a route with a shared file system"),
    ],
)
def test_what_cannot_be_expressed_is_named(tmp_path, how, message):
    with pytest.raises(Rejected, match=message):
        Pool(tmp_path, **how).lines()


def test_the_mpi_script_is_a_procs_executable(tmp_path):
    given = {"Cmd": '"/w/solve"', "Args": '"-n 2"', "JobUniverse": "11", "MinHosts": "3"}
    ads = ProcAds(1, given | {"ShouldTransferFiles": '"YES"', "OnExitRemove": "false", "DAGManJobId": "4"})
    lines = Pool(tmp_path, ads=ads, parallel=Parallel("mpi", mpi_script="/site/mpi.sh")).lines()
    assert (lines["machine_count"], lines["MY.Cmd"]) == ("3", '"/site/mpi.sh"')
    assert (lines["MY.Arguments"], lines["MY.TransferInput"]) == ('"./solve -n 2"', '"/w/solve"')
    assert not lines.keys() & {"MY.OnExitRemove", "MY.DAGManJobId"}


def test_a_log_is_read_as_it_grows_and_the_schedd_is_left_alone(tmp_path):
    pool = Pool(tmp_path)
    assert pool.look((0, "Job submitted from host: <x>")) == Standing("9.0", "Idle")
    assert (
        pool.look(EXECUTE, (6, "Image size of job updated: 9\n\t2900  -  ResidentSetSize of job (KB)"))
        == RUNNING
    )
    assert pool.look(text=f"005 (009.000.000) 2033-05-18T03:32:50Z {EXITED[1]}\n..") == RUNNING
    over = pool.look(text=".\n")
    assert over[:3] == (Outcome(Cause.FINISHED, 3), RUNNING, STARTED + 30)
    assert (over.usage.wall_s, over.usage.user_s, over.usage.peak_memory) == (30, 62, 2900 * 1024)
    assert not pool.asked


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([EVICTED], Cause.ENGINE_EVICTED),
        ([(24, "Job reconnection failed\n    Job disconnected too long")], Cause.ENGINE_EVICTED),
        ([EVICTED, held("Job has gone over memory limit of 128 megabytes.", 34, 102)], Cause.MEMORY_LIMIT),
        ([EVICTED, held("The job exceeded allowed execute duration of 1", 47)], Cause.TIME_LIMIT),
        ([EVICTED, held("via condor_hold", 1), (13, "Job was released.")], Cause.RESCHEDULED),
    ],
)
def test_a_job_that_cannot_go_on_is_over_only_once_it_is_removed(tmp_path, events, cause):
    pool = Pool(tmp_path)
    pool.answers["condor_rm"] = DOWN
    assert pool.look(EXECUTE, *events) == pool.look() == RUNNING
    ((program, _, reason, _, constraint),) = pool.asked
    assert program == "condor_rm"
    assert re.match(r'JobStatus == [15] && \(GridherdTag == "tag" && ProcId >= 0 && ProcId < 1\)', constraint)
    assert pool.look(aborted(reason)).outcome.cause is cause


def test_a_hold_stays_and_a_removal_from_outside_is_told(tmp_path):
    pool = Pool(tmp_path)
    pool.look(EXECUTE, EVICTED)
    assert pool.look(held("Out of disk", 34, 104)) == Standing("9.0", "Out of disk", True, 34, 104)
    outcome = pool.look(aborted("via condor_rm")).outcome
    assert outcome == Outcome(Cause.ENGINE_CANCELLED, detail="via condor_rm (by user ann)")
    assert not pool.asked


def test_neither_a_missing_log_nor_an_outage_is_an_end(tmp_path):
    pool = Pool(tmp_path)
    pool.look(EXECUTE)
    pool.log.unlink()
    for answer in DOWN, Answer(0, '[{"Cluster', ""):
        pool.answers["condor_q"] = answer
        assert pool.look(after=3600) == RUNNING
    pool.tell("condor_q", JobStatus=2, NumJobStarts=0)
    assert pool.look(after=3600) == pool.look() == RUNNING
    assert [argv[0] for argv in pool.asked] == ["condor_q"] * 3
    pool.answers.clear()
    pool.tell("condor_history", JobStatus=4, ExitBySignal=True, ExitSignal=11)
    assert pool.look(after=3600).outcome == Outcome(Cause.FINISHED, signal=11)


def test_a_job_that_nothing_remembers_has_no_outcome(tmp_path):
    pool = Pool(tmp_path)
    pool.look(EXECUTE)
    pool.answers["condor_history"] = Answer(1, "[", "Error: configuration key HISTORY is unset.")
    assert pool.look(after=htcondor.SILENCE).outcome is None


@pytest.mark.parametrize(
    ("complaint", "error"),
    [
        (DOWN.stderr, Outage),
        ("ERROR: Failed to create proc\nNumber of submitted jobs would exceed MAX_JOBS_PER_OWNER", Crowded),
        ("ERROR: Failed to commit job submission into the queue.\nERROR: Name a project", Rejected),
    ],
)
def test_only_a_lasting_refusal_rejects_a_batch(tmp_path, complaint, error):
    pool = Pool(tmp_path)
    pool.answers["condor_submit"] = Answer(1, "", complaint)
    with pytest.raises(error) as raised:
        pool.submit()
    assert raised.type is error


def test_a_commit_whose_answer_was_lost_is_found_even_in_the_history(tmp_path):
    pool = Pool(tmp_path, tasks=2)
    pool.answers["condor_submit"] = Answer(1, "", "ERROR: Failed to commit job submission into the queue.")
    pool.tell("condor_history")
    assert [ticket.engine_id for ticket in pool.submit()] == ["9.0", "9.1"]
