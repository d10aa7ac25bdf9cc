"""Rebuilding the state from the spool, through the same functions that live events use."""

from gridherd.core import attempts, hosts, jobs, parts
from gridherd.core.condor import procs
from gridherd.core.state import State
from gridherd.model.changes import Stored
from gridherd.model.condor.procs import Proc
from gridherd.model.jobs import Job
from gridherd.model.settings import Settings, putting
from gridherd.model.settings.defaults import DEFAULTS
from gridherd.model.tasks import TaskSet
from gridherd.scheduler.scheduler import Scheduler


def restore(stored: Stored, now: float) -> State:
    settings = Settings().edited(putting(*(stored.settings or DEFAULTS)))
    state = State(settings, Scheduler(settings, stored.usage), stored.last_job_id)
    if not stored.settings:
        state.changes.settings = putting(*DEFAULTS)
    for known in stored.hosts:
        hosts.enter(state, known)
    state.follow_routes()
    for record in sorted(stored.jobs, key=lambda record: record.id):
        _enter(state, record, stored.procs.get(record.id, {}))
    for job in state.jobs.values():
        jobs.index(state, job)
    for attempt in sorted(stored.running, key=lambda attempt: attempt.started_at):
        if attempt.part:
            parts.enter(state, attempt)
            continue
        submission = state.jobs[attempt.id.job].submission
        booking = state.scheduler.resume(
            submission, attempt.grant, attempt.started_at, waits=attempt.waits_in_engine
        )
        attempts.enter(state, attempt, booking)
    state.unsettled_hosts.update(state.hosts)
    jobs.settle(state, now)
    return state


def _enter(state: State, record: Job, records: dict[int, Proc]) -> None:
    job = jobs.enter(state, record)
    if records:
        job.procs, job.kept = records, TaskSet.of_each(task for task, proc in records.items() if proc.kept)
        job.has_policy |= any(proc.edits for proc in records.values())
        procs.note_changed(state, job, job.kept)
    if not job.progress.unfinished:
        state.lingering[job.id] = state.jobs.pop(job.id)
