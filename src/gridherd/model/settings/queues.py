"""Queues, and the environments that they offer."""

from enum import StrEnum

from gridherd.model.codec import Record
from gridherd.model.settings.base import UNLIMITED, Setting


class QueueValues(Record, frozen=True):
    """The attributes of a queue that can differ from host to host."""

    seq_no: int = 0
    # How nice its jobs are.
    priority: int = 0
    qtype: tuple[str, ...] = ("BATCH", "INTERACTIVE")
    pe_list: tuple[str, ...] = ()
    ckpt_list: tuple[str, ...] = ()
    min_cpu_interval: str = "00:05:00"
    rerun: bool = False
    # None is as many as the host has cores, and the host's own directory.
    slots: int | None = None
    tmpdir: str | None = None
    prolog: str | None = None
    epilog: str | None = None
    notify: str = "00:00:60"
    subordinate_list: str | None = None
    user_lists: tuple[str, ...] = ()
    xuser_lists: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    xprojects: tuple[str, ...] = ()
    complex_values: dict[str, str] = {}
    initial_state: str = "default"
    s_rt: str = UNLIMITED
    h_rt: str = UNLIMITED
    h_data: str = UNLIMITED
    h_rss: str = UNLIMITED
    h_vmem: str = UNLIMITED
    s_cpu: str = UNLIMITED
    h_cpu: str = UNLIMITED
    s_fsize: str = UNLIMITED
    h_fsize: str = UNLIMITED
    s_stack: str = UNLIMITED
    h_stack: str = UNLIMITED
    s_core: str = UNLIMITED
    h_core: str = UNLIMITED


class Override(Record, frozen=True):
    # Which of the values count.
    fields: tuple[str, ...]
    values: QueueValues


class Queue(Setting, frozen=True, tag="queue"):
    hostlist: tuple[str, ...] = ()
    values: QueueValues = QueueValues()
    # By host, or by `@group`.
    overrides: dict[str, Override] = {}


class RuleOverride(StrEnum):
    FORBIDDEN = "forbidden"
    ALLOWED = "allowed"
    REQUIRED = "required"


class ParallelEnvironment(Setting, frozen=True, tag="parallel_environment"):
    slots: int = 0
    user_lists: tuple[str, ...] = ()
    xuser_lists: tuple[str, ...] = ()
    start_proc_args: str | None = None
    stop_proc_args: str | None = None
    allocation_rule: str = "$pe_slots"
    override_allocation_rule: RuleOverride = RuleOverride.FORBIDDEN
    control_slaves: bool = False
    job_is_first_task: bool = True


class CheckpointEnvironment(Setting, frozen=True, tag="checkpoint_environment"):
    interface: str = "userdefined"
    ckpt_command: str | None = None
    migr_command: str | None = None
    restart_command: str | None = None
    clean_command: str | None = None
    ckpt_dir: str = "/tmp"
    signal: str | None = None
    when: str = "xs"
    command_timeout: str = "00:10:00"
