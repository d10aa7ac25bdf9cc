"""Which jobs of the queue are nodes of which."""

from gridherd.core.state import LiveJob, State
from gridherd.model.condor.procs import Universe

_SCHEDULER_UNIVERSE = str(int(Universe.SCHEDULER))


def runs_beside_the_queue(job: LiveJob) -> bool:
    """As a DAG's manager does. Totals leave such a job out."""
    ads = job.submission.spec.ads
    return ads is not None and ads.by_name.get("jobuniverse") == _SCHEDULER_UNIVERSE


def lineage(state: State, job: LiveJob) -> list[LiveJob]:
    """The managers of the DAGs that it is in, the outermost first, and then the job."""
    jobs = [job]
    while (ads := job.submission.spec.ads) and (text := ads.text("dagmanjobid", 0)) and text.isdecimal():
        manager = state.queued(int(text))
        # A manager is older than its nodes, so no user's claim can make a circle.
        if manager is None or manager.id >= job.id or not runs_beside_the_queue(manager):
            break
        jobs.append(job := manager)
    return jobs[::-1]
