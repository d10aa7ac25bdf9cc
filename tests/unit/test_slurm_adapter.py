"""The Slurm adapter on canned answers. tests/integration/routes has the real Slurm."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridherd.dialects.slurm import jobs, sbatch, site
from gridherd.model.attempts import Attempt, AttemptId, Cause, Grant, Limits, Share, Usage
from gridherd.model.routing import Allocation, EngineKind, Routing, Standing
from gridherd.model.settings import Route
from gridherd.routes.engine import Answer, Batch, Crowded, Letter, Outage, Over, Rejected, Ticket
from gridherd.routes.slurm import Slurm

CONFIG = (
    "MaxArraySize            = 1001\nMaxJobCount             = 10000\nSLURM_VERSION           = 24.05.1\n"
)
CONFIG += "BOOT_TIME               = 10\n"
ACCOUNTING = "AccountingStorageType   = accounting_storage/slurmdbd\n"
FAILED = "sbatch: error: Batch job submission failed: "
DOWN = Answer(1, "", "slurm_load_jobs error: Unable to contact slurm controller (connect failure)\n")


def route(**keys):
    return Route("pool", engine=EngineKind.SLURM, **keys)


def grant(slots=1, limits=None, **routing):
    shares = (Share("pool", "pool", slots),)
    return Grant(shares, limits or Limits(), routing=Routing(EngineKind.SLURM, **routing))


def options(grant, **keys):
    """Without the six that every job has."""
    return " ".join(sbatch.arguments(route(**keys), grant, tag="tag", tasks=1, directory="/d", log="log")[6:])


class Talk:
    """An adapter for an array of three, with what each program will answer."""

    def __init__(self, directives=(), **answers):
        self.answers, self.calls = answers, []
        self.slurm = Slurm(route(directives=directives), self._answer)
        attempts = tuple(Attempt(AttemptId(1, task, 1), grant(), "", 50) for task in (1, 2, 3))
        self.batch = Batch(
            "tag",
            SimpleNamespace(id=1, submitted_at=1e9, spec=SimpleNamespace(warn_before_kill=False)),
            attempts,
            None,
            Path("/d"),
        )
        self.tickets = [Ticket(self.batch, each.id, f"7_{index}") for index, each in enumerate(attempts)]
        if "scontrol" in answers:
            asyncio.run(self.slurm.inspect())

    async def _answer(self, argv, jobs=(), cwd=None):
        self.calls.append(argv)
        answer = self.answers[argv[0]]
        return Answer(0, answer, "") if isinstance(answer, str) else answer

    def look(self):
        seen = asyncio.run(self.slurm.look(self.tickets))
        return [seen.get(ticket.attempt) for ticket in self.tickets]

    def submit(self):
        return asyncio.run(self.slurm.submit(self.batch, Letter(("sbatch",), {})))


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (grant(), "--ntasks=1 --nodes=1"),
        (grant(4, per_host=4), "--ntasks=4 --nodes=1"),
        (grant(6, per_host=2), "--ntasks=6 --nodes=3 --ntasks-per-node=2"),
        (grant(6, per_host=None), "--ntasks=6"),
        (grant(6, per_host=None, spread=True), "--ntasks=6 --spread-job"),
        (grant(limits=Limits(hard_time=0)), "--ntasks=1 --nodes=1 --time=1"),
        (grant(limits=Limits(soft_time=61)), "--ntasks=1 --nodes=1 --time=3"),
        (
            grant(memory_per_slot=2**20 + 1, exclusive=True),
            "--ntasks=1 --nodes=1 --mem-per-cpu=2M --exclusive",
        ),
        (
            grant(
                gpus_per_host=2, resources=(("gres/fpga", "1"), ("feature/ib", "true"), ("qos", "a --wait"))
            ),
            "--ntasks=1 --nodes=1 --gres=gpu:2,fpga:1 --constraint=ib --qos=a --wait",
        ),
    ],
)
def test_a_request_becomes_options(asked, expected):
    assert options(asked) == expected


def test_the_time_leaves_room_for_the_grace_of_notify():
    asked = grant(limits=Limits(hard_time=600, grace=60))
    assert "--time=11" in sbatch.arguments(
        route(), asked, tag="t", tasks=1, directory="/d", log="l", notify=True
    )


def test_directives_are_defaults_and_add_to_lists():
    directives = ("#SBATCH -t 5 --mem 1G", "-qlong", "--gres=scratch:1", "--contiguous")
    asked = grant(limits=Limits(hard_time=60), memory_per_slot=2**20, gpus_per_host=1)
    assert options(asked, directives=directives) == (
        "--ntasks=1 --nodes=1 --time=1 --mem-per-cpu=1M --gres=gpu:1,scratch:1 --qos=long --contiguous"
    )


@pytest.mark.parametrize(
    "directive",
    ["--requeue", "--requ", "-Jx", "--job=x", "-H -W", "other.sh", "--", "--qos=a : -N1", "'open", "-M a,b"],
)
def test_a_directive_cannot_undo_what_the_route_relies_on(directive):
    with pytest.raises(sbatch.Inexpressible):
        sbatch.check(route(directives=(directive,)))


def test_a_count_cannot_name_another_resource():
    with pytest.raises(sbatch.Inexpressible, match="gres/fpga"):
        options(grant(resources=(("gres/fpga", "1,gpu:8"),)))


@pytest.mark.parametrize(
    ("extra", "largest"),
    [("", 1001), ("SchedulerParameters     = defer,max_array_tasks=50\n", 50), ("MaxArraySize = 0\n", 1)],
)
def test_batches_keep_within_the_clusters_limits(extra, largest):
    assert site.read_configuration(CONFIG + extra) == ("24.05.1", largest, False, 10)


@pytest.mark.parametrize("said", ["7\n", "7;west\n", "You have 100 hours left\n7\n"])
def test_the_id_is_read(said):
    talk = Talk(sbatch=said)
    assert talk.submit() == talk.tickets


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        (FAILED + "Socket timed out on send/recv operation", Outage),
        (FAILED + "Unable to contact slurm controller (connect failure)", Outage),
        (FAILED + "Required partition not available (inactive or drain)", Outage),
        ("", Outage),
        (FAILED + "Resource temporarily unavailable", Crowded),
        (f"sbatch: error: AssocMaxSubmitJobLimit\n{FAILED}Job violates accounting/QOS policy", Crowded),
        (
            f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{FAILED}Job violates accounting/QOS policy",
            Rejected,
        ),
        (f"sbatch: error: Slurm job queue full, sleeping\n{FAILED}Invalid qos specification", Rejected),
        ("sbatch: error: Invalid generic resource (gres) specification", Rejected),
    ],
)
def test_passing_refusals_are_told_from_lasting_ones(said, kind):
    with pytest.raises((Outage, Rejected)) as caught:
        Talk(sbatch=Answer(1, "", said)).submit()
    assert caught.type is kind


def test_one_query_tells_of_all_tasks():
    talk = Talk(
        squeue="tag|7|0|RUNNING|0|100|160|1|n1|None|\nsome|other\njob|8|N/A|PENDING|\n"
        "tag|7|1-2%5|PENDING|0|900|N/A|1|n/a|ReqNodeNotAvail, UnavailableNodes:n[1-2]|\n"
    )
    reason = "ReqNodeNotAvail, UnavailableNodes:n[1-2]"
    assert talk.look() == [
        Allocation("7_0", 100, (("n1", 1),)),
        Standing("7_1", reason),
        Standing("7_2", reason),
    ]
    assert len(talk.calls) == 1


@pytest.mark.parametrize(
    ("state", "status", "host", "expected"),
    [
        ("COMPLETED", "0", "n1", (Cause.FINISHED, 0, None)),
        ("FAILED", "768", "n1", (Cause.FINISHED, 3, None)),
        ("FAILED", "3:0", "n1", (Cause.FINISHED, 3, None)),
        ("FAILED", "11", "n1", (Cause.FINISHED, None, 11)),
        ("FAILED", "1", "n/a", (Cause.ENGINE_REFUSED, None, None)),
        ("TIMEOUT", "15", "n1", (Cause.TIME_LIMIT, None, 15)),
        ("OUT_OF_MEMORY", "253", "n1", (Cause.MEMORY_LIMIT, None, 9)),
        ("CANCELLED", "0", "n/a", (Cause.ENGINE_CANCELLED, None, None)),
        ("NODE_FAIL", "0", "n1", (Cause.ENGINE_EVICTED, None, None)),
        ("PREEMPTED", "15", "n1", (Cause.ENGINE_EVICTED, None, None)),
    ],
)
def test_each_end_has_its_cause(state, status, host, expected):
    outcome = Talk(squeue=f"tag|7|0-2|{state}|{status}|100|160|1|{host}|None|\n").look()[0].outcome
    assert (outcome.cause, outcome.exit_code, outcome.signal) == expected


@pytest.mark.parametrize("state", ["COMPLETING", "REVOKED", "STAGE_OUT", "SOMETHING_NEW"])
def test_an_unclear_state_is_not_an_end(state):
    assert Talk(squeue=f"tag|7|0-2|{state}|0|N/A|N/A|1|n/a|None|\n").look() == [None] * 3


@pytest.mark.parametrize(
    "answer",
    [DOWN, DOWN._replace(code=0), "tag|7|0,1,...|PENDING|0|N/A|N/A|1|n/a|None|\n", "tag|7|0-2|PENDING|0|N/"],
)
def test_a_broken_answer_is_an_outage(answer):
    with pytest.raises(Outage):
        Talk(squeue=answer).look()


def test_another_job_with_the_same_id_is_not_ours():
    talk = Talk(scontrol=CONFIG, squeue="other|7|0-2|RUNNING|0|100|160|1|n1|None|\n")
    assert talk.look() == [Over(None)] * 3


def test_what_a_restarted_controller_has_lost_is_sent_again_unless_it_began():
    over = Talk(scontrol=CONFIG + "BOOT_TIME = 60\n", squeue="").look()[0]
    assert (over.outcome, over.if_unbegun.cause) == (None, Cause.WITHDRAWN)


def test_tasks_missing_from_a_known_array_were_cancelled_unless_they_began():
    rows = "tag|7|N/A|CANCELLED|0|150|150|1|n/a|None|\ntag|7|0|COMPLETED|0|100|100|1|n1|None|\n"
    ended, *missing = Talk(squeue=rows).look()
    assert ended.outcome.succeeded
    assert [(over.outcome, over.if_unbegun.cause) for over in missing] == [(None, Cause.ENGINE_CANCELLED)] * 2


def test_the_database_tells_of_purged_jobs():
    past = (
        "tag|7_0|OUT_OF_MEMORY|0:125|100|160|1|n1|1-00:00:01|00:02.500|\n"
        "batch|7_0.batch|OUT_OF_MEMORY|0:125|100|160|1|n1|1-00:00:01|00:02.500|2048K\n"
        "tag|7_[1]|CANCELLED by 1000|0:0|None|150|1|None assigned|00:00:00|00:00:00|\n"
    )
    talk = Talk(scontrol=CONFIG + ACCOUNTING, squeue="", sacct=past)
    killed, cancelled, unknown = talk.look()
    assert (killed.outcome.cause, killed.usage) == (Cause.MEMORY_LIMIT, Usage(60, 86401, 2.5, 2**21))
    assert (cancelled.outcome.cause, cancelled.allocation, unknown.outcome) == (
        Cause.ENGINE_CANCELLED,
        None,
        None,
    )
    assert asyncio.run(talk.slurm.find(talk.batch)) == talk.tickets


def test_another_cluster_is_named_in_every_command():
    talk = Talk(("-M west",), scancel=Answer(1, "", "scancel: error: Invalid job id specified"))
    asyncio.run(talk.slurm.cancel(talk.tickets))
    assert talk.calls == [("scancel", "--clusters=west", "7_[0-2]")]


@given(st.sets(st.integers(0, 40), min_size=1))
def test_compressed_ids_read_back(indexes):
    (text,) = jobs.compressed([f"7_{index}" for index in indexes])
    (row,) = jobs.read_squeue(f"tag|7|{text[3:-1]}|PENDING|0|N/A|N/A|1|n/a|None|", {"tag"})
    assert row.indexes == tuple(sorted(indexes))
