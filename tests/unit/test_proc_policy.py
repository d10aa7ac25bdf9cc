import random

import pytest
from support.model import ALICE, START

from gridherd.classad import OverLimit, parse
from gridherd.core import jobs, moving
from gridherd.core.condor import queue_control
from gridherd.core.condor.ads import ad_of, matching, tabulate
from gridherd.model.attempts import Cause, Outcome, Usage
from gridherd.model.condor.procs import HoldCode, HoldReason, Status

BY_HAND = HoldReason("by hand", HoldCode.USER_REQUEST)
OUTGROWN = {"outcome": Outcome(Cause.MEMORY_LIMIT, signal=9), "usage": Usage(peak_memory=300 << 20)}


def control(cluster, event, job, *arguments, task=1):
    live = cluster.state.queued(job)
    changed = event(cluster.state, live, live.tasks.only(task), *arguments, ALICE, cluster.now)
    cluster.run()
    return bool(changed)


def test_a_deadline_costs_no_wake_up_before_it(cluster):
    job = cluster.queue(1000, PeriodicRemove="JobStatus == 1 && time() - QDate > 86400")
    assert cluster.next_alarm == START + 86401
    cluster.restart_master()
    cluster.advance(86401)
    assert not cluster.state.jobs and cluster.happenings(job, 999) == "submitted aborted"
    assert cluster.values(job, "JobStatus RemoveReason", 999) == (
        3,
        "The job attribute PeriodicRemove expression 'JobStatus == 1 && time() - QDate > 86400'"
        " evaluated to TRUE",
    )


def test_other_uses_of_time_are_checked_each_minute(cluster):
    job = cluster.queue(PeriodicHold="(time() - QDate) % 1000 > 100")
    cluster.advance(60)
    assert cluster.next_alarm == START + 120
    cluster.advance(60)
    assert cluster.values(job, "JobStatus") == (5,)


def test_each_proc_draws_its_own_random_numbers(cluster):
    job = cluster.state.jobs[cluster.queue(200, Coin="random(2)", PeriodicHold='eval("Coin") == 0')]
    assert 0 < job.tasks.count(job.held) < 200
    assert 0 < job.tasks.count(matching(job, job.queued, parse("Coin == 0"), cluster.now)) < 200
    rows = tabulate(job, job.queued, lambda ad: [lambda ad: ad.value("Coin", cluster.now)])
    assert {coin for (coin,) in rows} == {0, 1}


def test_a_random_rank_or_requirement_leaves_a_cluster_one_lot(cluster):
    job = cluster.state.jobs[cluster.queue(50, Rank="random(1000)", Requirements="random(1000) >= 0")]
    assert len(job.lots.counts()) == 1


def test_each_proc_may_have_its_own_deadline(cluster, monkeypatch):
    monkeypatch.setattr("gridherd.core.condor.policy.VERDICTS_A_TURN", 3)
    job = cluster.queue(10, PeriodicRemove="time() - QDate > ProcId")
    cluster.advance(5)
    assert cluster.state.jobs[job].waiting.bounds == (6, 11)


def test_procs_that_are_held_for_reasons_of_their_own_are_offered_anew_only_once(cluster, monkeypatch):
    offers, offer = [], jobs.offer_procs
    monkeypatch.setattr(jobs, "offer_procs", lambda *arguments: offers.append(offer(*arguments)))
    job = cluster.queue(100, PeriodicHold="ProcId % 2 == 0", PeriodicHoldReason='strcat("proc ", ProcId)')
    assert cluster.values(job, "HoldReason", 98) == ("proc 98",) and len(offers) == 2


def test_a_running_proc_is_stopped_held_once_and_released(cluster):
    cluster.add_hosts()
    job = cluster.queue(
        PeriodicHold="JobStatus == 2 && time() - EnteredCurrentStatus > 10",
        PeriodicHoldReason='"too slow"',
        PeriodicHoldSubCode=42,
        PeriodicRelease="time() - EnteredCurrentStatus >= 30",
    )
    cluster.advance(11)
    assert cluster.values(job, "JobStatus HoldReason HoldReasonCode HoldReasonSubCode NumHolds") == (
        5,
        "too slow",
        3,
        42,
        1,
    )
    assert "too slow" in str(cluster.why(job)[0]) and not cluster.running()
    cluster.advance(30)
    assert cluster.values(job, "JobStatus LastHoldReason NumJobMatches") == (2, "too slow", 2)
    assert cluster.happenings(job) == "submitted evicted held released"


def test_policy_does_not_release_what_a_person_held(cluster):
    job = cluster.queue(PeriodicRelease="true")
    assert control(cluster, queue_control.on_hold, job, BY_HAND) and not control(
        cluster, queue_control.on_hold, job, BY_HAND
    )
    cluster.advance(100)
    assert cluster.values(job, "JobStatus") == (5,)


def test_a_proc_that_flaps_is_slowed_down(cluster):
    job = cluster.queue(PeriodicHold="true", PeriodicRelease="true")
    for _ in range(30):
        cluster.advance(1)
    assert cluster.values(job, "NumHolds") == (11,)


def test_retries_end_at_the_limit(cluster):
    cluster.add_hosts()
    job = cluster.queue(OnExitRemove="NumJobCompletions > 1 || ExitCode =?= 0")
    cluster.finish(job, code=1)
    cluster.finish(job, code=2)
    assert cluster.values(job, "JobStatus ExitCode NumJobStarts NumJobCompletions") == (4, 2, 2, 2)
    assert cluster.happenings(job) == "submitted requeued terminated"


@pytest.mark.parametrize("counter", ["NumJobStarts", "JobRunCount", "NumShadowStarts", "NumJobMatches"])
def test_a_run_is_counted_once_at_its_exit(cluster, counter):
    cluster.add_hosts()
    job = cluster.queue(OnExitHold=f"{counter} == 2", OnExitRemove="false")
    cluster.finish(job)
    cluster.finish(job)
    assert cluster.happenings(job) == "submitted requeued held"


def test_a_time_limit_counts_this_run_and_earlier_ones_but_no_suspension(cluster):
    cluster.add_hosts()
    job = cluster.queue(PeriodicRemove="RemoteWallClockTime - CumulativeSuspensionTime > 100")
    for event, seconds in (moving.on_reschedule, 40), (moving.on_suspend, 10), (moving.on_resume, 25):
        cluster.advance(seconds)
        event(cluster.state, cluster.attempt(job), ALICE, cluster.now)
        cluster.run()
    cluster.advance(50)
    assert cluster.values(job, "JobStatus TotalSuspensions CumulativeSuspensionTime") == (2, 1, 25)
    cluster.advance(1)
    assert cluster.values(job, "JobStatus") == (3,)


def test_a_proc_that_vacates_itself_is_slowed_down(cluster):
    cluster.add_hosts()
    job = cluster.queue(PeriodicVacate="true")
    for _ in range(30):
        cluster.advance(1)
    assert cluster.values(job, "NumJobMatches") == (12,)


def test_policy_removes_a_completed_proc_that_is_kept(cluster):
    cluster.add_hosts()
    job = cluster.queue(LeaveJobInQueue="JobStatus == 4", PeriodicRemove="time() - CompletionDate >= 60")
    cluster.finish(job)
    cluster.advance(60)
    assert not cluster.state.queue() and cluster.happenings(job) == "submitted terminated aborted"


def test_an_exit_can_hold(cluster):
    cluster.add_hosts()
    job = cluster.queue(OnExitHold="ExitBySignal", OnExitHoldReason='strcat("signal ", ExitSignal)')
    cluster.finish(job, outcome=Outcome(Cause.FINISHED, signal=11))
    assert cluster.values(job, "JobStatus HoldReason HoldReasonCode") == (5, "signal 11", 3)


def test_exit_codes_99_and_100_mean_nothing(cluster):
    cluster.add_hosts()
    job = cluster.queue(2)
    cluster.finish(job, code=99)
    cluster.finish(job, code=100)
    assert not cluster.state.jobs


def test_an_allowed_duration_holds(cluster):
    cluster.add_hosts()
    job = cluster.queue(AllowedJobDuration=3700)
    cluster.advance(3701)
    assert cluster.values(job, "HoldReasonCode HoldReason") == (
        46,
        "The job exceeded allowed job duration of 01:01:40",
    )


def test_a_proc_that_outgrows_its_memory_retries_with_more_and_is_then_held(cluster):
    cluster.add_hosts()
    job = cluster.queue(RequestMemory=100, RetryRequestMemory="{200}")
    cluster.finish(job, **OUTGROWN)
    assert cluster.attempt(job).grant.limits.memory == 200 << 20
    cluster.finish(job, **OUTGROWN)
    assert cluster.values(job, "JobStatus HoldReasonCode MemoryUsage") == (5, 34, 300)


def test_the_default_request_is_no_limit(cluster):
    cluster.add_hosts()
    job = cluster.queue()
    assert cluster.values(job, "RequestMemory") == (128,) and cluster.attempt(job).grant.limits.memory is None
    cluster.finish(job)
    default = "ifThenElse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024)"
    assert cluster.attempt(cluster.queue(RequestMemory=default, ImageSize=1)).grant.limits.memory is None


def test_a_kept_proc_outlasts_a_restart_and_then_leaves(cluster):
    cluster.add_hosts()
    job = cluster.queue(2, LeaveJobInQueue="JobStatus == 4 && time() - CompletionDate < 100")
    cluster.finish(job)
    cluster.finish(job)
    cluster.restart_master()
    assert not cluster.state.jobs and cluster.state.lingering[job].kept.bounds == (1, 3)
    assert control(cluster, queue_control.on_remove, job, "done with it")
    assert cluster.state.lingering[job].kept.bounds == (2, 3)
    cluster.advance(100)
    assert not cluster.state.queue() and cluster.values(job, "JobStatus", 1) == (4,)


def test_a_lost_host_sends_its_procs_back(cluster):
    cluster.add_hosts()
    job = cluster.queue()
    cluster.reboot("node1")
    cluster.link("node1")
    cluster.run()
    assert cluster.attempt(job).id.number == 2


def test_a_removed_manager_takes_its_jobs_along(cluster):
    manager = cluster.queue(OtherJobRemoveRequirements='"DAGManJobId =?= 1"')
    node, other = cluster.queue(DAGManJobId=manager), cluster.queue()
    cluster.delete(manager)
    assert list(cluster.state.jobs) == [other] and cluster.values(node, "JobStatus") == (3,)


def test_a_node_that_cannot_start_holds_its_parallel_job(cluster):
    cluster.add_hosts(2)
    job = cluster.queue(JobUniverse=11, MinHosts=2)
    (node,) = cluster.state.jobs[job].parts
    cluster.hosts["node2"].end(node, Outcome(Cause.BAD_COMMAND, detail="no such program"))
    cluster.run()
    assert cluster.values(job, "JobStatus HoldReasonCode") == (5, 6) and not cluster.running()


@pytest.mark.parametrize("removed", [False, True])
def test_a_parallel_job_can_wait_for_all_its_nodes(cluster, removed):
    cluster.add_hosts(2)
    job = cluster.queue(JobUniverse=11, MinHosts=2, ParallelShutdownPolicy='"WAIT_FOR_ALL"')
    cluster.finish(job)
    (node,) = cluster.hosts["node2"].processes
    cluster.delete(job) if removed else cluster.hosts["node2"].end(node, Outcome(Cause.FINISHED, 0))
    cluster.run()
    assert not cluster.state.jobs and not cluster.running()


@pytest.mark.parametrize("seed", range(12))
def test_any_treatment_keeps_the_records_whole_and_classes_agree_with_each_ad(cluster, seed):
    dice = random.Random(seed)
    cluster.add_hosts(2, slots=2)
    job = cluster.queue(
        30,
        RequestCpus=[dice.choice([1, 1, 2]) for _ in range(30)],
        Size=[dice.randrange(3) for _ in range(30)],
        JobPrio="Size",
        PeriodicHold="JobStatus == 2 && time() - EnteredCurrentStatus > 20 * Size",
        PeriodicRelease="NumHolds < 3",
        OnExitRemove="ExitCode =?= 0",
        LeaveJobInQueue="Size == 1",
    )
    constraint = parse("JobStatus == 1 ? Size == 1 && RequestCpus == 2 : NumHolds > 1")
    for _ in range(60):
        task = dice.randint(1, 30)
        dice.choice(
            [
                lambda: control(cluster, queue_control.on_hold, job, BY_HAND, task=task),  # noqa: B023
                lambda: control(cluster, queue_control.on_release, job, "", task=task),  # noqa: B023
                lambda: control(cluster, queue_control.on_remove, job, "no", task=task),  # noqa: B023
                lambda: control(cluster, queue_control.on_edit, job, {"Size": "1"}, task=task),  # noqa: B023
                lambda: cluster.hold(job, f"{task}-30:7"),  # noqa: B023
                lambda: cluster.release(job),
                lambda: cluster.finish(job, code=dice.choice([0, 1, 1])),
                lambda: cluster.advance(15),
                cluster.restart_master,
            ]
        )()
        live = cluster.state.queued(job)
        ads = {task: ad_of(live, task) for task in live.tasks.each(live.queued)}
        expected = [task for task, ad in ads.items() if constraint.holds(ad, now=cluster.now)]
        assert list(live.tasks.each(matching(live, live.queued, constraint, cluster.now))) == expected
    for proc in range(30):
        told, record = cluster.happenings(job, proc).split(), cluster.ad(job, proc).proc
        assert told.count("terminated") == (Status.COMPLETED in (record.ended, record.last_status))
        assert told.count("aborted") == (record.ended is Status.REMOVED)


def test_an_expression_past_the_limits_is_paid_for_once(cluster, monkeypatch):
    overruns = []
    monkeypatch.setattr(OverLimit, "__init__", lambda self: overruns.append(1))
    cluster.add_hosts(20)
    deep = {f"A{n}": f"A{n + 1} + 1" for n in range(300)}
    policed = cluster.queue(50, PeriodicRemove="ProcId + A0 > 0", **deep)
    unmatched = cluster.queue(Requirements="size(Machine) + A0 > 0", **deep)
    assert cluster.values(policed, "JobStatus", 49) == (5,) and "fails on 20" in str(
        cluster.why(unmatched)[0]
    )
    live = cluster.state.jobs[policed]
    with pytest.raises(OverLimit):
        matching(live, live.queued, parse("ProcId + A0 > 0"), cluster.now)
    assert len(overruns) < 20
