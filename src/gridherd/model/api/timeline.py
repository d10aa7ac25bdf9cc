"""The parameters and the answer of `/v1/timeline`. Times are Unix times, as callers calculate with them."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from gridherd.model.api.operations import Answer
from gridherd.model.api.queries import Id, Parameters

Instant = Annotated[float, Meta(ge=0, le=10**12)]


class TimelineWanted(Parameters, frozen=True):
    since: Annotated[Instant | None, Meta(description="By default, a time that suits the plan.")] = None
    until: Annotated[Instant | None, Meta(description="At least a second after `since`.")] = None
    hosts: Annotated[str, Meta(max_length=200, description="Only hosts whose names contain this.")] = ""
    first: Annotated[Id, Meta(description="How many of those to skip.")] = 0
    count: Annotated[Id | None, Meta(description="How many to take then. By default, all.")] = None
    rows: Annotated[int, Meta(ge=1, le=100, description="If there are more hosts, they share rows.")] = 40


class BarKind(StrEnum):
    ENDED = "ended"
    FAILED = "failed"
    RUNNING = "running"
    SUSPENDED = "suspended"
    RESERVED = "reserved"
    # A reservation that waits for jobs without a time limit.
    UNDATED = "undated"
    ADVANCE = "advance"
    MAINTENANCE = "maintenance"


class Layer(StrEnum):
    ENDED = "ended"
    BACKFILLED = "backfilled"
    RUNNING = "running"
    ENDLESS = "endless"
    RESERVED = "reserved"


class Bar(Answer, frozen=True):
    """What a job or an advance reservation holds in one row. Tasks that ran side by side share a bar."""

    kind: BarKind
    job: int | None
    reservation: Annotated[int | None, Meta(description="The advance reservation that it is, or is in.")]
    task: Annotated[int | None, Meta(description="Set for a single task.")]
    tasks: int
    slots: Annotated[int, Meta(description="With exclusive use, all that its hosts have.")]
    exclusive: bool
    start: float
    end: Annotated[float | None, Meta(description="For what is not over, its time limit, or null.")]
    ahead_of: Annotated[int | None, Meta(description="The job before whose reservation it was backfilled.")]


class Row(Answer, frozen=True):
    name: Annotated[str, Meta(description="Of its first host, or of a route.")]
    last: Annotated[str, Meta(description="The name of its last host.")]
    first: Annotated[int, Meta(description="With `count`, the parameters that ask for only its hosts.")]
    count: int
    route: bool
    slots: Annotated[int, Meta(description="0 for a route, whose size is not known.")]
    used_slots: Annotated[int, Meta(description="The slots that jobs hold now, whatever time was asked for.")]
    queued: Annotated[int, Meta(description="Of a route, the tasks that wait in its engine.")]
    closed: Annotated[int, Meta(description="How many of its hosts take no jobs now.")]
    why_closed: Annotated[str | None, Meta(description="For the first of those.")]
    bars: list[Bar]
    rest: Annotated[
        dict[str, list[float]],
        Meta(description=f"What has no bar, as the mean slots in equal steps, by {', '.join(Layer)}."),
    ]


class NamedJob(Answer, frozen=True):
    id: int
    name: str
    owner: str


class WaitingJob(Answer, frozen=True):
    job: int
    slots: int
    reserved: bool
    start: Annotated[float | None, Meta(description="Its reservation's date.")] = None
    hosts: Annotated[int, Meta(description="How many it has reserved.")] = 0
    behind: Annotated[list[int], Meta(description="The first few jobs whose ends it waits for.")] = []
    behind_count: int = 0
    behind_reservation: Annotated[int | None, Meta(description="An advance reservation likewise.")] = None
    backfilled: Annotated[int, Meta(description="Tasks that now run in front of its reservation.")] = 0
    alike: Annotated[int, Meta(description="Without a reservation: later jobs that ask for the same.")] = 0


class ReservationSpan(Answer, frozen=True):
    """An advance reservation."""

    id: int
    name: str
    owner: str
    maintenance: bool
    start: float
    end: float
    hosts: int


class Timeline(Answer, frozen=True):
    now: float
    since: float
    until: float
    complete_since: Annotated[float, Meta(description="Runs that ended before this may be missing.")]
    hosts: Annotated[int, Meta(description="How many hosts and routes match `hosts`.")]
    rows: list[Row]
    waiting: Annotated[
        list[WaitingJob], Meta(description="Reservations, senior first, then the widest others.")
    ]
    reservations: Annotated[list[ReservationSpan], Meta(description="Soonest first.")]
    jobs: Annotated[list[NamedJob], Meta(description="Each that the answer mentions.")]
