"""Use of the cluster over time, as `/v1/usage/series` tells it. All of it is public."""

from typing import Annotated, Literal

from msgspec import Meta

from gridherd.model.api.queries import Parameters
from gridherd.model.api.views import View

Span = Literal["hour", "day", "week", "month"]
By = Literal["user", "group"]
# How many steps each has, and of how many seconds.
SPANS: dict[Span, tuple[int, int]] = {
    "hour": (60, 60),
    "day": (96, 900),
    "week": (84, 7200),
    "month": (90, 28800),
}
# A run: its owner, account, project, slots and number, and when it was submitted, began and ended.
Spell = tuple[str, str, str, int, int, float, float, float]


class SeriesWanted(Parameters, frozen=True):
    span: Annotated[Span, Meta(description="How far back. A month is 30 days.")] = "day"
    by: By = "user"
    limit: Annotated[int, Meta(ge=1, le=100, description="How many to name. The rest are summed.")] = 10


class Consumer(View, frozen=True):
    # None for the sum of those that are not named. Jobs without a group have "".
    name: str | None
    # The mean number in use during each step.
    slots: list[float]
    slot_s: float
    # In use now.
    used_slots: int
    # Tasks that first began within the span, and their seconds since submission. None if there were none.
    starts: int
    mean_wait_s: float | None
    longest_wait_s: float | None


class Waits(View, frozen=True):
    starts: int
    # These two are right to within 3%, or 0.01 s.
    median_s: float | None
    p95_s: float | None


class UsageSeries(View, frozen=True):
    # When the first step begins. The last one has lasted only until now.
    since: str
    step_s: int
    # Largest first.
    consumers: list[Consumer]
    # For each step, and for all of them.
    waits: list[Waits]
    all_waits: Waits
