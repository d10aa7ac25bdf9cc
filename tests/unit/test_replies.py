"""What the commands that submit and change jobs answer. Expected text is Grid Engine 8.1.9's."""

import pytest
from msgspec.structs import replace
from support.commands import answer, output

from gridherd.dialects.gridengine.environment import Site, job_environment
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.settings import CheckpointEnvironment, ClusterSetting, Manager
from gridherd.wire.home import Home


@pytest.fixture
def cluster(cluster, monkeypatch):
    monkeypatch.setattr(cluster.spool.ballast, "has_room_for", lambda size: True)
    cluster.configure(Manager("alice"))
    cluster.add_hosts(2, slots=2)
    return cluster


@pytest.mark.parametrize(
    ("limit", "words"),
    [("max_u_jobs", "per user (current job count: 1)"), ("max_jobs", "per cluster")],
)
def test_a_full_queue_asks_the_caller_to_try_again(cluster, limit, words):
    cluster.change(ClusterSetting, **{limit: 1})
    cluster.submit()
    reason = f"job rejected: only 1 jobs are allowed {words}"
    assert answer(cluster, "qsub -b y true") == (25, "", f"Unable to run job: {reason}\nExiting.")
    assert answer(cluster, "qrsh true") == (25, "", reason)
    assert answer(cluster, "qresub 1") == (25, f"{reason}\n", "")


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ("-q absent.q", 'requests unknown queue "absent.q"'),
        ("-N a:b", "Colon (':') not allowed in objectname"),
        ("-w v -pe smp 3", "\nverification: no suitable queues"),
    ],
)
def test_only_qsub_frames_a_refusal(cluster, options, ending):
    code, out, reason = answer(cluster, f"qrsh {options} true")
    assert (code, out) == (1, "") and reason.endswith(ending)
    assert answer(cluster, f"qsub {options} -b y true") == (1, "", f"Unable to run job: {reason}\nExiting.")


def test_a_job_that_is_never_to_checkpoint_cannot_ask_for_checkpointing(cluster):
    assert answer(cluster, "qsub -ckpt c -c n -b y true").error == (
        'Unable to run job: job rejected: checkpointing with "-c n" requested\nExiting.'
    )


def test_only_an_accepted_job_has_the_default_account(cluster):
    assert "account:" not in output(cluster, "qsub -verify -b y true")
    assert "account:                    sge\n" in output(cluster, f"qstat -j {cluster.submit()}")


def test_qalter_says_which_predecessors_still_block(cluster):
    for _ in range(3):
        cluster.submit("-h -t 1-2")
    assert output(cluster, "qalter -hold_jid 1,2,77 3").splitlines() == [
        "modified job id hold list of job 3",
        "   blocking jobs: 1,2",
        "   exited jobs:   77",
    ]
    assert output(cluster, "qalter -hold_jid_ad 1 2").splitlines() == [
        "modified job id hold array list of job 2",
        "   blocking jobs: 1",
        "   exited jobs:   NONE",
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-hold_jid 1", 'denied: job "1" may not be its own jobnet predecessor'),
        ("-hold_jid 3", "job 1 dependency change would generate a dependency cycle with job 2"),
        ("-pe absent 2", 'denied: parallel environment "absent" does not exist'),
        ("-ckpt absent", 'denied: checkpointing environment "absent" does not exist'),
    ],
)
def test_qalters_refusals(cluster, options, words):
    for submitted in "-h", "-hold_jid 1", "-hold_jid 2":
        cluster.submit(submitted)
    assert answer(cluster, f"qalter {options} 1") == (1, f"{words}\n", "")


def test_the_copy_of_a_held_job_is_not_held(cluster):
    output(cluster, f"qresub {cluster.submit('-h')}")
    assert cluster.running() == [2]


def test_a_task_on_the_scripts_host_is_told_of_all_the_slots(cluster, tmp_path):
    job = cluster.state.jobs[cluster.submit("-pe mpi 3")]
    seen = {}
    for host in "node1", "node2":
        output(cluster, f"qrsh -inherit {host} true", key=host, JOB_ID="1", SGE_TASK_ID="undefined")
        (part,) = (part for part in job.parts.values() if part.host == host)
        site = Site(Home(str(tmp_path)), host, "lx-amd64", "/tmp", "/home", "/bin/sh")
        seen[host] = job_environment(replace(job.submission, spec=part.part.spec), part, site, "/", "/tmp")[
            "NSLOTS"
        ]
    assert seen == {"node1": "3", "node2": "1"}


def test_a_prolog_that_asks_for_the_error_state_is_the_reason(cluster):
    job = cluster.submit()
    cluster.finish(job, outcome=Outcome(Cause.ASKED_FOR_ERROR, detail="the prolog exited with code 100"))
    assert "error reason          1:      the prolog exited with code 100\n" in output(cluster, "qstat -j 1")
    assert "exit_status  0 " in output(cluster, "qacct -j 1")


@pytest.mark.parametrize(("options", "letters"), [("", "mx"), ("-c xrsm", "msxr")])
def test_a_job_shows_the_occasions_of_its_checkpoints(cluster, options, letters):
    cluster.configure(CheckpointEnvironment("c", when="xm"))
    cluster.submit(f"-h -ckpt c {options}")
    assert f"checkpoint_attr:            {letters}    \n" in output(cluster, "qstat -j 1")


def test_reports_show_a_parallel_jobs_requests(cluster):
    cluster.submit("-h -pe mpi 2-3,5,7-9 -masterq all.q -soft -q all.q@node2")
    assert (
        "master hard queue_list:     all.q\nscript_file:                job\n"
        "parallel environment:  mpi range: 2,3,5,7-9\n"
    ) in output(cluster, "qstat -j 1")
    listed = output(cluster, "qstat -xml -r")
    assert "<soft_req_queue>all.q@node2<" in listed and "<master_hard_req_queue>all.q<" in listed


def test_a_running_job_with_a_hold_counts_as_held(cluster):
    cluster.submit()
    cluster.hold(cluster.submit())
    assert [row.split()[:5:4] for row in output(cluster, "qstat -s hu").splitlines()[2:]] == [["2", "hr"]]
    assert output(cluster, "qstat -s ho") == ""


def test_a_throttled_array_and_a_job_for_later_are_not_in_line(cluster):
    cluster.submit("-t 1-3 -tc 1")
    cluster.submit("-a 203601010000")
    cluster.submit("-pe mpi 4")
    rows = output(cluster, "qstat -s p").splitlines()[2:]
    assert [row.split()[:2] for row in rows] == [["3", "0.50000"], ["1", "0.00000"], ["2", "0.00000"]]
