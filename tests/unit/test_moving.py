import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.model import ALICE

from gridherd.core import moving
from gridherd.core.endings import on_reports
from gridherd.core.leases import KILL_MARGIN, on_heartbeat, on_watch
from gridherd.dialects.gridengine.procedures import procedure
from gridherd.model.attempts import Cause, Process
from gridherd.model.checkpoints import CheckpointLog, Legacy
from gridherd.model.hosts import Heartbeat, Load, Started
from gridherd.model.refusals import Refused
from gridherd.model.settings import CheckpointEnvironment, ClusterSetting

PROCESS = Process(1, "out", "err")


@pytest.fixture
def cluster(cluster):
    cluster.add_hosts(3, slots=4)
    commands = {"ckpt_command": "save", "clean_command": "clean"}
    cluster.configure(CheckpointEnvironment("ck", interface="cpr", when="xm", **commands))
    cluster.change_queue(ckpt_list=("ck",))
    return cluster


def report_checkpoints(cluster, attempt, **log):
    on_reports(cluster.state, attempt.host, [Started(attempt.id, PROCESS, CheckpointLog(**log))], cluster.now)
    cluster.run()


def drain(cluster, host):
    drained = moving.on_drain(cluster.state, host, ALICE, cluster.now)
    cluster.run()
    return drained


def beat(cluster, host, uptime, lease):
    on_heartbeat(cluster.state, host, Heartbeat(0, Load(0, 0, 0), lease), uptime)
    cluster.run()


def watch(cluster, uptime):
    on_watch(cluster.state, cluster.now, uptime)
    cluster.run()


def test_only_hosts_where_a_checkpoint_succeeded_are_named_and_each_task_has_its_own(cluster):
    job = cluster.submit("-ckpt ck -t 1-2 -soft -q *@node1")
    report_checkpoints(cluster, cluster.attempt(job), failed=1)
    report_checkpoints(cluster, cluster.attempt(job, 2), succeeded=1)
    drain(cluster, "node1")
    assert (cluster.attempt(job).legacy, cluster.attempt(job).host) == (Legacy(0, None, None, 2), "node2")

    for _ in range(2):
        report_checkpoints(cluster, cluster.attempt(job), succeeded=2, failed=1)
    report_checkpoints(cluster, cluster.attempt(job), succeeded=1)
    cluster.restart_master()
    drain(cluster, "node2")
    cluster.finish(job, 1, code=99)
    assert (cluster.attempt(job).legacy, cluster.attempt(job).restarts) == (Legacy(2, "node2", "node2", 2), 3)
    assert cluster.attempt(job, 2).legacy == Legacy(1, "node1", "node1", 2)


def test_a_replaced_attempts_reports_are_refused(cluster):
    job = cluster.submit("-ckpt ck")
    old = cluster.attempt(job)
    cluster.finish(job, code=99)
    report_checkpoints(cluster, old, succeeded=5)
    assert cluster.attempt(job).checkpoints.succeeded == cluster.attempt(job).legacy.checkpoints == 0


def test_the_old_attempt_is_dead_before_the_new_one_starts(cluster):
    job = cluster.submit("-r y")
    cluster.cut("node1")
    moving.on_reschedule(cluster.state, cluster.attempt(job), ALICE, cluster.now)
    cluster.run()
    assert cluster.attempt(job).id.number == 1
    cluster.restart_master()
    assert (cluster.attempt(job).id.number, cluster.running(job)) == (2, [1])
    assert cluster.causes(job) == [Cause.RESCHEDULED]


def test_draining_moves_what_can_move(cluster):
    jobs = [cluster.submit(f"{options} -soft -q *@node1") for options in ("-ckpt ck", "-r y", "")]
    drained = drain(cluster, "node1")
    assert [attempt.id.job for attempt in drained.staying] == jobs[2:]
    assert [cluster.causes(job) for job in jobs] == [[Cause.MIGRATED], [Cause.RESCHEDULED], []]
    assert [cluster.attempt(job).host for job in jobs] == ["node2", "node3", "node1"]


@pytest.mark.parametrize(
    ("options", "occasions", "interval"),
    [("", "xm", 300), ("-c s", "s", None), ("-c 0:0:2", "xm", 300), ("-c r -c 1:0:0", "r", 3600)],
)
def test_c_replaces_the_occasions_and_never_undercuts_the_queues_interval(
    cluster, options, occasions, interval
):
    how = cluster.attempt(cluster.submit(f"-ckpt ck {options}")).grant.checkpointing
    assert (how.occasions, how.interval) == (occasions, interval)


@pytest.mark.parametrize(
    ("options", "words"), [("-ckpt no", "does not exist"), ("-c m", "needs a checkpointing")]
)
def test_checkpointing_needs_an_environment(cluster, options, words):
    with pytest.raises(Refused, match=words):
        cluster.submit(options)


def test_a_task_deleted_between_attempts_is_cleaned_up_after_even_across_a_crash(cluster):
    job = cluster.submit("-ckpt ck -t 1-2 -tc 1")
    cluster.hold(job)
    cluster.finish(job, code=99)
    cluster.restart_master()
    deletion = cluster.delete(job)
    assert (deletion.stopping, deletion.dropped.first) == ([1], 2)
    cluster.restart_master()
    assert cluster.attempt(job).cleanup and cluster.attempt(job).grant.slots == 0
    cluster.finish(job)
    assert not cluster.state.jobs and cluster.causes(job) == [Cause.ASKED_FOR_RERUN]


@pytest.mark.parametrize(("code", "deleted", "exit_code"), [(3, False, 3), (99, True, 1)])
def test_cleaning_waits_until_the_master_knows_that_the_task_is_over(cluster, code, deleted, exit_code):
    job = cluster.submit("-ckpt ck")
    successor = cluster.submit(f"-hold_jid {job}")
    cluster.cut("node1")
    cluster.finish(job, code=code)
    if deleted:
        cluster.delete(job)
    assert not cluster.running()
    cluster.restart_master()
    assert cluster.running() == [job] and cluster.attempt(job).cleanup
    cluster.finish(job)
    assert cluster.running() == [successor]
    assert (cluster.progress(job).exit_code, len(cluster.causes(job))) == (exit_code, 1)


def test_a_silent_host_gets_no_work_but_keeps_its_jobs(cluster):
    job = cluster.submit("-r y")
    beat(cluster, "node1", 0, 0)
    watch(cluster, 10**6)
    waiting = cluster.submit("-q *@node1")
    assert "unknown" in str(cluster.why(waiting)[0]) and cluster.running() == [job]
    beat(cluster, "node1", 10**6, 0)
    assert cluster.running() == [job, waiting]


def test_after_a_reboot_a_checkpointing_job_goes_on_from_its_checkpoint(cluster):
    job = cluster.submit("-ckpt ck -r n")
    report_checkpoints(cluster, cluster.attempt(job), succeeded=1)
    cluster.reboot("node1")
    cluster.restart_master()
    assert cluster.attempt(job).legacy == Legacy(1, "node1", "node1", 1)


def test_a_task_starts_elsewhere_only_after_the_lease_that_its_host_confirmed(cluster):
    options = "-r y", "-ckpt ck -c r", "-ckpt ck", ""
    jobs = [cluster.submit(f"{option} -soft -q *@node1") for option in options]
    beat(cluster, "node1", 0, 0)
    cluster.change(ClusterSetting, reschedule_unknown="100", max_unheard="10:0:0")
    watch(cluster, 1000)
    assert not any(map(cluster.causes, jobs))

    beat(cluster, "node1", 1000, 100)
    cluster.crash_master()
    for name in "node2", "node3":
        cluster.link(name)
    # The new master knows nothing of the last renewal, so the lease starts again.
    watch(cluster, 1090)
    watch(cluster, 1190 + KILL_MARGIN)
    assert not any(map(cluster.causes, jobs))
    watch(cluster, 1191 + KILL_MARGIN)
    assert [cluster.attempt(job).host for job in jobs] == ["node2", "node3", "node1", "node1"]


def test_the_context_is_edited_in_order(cluster):
    job = cluster.submit("-h -ac a=1,b,c=x=y -ac ENV:D=4 -dc b")
    cluster.alter(job, "-ac a=2 -dc c")
    assert cluster.state.jobs[job].spec.context == {"a": "2", "ENV:D": "4"}
    assert cluster.state.jobs[job].spec.context_variables == {"D": "4"}
    cluster.alter(job, "-sc z=26")
    assert cluster.state.jobs[job].spec.context == {"z": "26"}
    with pytest.raises(Refused):
        cluster.alter(job, "-ac ENV:=nameless")


@settings(max_examples=30)
@given(st.text("a $`'\"\\;*()\n", max_size=8))
def test_a_substituted_value_is_one_word_however_it_is_quoted(value):
    argv = procedure(
        """printf '%s|' $job_name x"$job_name" "$(printf %s. $job_name)" '<$job_name>' \\$job_name""",
        {"JOB_NAME": value},
        {},
    )
    argv = [word.replace("\0", "") for word in argv]
    assert subprocess.check_output(argv, text=True) == f"{value}|x{value}|{value}.|<{value}>|$job_name|"
