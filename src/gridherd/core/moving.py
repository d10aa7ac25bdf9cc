"""What people do to running attempts: suspend, resume, move, and ask for a checkpoint.

Each is a wish that is stored in the attempt. Its host is told all of them together, and again after
each reconnection. A task that moves waits again only once its host says that the old attempt is dead.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from msgspec.structs import replace

from gridherd.core import attempts, configuring
from gridherd.core.state import State
from gridherd.model.attempts import Attempt, Cause, Suspender, Wishes
from gridherd.model.checkpoints import AT_SUSPENSION
from gridherd.model.hosts import Steer
from gridherd.model.jobs import Act, Intervention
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
    checkpointing = attempt.grant.checkpointing
    if checkpointing and AT_SUSPENSION in checkpointing.occasions:
        return _evict(state, attempt, Cause.MIGRATED, by, now)
    return _wish(state, attempt, replace(attempt.wishes, suspended=True), Act.SUSPENDED, by, now)


def on_resume(state: State, attempt: Attempt, by: Identity, now: float) -> Verdict:
    return _wish(state, attempt, replace(attempt.wishes, suspended=False), Act.RESUMED, by, now)


def on_reschedule(
    state: State, attempt: Attempt, by: Identity, now: float, *, force: bool = False
) -> Verdict:
    if not (force or attempt.grant.can_move):
        return Verdict.NOT_RERUNNABLE
    return _evict(state, attempt, Cause.RESCHEDULED, by, now)


def on_checkpoint_wanted(state: State, attempt: Attempt, by: Identity, now: float) -> int:
    """Return the request's number, which the attempt's log will show as served."""
    check_can_checkpoint(state, attempt)
    wishes = replace(attempt.wishes, checkpoints=attempt.wishes.checkpoints + 1)
    _wish(state, attempt, wishes, Act.CHECKPOINT_ASKED, by, now)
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
    for attempt in [attempt for job in state.jobs.values() for attempt in job.running.values()]:
        if attempt.cleanup or all(share.host != host for share in attempt.grant.shares):
            continue
        if attempt.grant.can_move:
            _evict(
                state, attempt, Cause.MIGRATED if attempt.grant.checkpointing else Cause.RESCHEDULED, by, now
            )
        (drained.moving if attempt.grant.can_move else drained.staying).append(attempt)
    return drained


def _evict(state: State, attempt: Attempt, cause: Cause, by: Identity, now: float) -> Verdict:
    # A migration that hangs can be cut short by a plain rescheduling, but not the other way round.
    if attempt.wishes.evict is Cause.RESCHEDULED:
        return Verdict.ALREADY
    act = Act.MIGRATED if cause is Cause.MIGRATED else Act.RESCHEDULED
    return _wish(state, attempt, replace(attempt.wishes, evict=cause, suspended=False), act, by, now)


def _wish(state: State, attempt: Attempt, wishes: Wishes, act: Act, by: Identity, now: float) -> Verdict:
    if (
        wishes == attempt.wishes
        or attempt.deleted_by
        or attempt.cleanup
        or (wishes.suspended and wishes.evict)
    ):
        return Verdict.ALREADY
    by_user = frozenset({Suspender.USER} if wishes.suspended else ())
    attempts.update(state, replace(attempt, wishes=wishes, suspended_by=by_user))
    state.changes.instructions.append((attempt.host, Steer(attempt.id, wishes)))
    task = state.jobs[attempt.id.job].tasks.only(attempt.id.task)
    state.changes.interventions.append(Intervention(attempt.id.job, now, act, by.user, task))
    return Verdict.DONE
