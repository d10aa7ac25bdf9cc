"""Why a job's tasks wait."""

from collections import Counter
from itertools import islice

from gridherd.core import jobs
from gridherd.core.condor.local import place_for
from gridherd.core.condor.offering import match_of
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.jobs import Hold
from gridherd.model.privacy import public_reason
from gridherd.model.reasons import (
    AtMaxRunning,
    Blocked,
    Closed,
    Depends,
    Held,
    HeldFor,
    InEngine,
    InError,
    InLine,
    NotBefore,
    Reason,
)
from gridherd.model.tasks import NO_TASKS
from gridherd.scheduler.line import Lot

MOST_EXPLAINED = 10
IDS_NAMED = 3


def why_waiting(state: State, job: LiveJob, now: float) -> list[Reason]:
    """There is at least one reason for as long as a task waits, here or in a route's engine."""
    reasons = _in_engines(state, job)
    if not job.waiting:
        return _as_seen(job, reasons)
    progress = job.progress
    if progress.in_error:
        errors = [error.outcome for error in progress.errors if error.task in progress.in_error]
        reasons.append(InError(errors[-1] if errors else _SEE_HISTORY))
    if job.spec.ads:
        reasons += _held_procs(job)
    holds = (hold for hold, tasks in progress.holds.items() if tasks & job.waiting)
    if named := tuple(hold.value for hold in holds if not (job.spec.ads and hold is Hold.USER)):
        reasons.append(Held(named))
    if jobs.awaiting_predecessors(state, job, job.waiting):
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


def _in_engines(state: State, job: LiveJob) -> list[Reason]:
    alike: dict[tuple[str, str, bool, bool], list[str]] = {}
    for attempt in job.running.values():
        if standing := attempt.standing:
            key = attempt.host, standing.reason, standing.held, standing.engine_id is None
            alike.setdefault(key, []).append(standing.engine_id or "")
    reasons: list[Reason] = [
        InEngine(route, len(ids), tuple(filter(None, ids[:IDS_NAMED])), reason, held)
        for (route, reason, held, _), ids in islice(alike.items(), MOST_EXPLAINED)
    ]
    # With tasks that are ready, the scheduler says this.
    for route in () if job.ready else sorted({key[0] for key in alike}):
        if why := state.hosts[route].why_closed:
            reasons.append(Closed((route,), why))
    return reasons


def _held_procs(job: LiveJob) -> list[Reason]:
    held = job.progress.holds.get(Hold.USER, NO_TASKS) & job.waiting
    holds = Counter(job.procs[task].hold for task in job.tasks.each(held))
    return [HeldFor(why.text, why.code, count) for why, count in holds.most_common(MOST_EXPLAINED) if why]


_SEE_HISTORY = Outcome(Cause.BAD_COMMAND, detail="`gridherd show` has the cause")
