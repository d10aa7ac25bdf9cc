"""Commands that are one attribute each, and commands that gridherd cannot honour."""

from collections.abc import Callable
from functools import partial

from gridherd.classad import quote
from gridherd.dialects.htcondor.submit.commands import Attributes, Commands, Rule, unquoted

Reader = Callable[[Commands, str, tuple[str, ...]], str]


def _expression(commands: Commands, attribute: str, names: tuple[str, ...]) -> str:
    return commands.expression(attribute, *names)


def _string(commands: Commands, attribute: str, names: tuple[str, ...]) -> str:
    return (text := commands.text(*names)) and quote(text)


def _unquoted(commands: Commands, attribute: str, names: tuple[str, ...]) -> str:
    return (text := commands.text(*names)) and quote(unquoted(text))


def _integer(commands: Commands, attribute: str, names: tuple[str, ...]) -> str:
    return "" if (number := commands.integer(*names)) is None else str(number)


def _count(commands: Commands, attribute: str, names: tuple[str, ...]) -> str:
    if (text := _integer(commands, attribute, names)).startswith("-"):
        raise commands.error(f"{names[0]} cannot be negative")
    return text


def _boolean(commands: Commands, attribute: str, names: tuple[str, ...]) -> str:
    return "" if (value := commands.boolean(*names)) is None else str(value).lower()


# Each attribute with the commands that set it. Its own name does so too.
_TABLE: dict[Reader, dict[str, str]] = {
    _expression: {
        "RequestCpus": "request_cpus",
        "RequestGPUs": "request_gpus",
        "Rank": "rank",
        "PeriodicHold": "periodic_hold",
        "PeriodicHoldReason": "periodic_hold_reason",
        "PeriodicHoldSubCode": "periodic_hold_subcode",
        "PeriodicRelease": "periodic_release",
        "PeriodicRemove": "periodic_remove",
        "PeriodicVacate": "periodic_vacate",
        "OnExitHoldReason": "on_exit_hold_reason",
        "OnExitHoldSubCode": "on_exit_hold_subcode",
        "AllowedJobDuration": "allowed_job_duration",
        "AllowedExecuteDuration": "allowed_execute_duration",
        "JobMaxVacateTime": "job_max_vacate_time kill_sig_timeout",
        "DAGManJobId": "dagman_job_id",
    },
    _string: {
        "JobDescription": "description",
        "JobBatchId": "batch_id",
        "JobSetName": "jobset",
        "NotifyUser": "notify_user",
        "DAGNodeName": "dag_node_name",
        "SubmitEventNotes": "submit_event_notes",
        "SubmitEventUserNotes": "submit_event_user_notes",
    },
    _unquoted: {
        "JobBatchName": "batch_name",
        "TransferOutputRemaps": "transfer_output_remaps",
        "TransferCheckpoint": "transfer_checkpoint_files",
    },
    _integer: {
        "JobPrio": "priority prio",
    },
    _count: {
        "KillSigTimeout": "kill_sig_timeout",
        "JobMaterializeLimit": "max_materialize",
        "JobMaterializeMaxIdle": "max_idle materialize_max_idle",
    },
    _boolean: {
        "UserLogUseXML": "log_xml",
        "PreserveRelativePaths": "preserve_relative_paths",
    },
}

# To go without these would change what the job does.
REFUSED = """
    docker_image container_image vm_type grid_resource jar_files
    x509userproxy use_x509userproxy use_oauth_services use_scitokens scitokens_file send_credential
    cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week
    output_destination output_directory checkpoint_destination transfer_plugins
    encrypt_input_files encrypt_output_files encrypt_execute_directory mount_under_scratch
    max_transfer_input_mb max_transfer_output_mb remote_initialdir primary_unix_group
    noop_job skip_if_dataflow manifest core_size stack_size
    require_gpus gpus_minimum_capability gpus_maximum_capability gpus_minimum_memory gpus_minimum_runtime
    cuda_version parallel_script_shadow parallel_script_starter
""".split()
# These tune parts of HTCondor that gridherd does not have.
IGNORED = """
    job_lease_duration keep_claim_idle next_job_start_delay max_job_retirement_time match_list_length
    want_io_proxy want_remote_io copy_to_spool public_input_files load_profile run_as_owner
    job_machine_attrs job_machine_attrs_history_length job_ad_information_attrs ulog_execute_attrs
    email_attributes starter_debug starter_log buffer_size buffer_block_size buffer_files
    max_idle materialize_max_idle want_graceful_removal erase_output_and_error_on_restart
    stream_input
""".split()


def rules_among(defined: set[str]) -> tuple[list[Rule], list[Rule]]:
    """Those that refuse, and the others, for the commands that a description has."""
    refusals: list[Rule] = [partial(_refuse, name) for name in REFUSED if name in defined]
    return refusals, [rule for names, rule in _RULES.items() if not defined.isdisjoint(names)]


def _set(attribute: str, read: Reader, names: tuple[str, ...], commands: Commands) -> Attributes:
    return {attribute: text} if (text := read(commands, attribute, names)) else {}


def _refuse(name: str, commands: Commands) -> Attributes:
    if commands.text(name).lower() not in ("", "false"):
        raise commands.error(f"gridherd does not support {name}")
    return {}


def _ignore(name: str, commands: Commands) -> Attributes:
    if commands.text(name):
        commands.warn(f"{name} has no effect in gridherd")
    return {}


_RULES: dict[tuple[str, ...], Rule] = {
    **{(name,): partial(_ignore, name) for name in IGNORED},
    **{
        names: partial(_set, attribute, read, names)
        for read, attributes in _TABLE.items()
        for attribute, commands in attributes.items()
        for names in [(*commands.split(), attribute.lower())]
    },
}
