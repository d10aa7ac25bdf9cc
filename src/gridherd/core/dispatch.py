"""Time passing: alarms go off, and the scheduler starts what it can."""

from heapq import heappop

from gridherd.core import advance, attempts, jobs, site_limits
from gridherd.core.condor import policy
from gridherd.core.condor.local import start_local
from gridherd.core.state import State
from gridherd.core.suspension import settle_suspensions
from gridherd.core.why import why_waiting
from gridherd.model.attempts import Cause, Outcome


def on_tick(state: State, now: float) -> float:
    """Call after any burst of events. Return when to call again if nothing happens."""
    while state.job_alarms and state.job_alarms[0][0] <= now:
        state.unsettle([heappop(state.job_alarms)[1]])
    while state.host_alarms and state.host_alarms[0][0] <= now:
        host = state.hosts.get(heappop(state.host_alarms)[1])
        if host and host.retry_at <= now:
            host.trouble = None
            state.note_host(host)
    reservation_ends = advance.on_time_passed(state, now)
    site_limits.enforce(state, now)
    policy.enforce(state, now)
    start_local(state, now)
    jobs.settle(state, now)
    settle_suspensions(state, now)
    # An immediate job has only this pass.
    plan = state.scheduler.plan(now, in_full=bool(state.immediate))
    for booking in plan.starts:
        if not attempts.start(state, booking, now):
            # Its slots are free again.
            plan.wake_at = now
    settle_suspensions(state, now)
    _turn_away_immediate(state, now)
    jobs.settle(state, now)
    alarms = (heap[0][0] for heap in (state.job_alarms, state.host_alarms) if heap)
    return min(
        plan.wake_at,
        policy.next_due(state, now),
        max(state.limit_alarms.next, now),
        reservation_ends,
        *alarms,
    )


def _turn_away_immediate(state: State, now: float) -> None:
    while state.immediate:
        if (job := state.jobs.get(state.immediate.pop())) and job.waiting:
            reasons = "; ".join(map(str, why_waiting(state, job, now)))
            jobs.drop_waiting(state, job, job.waiting, Outcome(Cause.NOT_SCHEDULED, detail=reasons), now)
