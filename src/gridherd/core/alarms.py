"""When each proc's expressions must be looked at again."""

import math
from collections.abc import Iterator
from heapq import heapify, heappop, heappush


class Alarms:
    """A proc has one alarm. Its earlier ones stay in the heap until they fall due or grow too many."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, list[int]]] = []
        self._due: dict[int, dict[int, float]] = {}
        self._queued = self._live = 0

    @property
    def next(self) -> float:
        return self._heap[0][0] if self._heap else math.inf

    def set(self, job: int, tasks: list[int], at: float) -> None:
        due = self._due.setdefault(job, {})
        self._live -= len(due)
        if at == math.inf:
            for task in tasks if due else ():
                due.pop(task, None)
        elif moved := [task for task in tasks if due.get(task) != at]:
            due.update(dict.fromkeys(moved, at))
            heappush(self._heap, (at, job, moved))
            self._queued += len(moved)
        self._live += len(due)
        if not due:
            del self._due[job]
        if self._queued > 2 * self._live + 1000:
            self._heap = [
                (at, id, valid) for at, id, all in self._heap if (valid := self._valid(at, id, all))
            ]
            heapify(self._heap)
            self._queued = sum(len(tasks) for _, _, tasks in self._heap)

    def take_due(self, now: float) -> Iterator[tuple[int, list[int]]]:
        while self.next <= now:
            at, job, tasks = heappop(self._heap)
            self._queued -= len(tasks)
            if valid := self._valid(at, job, tasks):
                self.set(job, valid, math.inf)
                yield job, valid

    def _valid(self, at: float, job: int, tasks: list[int]) -> list[int]:
        due = self._due.get(job, {})
        return [task for task in tasks if due.get(task) == at]
