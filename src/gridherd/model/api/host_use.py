"""What hosts have and how much of it is taken, as `/v1/hosts` tells it. All of it is public."""

from enum import StrEnum

from gridherd.model.api.views import RouteStatus, View

JOBS_LISTED = 20


class HostState(StrEnum):
    OPEN = "open"
    # It is meant to take no jobs, as it has no slots or hands them to routes.
    LOGIN = "login"
    MAINTENANCE = "maintenance"
    # Its execd is there, but no queue on it takes jobs.
    CLOSED = "closed"
    DOWN = "down"


class ResourceUse(View, frozen=True):
    name: str
    # Whether the amounts are bytes.
    is_size: bool
    total: float
    # What neither a job nor an advance reservation holds now, even if the host is closed.
    free: float


class QueueUse(View, frozen=True):
    name: str
    slots: int
    used_slots: int
    why_closed: str | None


class HostUse(View, frozen=True):
    name: str
    state: HostState
    # Why it takes no jobs, unless it is open.
    why_closed: str | None
    arch: str
    processors: int
    memory: int
    # These two are measured, and None while it is down.
    load: float | None
    memory_used: int | None
    # Of all its queues, up to the host's own limit.
    slots: int
    used_slots: int
    # What a job could be given now, quotas and waiting jobs' reservations aside.
    free_slots: int
    # Whether a job has it to itself.
    exclusive: bool
    # How many jobs run on it, and the oldest `JOBS_LISTED` of them.
    job_count: int
    jobs: list[int]
    resources: list[ResourceUse]
    queues: list[QueueUse]


class Hosts(View, frozen=True):
    hosts: list[HostUse]
    # Those that all hosts share, such as licences.
    resources: list[ResourceUse]
    routes: list[RouteStatus]
