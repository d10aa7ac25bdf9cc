"""Time passing: alarms go off, and the scheduler starts what it can."""

from heapq import heappop

from gridherd.core import attempts, jobs
from gridherd.core.state import State


def on_tick(state: State, now: float) -> float:
    """Call after any burst of events. Return when to call again if nothing happens."""
    while state.job_alarms and state.job_alarms[0][0] <= now:
        state.unsettle([heappop(state.job_alarms)[1]])
    while state.host_alarms and state.host_alarms[0][0] <= now:
        host = state.hosts[heappop(state.host_alarms)[1]]
        if host.retry_at <= now:
            host.trouble = None
            state.scheduler.set_host(host.facts, host.why_closed)
    jobs.settle(state, now)

    plan = state.scheduler.plan(now)
    for booking in plan.starts:
        attempts.start(state, booking, now)
    jobs.settle(state, now)
    return min([plan.wake_at, *(alarms[0][0] for alarms in (state.job_alarms, state.host_alarms) if alarms)])
