"""The attributes of each kind of object, in Grid Engine's order, with gridherd's own at the end."""

from collections.abc import Callable
from functools import partial

from gridherd.dialects.gridengine.config.forms import REPORTED, Attribute, Form, Inert
from gridherd.dialects.gridengine.config.values import (
    BOOLEAN,
    COMMA_NAMES,
    NAMES,
    NONE,
    NUMBER,
    PAIRS,
    SIGNED_NUMBER,
    TEXT,
    ValueKind,
    did_you_mean,
    is_none,
    member_of,
    one_of,
    optional,
)
from gridherd.dialects.gridengine.procedures import (
    CHECKPOINT_VARIABLES,
    PARALLEL_VARIABLES,
    QUEUE_VARIABLES,
    check_procedure,
    signal_number,
)
from gridherd.model import settings
from gridherd.model.checkpoints import INTERFACES, OCCASIONS
from gridherd.model.layouts import FILL_UP, ONE_HOST, ROUND_ROBIN, parse_rule
from gridherd.model.quantities import parse_duration, parse_size
from gridherd.model.subordination import parse_subordination


def _written_as(parse: Callable[[str], object]) -> ValueKind:
    """A value that must parse, and is kept as it was written."""

    def check(text: str) -> str:
        parse(text)
        return text

    return ValueKind(check)


def _inert(neutral: str | None, names: str, *, matters: bool = True) -> dict[str, Inert]:
    return dict.fromkeys(names.split(), Inert(neutral, matters))


def _qtypes(text: str) -> tuple[str, ...]:
    return tuple(map(one_of("BATCH", "INTERACTIVE").parse, NAMES.parse(text)))


def _allocation_rule(text: str) -> str:
    try:
        return parse_rule(text)
    except ValueError as error:
        raise ValueError(f"{error}{did_you_mean(text, (ONE_HOST, FILL_UP, ROUND_ROBIN))}") from None


_DURATION, _SIZE = Attribute(_written_as(parse_duration)), Attribute(_written_as(parse_size))
_LOWER_CASE_BOOLEAN = Attribute(ValueKind(BOOLEAN.parse, lambda value: str(value).lower()))
_USER_LISTS = {"user_lists": Attribute(NAMES), "xuser_lists": Attribute(NAMES)}
_PROJECT_LISTS = {"projects": Attribute(NAMES), "xprojects": Attribute(NAMES)}
_PROCEDURE = Attribute(optional(partial(check_procedure, PARALLEL_VARIABLES)))
_check_queue_procedure = partial(check_procedure, QUEUE_VARIABLES)
_CHECKPOINT_COMMAND = Attribute(optional(partial(check_procedure, CHECKPOINT_VARIABLES), "none"))

QUEUE = Form(
    settings.Queue,
    "qname",
    21,
    {
        "hostlist": Attribute(NAMES),
        "seq_no": Attribute(NUMBER),
        **_inert(NONE, "load_thresholds suspend_thresholds"),
        "nsuspend": Inert("1", matters=False),
        "suspend_interval": Inert("00:05:00", matters=False),
        "priority": Attribute(SIGNED_NUMBER),
        "min_cpu_interval": _DURATION,
        "processors": Inert("UNDEFINED"),
        "qtype": Attribute(ValueKind(_qtypes, NAMES.show)),
        "ckpt_list": Attribute(NAMES),
        "pe_list": Attribute(NAMES),
        "rerun": Attribute(BOOLEAN),
        "slots": Attribute(NUMBER),
        "tmpdir": Attribute(TEXT),
        "shell": Inert("/bin/sh"),
        **dict.fromkeys(("prolog", "epilog"), Attribute(optional(_check_queue_procedure))),
        "shell_start_mode": Inert("unix_behavior"),
        **_inert(NONE, "starter_method suspend_method resume_method terminate_method"),
        "notify": _DURATION,
        "owner_list": Inert(NONE),
        **_USER_LISTS,
        "subordinate_list": Attribute(optional(_written_as(parse_subordination).parse)),
        "complex_values": Attribute(PAIRS),
        **_PROJECT_LISTS,
        "calendar": Inert(NONE),
        "initial_state": Attribute(one_of("default", "enabled", "disabled")),
        "s_rt": _DURATION,
        "h_rt": _DURATION,
        **dict.fromkeys(("s_cpu", "h_cpu"), _DURATION),
        **dict.fromkeys(("s_fsize", "h_fsize"), _SIZE),
        "s_data": Inert(settings.UNLIMITED),
        "h_data": _SIZE,
        **dict.fromkeys(("s_stack", "h_stack", "s_core", "h_core"), _SIZE),
        "s_rss": Inert(settings.UNLIMITED),
        "h_rss": _SIZE,
        "s_vmem": Inert(settings.UNLIMITED),
        "h_vmem": _SIZE,
    },
)

HOST = Form(
    settings.HostSetting,
    "hostname",
    21,
    {
        "load_scaling": Inert(NONE),
        "complex_values": Attribute(PAIRS),
        "load_values": REPORTED,
        "processors": REPORTED,
        **_USER_LISTS,
        **_PROJECT_LISTS,
        **_inert(NONE, "usage_scaling report_variables"),
    },
)

HOST_GROUP = Form(settings.HostGroup, "group_name", 0, {"hostlist": Attribute(NAMES)})

PARALLEL_ENVIRONMENT = Form(
    settings.ParallelEnvironment,
    "pe_name",
    18,
    {
        "slots": Attribute(NUMBER),
        **_USER_LISTS,
        "start_proc_args": _PROCEDURE,
        "stop_proc_args": _PROCEDURE,
        "allocation_rule": Attribute(ValueKind(_allocation_rule)),
        "control_slaves": Attribute(BOOLEAN),
        "job_is_first_task": Attribute(BOOLEAN),
        "urgency_slots": Inert("min"),
        "accounting_summary": Inert("FALSE", matters=False),
        "qsort_args": Inert(NONE),
        "override_allocation_rule": Attribute(member_of(settings.RuleOverride)),
    },
)


def _occasions(text: str) -> str:
    if set(text.lower()) - set(OCCASIONS) and not is_none(text):
        raise ValueError(f'"{text}" is not some of the letters {OCCASIONS}')
    return "" if is_none(text) else "".join(letter for letter in "xsmr" if letter in text.lower())


CHECKPOINTING = Form(
    settings.CheckpointEnvironment,
    "ckpt_name",
    18,
    {
        "interface": Attribute(one_of(*INTERFACES)),
        **dict.fromkeys(
            ("ckpt_command", "migr_command", "restart_command", "clean_command"), _CHECKPOINT_COMMAND
        ),
        "ckpt_dir": Attribute(TEXT),
        "signal": Attribute(optional(_written_as(signal_number).parse, "none")),
        "when": Attribute(ValueKind(_occasions, lambda letters: letters or "none")),
        "command_timeout": _DURATION,
    },
)

ACCESS_LIST = Form(
    settings.AccessList,
    "name",
    7,
    {"type": Inert("ACL", matters=False), **_inert("0", "fshare oticket"), "entries": Attribute(COMMA_NAMES)},
)

PROJECT = Form(
    settings.Project,
    "name",
    0,
    {
        "oticket": Inert("0"),
        "fshare": Attribute(NUMBER),
        "acl": Attribute(NAMES, "user_lists"),
        "xacl": Attribute(NAMES, "xuser_lists"),
    },
)

USER = Form(
    settings.User,
    "name",
    0,
    {
        "oticket": Inert("0"),
        "fshare": Attribute(NUMBER),
        "delete_time": Inert("0", matters=False),
        "default_project": Attribute(optional()),
    },
)


def _parameters(text: str) -> dict[str, str]:
    return {name.upper(): value or "true" for name, value in PAIRS.parse(text).items()}


SCHEDULER = Form(
    settings.SchedulerSetting,
    None,
    33,
    {
        "algorithm": Inert("default"),
        # Events wake the scheduler, so it has no interval.
        "schedule_interval": Inert("0:0:0", matters=False),
        "maxujobs": Attribute(NUMBER),
        "queue_sort_method": Inert("seqno"),
        "job_load_adjustments": Inert(NONE),
        "load_adjustment_decay_time": Inert("0:0:0", matters=False),
        "load_formula": Inert("slots"),
        "schedd_job_info": Inert("true", matters=False),
        **_inert("0", "flush_submit_sec flush_finish_sec", matters=False),
        "params": Attribute(ValueKind(_parameters, lambda pairs: PAIRS.show(pairs) if pairs else "none")),
        "reprioritize_interval": Inert("0:0:0"),
        "halftime": Attribute(NUMBER),
        "usage_weight_list": Inert("cpu=1.000000,mem=0.000000,io=0.000000"),
        "compensation_factor": Inert("5.000000"),
        **_inert("0.250000", "weight_user weight_project weight_department weight_job"),
        **_inert("0", "weight_tickets_functional weight_tickets_share"),
        **_inert("TRUE", "share_override_tickets share_functional_shares"),
        "max_functional_jobs_to_schedule": Inert("200", matters=False),
        "report_pjob_tickets": Inert("TRUE", matters=False),
        "max_pending_tasks_per_job": Inert("50", matters=False),
        "halflife_decay_list": Inert("none"),
        "policy_hierarchy": Inert("OFS"),
        **_inert("0.000000", "weight_ticket weight_waiting_time weight_deadline weight_urgency"),
        "weight_priority": Inert("1.000000"),
        "max_reservation": Attribute(NUMBER),
        "default_duration": Inert(settings.UNLIMITED),
        "policy": Attribute(member_of(settings.Policy)),
        "reserve_after": _DURATION,
    },
)
SCHEDULER_PARAMETERS = ("MONITOR", "DURATION_OFFSET")

CLUSTER = Form(
    settings.ClusterSetting,
    None,
    28,
    {
        "execd_spool_dir": Inert("none"),
        "mailer": Attribute(TEXT),
        **_inert("none", "xterm load_sensor"),
        **dict.fromkeys(("prolog", "epilog"), Attribute(optional(_check_queue_procedure, "none"))),
        "shell_start_mode": Inert("unix_behavior"),
        "login_shells": Inert("none"),
        **_inert("0", "min_uid min_gid"),
        **_USER_LISTS,
        **_PROJECT_LISTS,
        "enforce_project": _LOWER_CASE_BOOLEAN,
        "enforce_user": Inert("auto"),
        "load_report_time": _DURATION,
        "max_unheard": _DURATION,
        "reschedule_unknown": _DURATION,
        "loglevel": Inert("log_info"),
        **_inert("none", "administrator_mail set_token_cmd pag_cmd token_extend_time shepherd_cmd"),
        **_inert("none", "qmaster_params execd_params reporting_params"),
        "finished_jobs": Attribute(NUMBER),
        "gid_range": Inert("none", matters=False),
        **_inert(
            "builtin", "qlogin_command qlogin_daemon rlogin_command rlogin_daemon rsh_command rsh_daemon"
        ),
        "max_aj_instances": Attribute(NUMBER),
        "max_aj_tasks": Attribute(NUMBER),
        "max_u_jobs": Attribute(NUMBER),
        "max_jobs": Attribute(NUMBER),
        "max_advance_reservations": Attribute(NUMBER),
        **_inert(None, "libjvm_path additional_jvm_args mail_tag"),
        **_inert("0", "auto_user_oticket auto_user_fshare"),
        "auto_user_default_project": Inert("none"),
        "auto_user_delete_time": Inert("86400", matters=False),
        "delegated_file_staging": Inert("false"),
        "reprioritize": Inert("0"),
        "jsv_url": Inert("none"),
        "jsv_allowed_mod": Inert("none", matters=False),
        "mpi_script": Attribute(optional(str, "none")),
        "nt_domain": Attribute(optional(str, "none")),
        "restarted_variable": Attribute(one_of("count", "classic")),
        "spool_quota": Attribute(TEXT),
        "queue_quota": Attribute(optional(str, "none")),
        "history_days": Attribute(NUMBER),
        "root_jobs": _LOWER_CASE_BOOLEAN,
    },
)
