"""Jobs in full, as XML: `qstat -xml -j`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.details import MAIL_BITS, error_reason, linked, recipients
from gridherd.dialects.gridengine.text import SCHEMAS, XML_HEAD, Element, xml_lines
from gridherd.model.accounting import DEFAULT_ACCOUNT
from gridherd.model.reasons import Reason
from gridherd.model.spec import HostPaths, JobSpec, Pairs

NO_REASONS = "There are no messages available"
_LISTED_JOB = "".join(xml_lines([("ulong_sublist", [("ULNG_value", "{}")])], 5))
_ORIGIN = "__SGE_PREFIX__O_"
_RUNNING, _IDLE = 128, 0
_BINARY, _NO_SHELL = 64, 256


def unknown_jobs(references: Sequence[str]) -> str:
    names = "".join(xml_lines([("ST_name", reference) for reference in references], 2))
    return f"{XML_HEAD}<unknown_jobs >\n{names}</unknown_jobs>\n"


def xml_details(jobs: Iterable[tuple[LiveJob, Sequence[Reason]]]) -> Iterator[str]:
    yield f'{XML_HEAD}<detailed_job_info  xmlns:xsd="{SCHEMAS}/qstat/detailed_job_info.xsd">\n  <djob_info>\n'
    messages: list[list[Element]] = []
    for job, reasons in jobs:
        yield "".join(xml_lines([("element", _job(job))], 2))
        number = _list("MES_job_number_list", "ulong_sublist", [[("ULNG_value", job.id)]])
        messages += [[number, ("MES_message", reason)] for reason in reasons]
    yield "  </djob_info>\n"
    yield from xml_lines([("messages", [("element", [_list("SME_message_list", "element", messages)])])], 1)
    yield "</detailed_job_info>\n"


def xml_reasons(jobs_by_reason: Mapping[str, Sequence[int]]) -> Iterator[str]:
    """Why jobs wait: `qstat -xml -j` with no job named."""
    yield f'{XML_HEAD}<message  xmlns:xsd="{SCHEMAS}/qstat/message.xsd">\n  <element>\n'
    if jobs_by_reason:
        yield "    <SME_message_list>\n"
        for reason, jobs in jobs_by_reason.items():
            yield "      <element>\n        <MES_job_number_list>\n"
            yield from map(_LISTED_JOB.format, jobs)
            yield "        </MES_job_number_list>\n"
            yield from xml_lines([("MES_message", reason)], 4)
            yield "      </element>\n"
        yield "    </SME_message_list>\n"
    else:
        yield from xml_lines(
            [_list("SME_global_message_list", "element", [[("MES_message", NO_REASONS)]])], 2
        )
    yield "  </element>\n</message>\n"


def _job(job: LiveJob) -> list[Element]:
    spec, owner, tasks = job.spec, job.owner, job.tasks
    slots: list[list[Element]] = [
        [("RN_min", low), ("RN_max", high), ("RN_step", 1)] for low, high in spec.request.slots
    ]
    span: list[Element] = [("RN_min", tasks.first), ("RN_max", tasks.last), ("RN_step", tasks.step)]
    return [
        ("JB_job_number", job.id),
        ("JB_ar", spec.request.reservation or 0),
        ("JB_exec_file", f"job_scripts/{job.id}"),
        ("JB_submission_time", int(job.submission.submitted_at)),
        ("JB_owner", owner.user),
        ("JB_uid", owner.uid),
        ("JB_group", owner.group),
        ("JB_gid", owner.gid),
        ("JB_account", spec.account or DEFAULT_ACCOUNT),
        ("JB_merge_stderr", spec.merge_stderr),
        _list(
            "JB_mail_list",
            "mail_list" if spec.mail_to else "element",
            [[("MR_user", user), ("MR_host", host)] for user, host in recipients(spec, owner)],
        ),
        ("JB_project", spec.project),
        ("JB_notify", spec.warn_before_kill),
        ("JB_job_name", spec.name),
        _paths("JB_stdout_path_list", spec.stdout),
        ("JB_jobshare", 0),
        _resources("JB_hard_resource_list", spec.request.resources),
        _list(
            "JB_hard_queue_list", "destin_ident_list", [[("QR_name", name)] for name in spec.request.queues]
        ),
        _resources("JB_soft_resource_list", spec.request.soft_resources),
        _paths("JB_shell_list", spec.shell),
        _list("JB_env_list", "job_sublist", _variables(spec)),
        _list("JB_job_args", "element", [[("ST_name", argument)] for argument in spec.arguments]),
        ("JB_script_file", spec.command),
        _list("JB_ja_tasks", "ulong_sublist", _tasks(job)),
        ("JB_checkpoint_name", spec.request.checkpointing),
        _list("JB_context", "context_list", _pairs(spec.context)),
        ("JB_cwd", spec.directory),
        _paths("JB_stderr_path_list", spec.stderr),
        _numbers("JB_jid_predecessor_list", "job_predecessors", linked(job.awaited)),
        _numbers("JB_jid_successor_list", "ulong_sublist", linked(job.successors)),
        _numbers("JB_ja_ad_predecessor_list", "job_predecessors_ad", linked(job.awaited, by_task=True)),
        ("JB_pe", spec.request.pe),
        _list("JB_pe_range", "ranges", slots if spec.request.pe else []),
        ("JB_execution_time", int(spec.not_before or 0)),
        ("JB_reserve", bool(spec.reserve)),
        ("JB_mail_options", sum(bit for letter, bit in MAIL_BITS.items() if letter in spec.mail_events)),
        _paths("JB_stdin_path_list", spec.stdin),
        ("JB_priority", spec.priority + 1024),
        ("JB_restart", {None: 0, True: 1, False: 2}[spec.rerunnable]),
        _list("JB_ja_structure", "task_id_range", [span]),
        ("JB_type", 0 if spec.script is not None else _BINARY + _NO_SHELL * (not spec.through_shell)),
        ("JB_ja_task_concurrency", spec.max_running or 0),
    ]


def _tasks(job: LiveJob) -> list[list[Element]]:
    tasks: list[list[Element]] = [
        [("JAT_status", _RUNNING), ("JAT_task_number", task), ("JAT_start_time", int(attempt.started_at))]
        for task, attempt in job.running.items()
        if not attempt.waits_in_engine
    ]
    for error in job.progress.errors:
        if error.task in job.progress.in_error:
            message = _list(
                "JAT_message_list", "ulong_sublist", [[("QIM_message", error_reason(error.outcome))]]
            )
            tasks.append([("JAT_status", _IDLE), ("JAT_task_number", error.task), message])
    return tasks


def _variables(spec: JobSpec) -> list[list[Element]]:
    variables = {f"{_ORIGIN}{name}": value for name, value in spec.origin.variables.items()}
    variables |= {"TERM": "", f"{_ORIGIN}HOST": spec.origin.host, f"{_ORIGIN}WORKDIR": spec.origin.directory}
    return _pairs(variables | spec.environment)


def _pairs(variables: dict[str, str]) -> list[list[Element]]:
    return [[("VA_variable", name), ("VA_value", value or None)] for name, value in variables.items()]


def _resources(name: str, resources: Pairs) -> Element:
    return _list(
        name, "qstat_l_requests", [[("CE_name", key), ("CE_stringval", text)] for key, text in resources]
    )


def _paths(name: str, paths: HostPaths) -> Element:
    return _list(name, "path_list", [[("PN_path", path), ("PN_host", host)] for host, path in paths.items()])


def _numbers(name: str, item: str, jobs: list[int]) -> Element:
    return _list(name, item, [[("JRE_job_number", job)] for job in jobs])


def _list(name: str, item: str, items: list[list[Element]]) -> Element:
    return name, [(item, children) for children in items] or None
