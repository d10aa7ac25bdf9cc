"""Rebuilding the state from the spool, through the same functions that live events use."""

from gridherd.core import attempts, hosts, jobs
from gridherd.core.state import State
from gridherd.model.changes import Stored


def restore(stored: Stored, now: float) -> State:
    state = State(stored.last_job_id)
    for facts in stored.hosts:
        hosts.enter(state, facts)
    for job in sorted(stored.jobs, key=lambda job: job.id):
        jobs.enter(state, job)
    for attempt in stored.running:
        state.scheduler.book(attempt.grant)
        attempts.enter(state, attempt)
    jobs.settle(state, now)
    return state
