"""Questions about past attempts, and the sums that answer them."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from gridherd.model.tasks import TaskRange

DEFAULT_ACCOUNT = "sge"
BLOCK_BYTES = 512


class Facet(StrEnum):
    """What attempts are chosen and grouped by. One with no project, PE or reservation has "" or 0."""

    HOST = "host"
    QUEUE = "queue"
    GROUP = "unix_group"
    OWNER = "owner"
    PROJECT = "project"
    PE = "pe"
    SLOTS = "slots"
    RESERVATION = "reservation"
    ACCOUNT = "account"


Value = str | int


@dataclass(slots=True)
class Selection:
    equal: dict[Facet, Value] = field(default_factory=dict)
    # With wildcards.
    matching: dict[Facet, str] = field(default_factory=dict)
    hosts: list[str] | None = None
    tasks: TaskRange | None = None
    # Bounds on the time of the start or, with `by_end`, of the end.
    since: float | None = None
    until: float | None = None
    by_end: bool = False


class Totals(NamedTuple):
    wall_s: float = 0
    user_s: float = 0
    system_s: float = 0
    blocks: float = 0

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*(own + theirs for own, theirs in zip(self, other, strict=True)))
