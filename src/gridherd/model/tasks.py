"""Sets of array tasks, kept as ranges so that a million tasks cost no more than one.

Task `i` of an array with step `s` stands for the interval `[i, i + s)`. A set of tasks is then
a plain set of intervals, whatever the step, and task-wise dependencies between arrays with
different steps are overlaps.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import reduce

import msgspec

from gridherd.model.codec import Record


class TaskSet(msgspec.Struct, frozen=True, array_like=True, gc=False):
    # Strictly increasing: start, end, start, end...
    bounds: tuple[int, ...] = ()

    @classmethod
    def of(cls, intervals: Iterable[tuple[int, int]]) -> "TaskSet":
        """Join intervals that are sorted by their starts."""
        bounds: list[int] = []
        for start, end in intervals:
            if bounds and start <= bounds[-1]:
                bounds[-1] = max(bounds[-1], end)
            elif start < end:
                bounds += (start, end)
        return cls(tuple(bounds))

    @classmethod
    def of_each(cls, tasks: Iterable[int], step: int = 1) -> "TaskSet":
        return cls.of((task, task + step) for task in sorted(tasks))

    @classmethod
    def union(cls, sets: Iterable["TaskSet"]) -> "TaskSet":
        return cls.of(sorted(span for tasks in sets for span in tasks.intervals()))

    def intervals(self) -> Iterator[tuple[int, int]]:
        return zip(self.bounds[::2], self.bounds[1::2], strict=True)

    @property
    def first(self) -> int:
        return self.bounds[0]

    @property
    def span(self) -> int:
        """The number of its tasks, times their step."""
        bounds = self.bounds
        return bounds[1] - bounds[0] if len(bounds) == 2 else sum(bounds[1::2]) - sum(bounds[::2])

    def __bool__(self) -> bool:
        return bool(self.bounds)

    def __contains__(self, task: int) -> bool:
        return bisect_right(self.bounds, task) % 2 == 1

    def __or__(self, other: "TaskSet") -> "TaskSet":
        return self._painted(other, inside=True) if self.bounds else other

    def __sub__(self, other: "TaskSet") -> "TaskSet":
        if self.bounds == other.bounds:
            return NO_TASKS
        if not (self.bounds and other.bounds) or self._lacks(other.bounds[0], other.bounds[-1]):
            return self
        return self._painted(other._near(self), inside=False)

    def __and__(self, other: "TaskSet") -> "TaskSet":
        if not other.bounds or other.bounds == self.bounds:
            return other
        near = self._near(other)
        return near - (near - other)

    def _lacks(self, start: int, end: int) -> bool:
        """Whether all of that interval lies in one gap."""
        place = bisect_right(self.bounds, start)
        return place % 2 == 0 and (place == len(self.bounds) or self.bounds[place] >= end)

    def _near(self, other: "TaskSet") -> "TaskSet":
        """The intervals that reach between the other's ends, so that a few tasks cost little against many."""
        if len(self.bounds) <= 2:
            return self
        first, last = bisect_right(self.bounds, other.bounds[0]), bisect_left(self.bounds, other.bounds[-1])
        return TaskSet(self.bounds[first - first % 2 : last + last % 2])

    def _painted(self, other: "TaskSet", *, inside: bool) -> "TaskSet":
        """Put the other set's intervals inside or outside this one, and copy the rest in slices."""
        if not other.bounds:
            return self
        bounds: list[int] = []
        copied = 0
        for start, end in other.intervals():
            before, after = bisect_left(self.bounds, start), bisect_right(self.bounds, end)
            bounds += self.bounds[copied:before]
            if before % 2 != inside:
                bounds.append(start)
            if after % 2 != inside:
                bounds.append(end)
            copied = after
        bounds += self.bounds[copied:]
        return TaskSet(tuple(bounds))


NO_TASKS = TaskSet()


class TaskRange(Record, frozen=True):
    """The tasks `first`, `first + step`, ... up to `last`, and the arithmetic on sets of them."""

    first: int
    last: int
    step: int = 1

    def __len__(self) -> int:
        return (self.last - self.first) // self.step + 1

    def __contains__(self, task: int) -> bool:
        return task in range(self.first, self.last + 1, self.step)

    def everything(self) -> TaskSet:
        if self is SINGLE:
            return SINGLE_TASK
        return TaskSet((self.first, self.first + len(self) * self.step))

    def only(self, task: int) -> TaskSet:
        return TaskSet((task, task + self.step))

    def count(self, tasks: TaskSet) -> int:
        return tasks.span // self.step

    def each(self, tasks: TaskSet) -> Iterator[int]:
        for start, end in tasks.intervals():
            yield from range(start, end, self.step)

    def head(self, tasks: TaskSet, count: int) -> TaskSet:
        bounds, left = tasks.bounds, count * self.step
        for place in range(0, len(bounds), 2):
            if (length := bounds[place + 1] - bounds[place]) >= left:
                return TaskSet((*bounds[: place + 1], bounds[place] + left))
            left -= length
        return tasks

    def runs(self, tasks: TaskSet) -> Iterator["TaskRange"]:
        for start, end in tasks.intervals():
            yield TaskRange(start, end - self.step, self.step)

    def select(self, wanted: "TaskRange") -> TaskSet:
        """Those of these tasks that are also in `wanted`."""
        if wanted is self:
            return self.everything()
        if self.step % wanted.step == 0:
            if (self.first - wanted.first) % wanted.step:
                return NO_TASKS
            start, end = self._at_or_after(wanted.first), self._at_or_after(wanted.last + 1)
            return TaskSet.of([(start, end)]) & self.everything()
        stride, last = math.lcm(self.step, wanted.step), min(self.last, wanted.last)
        start = self._at_or_after(max(self.first, wanted.first))
        common = next(
            (t for t in range(start, min(start + stride, last + 1), self.step) if t in wanted), last + 1
        )
        return TaskSet.of((task, task + self.step) for task in range(common, last + 1, stride))

    def overlapping(self, tasks: TaskSet) -> TaskSet:
        """Those of these tasks that overlap some tasks of another array."""
        return TaskSet.of(
            (self._at_or_after(start - self.step + 1), self._at_or_after(end))
            for start, end in tasks.intervals()
        )

    def _at_or_after(self, index: int) -> int:
        return index + (self.first - index) % self.step


# The one task of a job that is no array.
SINGLE = TaskRange(1, 1)
SINGLE_TASK = TaskSet((1, 2))


class Tally(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A count for each task."""

    # The tasks that have each count above 0.
    groups: tuple[tuple[int, TaskSet], ...] = ()

    def __getitem__(self, task: int) -> int:
        return next((count for count, tasks in self.groups if task in tasks), 0) if self.groups else 0

    @property
    def counted(self) -> TaskSet:
        return reduce(TaskSet.__or__, (tasks for _, tasks in self.groups), NO_TASKS)

    def plus_one(self, task: TaskSet) -> "Tally":
        count, groups = self[task.first] + 1, dict(self.without(task).groups)
        return Tally(tuple((groups | {count: groups.get(count, NO_TASKS) | task}).items()))

    def without(self, gone: TaskSet) -> "Tally":
        return (
            Tally(tuple((n, rest) for n, tasks in self.groups if (rest := tasks - gone)))
            if self.groups
            else self
        )


NO_COUNTS = Tally()
