"""What must hold of the core's state between any two events."""

import numpy as np

from gridherd.core.state import LiveJob, State
from gridherd.core.why import why_waiting
from gridherd.model.tasks import NO_TASKS


def validate_state(state: State, now: float) -> None:
    assert not state.unsettled
    attempts = [attempt for job in state.jobs.values() for attempt in job.running.values()]
    parts = [part for job in state.jobs.values() for part in job.parts.values()]
    minded = {id for host in state.hosts.values() for id in host.running}
    assert {a.id for a in attempts + parts if a.result is None} == minded
    assert (
        {a.id for a in attempts if a.result} <= {part.id.whole for part in parts} <= {a.id for a in attempts}
    )
    shares = {(id, name) for name, host in state.hosts.items() for id in host.shares}
    assert shares == {(a.id, share.host) for a in attempts for share in a.grant.shares}
    assert {id for ids in state.jobs_by_name.values() for id in ids} == set(state.jobs)
    assert set(state.jobs_by_request.values()) == set(state.jobs)
    assert set(state.bookings) == {attempt.id for attempt in attempts}
    timeline = state.scheduler.catalog.timeline
    booked = np.zeros(len(timeline.used))
    for booking in state.bookings.values():
        booked[list(booking.charges)] += list(booking.charges.values())
    assert (booked == timeline.used).all()
    for job in state.jobs.values():
        _validate_job(state, job, now)
    for job in state.queue():
        if job.spec.ads:
            _validate_procs(job)
    assert all(job.kept and not job.progress.unfinished for job in state.lingering.values())


def _validate_procs(job: LiveJob) -> None:
    assert job.lots is not None
    assert all(task in job.queued for task in job.procs) and not job.progress.in_error
    assert {task for task, proc in job.procs.items() if proc.hold} == set(job.tasks.each(job.held))
    assert {task for task, proc in job.procs.items() if proc.ended} == set(job.tasks.each(job.kept))
    assert not job.lots.tasks - job.ready and (job.spec.max_running or job.lots.tasks == job.ready)
    assert sum(count for _, count in job.lots.counts()) == job.tasks.count(job.lots.tasks)


def _validate_job(state: State, job: LiveJob, now: float) -> None:
    progress, count = job.progress, job.tasks.count
    running = NO_TASKS
    for task in job.running:
        running |= job.tasks.only(task)
    assert progress.unfinished and progress.ended_at is None
    assert job.waiting == progress.unfinished - running and not running - progress.unfinished
    assert not job.ready - (job.waiting - job.held - progress.in_error)
    assert job.ready_count == count(job.ready)
    assert not progress.in_error - job.waiting and not job.held - progress.unfinished
    ended = (
        progress.succeeded + progress.failed + sum(count(drop.tasks) for drop in progress.dropped.values())
    )
    assert ended + count(progress.unfinished) == len(job.tasks)
    assert len(job.running) <= (job.spec.max_running or len(job.tasks))
    for after, ids in job.awaited.items():
        assert all(job.id in state.jobs[id].successors[after] for id in ids)
    for after, ids in job.successors.items():
        assert all(job.id in state.jobs[id].awaited[after] for id in ids)
    assert bool(why_waiting(state, job, now)) == bool(job.waiting or job.in_engines)
    for attempt in job.running.values():
        assert attempt.waits_in_engine == state.bookings[attempt.id].waits
        assert bool(attempt.grant.routing) == bool(state.hosts[attempt.host].facts.engine)
        assert attempt.grant.routing or not attempt.waits_in_engine
