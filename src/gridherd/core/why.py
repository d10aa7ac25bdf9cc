"""Why a job's tasks wait."""

from gridherd.core import jobs
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.reasons import AtMaxRunning, Depends, Held, InError, NotBefore, Reason


def why_waiting(state: State, job: LiveJob, now: float) -> list[Reason]:
    """There is at least one reason for as long as a task waits."""
    if not job.waiting:
        return []
    progress = job.progress
    reasons: list[Reason] = []
    if progress.in_error:
        errors = [error.outcome for error in progress.errors if error.task in progress.in_error]
        reasons.append(InError(errors[-1] if errors else _SEE_HISTORY))
    if holds := tuple(hold.value for hold, tasks in progress.holds.items() if tasks & job.waiting):
        reasons.append(Held(holds))
    if jobs.awaiting_predecessors(state, job):
        reasons += [Depends(after, tuple(sorted(ids))) for after, ids in job.awaited.items()]
    if now < (not_before := state.not_before(job)):
        reasons.append(NotBefore(not_before))
    if job.ready and (limit := state.max_running(job)) and len(job.running) >= limit:
        reasons.append(AtMaxRunning(limit))
    elif job.ready:
        reasons += state.scheduler.why_waiting(job.submission, now)
    return reasons


_SEE_HISTORY = Outcome(Cause.BAD_COMMAND, detail="`gridherd show` has the cause")
