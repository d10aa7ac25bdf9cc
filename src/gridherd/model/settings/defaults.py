"""The settings of a new cluster."""

from gridherd.model.layouts import FILL_UP
from gridherd.model.resources import BUILT_IN, DEFAULT_GPU, DEFAULT_SCRATCH
from gridherd.model.settings import (
    GLOBAL,
    ClusterSetting,
    HostGroup,
    HostSetting,
    ParallelEnvironment,
    Queue,
    QueueValues,
    RuleOverride,
    SchedulerSetting,
    Setting,
)

ALL_HOSTS = "@allhosts"

DEFAULTS: tuple[Setting, ...] = (
    *BUILT_IN.values(),
    DEFAULT_GPU,
    DEFAULT_SCRATCH,
    SchedulerSetting(GLOBAL),
    ClusterSetting(GLOBAL),
    HostSetting(GLOBAL),
    HostGroup(ALL_HOSTS),
    ParallelEnvironment("smp", slots=999_999),
    ParallelEnvironment(
        "mpi",
        slots=999_999,
        allocation_rule=FILL_UP,
        override_allocation_rule=RuleOverride.ALLOWED,
        control_slaves=True,
        job_is_first_task=False,
    ),
    Queue("all.q", hostlist=(ALL_HOSTS,), values=QueueValues(pe_list=("smp", "mpi"))),
)
