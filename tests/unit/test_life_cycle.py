import pytest

from gridherd.core.endings import UNFIT_HOST_PAUSE
from gridherd.core.fates import FATES
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.jobs import Hold
from gridherd.model.reasons import AtMaxRunning, Closed, Held, InError, NotBefore
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.tasks import TaskSet


def test_jobs_start_by_priority_and_then_by_age(cluster):
    cluster.add_hosts()
    first, low, old, young, high = (cluster.submit(o) for o in ("", "-p -5", "", "", "-p 5"))
    for job in first, high, old, young, low:
        assert cluster.running() == [job]
        cluster.finish(job)
    assert not cluster.state.jobs


def test_a_million_waiting_tasks_stay_one_range(cluster):
    cluster.add_hosts(2, slots=2)
    job = cluster.submit("-t 1-1000000")
    assert cluster.running(job) == [1, 2, 3, 4]
    assert cluster.state.jobs[job].waiting == TaskSet((5, 1_000_001))


def test_an_array_runs_no_more_tasks_than_it_may(cluster):
    cluster.add_hosts(slots=8)
    job = cluster.submit("-t 2-10:2 -tc 2")
    assert cluster.running(job) == [2, 4]
    assert cluster.why(job) == [AtMaxRunning(2)]
    cluster.finish(job, 4)
    assert cluster.running(job) == [2, 6]


def test_a_job_starts_only_once_all_its_holds_are_gone(cluster):
    cluster.add_hosts(slots=8)
    job = cluster.submit("-h -t 1-3")
    cluster.hold(job, "3", Hold.SYSTEM)
    cluster.release(job, "2-3")
    assert cluster.running(job) == [2]
    assert set(cluster.why(job)[0].holds) == {"user", "system"}


def test_a_hold_on_a_running_job_counts_when_it_is_requeued(cluster):
    cluster.add_hosts()
    job = cluster.submit()
    cluster.hold(job)
    assert cluster.running() == [job]
    cluster.finish(job, code=99)
    assert cluster.why(job) == [Held(("user",))]


def test_a_job_waits_for_its_start_time_across_a_restart(cluster):
    cluster.add_hosts()
    job = cluster.submit("-a 202701150900")
    cluster.restart_master()
    assert cluster.why(job) == [NotBefore(cluster.now + 3600)]
    assert cluster.next_alarm == cluster.now + 3600
    cluster.advance(3599)
    assert not cluster.running()
    cluster.advance(1)
    assert cluster.running() == [job]


def test_exit_99_runs_the_task_again_and_counts_the_restarts(cluster):
    cluster.add_hosts()
    job = cluster.submit("-r n")
    for restarts in range(3):
        assert (cluster.attempt(job).restarts, cluster.attempt(job).id.number) == (restarts, restarts + 1)
        cluster.finish(job, code=99)
    cluster.finish(job)
    assert cluster.causes(job) == [Cause.ASKED_FOR_RERUN] * 3 + [Cause.FINISHED]
    assert cluster.progress(job).exit_code == 0


def test_exit_100_parks_the_task_until_its_error_is_cleared(cluster):
    cluster.add_hosts()
    job = cluster.submit()
    cluster.finish(job, code=100)
    assert cluster.why(job) == [InError(Outcome(Cause.ASKED_FOR_ERROR, 100))]
    cluster.clear_error(job)
    assert (cluster.attempt(job).restarts, cluster.attempt(job).legacy.restart_code) == (1, 0)


def test_a_host_that_cannot_start_jobs_rests_and_the_job_is_not_blamed(cluster):
    cluster.add_hosts()
    job = cluster.submit()
    cluster.finish(job, outcome=Outcome(Cause.HOST_UNFIT, detail="no room in /tmp"))
    assert cluster.why(job) == [Closed(("all.q@node1",), "no room in /tmp")]
    cluster.advance(UNFIT_HOST_PAUSE)
    assert cluster.attempt(job).restarts == 0
    assert cluster.causes(job) == []


def test_a_deleted_job_keeps_its_slot_until_its_host_says_that_it_is_dead(cluster):
    cluster.add_hosts()
    doomed, next_one = cluster.submit(), cluster.submit()
    cluster.cut("node1")
    assert cluster.delete(doomed).stopping == [1]
    assert cluster.delete(doomed).already_stopping == [1]
    cluster.restart_master()
    assert cluster.running() == [next_one]
    assert cluster.causes(doomed) == [Cause.DELETED]


@pytest.mark.parametrize(("code", "cause"), [(0, Cause.FINISHED), (99, Cause.DELETED), (100, Cause.DELETED)])
def test_a_result_that_beats_the_deletion_stands_but_never_revives_the_job(cluster, code, cause):
    cluster.add_hosts()
    job = cluster.submit()
    cluster.cut("node1")
    cluster.finish(job, code=code)
    cluster.delete(job)
    cluster.restart_master()
    assert cluster.causes(job) == [cause]
    assert not cluster.state.jobs


def test_a_forced_deletion_needs_no_host_and_still_kills_the_job_later(cluster):
    cluster.add_hosts()
    job = cluster.submit()
    cluster.cut("node1")
    cluster.delete(job, force=True)
    assert not cluster.state.jobs
    cluster.restart_master()
    assert not cluster.running() and not cluster.hosts["node1"].ledger.entries


def test_after_a_reboot_only_rerunnable_jobs_run_again(cluster):
    cluster.add_hosts(slots=2)
    rerunnable, other = cluster.submit("-r y"), cluster.submit()
    cluster.reboot("node1")
    cluster.restart_master()
    assert cluster.running() == [rerunnable]
    assert cluster.attempt(rerunnable).restarts == 1
    assert cluster.progress(other).first_failure.outcome.cause is Cause.HOST_RESTARTED


def test_a_repeated_request_makes_no_second_job(cluster):
    cluster.add_hosts()
    job = cluster.submit(key="same")
    cluster.restart_master()
    assert cluster.submit(key="same") == job
    assert cluster.submit() == job + 1


def test_ids_are_not_used_again_after_all_jobs_have_gone(cluster):
    cluster.add_hosts()
    cluster.finish(job := cluster.submit())
    cluster.restart_master()
    assert cluster.submit() == job + 1


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ("-t 0-3", Refusal.TASK_ZERO),
        ("-t 1-10000001", Refusal.TOO_MANY_TASKS),
        ("-tc 2", Refusal.MAX_RUNNING),
        ("-q nosuch.q", Refusal.UNKNOWN_QUEUE),
        ("-q all.q@nosuch", Refusal.UNKNOWN_QUEUE),
        ("-l nosuch=1", Refusal.UNKNOWN_RESOURCE),
        ("-l h_rt=1:30", Refusal.RESOURCE_VALUE),
        ("-A a:b", Refusal.LABEL),
        ("-N a\x1bb", Refusal.LABEL),
        ("-N " + "n" * 221, Refusal.NAME),
        ("-v A=\0", Refusal.NUL_BYTE),
        ("-hold_jid_ok 7", Refusal.UNKNOWN_PREDECESSOR),
        ("-hold_jid_ad job", Refusal.NOT_AN_ARRAY),
    ],
)
def test_a_refused_job_changes_nothing(cluster, options, refusal):
    cluster.add_hosts()
    with pytest.raises(Refused) as refused:
        cluster.accept(options)
    assert refused.value.refusal is refusal
    assert not cluster.state.changes.has_records and cluster.state.last_job_id == 0


def test_every_way_that_an_attempt_can_end_has_a_fate():
    assert set(Cause) - set(FATES) == {Cause.PREDECESSOR_FAILED, Cause.NOT_SCHEDULED}
