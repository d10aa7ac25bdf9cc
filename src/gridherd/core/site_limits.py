"""Removing the tasks that are past the site's time limits. No expression of a job's has a say in it."""

import math
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from gridherd.core import jobs
from gridherd.core.condor import queue_control
from gridherd.core.condor.ads import ad_of, classify
from gridherd.core.site_alarms import Deadline, deadline_of, ring_by
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.tasks import TaskSet

JOBS_A_TURN = 1000
# A limit stands in place of the user who has removed a task.
_REMOVER = "the site's "


def is_by_limit(outcome: Outcome) -> bool:
    return outcome.cause is Cause.DELETED and outcome.detail.startswith(_REMOVER)


def enforce(state: State, now: float) -> None:
    for id, _ in list(islice(state.limit_alarms.take_due(now), JOBS_A_TURN)):
        if job := state.jobs.get(id):
            _judge(state, job, now)


def _judge(state: State, job: LiveJob, now: float) -> None:
    job.limits_due = soonest = math.inf
    overdue: dict[Deadline, list[tuple[int, int]]] = {}
    for deadline, tasks in _deadlines(job):
        if deadline.at <= now:
            overdue.setdefault(deadline._replace(at=0), []).extend(tasks.intervals())
        else:
            soonest = min(soonest, deadline.at)
    ring_by(state, job, soonest)
    with jobs.settling_once(state, now):
        for (_, setting, attribute, seconds), spans in overdue.items():
            limit = f"{_REMOVER}{setting} ({attribute} = {seconds:.0f} s)"
            by = replace(job.owner, user=limit)
            queue_control.on_remove(
                state, job, TaskSet.of(sorted(spans)), f"The job exceeded {limit}", by, now
            )


def _deadlines(job: LiveJob) -> Iterator[tuple[Deadline, TaskSet]]:
    apart = {*job.running, *job.progress.legacies}
    yield from ((deadline_of(ad_of(job, task)), job.tasks.only(task)) for task in apart)
    yield from classify(job, job.waiting - TaskSet.of_each(apart, job.tasks.step), deadline_of)
