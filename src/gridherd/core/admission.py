"""Checking a job and accepting it, in the same way for every client."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gridherd.core import jobs
from gridherd.core.state import LiveJob, State
from gridherd.model.jobs import Hold, Job, Progress, Submission
from gridherd.model.patterns import matches_instance
from gridherd.model.quantities import parse_duration
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import After, Identity, JobSpec, Request
from gridherd.model.tasks import SINGLE
from gridherd.scheduler import QUEUE

MAX_TASKS = 10_000_000
# With ".o", the job's number and the task's, it must still be a file name.
MAX_NAME_BYTES = 220


@dataclass(frozen=True, slots=True)
class Submit:
    spec: JobSpec
    owner: Identity
    request_key: str
    # Finished jobs are not in memory, so the caller looks up those that dependencies on success name.
    finished: Mapping[str, Sequence[Job]] = field(default_factory=dict)


def on_submit(state: State, event: Submit, now: float) -> LiveJob:
    if known := state.jobs_by_request.get((event.owner.uid, event.request_key)):
        return state.jobs[known]
    spec = event.spec
    _check_text(spec)
    _check_array(spec)
    _check_request(state, spec.request)
    predecessors = _find_predecessors(state, event)

    state.last_job_id += 1
    ids = {after: tuple(sorted(found)) for after, found in predecessors.items() if found}
    submission = Submission(state.last_job_id, event.owner, now, spec, event.request_key, ids)
    tasks = (spec.array or SINGLE).everything()
    job = jobs.enter(state, Job(submission, Progress(tasks, {Hold.USER: tasks} if spec.held else {})))
    state.changes.submissions.append(submission)
    state.touch(job)
    for predecessor in predecessors.get(After.SUCCESS, {}).values():
        jobs.cancel_after_failure(state, job, predecessor, now)
    jobs.settle(state, now)
    return job


def _check_text(spec: JobSpec) -> None:
    if not 0 < len(spec.name.encode(errors="replace")) <= MAX_NAME_BYTES:
        raise Refused(Refusal.NAME, f"must be 1 to {MAX_NAME_BYTES} bytes long")
    if "/" in spec.name:
        raise Refused(Refusal.NAME, "may not hold a slash")
    # These go into records that are split at colons and line ends.
    for what, label in ("a name", spec.name), ("an account", spec.account), ("a project", spec.project):
        if label and (":" in label or not label.isprintable()):
            raise Refused(Refusal.LABEL, what)
    for name in spec.environment:
        if not name or "=" in name:
            raise Refused(Refusal.VARIABLE, name)
    for what, texts in {
        "the command line": (spec.command, *spec.arguments),
        "the environment": (*spec.environment, *spec.environment.values(), *spec.origin.variables.values()),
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


def _check_array(spec: JobSpec) -> None:
    if spec.array and spec.array.first < 1:
        raise Refused(Refusal.TASK_ZERO)
    if spec.array and len(spec.array) > MAX_TASKS:
        raise Refused(Refusal.TOO_MANY_TASKS, MAX_TASKS)
    if spec.max_running and not spec.array:
        raise Refused(Refusal.MAX_RUNNING)


def _check_request(state: State, request: Request) -> None:
    for pattern in request.queues:
        if not any(matches_instance(pattern, QUEUE, host) for host in state.hosts):
            raise Refused(Refusal.UNKNOWN_QUEUE, pattern)
    for name, value in request.resources:
        if name not in ("h_rt", "s_rt"):
            raise Refused(Refusal.UNKNOWN_RESOURCE, name)
        try:
            parse_duration(value)
        except ValueError as error:
            raise Refused(Refusal.RESOURCE_VALUE, f'"{name}" is not a time value\n{error}') from None


def _find_predecessors(state: State, event: Submit) -> dict[After, dict[int, Job]]:
    predecessors: dict[After, dict[int, Job]] = {}
    for dependency in event.spec.dependencies:
        found: list[Job] = list(state.find(dependency.reference, event.owner.user))
        if dependency.after is After.SUCCESS:
            found += event.finished.get(dependency.reference, ())
            if not found:
                raise Refused(Refusal.UNKNOWN_PREDECESSOR, dependency.reference)
        elif dependency.after is After.SAME_TASK:
            _check_same_range(event.spec, found)
        predecessors.setdefault(dependency.after, {}).update((job.id, job) for job in found)
    return predecessors


def _check_same_range(spec: JobSpec, predecessors: list[Job]) -> None:
    if not (own := spec.array):
        raise Refused(Refusal.NOT_AN_ARRAY)
    for job in predecessors:
        if not (other := job.spec.array) or (other.first, other.last) != (own.first, own.last):
            raise Refused(Refusal.OTHER_RANGE)
