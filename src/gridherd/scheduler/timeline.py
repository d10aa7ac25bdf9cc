"""How much of each pool is taken, and until when. It knows nothing of jobs."""

import math

import numpy as np
from numpy.typing import NDArray

Amounts = NDArray[np.float64]
Indexes = NDArray[np.intp]
# An amount of each of some pools.
Charges = dict[int, float]
# Its rows or, if it has no end, its charges.
Span = list[int] | Charges

# Stands in wherever nothing sets a limit.
UNLIMITED_POOL = 0
_AMOUNTS_REMEMBERED = 2**20


class Timeline:
    """Each span began in the past, so by the spans alone, free amounts only grow with time."""

    def __init__(self) -> None:
        self.size: Amounts = np.array([math.inf])
        # The size, or 0 while a pool is closed.
        self.capacity: Amounts = self.size.copy()
        self.used: Amounts = np.zeros(1)
        # Spans without an end are only summed, so that thousands in a route slow no look ahead.
        self._endless: Amounts = np.zeros(1)
        # A row for each pool of each other span. A spare row has no amount, and ended long ago.
        self._pool: Indexes = np.zeros(0, np.intp)
        self._amount: Amounts = np.zeros(0)
        self._end: Amounts = np.zeros(0)
        self._spare: list[int] = []
        # Until the rows change. Searches for dates try much the same times, and each time costs all rows.
        self._held_at: dict[float, Amounts] = {}
        self._ends: Amounts | None = None

    def __len__(self) -> int:
        return len(self._pool)

    def add_pools(self, sizes: list[float]) -> None:
        self.size = np.append(self.size, sizes)
        self.capacity = np.append(self.capacity, sizes)
        self.used = np.append(self.used, np.zeros(len(sizes)))
        self._endless = np.append(self._endless, np.zeros(len(sizes)))
        self._forget()

    def set_open(self, pool: int, is_open: bool) -> None:
        self.capacity[pool] = self.size[pool] if is_open else 0

    def add(self, charges: Charges, end: float) -> Span:
        """Return the span, to be removed by."""
        if end == math.inf:
            self._add_endless(charges, 1)
            return charges
        while len(self._spare) < len(charges):
            self._grow()
        rows = []
        for pool, amount in charges.items():
            rows.append(row := self._spare.pop())
            self._pool[row], self._amount[row], self._end[row] = pool, amount, end
            self.used[pool] += amount
        self._forget()
        return rows

    def remove(self, span: Span) -> None:
        if isinstance(span, dict):
            self._add_endless(span, -1)
            return
        for row in span:
            self.used[self._pool[row]] -= self._amount[row]
            self._amount[row], self._end[row] = 0, -math.inf
        self._spare += span
        self._forget()

    def free_now(self) -> Amounts:
        """A span that is past its end and not yet removed still counts."""
        return self.capacity - self.used

    def free_at(self, time: float) -> Amounts:
        if (held := self._held_at.get(time)) is None:
            if len(self._held_at) * len(self.size) > _AMOUNTS_REMEMBERED:
                self._held_at.clear()
            held = np.bincount(self._pool, self._amount * (self._end > time), len(self.size)).astype(float)
            self._held_at[time] = held
        return self.capacity - self._endless - held

    def ends(self) -> Amounts:
        """In order, and each once. Do not change the result."""
        if self._ends is None:
            self._ends = np.unique(self._end[np.isfinite(self._end)])
        return self._ends

    def _forget(self) -> None:
        self._held_at.clear()
        self._ends = None

    def _add_endless(self, charges: Charges, sign: int) -> None:
        for pool, amount in charges.items():
            self.used[pool] += sign * amount
            self._endless[pool] += sign * amount

    def _grow(self) -> None:
        count = len(self._pool)
        more = count // 2 + 16
        self._pool = np.append(self._pool, np.zeros(more, np.intp))
        self._amount = np.append(self._amount, np.zeros(more))
        self._end = np.append(self._end, np.full(more, -math.inf))
        self._spare += range(count, count + more)
