"""What jobs ask for, and who has how much of it."""

from enum import StrEnum

from gridherd.model.codec import Record
from gridherd.model.settings.base import Setting


class ValueType(StrEnum):
    INT = "INT"
    DOUBLE = "DOUBLE"
    TIME = "TIME"
    MEMORY = "MEMORY"
    BOOL = "BOOL"
    RSMAP = "RSMAP"
    STRING = "STRING"
    CSTRING = "CSTRING"
    RESTRING = "RESTRING"
    HOST = "HOST"


class Consumed(StrEnum):
    NEVER = "NO"
    PER_SLOT = "YES"
    PER_JOB = "JOB"
    PER_HOST = "HOST"


class Requestable(StrEnum):
    NO = "NO"
    YES = "YES"
    FORCED = "FORCED"


class Resource(Setting, frozen=True, tag="resource"):
    """What Grid Engine calls a complex."""

    shortcut: str = ""
    type: ValueType = ValueType.INT
    # A request is met if `request RELATION offer`.
    relation: str = "<="
    requestable: Requestable = Requestable.YES
    consumed: Consumed = Consumed.NEVER
    default: str = "0"


class HostSetting(Setting, frozen=True, tag="host"):
    """The one named `global` holds what the whole cluster shares."""

    complex_values: dict[str, str] = {}
    user_lists: tuple[str, ...] = ()
    xuser_lists: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    xprojects: tuple[str, ...] = ()


class MachineAd(Setting, frozen=True, tag="machine_ad"):
    """ClassAd expressions to add to the ad of a host, of a group's hosts or, as `global`, of all."""

    attributes: dict[str, str] = {}


class HostGroup(Setting, frozen=True, tag="host_group"):
    hostlist: tuple[str, ...] = ()


class QuotaFilter(Record, frozen=True):
    # Patterns, each perhaps with a leading `!`.
    patterns: tuple[str, ...]
    # Whether each match has the whole limit to itself.
    each: bool = False


class QuotaRule(Record, frozen=True):
    # By `users`, `projects`, `pes`, `queues` and `hosts`.
    filters: dict[str, QuotaFilter]
    limits: dict[str, str]
    name: str | None = None


class QuotaSet(Setting, frozen=True, tag="quota_set"):
    description: str | None = None
    enabled: bool = True
    # Only the first that matches counts.
    rules: tuple[QuotaRule, ...] = ()
