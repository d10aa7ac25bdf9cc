"""Finding a place to run `clean_command` for a task that is deleted between two attempts."""

from gridherd.core import attempts
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Cleanup, Grant, Outcome, Share
from gridherd.model.checkpoints import NO_LEGACY
from gridherd.model.settings import CheckpointEnvironment
from gridherd.model.tasks import TaskSet
from gridherd.scheduler.bookings import checkpointing_for
from gridherd.scheduler.catalog import Instance


def start_cleaning(state: State, job: LiveJob, tasks: TaskSet, outcome: Outcome, now: float) -> list[int]:
    """Return those of the waiting tasks that are now being cleaned up after."""
    name = job.spec.request.checkpointing
    environment = state.settings.all(CheckpointEnvironment).get(name or "")
    started = []
    for task in job.tasks.each(tasks & job.progress.runs.counted) if environment else ():
        instance = _place_for(state, str(name), job.progress.legacies.get(task, NO_LEGACY).last_host)
        how = checkpointing_for(state.settings, job.spec, instance.values) if instance else None
        if instance and how and how.clean:
            like = Grant(
                (Share(instance.queue, instance.host, 0),), checkpointing=how, tmp=instance.values.tmpdir
            )
            attempts.launch_cleanup(state, job, task, like, Cleanup(outcome), now)
            started.append(task)
    return started


def _place_for(state: State, environment: str, last_host: str | None) -> Instance | None:
    """Any host will do that could have restarted it, but its last checkpoint's is the surest."""
    usable = [
        instance
        for instance in state.scheduler.catalog.instances
        if environment in instance.values.ckpt_list and not state.hosts[instance.host].why_closed
    ]
    return min(usable, key=lambda instance: instance.host != last_host, default=None)
