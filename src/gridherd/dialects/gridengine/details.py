"""One job in full, as text: `qstat -j` and `qsub -verify`."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.parallel import format_slots
from gridherd.dialects.gridengine.ranges import format_range
from gridherd.dialects.gridengine.text import RULE, Clock, one_line
from gridherd.model.accounting import DEFAULT_ACCOUNT
from gridherd.model.attempts import Cause, Outcome, PastAttempt
from gridherd.model.reasons import Reason, say_outcome
from gridherd.model.settings import CheckpointEnvironment
from gridherd.model.spec import After, HostPaths, Identity, JobSpec

# A label and its value. One without a value is left out.
Field = tuple[str, object]

# The one label that Grid Engine pads differently.
_PE_LABEL = "parallel environment"
# The events that send mail, in Grid Engine's order and with its codes.
MAIL_BITS = {"a": 2**18, "b": 2**19, "e": 2**20, "s": 2**22}
_YES_OR_NO = {True: "y", False: "n", None: None}
_ORIGIN_LABELS = {
    "HOME": "home",
    "LOGNAME": "log_name",
    "PATH": "path",
    "SHELL": "shell",
    "TZ": "tz",
    "MAIL": "mail",
}


def job_details(
    job: LiveJob,
    reasons: Sequence[Reason],
    pasts: Sequence[PastAttempt],
    clock: Clock,
    *,
    binding: bool = True,
    checkpointing: CheckpointEnvironment | None = None,
) -> str:
    spec = replace(
        job.spec,
        account=job.spec.account or DEFAULT_ACCOUNT,
        checkpoint_occasions=job.spec.checkpoint_occasions or (checkpointing.when if checkpointing else None),
    )
    fields: list[Field] = [
        ("job_number", job.id),
        ("exec_file", f"job_scripts/{job.id}"),
        ("submission_time", clock.long(job.submission.submitted_at)),
        *_requested(spec, job.owner, clock),
        ("env_list", _joined(f"{name}={value or 'NONE'}" for name, value in spec.environment.items())),
        ("job_args", _joined(spec.arguments)),
        ("master hard queue_list", _joined(spec.request.master_queues)),
        ("script_file", spec.command),
        *_parallel(spec),
        ("project", spec.project),
        ("jid_predecessor_list (req)", _joined(requested_predecessors(spec))),
        ("jid_predecessor_list", _joined(linked(job.awaited))),
        ("jid_successor_list", _joined(linked(job.successors))),
        ("ja_ad_predecessor_list", _joined(linked(job.awaited, by_task=True))),
        ("ja_ad_successor_list", _joined(linked(job.successors, by_task=True))),
        ("ar_id", spec.request.reservation),
        *_array(spec),
        ("binding", "NONE" if binding else None),
        ("job_type", _job_type(spec)),
    ]
    fields += _history(job, pasts)
    fields += _routed(job)
    for error in job.progress.errors:
        if error.task in job.progress.in_error:
            fields.append((f"error reason{error.task:11}", f"  {error_reason(error.outcome)}"))
    fields += [("scheduling info" * (not count), reason) for count, reason in enumerate(reasons)]
    return f"{RULE}\n{_format(fields)}"


def verification(spec: JobSpec, owner: Identity, clock: Clock) -> str:
    variables = (f"{name}={value}" if value else name for name, value in spec.environment.items())
    before = [
        ("job_number", "unassigned"),
        *_requested(spec, owner, clock),
        ("verify", "-verify"),
        ("env_list", _joined(variables)),
        ("job_args", _joined(spec.arguments)),
        ("master hard queue_list", _joined(spec.request.master_queues)),
        ("script_size", spec.script and len(spec.script.encode(errors="surrogateescape"))),
        ("script_file", spec.command),
    ]
    after = [
        *_parallel(spec),
        ("project", spec.project),
        ("jid_predecessor_list (req)", _joined(requested_predecessors(spec))),
        ("ar_id", spec.request.reservation),
        *_array(spec),
        ("job_type", _job_type(spec)),
    ]
    script = f"{'script_ptr:':23}\n{spec.script}\n" if spec.script else ""
    return _format(before) + script + _format(after)


def error_reason(outcome: Outcome) -> str:
    if outcome.cause is not Cause.ASKED_FOR_ERROR:
        return f"error: {outcome.detail}"
    # With a detail, it was a prolog or an epilog that asked.
    return outcome.detail or f"exit_status of job start = {outcome.exit_code}"


def recipients(spec: JobSpec, owner: Identity) -> list[tuple[str, str]]:
    """Each user, and their host if the address has one."""
    return [address.partition("@")[::2] for address in spec.mail_to] or [(owner.user, spec.origin.host)]


def requested_predecessors(spec: JobSpec) -> list[str]:
    return [wanted.reference for wanted in spec.dependencies if wanted.after is not After.SAME_TASK]


def linked(links: dict[After, set[int]], *, by_task: bool = False) -> list[int]:
    return sorted({id for after, ids in links.items() if (after is After.SAME_TASK) == by_task for id in ids})


def _requested(spec: JobSpec, owner: Identity, clock: Clock) -> list[Field]:
    origin = spec.origin
    occasions = "".join(letter for letter in "msxr" if letter in (spec.checkpoint_occasions or ""))
    return [
        ("owner", owner.user),
        ("uid", owner.uid),
        ("group", owner.group),
        ("gid", owner.gid),
        *((f"sge_o_{label}", origin.variables.get(name)) for name, label in _ORIGIN_LABELS.items()),
        ("sge_o_workdir", origin.directory),
        ("sge_o_host", origin.host),
        ("execution_time", spec.not_before and clock.long(spec.not_before)),
        ("account", spec.account),
        ("checkpoint_object", spec.request.checkpointing),
        ("checkpoint_attr", f"{occasions}    " if occasions else None),
        ("checkpoint_interval", spec.checkpoint_interval and f"{spec.checkpoint_interval:g} seconds"),
        ("cwd", spec.directory),
        ("stderr_path_list", _paths(spec.stderr)),
        ("reserve", _YES_OR_NO[spec.reserve]),
        ("merge", "y" if spec.merge_stderr else None),
        ("hard resource_list", _joined(map("=".join, spec.request.resources))),
        ("soft resource_list", _joined(map("=".join, spec.request.soft_resources))),
        ("mail_options", "".join(letter for letter in MAIL_BITS if letter in spec.mail_events) or None),
        ("mail_list", _joined(f"{user}@{host or 'NONE'}" for user, host in recipients(spec, owner))),
        ("notify", str(spec.warn_before_kill).upper()),
        ("job_name", spec.name),
        ("stdout_path_list", _paths(spec.stdout)),
        ("stdin_path_list", _paths(spec.stdin)),
        ("priority", spec.priority or None),
        ("jobshare", 0),
        ("hard_queue_list", _joined(spec.request.queues)),
        ("soft_queue_list", _joined(spec.request.soft_queues)),
        ("restart", _YES_OR_NO[spec.rerunnable]),
        ("shell_list", _joined(f"{host or 'NONE'}:{path}" for host, path in spec.shell.items())),
    ]


def _history(job: LiveJob, pasts: Sequence[PastAttempt]) -> Iterator[Field]:
    """Only for a job that checkpoints or has restarted, so that others look as they do in Grid Engine."""
    progress = job.progress
    for past in pasts:
        if past.id.task in progress.unfinished:
            words = f"{past.id.number} on {past.machine_name}: {say_outcome(past.outcome)}"
            yield f"attempt{past.id.task:8}", words
    current = {task: (progress.runs[task], legacy, "") for task, legacy in progress.legacies.items()}
    for task, attempt in job.running.items():
        if attempt.restarts or attempt.grant.checkpointing:
            legacy = attempt.legacy.with_checkpoints(attempt.checkpoints, attempt.host)
            where = f", running on {attempt.machine_name}" * (not attempt.waits_in_engine)
            current[task] = attempt.restarts, legacy, where
    for task, (restarts, legacy, where) in sorted(current.items()):
        hosts = f", first_host={legacy.first_host}, last_host={legacy.last_host}" * bool(legacy.checkpoints)
        yield f"history{task:8}", f"restarts={restarts}, checkpoints={legacy.checkpoints}{hosts}{where}"


def _routed(job: LiveJob) -> Iterator[Field]:
    """Those that wait in an engine are among the reasons."""
    for task, attempt in sorted(job.running.items()):
        if (routing := attempt.grant.routing) and not attempt.waits_in_engine:
            machines = ", ".join(dict(attempt.allocated)) or attempt.machine_name
            yield f"engine job{task:8}", f"{routing.engine} {attempt.engine_id} on {machines}"


def _parallel(spec: JobSpec) -> list[Field]:
    request = spec.request
    return [
        (_PE_LABEL, request.pe and f"{request.pe} range: {format_slots(request.slots)}"),
        ("allocation rule", request.rule),
    ]


def _array(spec: JobSpec) -> list[Field]:
    tasks = format_range(spec.array) if spec.array else None
    context = (f"{name}={value}" if value else name for name, value in spec.context.items())
    return [
        ("job-array tasks", tasks),
        ("maximum concurrency", spec.max_running),
        ("context", _joined(context)),
    ]


def _job_type(spec: JobSpec) -> str:
    return "NONE" if spec.script is not None else "binary" if spec.through_shell else "binary,noshell"


def _paths(paths: HostPaths) -> str | None:
    return _joined(f"{host or 'NONE'}:NONE:{path}" for host, path in paths.items())


def _joined(items: Iterable[object]) -> str | None:
    return ",".join(map(str, items)) or None


def _format(fields: Iterable[Field]) -> str:
    return "".join(
        f"{label + ':' * bool(label):{22 if label == _PE_LABEL else 27}} {one_line(str(value))}\n"
        for label, value in fields
        if value is not None
    )
