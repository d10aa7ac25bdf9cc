"""What an administrator sets. Sizes and durations stay as they were written."""

from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import TypeVar, cast

from msgspec.structs import replace

from gridherd.model.attempts import Amount, Share
from gridherd.model.codec import Record
from gridherd.model.routing import EngineKind
from gridherd.model.spec import Identity, Request

GLOBAL = "global"
UNLIMITED = "INFINITY"


class Setting(Record, frozen=True, tag=True, tag_field="kind"):
    name: str
    # Another system's attributes that have no effect here, kept so that they print as they were read.
    inert: dict[str, str] = {}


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


class Resource(Setting, frozen=True):
    """What Grid Engine calls a complex."""

    shortcut: str = ""
    type: ValueType = ValueType.INT
    # A request is met if `request RELATION offer`.
    relation: str = "<="
    requestable: Requestable = Requestable.YES
    consumed: Consumed = Consumed.NEVER
    default: str = "0"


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


class Queue(Setting, frozen=True):
    hostlist: tuple[str, ...] = ()
    values: QueueValues = QueueValues()
    # By host, or by `@group`.
    overrides: dict[str, Override] = {}


class RunState(Setting, frozen=True):
    """It comes about as the cluster runs, and is no part of its configuration."""


class InstanceState(RunState, frozen=True):
    """Its name is that of a queue instance that takes no new jobs."""


class Disabled(InstanceState, frozen=True):
    pass


class Suspended(InstanceState, frozen=True):
    """Its running jobs are stopped too."""


class Faulty(InstanceState, frozen=True):
    reason: str = ""


class AdvanceReservation(RunState, frozen=True, kw_only=True):
    """Its name is its number. It is kept until the last of its jobs has gone."""

    label: str
    owner: Identity
    submitted_at: float
    start: float
    end: float
    request: Request
    request_key: str = ""
    shares: tuple[Share, ...] = ()
    amounts: tuple[Amount, ...] = ()
    pe: str | None = None
    account: str | None = None
    # Who may submit into it, and who may not: users and `@LIST`. If none is allowed, all are.
    allowed: tuple[str, ...] = ()
    barred: tuple[str, ...] = ()
    # It has whole hosts, whatever was running there when it was granted.
    maintenance: bool = False
    # It was deleted, or its time is over.
    closing: bool = False


class LastReservation(RunState, frozen=True):
    number: int = 0


class Manager(Setting, frozen=True):
    """A user who may do all that the cluster's owner may, except submit."""


class Operator(Setting, frozen=True):
    """A user who may control all jobs and queues, but not change the configuration."""


class AdminHost(Setting, frozen=True):
    """A host of a system cluster whose word can make a user a manager or an operator."""


class SubmitHost(Setting, frozen=True):
    """A host of a system cluster whose users may submit."""


class Member(Setting, frozen=True, kw_only=True):
    """A machine that has joined a system cluster. Its certificates hold only while this exists."""

    # The SHA-256 of its public key.
    key: str
    # Where hosts reach the master that runs on it, if one does.
    addresses: tuple[str, ...] = ()


class Invitation(Setting, frozen=True, kw_only=True):
    """Its name is the SHA-256 of its secret."""

    expires_at: float
    is_admin: bool = False
    used_by: str | None = None
    # A member whose name it may take.
    replaces: str | None = None


class HostSetting(Setting, frozen=True):
    """The one named `global` holds what the whole cluster shares."""

    complex_values: dict[str, str] = {}
    user_lists: tuple[str, ...] = ()
    xuser_lists: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    xprojects: tuple[str, ...] = ()


class MachineAd(Setting, frozen=True):
    """ClassAd expressions to add to the ad of a host, of a group's hosts or, as `global`, of all."""

    attributes: dict[str, str] = {}


class HostGroup(Setting, frozen=True):
    hostlist: tuple[str, ...] = ()


class RuleOverride(StrEnum):
    FORBIDDEN = "forbidden"
    ALLOWED = "allowed"
    REQUIRED = "required"


class ParallelEnvironment(Setting, frozen=True):
    slots: int = 0
    user_lists: tuple[str, ...] = ()
    xuser_lists: tuple[str, ...] = ()
    start_proc_args: str | None = None
    stop_proc_args: str | None = None
    allocation_rule: str = "$pe_slots"
    override_allocation_rule: RuleOverride = RuleOverride.FORBIDDEN
    control_slaves: bool = False
    job_is_first_task: bool = True


class CheckpointEnvironment(Setting, frozen=True):
    interface: str = "userdefined"
    ckpt_command: str | None = None
    migr_command: str | None = None
    restart_command: str | None = None
    clean_command: str | None = None
    ckpt_dir: str = "/tmp"
    signal: str | None = None
    when: str = "xs"
    command_timeout: str = "00:10:00"


class AccessList(Setting, frozen=True):
    # Users, and `@group` for those whose primary Unix group it is.
    entries: tuple[str, ...] = ()


class Project(Setting, frozen=True):
    fshare: int = 0
    user_lists: tuple[str, ...] = ()
    xuser_lists: tuple[str, ...] = ()


class User(Setting, frozen=True):
    fshare: int = 0
    default_project: str | None = None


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


class QuotaSet(Setting, frozen=True):
    description: str | None = None
    enabled: bool = True
    # Only the first that matches counts.
    rules: tuple[QuotaRule, ...] = ()


class Route(Setting, frozen=True, kw_only=True):
    """Another engine's pool. It appears as a queue of this name."""

    engine: EngineKind
    # The directory of the engine's commands, if they are not to be looked for on PATH.
    bin: str | None = None
    # Exported as `CONDOR_CONFIG` or `SLURM_CONF`.
    config: str | None = None
    min_version: str | None = None
    # Whether it takes the jobs that name no queue.
    default: bool = False
    partition: str | None = None
    account: str | None = None
    # Options of `sbatch`, or lines of a submit description.
    directives: tuple[str, ...] = ()
    # For each complex, what the engine calls it.
    resources: dict[str, str] = {}
    max_in_flight: int = 5000
    # One that the workers see too, if the cluster's own is not.
    directory: str | None = None
    # Only HTCondor can do without.
    shared_filesystem: bool = True


class SitePolicy(Setting, frozen=True):
    """It has the last word on each job. `core/site.py` says which part applies to which."""

    queue: str | None = None
    arch: str | None = None
    opsys: str | None = None
    max_run_time: str | None = None
    max_queue_time: str | None = None
    shared_filesystem: bool = True
    scratch: str | None = None
    wrapper: tuple[str, ...] = ()
    mpi_script: str | None = None
    check_files: bool = False
    allowed_overrides: tuple[str, ...] = ()
    worker_software: str | None = None
    usage_records: str | None = None
    environment: dict[str, str] = {}
    # By login name or pattern. A name beats a pattern, and of those the first counts.
    groups: dict[str, str] = {}


class UserRule(Record, frozen=True):
    """A token must meet each pattern that is given."""

    subject: str | None = None
    group: str | None = None
    # Either of these.
    user: str | None = None
    ban: bool = False


class Issuer(Setting, frozen=True):
    """Of grid users' tokens. Its name is that of its virtual organisation."""

    url: str = ""
    audiences: tuple[str, ...] = ()
    any_audience: bool = True
    # A JWKS or PEM file. Without one, the keys come from the issuer.
    keys: str | None = None
    ca_file: str | None = None
    map: tuple[UserRule, ...] = ()


class Policy(StrEnum):
    FAIR_SHARE = "fair_share"
    RESPONSIVE = "responsive"
    # Oldest first, with backfilling and without.
    EASY = "easy"
    FIFO = "fifo"


class SchedulerSetting(Setting, frozen=True):
    policy: Policy = Policy.FAIR_SHARE
    max_reservation: int = 32
    reserve_after: str = "00:05:00"
    # In hours.
    halftime: int = 168
    maxujobs: int = 0
    params: dict[str, str] = {}


class ClusterSetting(Setting, frozen=True):
    mailer: str = "/usr/bin/mail"
    # It starts the parallel-universe jobs that ask for it.
    mpi_script: str | None = None
    # For the jobs that are aimed at Windows hosts and name none.
    nt_domain: str | None = None
    # For each user's uploads and spooled files together.
    spool_quota: str = "50G"
    # For each user's unfinished jobs, in the master's memory. `core/room.py` has a system cluster's default.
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


AnySetting = (
    Resource
    | Queue
    | Disabled
    | Suspended
    | Faulty
    | AdvanceReservation
    | LastReservation
    | Manager
    | Operator
    | AdminHost
    | SubmitHost
    | Member
    | Invitation
    | HostSetting
    | MachineAd
    | HostGroup
    | ParallelEnvironment
    | CheckpointEnvironment
    | AccessList
    | Project
    | User
    | QuotaSet
    | Route
    | SitePolicy
    | Issuer
    | SchedulerSetting
    | ClusterSetting
)
NO_SITE_POLICY = SitePolicy(GLOBAL)
S = TypeVar("S", bound=Setting)
# A setting's new value by its kind and name, or None to remove it.
Edits = dict[tuple[type[Setting], str], Setting | None]


def putting(*settings: Setting) -> Edits:
    return {(type(setting), setting.name): setting for setting in settings}


class Settings:
    """All settings at one moment. An edit makes a new one."""

    def __init__(self, by_kind: dict[type[Setting], dict[str, Setting]] | None = None) -> None:
        self._by_kind = by_kind or {}
        self._members: dict[str, dict[str, None]] = {}

    def edited(self, edits: Edits) -> "Settings":
        by_kind = self._by_kind | {kind: dict(self.all(kind)) for kind in {kind for kind, _ in edits}}
        for (kind, name), setting in edits.items():
            if setting is None:
                by_kind[kind].pop(name, None)
            else:
                by_kind[kind][name] = setting
        return Settings(by_kind)

    def __iter__(self) -> Iterator[Setting]:
        return (setting for named in self._by_kind.values() for setting in named.values())

    def all(self, kind: type[S]) -> Mapping[str, S]:
        return cast(Mapping[str, S], self._by_kind.get(kind, {}))

    @property
    def scheduler(self) -> SchedulerSetting:
        return self.all(SchedulerSetting)[GLOBAL]

    @property
    def cluster(self) -> ClusterSetting:
        return self.all(ClusterSetting)[GLOBAL]

    @property
    def site(self) -> SitePolicy:
        """Its `mpi_script` is the one in effect, whether the site or the cluster names it."""
        site, cluster = self.all(SitePolicy).get(GLOBAL, NO_SITE_POLICY), self.all(ClusterSetting).get(GLOBAL)
        return replace(site, mpi_script=cluster.mpi_script) if cluster and cluster.mpi_script else site

    def reservation(self, number: int | None) -> AdvanceReservation | None:
        return None if number is None else self.all(AdvanceReservation).get(str(number))

    def resource(self, name: str) -> Resource | None:
        """Find it by its name or its shortcut."""
        resources = self.all(Resource)
        return resources.get(name) or next((r for r in resources.values() if r.shortcut == name), None)

    def hosts_in(self, names: Iterable[str]) -> list[str]:
        return list({host: None for name in names for host in self.members(name)})

    def members(self, name: str) -> Mapping[str, None]:
        """The hosts that a host's or group's name stands for, in order."""
        if not name.startswith("@"):
            return {name: None}
        if name not in self._members:
            found, groups = self.reachable(name), self.all(HostGroup)
            self._members[name] = {host: None for host in found if host not in groups}
        return self._members[name]

    def reachable(self, group: str) -> list[str]:
        """The hosts and groups in a group, at any depth."""
        groups, found = self.all(HostGroup), dict[str, None]()
        pending = [group]
        for name in pending:
            fresh = [item for item in groups[name].hostlist if item not in found] if name in groups else []
            found |= dict.fromkeys(fresh)
            pending += fresh
        return list(found)

    def values_on(self, queue: Queue, host: str) -> QueueValues:
        """A host's own override beats its groups', and of those the first counts."""
        # Grid Engine's installer gives each host an override, so going through all would cost by the square.
        groups = [
            name for name in queue.overrides.keys() & self.all(HostGroup).keys() if host in self.members(name)
        ]
        if len(groups) > 1:
            groups.sort(key=list(queue.overrides).index, reverse=True)
        values = queue.values
        for place in *groups, host:
            if override := queue.overrides.get(place):
                values = replace(values, **{name: getattr(override.values, name) for name in override.fields})
        return values

    def is_listed(self, who: Identity, lists: Iterable[str]) -> bool:
        entries = (self.all(AccessList)[name].entries for name in lists if name in self.all(AccessList))
        return any(who.user in listed or f"@{who.group}" in listed for listed in entries)

    def admits(
        self,
        guard: QueueValues | HostSetting | ClusterSetting | ParallelEnvironment | Project,
        who: Identity,
        project: str | None,
    ) -> bool:
        if self.is_listed(who, guard.xuser_lists):
            return False
        if guard.user_lists and not self.is_listed(who, guard.user_lists):
            return False
        if isinstance(guard, ParallelEnvironment | Project):
            return True
        return project not in guard.xprojects and (not guard.projects or project in guard.projects)
