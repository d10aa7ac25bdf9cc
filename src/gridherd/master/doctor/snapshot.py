"""What a check is given, and how it answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from gridherd.model.api.findings import Finding, Verdict
from gridherd.model.api.views import HostStatus, RouteStatus, Standby
from gridherd.model.membership import MemberStatus
from gridherd.model.settings import Settings


@dataclass(frozen=True)
class Snapshot:
    """The cluster at one moment. Checks run off the loop, and so must not read the live state."""

    settings: Settings
    hosts: list[HostStatus]
    routes: list[RouteStatus]
    # Those of which no instance takes jobs.
    closed_queues: frozenset[str] = frozenset()
    # The attempts that the usage records are behind, for how many seconds, and why.
    backlog: int = 0
    backlog_age: float = 0
    recording_trouble: str | None = None
    # `HostFacts.cgroup` of each connected host that has slots.
    cgroups: dict[str, tuple[str, ...] | None] = field(default_factory=dict)
    # Of a system cluster.
    members: Sequence[MemberStatus] = ()
    authority_until: float | None = None
    # Of a spool in PostgreSQL.
    database: str | None = None
    is_durable: bool = True
    standbys: tuple[Standby, ...] = ()


# It may block, and finds nothing if what it looks at is not set.
Check = Callable[[Snapshot], Iterable[Finding]]


def ok(check: str, detail: str) -> Finding:
    return Finding(check, Verdict.OK, detail, None)


def warning(check: str, detail: str, advice: str) -> Finding:
    return Finding(check, Verdict.WARNING, detail, advice)


def failed(check: str, detail: str, advice: str) -> Finding:
    return Finding(check, Verdict.FAILED, detail, advice)
