"""Rebuilding the state from the spool, through the same functions that live events use."""

from gridherd.core import attempts, hosts, jobs, parts
from gridherd.core.state import State
from gridherd.model.changes import Stored
from gridherd.model.defaults import DEFAULTS
from gridherd.model.settings import Settings, putting
from gridherd.scheduler.scheduler import Scheduler


def restore(stored: Stored, now: float) -> State:
    settings = Settings().edited(putting(*(stored.settings or DEFAULTS)))
    state = State(settings, Scheduler(settings, stored.usage), stored.last_job_id)
    if not stored.settings:
        state.changes.settings = putting(*DEFAULTS)
    for known in stored.hosts:
        hosts.enter(state, known)
    for job in [jobs.enter(state, record) for record in sorted(stored.jobs, key=lambda record: record.id)]:
        jobs.index(state, job)
    for attempt in sorted(stored.running, key=lambda attempt: attempt.started_at):
        if attempt.part:
            parts.enter(state, attempt)
            continue
        submission = state.jobs[attempt.id.job].submission
        attempts.enter(state, attempt, state.scheduler.resume(submission, attempt.grant, attempt.started_at))
    state.unsettled_hosts.update(state.hosts)
    jobs.settle(state, now)
    return state
