"""Attempts that go through a route. The core counts one as running from its launch, and users from its start.

launched --Queued--> waits or is held in the engine --Started--> runs --Queued--> held in the engine
"""

from collections.abc import Iterator

from msgspec.structs import replace

from gridherd.core import site_alarms
from gridherd.core.condor import procs
from gridherd.core.condor.ads import ad_of
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Attempt, Result, Wishes
from gridherd.model.condor.events import Happening
from gridherd.model.condor.job_attributes import engine_hold
from gridherd.model.condor.procs import Status
from gridherd.model.hosts import Steer
from gridherd.model.journal import EventKind
from gridherd.model.routing import Standing
from gridherd.model.settings import Route, Suspended
from gridherd.model.tasks import TaskSet


def on_queued(state: State, before: Attempt, standing: Standing, now: float) -> None:
    if standing == before.standing or not (before.standing or standing.held) or not before.grant.routing:
        return
    state.store(attempt := replace(before, standing=standing))
    state.changes.usage |= state.scheduler.set_waiting(state.bookings[attempt.id], now, waiting=True)
    _note_hold(state, before, attempt, now)
    site_alarms.watch_task(state, state.jobs[attempt.id.job], attempt.id.task)


def note_start(state: State, before: Attempt, started_at: float | None, now: float) -> Attempt:
    """Return it as running. The caller stores that."""
    # Engines give whole seconds, by clocks of their own.
    at = min(max(started_at or now, before.started_at), now)
    attempt = replace(before, standing=None, started_at=at, executing_since=at)
    _note_hold(state, before, attempt, at)
    state.changes.usage |= state.scheduler.set_waiting(state.bookings[attempt.id], now, waiting=False)
    if attempt.grant.shares[0].instance in state.settings.all(Suspended):
        state.unsettled_hosts.add(attempt.host)
    return attempt


def note_release(state: State, attempt: Attempt, now: float) -> None:
    """Of one that its engine held, and that ends in order to start again."""
    _note_hold(state, attempt, replace(attempt, standing=None), now)


def take_over_hold(state: State, job: LiveJob, attempt: Attempt) -> None:
    """Changing a held task does not release it, though it has left the engine that held it."""
    only = job.tasks.only(attempt.id.task)
    job.progress.add_user_hold(only)
    procs.change(state, job, only, lambda ad: replace(ad.proc, hold=ad.proc.hold or engine_hold(attempt)))


def never_began(attempt: Attempt, result: Result) -> bool:
    return attempt.waits_in_engine and not (attempt.process or result.process or result.outcome.ran)


def withdraw(state: State, job: LiveJob, tasks: TaskSet) -> None:
    """Take back from their engines those that have not begun. The others run on."""
    for attempt in _waiting(state, job, tasks):
        withdraw_attempt(state, attempt)


def withdraw_attempt(state: State, attempt: Attempt) -> None:
    if not (attempt.process or attempt.wishes.withdraw):
        _steer(state, attempt, replace(attempt.wishes, withdraw=True))


def release(state: State, job: LiveJob, tasks: TaskSet, now: float) -> TaskSet:
    """Return those that their engines hold. Each shows as held until its engine has let it go."""
    held = [attempt for attempt in _waiting(state, job, tasks) if attempt.is_held_in_engine]
    for attempt in held:
        if attempt.wishes.withdraw:
            # It is on its way back, and must not bring the hold along.
            on_queued(state, attempt, Standing(attempt.engine_id), now)
        else:
            _steer(state, attempt, replace(attempt.wishes, releases=attempt.wishes.releases + 1))
    released = TaskSet.of_each((attempt.id.task for attempt in held), job.tasks.step)
    # `PeriodicRelease` is paced from this time, or it would fire again at once.
    procs.change(state, job, released, lambda ad: replace(ad.proc, since=now))
    return released


def _waiting(state: State, job: LiveJob, tasks: TaskSet) -> Iterator[Attempt]:
    for attempt in job.in_engines if state.settings.all(Route) else ():
        if attempt.id.task in tasks and not attempt.deleted_by:
            yield attempt


def _steer(state: State, attempt: Attempt, wishes: Wishes) -> None:
    state.store(replace(attempt, wishes=wishes))
    state.instruct(attempt.host, Steer(attempt.id, wishes))


def _note_hold(state: State, before: Attempt, attempt: Attempt, now: float) -> None:
    """Tell of the beginning or the end of an engine's hold."""
    job, why = state.jobs[attempt.id.job], engine_hold(attempt) or engine_hold(before)
    if why is None or before.is_held_in_engine == attempt.is_held_in_engine:
        return
    only, proc = job.tasks.only(attempt.id.task), ad_of(job, attempt.id.task).proc
    if attempt.is_held_in_engine:
        kind, happening, reason = EventKind.HELD, Happening.HELD, why.text
        former = Status.RUNNING if attempt.process else Status.IDLE
        proc = replace(procs.held(procs.entering(proc, former, now), why), hold=proc.hold)
    else:
        kind, happening, reason = EventKind.RELEASED, Happening.RELEASED, f"in the pool of {attempt.host}"
        proc = replace(procs.entering(proc, Status.HELD, now), last_hold=why, release_reason=reason)
    state.tell(job, kind, only, now, reason=reason)
    if job.spec.ads:
        procs.store(state, job, only, proc)
        procs.log(state, job, only, happening, now, reason=reason, hold=engine_hold(attempt))
