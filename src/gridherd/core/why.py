"""Why a job's tasks wait."""

from collections import Counter

from gridherd.core import jobs
from gridherd.core.local import place_for
from gridherd.core.offering import match_of
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.jobs import Hold
from gridherd.model.privacy import public_reason
from gridherd.model.reasons import (
    AtMaxRunning,
    Blocked,
    Depends,
    Held,
    HeldFor,
    InError,
    InLine,
    NotBefore,
    Reason,
)
from gridherd.model.tasks import NO_TASKS
from gridherd.scheduler.line import Lot

MOST_EXPLAINED = 10


def why_waiting(state: State, job: LiveJob, now: float) -> list[Reason]:
    """There is at least one reason for as long as a task waits."""
    if not job.waiting:
        return []
    progress = job.progress
    reasons: list[Reason] = []
    if progress.in_error:
        errors = [error.outcome for error in progress.errors if error.task in progress.in_error]
        reasons.append(InError(errors[-1] if errors else _SEE_HISTORY))
    if job.spec.ads:
        reasons += _held_procs(job)
    holds = (hold for hold, tasks in progress.holds.items() if tasks & job.waiting)
    if named := tuple(hold.value for hold in holds if not (job.spec.ads and hold is Hold.USER)):
        reasons.append(Held(named))
    if jobs.awaiting_predecessors(state, job):
        reasons += [Depends(after, tuple(sorted(ids))) for after, ids in job.awaited.items()]
    if now < (not_before := state.not_before(job)):
        reasons.append(NotBefore(not_before))
    if job.ready and (limit := state.max_running(job)) and len(job.running) >= limit:
        reasons.append(AtMaxRunning(limit))
    elif job.lots is not None:
        reasons += _of_lots(state, job, job.lots.counts()[:MOST_EXPLAINED], now)
    elif job.ready:
        reasons += state.scheduler.why_waiting(job.submission, now)
    return _as_seen(job, reasons)


def why_lot_waits(state: State, job: LiveJob, lot: Lot, now: float) -> list[Reason]:
    if (match := match_of(lot)).unmet:
        return _as_seen(job, list(map(Blocked, match.unmet)))
    if match.local:
        return [Blocked(place) if isinstance(place := place_for(state, job), str) else InLine(None)]
    return _as_seen(job, state.scheduler.why_waiting(job.submission, now, lot))


def _as_seen(job: LiveJob, reasons: list[Reason]) -> list[Reason]:
    return list(map(public_reason, reasons)) if job.submission.is_public else reasons


def _of_lots(state: State, job: LiveJob, lots: list[tuple[Lot, int]], now: float) -> list[Reason]:
    return list(dict.fromkeys(reason for lot, _ in lots for reason in why_lot_waits(state, job, lot, now)))


def _held_procs(job: LiveJob) -> list[Reason]:
    held = job.progress.holds.get(Hold.USER, NO_TASKS) & job.waiting
    holds = Counter(job.procs[task].hold for task in job.tasks.each(held))
    return [HeldFor(why.text, why.code, count) for why, count in holds.most_common(MOST_EXPLAINED) if why]


_SEE_HISTORY = Outcome(Cause.BAD_COMMAND, detail="`gridherd show` has the cause")
