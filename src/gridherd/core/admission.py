"""Checking a job and accepting it, in the same way for every client."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from gridherd.core import advance, jobs, site
from gridherd.core.condor.clusters import check_cluster, note_submitted, on_reserve_id
from gridherd.core.grid_users import signed
from gridherd.core.requests import check_routable, completed
from gridherd.core.state import LiveJob, State
from gridherd.model.interning import share_submission
from gridherd.model.jobs import Hold, Job, Progress, Submission
from gridherd.model.journal import EventKind
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import After, Identity, JobSpec
from gridherd.model.tasks import SINGLE
from gridherd.scheduler.shape import Kind

MAX_TASKS = 10_000_000
# With ".o", the job's number and the task's, it must still be a file name.
MAX_NAME_BYTES = 220
MAX_CONTEXT_BYTES = 2**20
# To a mailer, other first characters would mean an option, a file or a command.
_MAIL_ADDRESS = re.compile(r"\w[\w.+=%'-]{0,200}(@[\w.-]{1,255})?")


@dataclass(frozen=True, slots=True)
class Submit:
    spec: JobSpec
    owner: Identity
    request_key: str
    # Finished jobs are not in memory, so the caller looks up those that dependencies on success name.
    finished: Mapping[str, Sequence[Job]] = field(default_factory=dict)
    # Refuse it, if it could never run on the cluster as it is.
    must_fit: bool = False
    # The number that was reserved for this request.
    id: int | None = None


@dataclass(frozen=True, slots=True)
class Admission:
    """A job that has passed its checks."""

    job: Job
    predecessors: dict[After, dict[int, Job]]

    def numbered(self, id: int) -> "Admission":
        return Admission(Job(replace(self.job.submission, id=id), self.job.progress), self.predecessors)


def on_submit(state: State, event: Submit, now: float) -> LiveJob:
    owner = event.owner
    if known := state.jobs_by_request.get((owner.uid, event.request_key)):
        return state.jobs[known]
    admitted = check(state, event, now)
    id = on_reserve_id(state, owner, event.request_key)
    del state.reserved_ids[owner.uid, event.request_key]
    if event.id not in (None, id):
        raise Refused(Refusal.AD, f"job rejected: the number {event.id} is no longer reserved for it")
    return accept(state, admitted.numbered(id), now)


def check(state: State, event: Submit, now: float, pending: State | None = None) -> Admission:
    """`pending` holds jobs that will be accepted just before this one. Raises `Refused`."""
    spec = checked(state, event.spec, event.owner)
    owner = replace(event.owner, grid=None) if event.owner.grid else event.owner
    _check_room(state, owner, pending)
    # An advance reservation never grows, so waiting in it could not help.
    if event.must_fit or spec.request.reservation:
        check_fit(state, spec, owner)
    predecessors = find_predecessors(state, spec, owner, event.finished, pending)

    if spec.ads:
        check_cluster(state, spec, owner, now)
    ancestors = _ancestors(state, spec, owner)
    submission = Submission(0, owner, now, spec, event.request_key, ids_of(predecessors), ancestors)
    tasks = (spec.array or SINGLE).everything()
    return Admission(Job(submission, Progress(tasks, {Hold.USER: tasks} if spec.held else {})), predecessors)


def accept(state: State, admitted: Admission, now: float) -> LiveJob:
    share_submission(admitted.job.submission)
    job = jobs.enter(state, admitted.job)
    jobs.index(state, job)
    if job.spec.ads:
        note_submitted(state, job, now)
    state.changes.submissions.append(job.submission)
    state.tell(job, EventKind.SUBMITTED, job.progress.unfinished, now)
    state.tell(job, EventKind.HELD, job.held, now, reason="submitted on hold")
    state.touch(job)
    for predecessor in admitted.predecessors.get(After.SUCCESS, {}).values():
        jobs.cancel_after_failure(state, job, predecessor, now)
    jobs.settle(state, now)
    return job


def checked(state: State, spec: JobSpec, owner: Identity, *, is_edit: bool = False) -> JobSpec:
    """The job as the cluster would take it. Raises `Refused`."""
    check_text(spec := signed(spec, owner))
    _check_array(spec, min(state.settings.cluster.max_aj_tasks or MAX_TASKS, MAX_TASKS))
    spec = completed(state, (site.uphold if is_edit else site.admit)(state.settings, spec, owner), owner)
    if spec.request.reservation is not None:
        advance.check_admitted(state, spec, owner)
    # What a cluster asks for is in its ads.
    if not spec.ads:
        check_routable(state, Kind.of(spec, owner))
    return spec


def check_fit(state: State, spec: JobSpec, owner: Identity) -> None:
    if reasons := state.scheduler.why_never(Kind.of(spec, owner)):
        raise Refused(Refusal.NO_SUITABLE_QUEUE, "\n".join(map(str, reasons)))


def ids_of(predecessors: dict[After, dict[int, Job]]) -> dict[After, tuple[int, ...]]:
    return {after: tuple(sorted(found)) for after, found in predecessors.items() if found}


def _ancestors(state: State, spec: JobSpec, owner: Identity) -> tuple[int, ...]:
    parent = state.jobs.get(spec.origin.job or 0)
    if parent is None or not parent.running or parent.owner.uid != owner.uid:
        return ()
    return parent.id, *(id for id in parent.submission.ancestors if id in state.jobs)


def _check_room(state: State, owner: Identity, pending: State | None) -> None:
    limits, more = state.settings.cluster, len(pending.jobs) if pending else 0
    if 0 < limits.max_jobs <= len(state.jobs) + more:
        raise Refused(Refusal.TOO_MANY_JOBS, f"{limits.max_jobs} jobs are allowed per cluster")
    if 0 < limits.max_u_jobs <= (count := state.job_counts[owner.user] + more):
        allowed = f"{limits.max_u_jobs} jobs are allowed per user (current job count: {count})"
        raise Refused(Refusal.TOO_MANY_JOBS, allowed)


def check_text(spec: JobSpec) -> None:
    if not 0 < len(spec.name.encode(errors="replace")) <= MAX_NAME_BYTES:
        raise Refused(Refusal.NAME, f"must be 1 to {MAX_NAME_BYTES} bytes long")
    if "/" in spec.name:
        raise Refused(Refusal.NAME, "may not hold a slash")
    # These go into records that are split at colons and line ends.
    for what, label in ("a name", spec.name), ("an account", spec.account), ("a project", spec.project):
        if label and (":" in label or not label.isprintable()):
            raise Refused(Refusal.LABEL, what)
    if sum(len(name) + len(value) for name, value in spec.context.items()) > MAX_CONTEXT_BYTES:
        raise Refused(Refusal.CONTEXT_SIZE, MAX_CONTEXT_BYTES)
    for address in spec.mail_to:
        if not _MAIL_ADDRESS.fullmatch(address):
            raise Refused(Refusal.MAIL_ADDRESS, address)
    for name in (*spec.environment, *spec.context_variables):
        if not name or "=" in name:
            raise Refused(Refusal.VARIABLE, name)
    for what, texts in {
        "the command line": (spec.command, *spec.arguments),
        "the environment": (*spec.environment, *spec.environment.values(), *spec.origin.variables.values()),
        "the context": (*spec.context, *spec.context.values()),
        "a path": (
            spec.directory or "",
            *(
                path
                for paths in (spec.shell, spec.stdin, spec.stdout, spec.stderr)
                for path in paths.values()
            ),
        ),
    }.items():
        if "\0" in "".join(texts):
            raise Refused(Refusal.NUL_BYTE, what)


def _check_array(spec: JobSpec, most_tasks: int) -> None:
    if spec.array and spec.array.first < 1:
        raise Refused(Refusal.TASK_ZERO)
    if spec.array and len(spec.array) > most_tasks:
        raise Refused(Refusal.TOO_MANY_TASKS, most_tasks)
    if spec.array and spec.request.immediate:
        raise Refused(Refusal.LAYOUT, "an array cannot be started with -now y")
    if spec.max_running and not spec.array:
        raise Refused(Refusal.MAX_RUNNING)


def find_predecessors(
    state: State,
    spec: JobSpec,
    owner: Identity,
    finished: Mapping[str, Sequence[Job]],
    pending: State | None = None,
) -> dict[After, dict[int, Job]]:
    predecessors: dict[After, dict[int, Job]] = {}
    for dependency in spec.dependencies:
        found: list[Job] = list(state.find(dependency.reference, owner.user))
        found += pending.find(dependency.reference, owner.user) if pending else ()
        if dependency.after is After.SUCCESS:
            found += finished.get(dependency.reference, ())
            if not found:
                raise Refused(Refusal.UNKNOWN_PREDECESSOR, dependency.reference)
        elif dependency.after is After.SAME_TASK:
            _check_same_range(spec, found)
        predecessors.setdefault(dependency.after, {}).update((job.id, job) for job in found)
    return predecessors


def _check_same_range(spec: JobSpec, predecessors: list[Job]) -> None:
    if not (own := spec.array):
        raise Refused(Refusal.NOT_AN_ARRAY)
    for job in predecessors:
        if not (other := job.spec.array) or (other.first, other.last) != (own.first, own.last):
            raise Refused(Refusal.OTHER_RANGE)
