"""The two settings that a cluster has once."""

from enum import StrEnum

from gridherd.model.settings.base import Setting


class Policy(StrEnum):
    FAIR_SHARE = "fair_share"
    RESPONSIVE = "responsive"
    # Oldest first, with backfilling and without.
    EASY = "easy"
    FIFO = "fifo"


class SchedulerSetting(Setting, frozen=True, tag="scheduler"):
    policy: Policy = Policy.FAIR_SHARE
    max_reservation: int = 32
    reserve_after: str = "00:05:00"
    # In hours.
    halftime: int = 168
    maxujobs: int = 0
    params: dict[str, str] = {}


class ClusterSetting(Setting, frozen=True, tag="cluster"):
    mailer: str = "/usr/bin/mail"
    # It starts the parallel-universe jobs that ask for it.
    mpi_script: str | None = None
    # For the jobs that are aimed at Windows hosts and name none.
    nt_domain: str | None = None
    # For each user's uploads and spooled files together.
    spool_quota: str = "50G"
    # For each user's unfinished jobs, in memory. `core/queue_quota.py` has a system cluster's default.
    queue_quota: str | None = None
    # For the queues that have none of their own.
    prolog: str | None = None
    epilog: str | None = None
    user_lists: tuple[str, ...] = ()
    xuser_lists: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    xprojects: tuple[str, ...] = ()
    enforce_project: bool = False
    # Whether a system cluster takes them.
    root_jobs: bool = False
    load_report_time: str = "00:00:40"
    max_unheard: str = "00:05:00"
    reschedule_unknown: str = "00:00:00"
    # `count`, or `classic` for Grid Engine's 0, 1 and 2.
    restarted_variable: str = "count"
    finished_jobs: int = 100
    # How long a finished job is remembered. 0 is for ever.
    history_days: int = 0
    # For these, 0 is no limit.
    max_aj_instances: int = 0
    max_aj_tasks: int = 10_000_000
    max_u_jobs: int = 0
    max_jobs: int = 0
    max_advance_reservations: int = 0
