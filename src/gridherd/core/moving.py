"""What people do to running attempts: suspend, resume, move, and ask for a checkpoint.

Each is a wish that is stored in the attempt. Its host is told all of them together, and again after
each reconnection. A task that moves waits again only once its host says that the old attempt is dead.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from msgspec.structs import replace

from gridherd.core import configuring, parts, routed
from gridherd.core.condor import procs
from gridherd.core.state import State
from gridherd.model.attempts import Attempt, Cause, Suspender, Wishes
from gridherd.model.changes import Occasion
from gridherd.model.checkpoints import AT_SUSPENSION
from gridherd.model.hosts import Steer
from gridherd.model.jobs import Act, Intervention
from gridherd.model.journal import EventKind
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import Disabled, putting
from gridherd.model.spec import Identity


class Verdict(Enum):
    DONE = auto()
    ALREADY = auto()
    NOT_RERUNNABLE = auto()


@dataclass(slots=True)
class Drained:
    moving: list[Attempt] = field(default_factory=list)
    staying: list[Attempt] = field(default_factory=list)


def on_suspend(state: State, attempt: Attempt, by: Identity, now: float) -> Verdict:
    return suspend(state, attempt, Suspender.USER, by.user, now)


def on_resume(state: State, attempt: Attempt, by: Identity, now: float) -> Verdict:
    return resume(state, attempt, Suspender.USER, by.user, now)


def suspend(state: State, attempt: Attempt, suspender: Suspender, by: str, now: float) -> Verdict:
    if attempt.waits_in_engine:
        if suspender is Suspender.QUEUE:
            routed.withdraw_attempt(state, attempt)
        return Verdict.ALREADY
    checkpointing = attempt.grant.checkpointing
    if checkpointing and AT_SUSPENSION in checkpointing.occasions:
        return _evict(state, attempt, Cause.MIGRATED, by, now)
    if attempt.wishes.evict:
        return Verdict.ALREADY
    return _wish(state, attempt, attempt.wishes, attempt.suspended_by | {suspender}, Act.SUSPENDED, by, now)


def resume(state: State, attempt: Attempt, suspender: Suspender, by: str, now: float) -> Verdict:
    """It goes on once neither a person nor a queue keeps it suspended."""
    return _wish(state, attempt, attempt.wishes, attempt.suspended_by - {suspender}, Act.RESUMED, by, now)


def on_reschedule(
    state: State, attempt: Attempt, by: Identity, now: float, *, force: bool = False, held: bool = False
) -> Verdict:
    if state.jobs[attempt.id.job].spec.session or not (force or attempt.grant.can_move):
        return Verdict.NOT_RERUNNABLE
    return _evict(state, attempt, Cause.RESCHEDULED, by.user, now, held=held)


def on_checkpoint_wanted(state: State, attempt: Attempt, by: Identity, now: float) -> int:
    """Return the request's number, which the attempt's log will show as served."""
    check_can_checkpoint(state, attempt)
    wishes = replace(attempt.wishes, checkpoints=attempt.wishes.checkpoints + 1)
    _wish(state, attempt, wishes, attempt.suspended_by, Act.CHECKPOINT_ASKED, by.user, now)
    return wishes.checkpoints


def check_can_checkpoint(state: State, attempt: Attempt) -> None:
    label, how = state.jobs[attempt.id.job].label(attempt.id.task), attempt.grant.checkpointing
    if how is None:
        raise Refused(Refusal.NO_CHECKPOINT, f"job {label} was not started with -ckpt")
    if not (how.save or how.sends_signal):
        raise Refused(Refusal.NO_CHECKPOINT, f'"{how.name}" has no ckpt_command or signal for its interface')
    if attempt.wishes.suspended or attempt.is_leaving:
        raise Refused(Refusal.NO_CHECKPOINT, f"job {label} is suspended, or is about to stop")


def on_drain(state: State, host: str, by: Identity, now: float) -> Drained:
    """Disable the host's queues, and move off it the attempts that can start again."""
    catalog, drained = state.scheduler.catalog, Drained()
    instances = [catalog.instances[number].name for number in catalog.on_host.get(host, ())]
    configuring.apply(state, putting(*map(Disabled, instances)))
    for attempt in map(state.attempt, sorted(state.hosts[host].shares)):
        if attempt is None or attempt.cleanup:
            continue
        if attempt.grant.can_move:
            cause = Cause.MIGRATED if attempt.grant.checkpointing else Cause.RESCHEDULED
            _evict(state, attempt, cause, by.user, now)
        (drained.moving if attempt.grant.can_move else drained.staying).append(attempt)
    return drained


def _evict(
    state: State, attempt: Attempt, cause: Cause, by: str, now: float, *, held: bool = False
) -> Verdict:
    # A migration that hangs can be cut short by a plain rescheduling, but not the other way round.
    if attempt.wishes.evict is Cause.RESCHEDULED:
        return Verdict.ALREADY
    act = Act.MIGRATED if cause is Cause.MIGRATED else Act.RESCHEDULED
    return _wish(state, attempt, replace(attempt.wishes, evict=cause, held=held), frozenset(), act, by, now)


def _wish(
    state: State,
    attempt: Attempt,
    wishes: Wishes,
    suspenders: frozenset[Suspender],
    act: Act,
    by: str,
    now: float,
) -> Verdict:
    wishes = replace(wishes, suspended=bool(suspenders))
    changed, job = replace(attempt, wishes=wishes, suspended_by=suspenders), state.jobs[attempt.id.job]
    if wishes.evict:
        parts.kill_outlasting(state, attempt, by)
    if changed == attempt or attempt.deleted_by or attempt.cleanup or attempt.result:
        return Verdict.ALREADY
    state.store(changed)
    state.instruct(attempt.host, Steer(attempt.id, wishes))
    state.changes.interventions.append(Intervention(job.id, now, act, by, job.tasks.only(attempt.id.task)))
    if wishes.suspended != attempt.wishes.suspended:
        procs.note_suspension(state, job, changed, now)
        kind = EventKind.SUSPENDED if wishes.suspended else EventKind.RESUMED
        state.tell(job, kind, job.tasks.only(attempt.id.task), now)
        parts.follow_suspension(state, changed)
        state.notify(job, Occasion.SUSPENDED if wishes.suspended else Occasion.RESUMED, changed)
    return Verdict.DONE
