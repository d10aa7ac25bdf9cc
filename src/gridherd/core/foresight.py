"""The attempts that a route would be given for tasks that still wait here."""

from gridherd.core import attempts
from gridherd.core.condor.ads import ad_of
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Attempt
from gridherd.model.tasks import TaskSet
from gridherd.scheduler.shape import Kind


def foreseen(state: State, job: LiveJob, tasks: TaskSet, now: float) -> list[Attempt]:
    """For those that would go together with the first. Raises `CannotStart`."""
    found: list[Attempt] = []
    for task in job.tasks.each(tasks):
        request = state.wants.of(ad_of(job, task), now).request if job.spec.ads else None
        grant = state.scheduler.routed_grant(job.submission, Kind.of(job.spec, job.owner, request), now)
        if grant is None or (found and grant != found[0].grant):
            break
        found.append(attempts.next_attempt(state, job, task, grant, now))
    return found
