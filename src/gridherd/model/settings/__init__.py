"""What an administrator sets. Sizes and durations stay as they were written.

the kinds        base, cluster, queues, resources, access, gateway, run_state
all together     collection, defaults
what is valid    validation, route_rules, site_rules
"""

from gridherd.model.settings.access import (
    AccessList,
    AdminHost,
    Invitation,
    Manager,
    Member,
    Operator,
    Project,
    SubmitHost,
    User,
)
from gridherd.model.settings.base import GLOBAL, UNLIMITED, Setting
from gridherd.model.settings.cluster import ClusterSetting, Policy, SchedulerSetting
from gridherd.model.settings.collection import NO_SITE_POLICY, AnySetting, Edits, Settings, putting
from gridherd.model.settings.gateway import Issuer, Route, SitePolicy, UserRule
from gridherd.model.settings.queues import (
    CheckpointEnvironment,
    Override,
    ParallelEnvironment,
    Queue,
    QueueValues,
    RuleOverride,
)
from gridherd.model.settings.resources import (
    Consumed,
    HostGroup,
    HostSetting,
    MachineAd,
    QuotaFilter,
    QuotaRule,
    QuotaSet,
    Requestable,
    Resource,
    ValueType,
)
from gridherd.model.settings.run_state import (
    AdvanceReservation,
    Disabled,
    Faulty,
    InstanceState,
    LastReservation,
    RunState,
    Suspended,
)

__all__ = [
    "GLOBAL",
    "NO_SITE_POLICY",
    "UNLIMITED",
    "AccessList",
    "AdminHost",
    "AdvanceReservation",
    "AnySetting",
    "CheckpointEnvironment",
    "ClusterSetting",
    "Consumed",
    "Disabled",
    "Edits",
    "Faulty",
    "HostGroup",
    "HostSetting",
    "InstanceState",
    "Invitation",
    "Issuer",
    "LastReservation",
    "MachineAd",
    "Manager",
    "Member",
    "Operator",
    "Override",
    "ParallelEnvironment",
    "Policy",
    "Project",
    "Queue",
    "QueueValues",
    "QuotaFilter",
    "QuotaRule",
    "QuotaSet",
    "Requestable",
    "Resource",
    "Route",
    "RuleOverride",
    "RunState",
    "SchedulerSetting",
    "Setting",
    "Settings",
    "SitePolicy",
    "SubmitHost",
    "Suspended",
    "User",
    "UserRule",
    "ValueType",
    "putting",
]
