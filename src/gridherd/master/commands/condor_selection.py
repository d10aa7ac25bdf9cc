"""The tasks that an HTCondor command line selects."""

from collections.abc import Iterator

from gridherd.core.condor.ads import matching
from gridherd.core.state import LiveJob, State
from gridherd.dialects.htcondor.arguments import Selection
from gridherd.master.access.identity import Caller
from gridherd.model.jobs import Job
from gridherd.model.tasks import NO_TASKS, TaskSet


def task_of(job: Job, proc: int) -> TaskSet:
    task = job.tasks.first + proc * job.tasks.step
    return job.tasks.only(task) if task in job.tasks else NO_TASKS


def selected(
    state: State, selection: Selection, now: float, by: Caller | None = None
) -> Iterator[tuple[LiveJob, TaskSet]]:
    """By number. Each job is looked at only when its turn comes, and if `by` may control it."""
    constraint, clusters = selection.constraint(), set(selection.clusters)
    procs: dict[int, list[int]] = {}
    for cluster, proc in selection.procs:
        procs.setdefault(cluster, []).append(proc)
    if selection.names_jobs and not selection.owners:
        jobs = list(filter(None, map(state.queued, sorted({*clusters, *procs}))))
    else:
        jobs = state.queue()
    for job in filter(by.sees_all_of, jobs) if by else jobs:
        tasks = job.queued
        if selection.names_jobs and job.id not in clusters and job.owner.user not in selection.owners:
            tasks &= TaskSet.union(task_of(job, proc) for proc in procs.get(job.id, ()))
        if tasks and constraint:
            tasks = matching(job, tasks, constraint, now)
        if tasks:
            yield job, tasks
