"""The timeline with reservations laid over it, for the length of one pass."""

import math
import sys
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

import numpy as np

from gridherd.scheduler.timeline import Amounts, Charges, Timeline

T = TypeVar("T")

# When a job that is past its limit is taken to end: after now, so that nothing starts on its slots.
SOON = 0.001
END_OF_TIME = sys.float_info.max


class Hold:
    """Amounts that are set aside for a time. It may promise what is not free yet."""

    def __init__(self, charges: Charges, start: float, end: float) -> None:
        self.pools = np.fromiter(charges, np.intp)
        self.amounts = np.fromiter(charges.values(), float)
        self.start, self.end = start, end

    def fits(self, free: Amounts) -> bool:
        return bool((free[self.pools] >= self.amounts).all())


class Outlook:
    """Free amounts fall only where a hold starts, so those few times stand for all others."""

    def __init__(self, timeline: Timeline, now: float, holds: Iterable[Hold] = ()) -> None:
        self._timeline = timeline
        self.now = now
        self.holds: list[Hold] = []
        self._free_at = {now: timeline.free_now()}
        self._least_free_until: dict[int, Amounts] = {}
        for hold in holds:
            self.add(hold)

    def add(self, hold: Hold) -> None:
        if hold.start not in self._free_at:
            self._free_at[hold.start] = self.free_at(hold.start)
        self.holds.append(hold)
        self._charge(hold, -1)

    def remove(self, hold: Hold) -> None:
        self.holds.remove(hold)
        self._charge(hold, 1)

    def without(self, holds: Collection[Hold]) -> "Outlook":
        """A view to read from, as if those holds were not there."""
        if not holds:
            return self
        view = Outlook(self._timeline, self.now)
        view.holds = list(self.holds)
        view._free_at = {time: free.copy() for time, free in self._free_at.items()}
        for hold in holds:
            view.remove(hold)
        return view

    def note_start(self, charges: Charges, end: float) -> None:
        """Follow a span that has just been added to the timeline."""
        for time, free in self._free_at.items():
            if time < end:
                for pool, amount in charges.items():
                    free[pool] -= amount
        self._least_free_until.clear()

    def free_at(self, time: float) -> Amounts:
        if time in self._free_at:
            return self._free_at[time]
        free = self._timeline.free_at(time)
        for hold in self.holds:
            if hold.start <= time < hold.end:
                free[hold.pools] -= hold.amounts
        return free

    def free_in_the_end(self) -> Amounts:
        """Once all that has a time limit is over."""
        return self.free_at(END_OF_TIME)

    def least_free(self, start: float, duration: float) -> Amounts:
        """What is free for the whole of that time. Do not change the result."""
        dips = [free for time, free in self._free_at.items() if start < time < start + duration]
        if start == self.now and (known := self._least_free_until.get(len(dips))) is not None:
            return known
        least = self.free_at(start)
        for free in dips:
            least = np.minimum(least, free)
        if start == self.now:
            self._least_free_until[len(dips)] = least
        return least

    def earliest(
        self, duration: float, fit: Callable[[Amounts], T | None], before: float = math.inf
    ) -> tuple[float, T] | None:
        """The first time after now at which something fits for the duration."""
        ends = np.concatenate((self._timeline.ends(), [hold.end for hold in self.holds]))
        ends = np.maximum(ends, self.now + SOON)
        # A stable sort is quick on what is nearly in order.
        times = np.sort(ends[ends < before], kind="stable")
        # A later start has no less room, until its window reaches one more hold. So there are a few
        # stretches, in each of which the last time is the best, and a binary search finds the first.
        reaches = sorted({hold.start - duration for hold in self.holds})
        low = 0
        for high in (*times.searchsorted(reaches, "right").tolist(), len(times)):
            if high > low and (found := fit(self.least_free(times.item(high - 1), duration))):
                best = high - 1
                while low < best:
                    middle = (low + best) // 2
                    if earlier := fit(self.least_free(times.item(middle), duration)):
                        best, found = middle, earlier
                    else:
                        low = middle + 1
                return times.item(best), found
            low = high
        return None

    def _charge(self, hold: Hold, sign: int) -> None:
        change = hold.amounts * sign
        for time, free in self._free_at.items():
            if hold.start <= time < hold.end:
                free[hold.pools] += change
        self._least_free_until.clear()
