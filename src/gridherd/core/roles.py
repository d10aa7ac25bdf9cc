"""Who may do what. Each role may do all that the ones before it may."""

from enum import IntEnum, auto
from typing import NamedTuple

from gridherd.model.settings import AdminHost, Manager, Member, Operator, Settings, SubmitHost
from gridherd.model.spec import Identity

ROOT = 0


class Role(IntEnum):
    NOBODY = auto()
    # Each user of a system cluster, and whoever has been given a token.
    USER = auto()
    OPERATOR = auto()
    MANAGER = auto()
    # The master's own account, which could rewrite the spool anyway.
    OWNER = auto()


class Tenancy(NamedTuple):
    """Whose cluster it is."""

    # The master's own.
    uid: int
    # The master's name among the hosts of a system cluster. None in a personal one.
    host: str | None = None

    @property
    def is_system(self) -> bool:
        return self.host is not None

    def trusts(self, settings: Settings, host: str | None) -> bool:
        """Whether that host's word can make someone more than a user. None is the master's own kernel."""
        return host in (None, self.host) or host in settings.all(AdminHost)


def role_of(settings: Settings, who: Identity, tenancy: Tenancy, host: str | None = None) -> Role:
    """`host` is the one that vouches for them, if any does."""
    if who.grid:
        # Whoever they are mapped to.
        return Role.USER
    if who.uid == tenancy.uid and host is None:
        return Role.OWNER
    if who.uid == tenancy.uid != ROOT:
        return Role.NOBODY
    if not tenancy.trusts(settings, host):
        return Role.USER
    if who.user in settings.all(Manager) or (who.uid == ROOT and tenancy.is_system):
        return Role.MANAGER
    if who.user in settings.all(Operator):
        return Role.OPERATOR
    return Role.USER if tenancy.is_system else Role.NOBODY


def why_no_jobs(settings: Settings, who: Identity, tenancy: Tenancy, host: str | None) -> str | None:
    """Why nothing may run as them, as words that follow `cannot run jobs, as`."""
    if not tenancy.is_system:
        return None if who.uid == tenancy.uid else "only the owner of a personal cluster can"
    if who.uid < 0:
        return "there is no such account on the master's host"
    if who.uid == tenancy.uid != ROOT:
        return "that is the master's own account"
    if who.uid == ROOT and not settings.cluster.root_jobs:
        return "the setting root_jobs is off"
    if who.uid == ROOT and not tenancy.trusts(settings, host):
        return "root's jobs are taken only from admin hosts"
    return None


def why_no_submit_host(settings: Settings, host: str | None) -> str | None:
    is_barred = host in settings.all(Member) and host not in settings.all(SubmitHost)
    return f'"{host}" is no submit host' if is_barred else None
