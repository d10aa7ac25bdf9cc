"""The time to show if the caller names none. It moves in round steps, so that a live picture holds still."""

import math
from statistics import median_high

from gridherd.master.timeline.plan import Planned
from gridherd.model.api.timeline import BarKind

MINUTE, HOUR, DAY = 60, 3600, 86400
_SPANS = [
    15,
    30,
    *(MINUTE * count for count in (1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90)),
    *(HOUR * count for count in (2, 3, 4, 6, 8, 12, 18, 24, 36)),
    *(DAY * count for count in (2, 3, 5, 7, 14, 30)),
]
# The past and the future are never more uneven than this.
_MOST_UNEVEN = 4


def fitting(
    now: float, planned: list[Planned], starts: list[float], limits: list[float]
) -> tuple[float, float]:
    """`starts` are of recent runs, and `limits` the ends of running ones. No odd one out sets the scale."""
    dates = [each.start - now for each in planned if each.holder.kind is BarKind.RESERVED]
    left = [limit - now for limit in limits if limit < math.inf]
    # Beyond a date there must be room to see the reservation.
    ahead = 1.5 * max(dates[0], median_high(dates)) if dates else 1.2 * median_high(left or [0])
    past = 1.5 * (now - median_high(starts)) if starts else 5 * MINUTE
    if dates:
        past = min(past, ahead)
    near = 2 * max(ahead, past)
    set_aside = [each for each in planned if each.holder.job is None and each.start - now < near]
    ahead = max([ahead, *(1.25 * (each.start - now) for each in set_aside)])
    return now - _rounded(max(past, ahead / _MOST_UNEVEN, 30)), now + _rounded(
        max(ahead, past / _MOST_UNEVEN)
    )


def _rounded(seconds: float) -> int:
    return next((span for span in _SPANS if span >= seconds), _SPANS[-1])
