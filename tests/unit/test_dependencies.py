import random

import pytest
from support.model import BOB

from gridherd.model.attempts import Cause
from gridherd.model.reasons import Depends, say_outcome
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import After


@pytest.fixture(autouse=True)
def hosts(cluster):
    cluster.add_hosts(slots=8)


def test_a_failed_or_deleted_predecessor_releases_hold_jid(cluster):
    failing, deleted = cluster.submit("-N pre"), cluster.submit("-h -N pre")
    job = cluster.submit("-hold_jid p*,9999")
    assert cluster.why(job) == [Depends(After.END, (failing, deleted))]
    cluster.finish(failing, code=1)
    cluster.restart_master()
    assert not cluster.running()
    cluster.delete(deleted)
    assert cluster.running() == [job]


def test_a_name_means_the_owners_jobs_at_the_time_of_submission(cluster):
    cluster.submit("-h -N pre", owner=BOB)
    job = cluster.submit("-N pre -hold_jid pre")
    assert cluster.running() == [job]


def test_a_name_that_looks_like_a_pattern_means_itself_too(cluster):
    first = cluster.submit("-N a[1]")
    assert cluster.why(cluster.submit("-hold_jid a[1]")) == [Depends(After.END, (first,))]
    cluster.finish(first)
    assert cluster.submit("-hold_jid_ok a[1]") in cluster.running()


def test_a_predecessor_in_the_error_state_has_not_ended(cluster):
    first = cluster.submit()
    job = cluster.submit(f"-hold_jid_ok {first}")
    cluster.finish(first, code=100)
    assert cluster.why(job) == [Depends(After.SUCCESS, (first,))]


def test_each_task_waits_for_the_tasks_that_it_overlaps(cluster):
    first = cluster.submit("-h -N a -t 1-4")
    same, coarser = cluster.submit("-t 1-4 -hold_jid_ad a"), cluster.submit("-t 1-4:2 -hold_jid_ad a")
    cluster.release(first, "2-3")
    cluster.finish(first)
    assert (cluster.running(same), cluster.running(coarser)) == ([2, 3], [])
    cluster.restart_master()
    cluster.delete(first, "4")
    assert (cluster.running(same), cluster.running(coarser)) == ([2, 3, 4], [3])


@pytest.mark.parametrize("seed", range(5))
def test_tasks_that_end_in_any_order_free_just_those_behind_them(cluster, seed):
    steps = {cluster.submit(f"-h -N a -t 1-13:{step}"): step for step in (1, 3)}
    job = cluster.submit("-t 1-13:2 -hold_jid_ad a -l arch=none")
    cluster.hold(job, "5")
    left = [(id, task) for id, step in steps.items() for task in range(1, 14, step)]
    random.Random(seed).shuffle(left)
    while left:
        id, task = left.pop()
        cluster.delete(id, str(task))
        awaited = {index for id, task in left for index in range(task, task + steps[id])}
        live = cluster.state.jobs[job]
        expected = [task for task in range(1, 14, 2) if task != 5 and awaited.isdisjoint((task, task + 1))]
        assert list(live.tasks.each(live.ready)) == expected


def test_task_wise_dependencies_need_the_same_range(cluster):
    cluster.submit("-h -N a -t 1-4")
    with pytest.raises(Refused) as refused:
        cluster.submit("-t 1-5 -hold_jid_ad a")
    assert refused.value.refusal is Refusal.OTHER_RANGE


def test_hold_jid_ok_starts_after_every_task_has_succeeded(cluster):
    array = cluster.submit("-t 1-2")
    job = cluster.submit(f"-hold_jid_ok {array}.1-2:1")
    cluster.finish(array, 1)
    assert cluster.running() == [array]
    cluster.finish(array, 2)
    assert cluster.running() == [job]
    assert cluster.submit(f"-hold_jid_ok {array}") in cluster.running()


def test_hold_jid_ok_is_cancelled_as_soon_as_one_task_fails(cluster):
    array = cluster.submit("-N step -t 1-2")
    early = cluster.submit("-hold_jid_ok step")
    cluster.finish(array, 2, code=3)
    meanwhile = cluster.submit("-hold_jid_ok step")
    cluster.finish(array, 1)
    late = cluster.submit("-hold_jid_ok step")
    for job in early, meanwhile, late:
        words = say_outcome(cluster.progress(job).first_failure.outcome)
        assert words == "cancelled: its predecessor 1.2 (step) failed (exited with code 3)"
    assert not cluster.state.jobs


def test_a_long_chain_is_cancelled_to_its_end(cluster):
    job = first = cluster.submit("-h")
    for _ in range(2000):
        job = cluster.accept(f"-hold_jid_ok {job}")
    cleanup = cluster.submit(f"-hold_jid {job}")
    cluster.delete(first)
    outcome = cluster.progress(job).first_failure.outcome
    assert outcome.cause is Cause.PREDECESSOR_FAILED and len(outcome.detail) < 100
    assert cluster.running() == [cleanup]
