"""All settings together: editing them, and looking things up across them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar, cast

from msgspec.structs import replace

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
from gridherd.model.settings.base import GLOBAL, Setting
from gridherd.model.settings.cluster import ClusterSetting, SchedulerSetting
from gridherd.model.settings.gateway import Issuer, Route, SitePolicy
from gridherd.model.settings.queues import (
    CheckpointEnvironment,
    ParallelEnvironment,
    Queue,
    QueueValues,
)
from gridherd.model.settings.resources import (
    HostGroup,
    HostSetting,
    MachineAd,
    QuotaSet,
    Resource,
)
from gridherd.model.settings.run_state import (
    AdvanceReservation,
    Disabled,
    Faulty,
    LastReservation,
    Suspended,
)
from gridherd.model.spec import Identity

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
        return cast("Mapping[str, S]", self._by_kind.get(kind, {}))

    @cached_property
    def scheduler(self) -> SchedulerSetting:
        return self.all(SchedulerSetting)[GLOBAL]

    @cached_property
    def cluster(self) -> ClusterSetting:
        return self.all(ClusterSetting)[GLOBAL]

    @cached_property
    def site(self) -> SitePolicy:
        """Its `mpi_script` is the one in effect, whether the site or the cluster names it."""
        site, cluster = self.all(SitePolicy).get(GLOBAL, NO_SITE_POLICY), self.all(ClusterSetting).get(GLOBAL)
        return replace(site, mpi_script=cluster.mpi_script) if cluster and cluster.mpi_script else site

    def reservation(self, number: int | None) -> AdvanceReservation | None:
        return None if number is None else self.all(AdvanceReservation).get(str(number))

    def resource(self, name: str) -> Resource | None:
        """Find it by its name or its shortcut."""
        return self.all(Resource).get(name) or next(iter(self.resources_by_spelling.get(name, ())), None)

    @cached_property
    def resources_by_spelling(self) -> dict[str, list[Resource]]:
        """By name and by shortcut. Only settings that are yet to be refused have several for one."""
        found: dict[str, list[Resource]] = {}
        for resource in self.all(Resource).values():
            for spelling in {resource.name, resource.shortcut}:
                found.setdefault(spelling, []).append(resource)
        return found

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
