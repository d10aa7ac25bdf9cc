"""Changing a job that has been accepted. Tasks that run keep what they were started with."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from gridherd.core import admission, jobs, routed
from gridherd.core.condor.clusters import check_cluster
from gridherd.core.state import LiveJob, State
from gridherd.model.jobs import Act, Intervention, Job
from gridherd.model.journal import EventKind
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.resources import SLOTS
from gridherd.model.spec import After, Identity, JobSpec

_WHERE_AND_WITH_WHAT = "resources queues soft_resources soft_queues master_queues reservation".split()
_LABELS_AND_TIMES = (
    *"name project account context mail_events mail_to".split(),
    *"max_running dependencies not_before priority reserve rulings".split(),
)


def on_alter(
    state: State, job: LiveJob, spec: JobSpec, by: Identity, finished: Mapping[str, Sequence[Job]], now: float
) -> None:
    if spec.ads:
        _check_for_cluster(job.spec, spec)
    spec = admission.checked(state, spec, job.owner, is_edit=True)
    if spec.ads and spec.request != job.spec.request:
        check_cluster(state, spec, job.owner, now)
    if job.running and spec.request.reservation != job.spec.request.reservation:
        raise Refused(Refusal.RESERVATION, "the advance reservation of a running job cannot be changed")
    added = replace(
        spec, dependencies=tuple(d for d in spec.dependencies if d.after in _changed_kinds(job.spec, spec))
    )
    found = admission.find_predecessors(state, added, job.owner, finished)
    _check_for_cycle(state, job, {id for jobs_by_id in found.values() for id in jobs_by_id})
    kept = {
        after: ids
        for after, ids in job.submission.predecessors.items()
        if after not in _changed_kinds(job.spec, spec)
    }

    if _as_sent(spec) != _as_sent(job.spec):
        routed.withdraw(state, job, job.progress.unfinished)
    jobs.unindex(state, job)
    job.submission = replace(job.submission, spec=spec, predecessors=kept | admission.ids_of(found))
    jobs.index(state, job)
    state.changes.submissions.append(job.submission)
    state.changes.interventions.append(
        Intervention(job.id, now, Act.ALTERED, by.user, job.tasks.everything())
    )
    state.tell(job, EventKind.EDITED, job.progress.unfinished, now)
    state.touch(job)
    for predecessor in found.get(After.SUCCESS, {}).values():
        jobs.cancel_after_failure(state, job, predecessor, now)
    jobs.settle(state, now)


def _check_for_cluster(old: JobSpec, new: JobSpec) -> None:
    """What its procs run is in their ads."""
    where = {name: getattr(new.request, name) for name in _WHERE_AND_WITH_WHAT}
    allowed = replace(
        old, request=replace(old.request, **where), **{name: getattr(new, name) for name in _LABELS_AND_TIMES}
    )
    if new != allowed or SLOTS in dict(new.request.resources):
        raise Refused(Refusal.AD, "that is in the ad of an HTCondor job; condor_qedit changes it")


def _as_sent(spec: JobSpec) -> JobSpec:
    """Without what only the master reads, which is no reason to lose a place in an engine's queue."""
    return replace(
        spec, context=spec.context_variables, mail_events="", mail_to=(), priority=0, reserve=None, rulings=()
    )


def _changed_kinds(old: JobSpec, new: JobSpec) -> set[After]:
    """A name is looked up again only in a list of dependencies that has changed."""
    return {dependency.after for dependency in set(old.dependencies) ^ set(new.dependencies)}


def _check_for_cycle(state: State, job: LiveJob, predecessors: set[int]) -> None:
    """The refusal names the job's own successor in the cycle, as Grid Engine's does."""
    if job.id in predecessors:
        raise Refused(Refusal.OWN_PREDECESSOR, job.id)
    reached, pending = {job.id}, [(job.id, 0)] if predecessors else []
    for id, through in pending:
        if id in predecessors:
            raise Refused(Refusal.CYCLE, through)
        fresh = {successor for ids in state.jobs[id].successors.values() for successor in ids} - reached
        reached |= fresh
        pending += [(successor, through or successor) for successor in sorted(fresh)]
