import random

import pytest
from support.route_model import ALLOCATION, RouteWorld

from gridherd.host.errands import Chore
from gridherd.host.flights import GRACE, LONGEST_START, PATIENCE, Over
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.hosts import Queued, Started
from gridherd.model.routing import Standing

SUCCESS = Outcome(Cause.FINISHED, 0)


@pytest.fixture
def world():
    return RouteWorld()


@pytest.fixture(params=["shared", "unshared"])
def either(request):
    return RouteWorld(traced=request.param == "shared")


def batch_sizes(world):
    return [len(errand.attempts) for errand in world.asked if errand.chore is Chore.SUBMIT]


def test_an_array_goes_in_batches_within_the_limit(world):
    world.launch(tasks=250)
    world.wait(0.5)
    assert batch_sizes(world) == [100, 100, 50]


def test_a_trickle_is_bunched_and_holds_up_no_other_job(world):
    for _ in range(24):
        world.launch()
        world.wait(0.125, step=0.125)
    world.launch(job=2)
    world.wait(0.0625, step=0.0625)
    assert batch_sizes(world) == [1, 8, 8, 1]


def test_what_fits_a_crowded_engine_gets_in_and_the_rest_follows(world):
    world.room, ids = 30, world.launch(tasks=100)
    world.wait(600)
    assert len(world.jobs) == 30
    assert world.count(Chore.SUBMIT) < 50
    assert world.reports[ids[-1]].standing == Standing(reason="too many jobs")
    world.room = 100
    world.wait(60)
    assert sorted(job.id for job in world.jobs.values()) == ids


def test_one_look_serves_all_jobs_and_backs_off_and_an_idle_route_does_not_look(world):
    world.wait(100)
    assert world.count(Chore.LOOK) == 0
    ids = [id for job in range(1, 21) for id in world.launch(job)]
    world.wait(600)
    assert 20 < world.count(Chore.LOOK) < 30
    assert [e for e in world.asked if e.chore is Chore.LOOK][-1].attempts == tuple(ids)
    assert world.reports[ids[0]] == Queued(ids[0], Standing("1", "Priority"))


def test_a_success_does_not_wait_for_the_engine(world):
    id = world.running()
    assert isinstance(world.reports[id], Started)
    assert world.reports[id].process.allocation.engine_id == "1"
    world.is_down = True
    world.finish(world.job_of(id))
    world.wait(0.5)
    assert (world.outcome(id), world.results[id].engine_id) == (SUCCESS, "1")


def test_a_failure_waits_only_so_long_for_an_engine_that_is_down(world):
    id = world.running()
    world.is_down = True
    world.finish(world.job_of(id), 3)
    world.wait(PATIENCE - 1)
    assert world.outcome(id) is None
    world.wait(2)
    assert world.outcome(id) == Outcome(Cause.FINISHED, 3)


@pytest.mark.parametrize(
    "cause", [Cause.TIME_LIMIT, Cause.MEMORY_LIMIT, Cause.ENGINE_CANCELLED, Cause.ENGINE_EVICTED]
)
def test_the_engines_kill_is_the_cause(either, cause):
    id = either.running()
    either.finish(either.job_of(id), verdict=cause)
    either.wait(10)
    assert either.outcome(id) == Outcome(cause, signal=15)


def test_a_forgotten_job_is_lost_only_after_a_healthy_answer_and_a_grace(either):
    id = either.running()
    either.job_of(id).forgotten = either.is_down = True
    either.wait(3600, step=5)
    either.is_down = False
    either.wait(GRACE)
    assert either.outcome(id) is None
    either.wait(40)
    assert either.outcome(id).cause is Cause.LOST


def test_a_result_that_nfs_shows_late_still_counts(world):
    id = world.running()
    world.file_delay = 60
    world.finish(job := world.job_of(id), 4)
    job.forgotten = True
    world.wait(61)
    assert world.outcome(id) == Outcome(Cause.FINISHED, 4)


def test_a_job_that_only_the_engine_thinks_to_be_running_is_claimed_and_sent_back(world):
    real, phantom = world.running(), world.queued()
    world.job_of(phantom).sighting = ALLOCATION
    world.wait(LONGEST_START - 60, step=10)
    assert world.outcome(phantom) is None
    world.wait(120, step=10)
    assert (world.outcome(real), world.outcome(phantom)) == (None, Outcome(Cause.RESCHEDULED))
    assert isinstance(world.job_of(phantom).sighting, Over)
    world.begin(world.job_of(phantom))
    assert not world.runs[phantom]


def test_a_wrapper_that_never_began_the_job_is_no_success(world):
    id = world.queued()
    world.job_of(id).sighting = Over(SUCCESS)
    world.wait(5)
    assert world.outcome(id).cause is Cause.LOST
    assert "do the workers see" in world.outcome(id).detail


@pytest.mark.parametrize("mishap", ["unanswered", "killed"])
def test_a_batch_that_was_queued_unknown_to_the_route_is_found(either, mishap):
    either.mishaps = [mishap]
    id = either.queued()
    either.wait(300)
    assert len(either.jobs) == 1
    assert either.reports[id].standing.engine_id == "1"


def test_a_job_that_finished_and_was_forgotten_before_it_was_found_is_not_sent_again(world):
    world.mishaps, (id,) = ["unanswered"], world.launch()
    world.wait(0.5)
    world.begin(job := world.job_of(id))
    world.finish(job)
    job.forgotten, world.files = True, {key: [(world.now + 50, t[-1][1])] for key, t in world.files.items()}
    world.wait(60)
    assert (world.outcome(id), len(world.jobs)) == (SUCCESS, 1)


def test_a_late_copy_of_a_batch_does_not_begin(world):
    world.mishaps = ["late"]
    id = world.queued()
    world.wait(10)
    world.arrive()
    again, late = world.jobs.values()
    world.begin(late)
    world.begin(again)
    assert (late.runs, again.runs, world.runs[id]) == (False, True, 1)


def test_without_claims_a_batch_is_sent_again_only_after_a_long_denial():
    world = RouteWorld(traced=False)
    world.mishaps = ["lost"]
    world.queued()
    world.wait(GRACE)
    assert not world.jobs
    world.wait(40)
    assert len(world.jobs) == 1


def test_deletion_ends_a_running_job_as_deleted(either):
    either.delete(id := either.running())
    either.wait(3)
    assert either.outcome(id) == Outcome(Cause.DELETED, signal=15)


def test_a_waiting_job_is_deleted_during_an_outage_and_cancelled_after_it(world):
    id = world.queued()
    world.is_down = True
    world.delete(id)
    world.wait(1)
    assert world.outcome(id) == Outcome(Cause.DELETED)
    world.restart()
    world.is_down = False
    world.wait(2)
    assert world.job_of(id).sighting.outcome.cause is Cause.ENGINE_CANCELLED
    assert not world.stored


def test_a_waiting_job_is_withdrawn(either):
    either.wish(id := either.queued(), withdraw=True)
    either.wait(3)
    assert either.outcome(id) == Outcome(Cause.WITHDRAWN)
    assert isinstance(either.job_of(id).sighting, Over)


def test_a_job_that_began_unseen_is_not_withdrawn(world):
    id, world.file_delay = world.queued(), 30
    world.begin(job := world.job_of(id))
    world.wish(id, withdraw=True)
    world.wait(5)
    assert job.runs
    world.finish(job)
    world.wait(31)
    assert world.outcome(id) == SUCCESS


def test_a_hold_before_the_start_is_released_in_the_engine_once(either):
    id, hold = either.queued(), Standing("1", "no such file", True, 13, 2)
    either.job_of(id).sighting = hold
    either.wait(3)
    assert either.reports[id] == Queued(id, hold)
    either.wish(id, releases=1)
    either.wait(3)
    either.restart()
    either.wait(3)
    assert (either.reports[id].standing.held, either.count(Chore.RELEASE)) == (False, 1)


@pytest.mark.parametrize("side", ["gridherd", "pool"])
def test_the_release_of_a_job_that_had_begun_ends_the_attempt(either, side):
    id = either.running()
    either.finish(job := either.job_of(id), verdict=Cause.ENGINE_CANCELLED)
    job.sighting = Standing("1", "over its memory", True)
    either.wait(300)
    assert either.reports[id] == Queued(id, job.sighting)
    if side == "pool":
        job.sighting = Standing("1", "Idle")
    else:
        either.wish(id, releases=1)
    either.wait(35)
    assert either.outcome(id).cause is Cause.RESCHEDULED
    assert isinstance(job.sighting, Over)


def test_a_job_that_the_engine_requeues_is_taken_from_it(either):
    id = either.running()
    either.job_of(id).sighting = Standing("1", "BeginTime")
    either.wait(10)
    assert either.outcome(id).cause is Cause.ENGINE_EVICTED


def test_suspension_and_eviction_reach_the_engine(world):
    id = world.running()
    for wishes in {"suspended": True}, {"suspended": False}, {"evict": Cause.RESCHEDULED}:
        world.wish(id, **wishes)
        world.wait(3)
    assert [world.count(chore) for chore in (Chore.SUSPEND, Chore.RESUME, Chore.CANCEL)] == [1, 1, 1]
    assert world.outcome(id).cause is Cause.RESCHEDULED


def advance_engine(world, jobs):
    for job in jobs:
        if isinstance(job.sighting, Standing):
            world.begin(job)
        elif job.runs:
            world.finish(job, job.id.task % 2)
        else:
            # Without a result file, only the engine can tell how a job ended.
            job.forgotten = world.traced


def disturb(world, chance):
    live = [id for id in world.attempts if id not in world.results]
    match chance.randrange(12):
        case 0 | 1:
            world.launch(chance.randint(1, 3), chance.randint(1, 4))
        case 2:
            world.mishaps.append(chance.choice(["lost", "unanswered", "killed", *["late"] * world.traced]))
        case 3:
            world.is_down = chance.random() < 0.4
        case 4:
            world.restart()
        case 5 if live:
            world.delete(chance.choice(live))
        case 6 if live:
            world.wish(chance.choice(live), withdraw=True)
        case 7:
            world.arrive()
            world.file_delay = chance.choice([0, 0, 5, 60])
        case _:
            advance_engine(world, [job for job in world.jobs.values() if chance.random() < 0.3])
    world.wait(chance.choice([0, 0.5, 0.5, 5]))


def test_through_any_faults_each_attempt_runs_once_and_its_true_end_is_reported(either):
    for seed in range(25):
        world, chance = RouteWorld(either.traced, largest_batch=3), random.Random(seed)
        for _ in range(80):
            disturb(world, chance)
        world.is_down, world.mishaps = False, []
        world.arrive()
        deadline = world.now + 1000
        while world.state.flights and world.now < deadline:
            advance_engine(world, world.jobs.values())
            world.wait(5, step=5)
        assert not (world.stored or world.state.flights or world.state.batches or world.state.doubts), seed
        for id, attempt in world.attempts.items():
            outcome, runs = world.outcome(id), world.runs[id]
            if outcome.cause is Cause.FINISHED:
                assert (outcome.exit_code, runs) == (id.task % 2, 1), (seed, id)
            elif outcome.cause is Cause.DELETED:
                assert id in world.deleted, (seed, id)
                assert runs <= 1, (seed, id)
            else:
                # Without claims it may begin just as it is taken back.
                allowed = [(Cause.WITHDRAWN, 0), *[(Cause.RESCHEDULED, 1)] * (not world.traced)]
                assert attempt.wishes.withdraw, (seed, id, outcome)
                assert (outcome.cause, runs) in allowed, (seed, id)
