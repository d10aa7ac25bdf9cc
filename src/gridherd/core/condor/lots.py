"""A cluster's ready procs, sorted into lots that ask for the same."""

from dataclasses import dataclass, field
from heapq import heappop, heappush

from gridherd.model.spec import Request
from gridherd.model.tasks import NO_TASKS, SINGLE, TaskSet
from gridherd.scheduler.line import Lot


@dataclass(eq=False, slots=True)
class _Pile:
    lot: Lot
    count: int = 0
    # A heap. It may also hold tasks that have left.
    tasks: list[int] = field(default_factory=list)


class Lots:
    __slots__ = ("_by_key", "_by_number", "_changed", "_last_number", "_pile_of", "tasks")

    def __init__(self) -> None:
        self.tasks = NO_TASKS
        self._by_key: dict[tuple[Request | None, int], _Pile] = {}
        self._by_number: dict[int, _Pile] = {}
        self._pile_of: dict[int, _Pile] = {}
        self._changed: set[_Pile] = set()
        self._last_number = 0

    def add(self, groups: dict[tuple[Request, int], list[int]]) -> None:
        """Take tasks by their request and their precedence."""
        for key, tasks in groups.items():
            if (pile := self._by_key.get(key)) is None:
                self._last_number += 1
                pile = self._by_key[key] = self._by_number[self._last_number] = _Pile(
                    Lot(self._last_number, *key)
                )
            pile.count += len(tasks)
            for task in tasks:
                heappush(pile.tasks, task)
                self._pile_of[task] = pile
            self._changed.add(pile)
        self.tasks |= TaskSet.of_each(task for tasks in groups.values() for task in tasks)

    def remove(self, tasks: TaskSet) -> None:
        for task in SINGLE.each(self.tasks & tasks):
            self._leave(task)
        self.tasks -= tasks

    def take_first(self, number: int) -> int:
        pile = self._by_number[number]
        while self._pile_of.get(task := heappop(pile.tasks)) is not pile:
            pass
        self._leave(task)
        self.tasks -= SINGLE.only(task)
        return task

    def lot_of(self, task: int) -> Lot | None:
        return pile.lot if (pile := self._pile_of.get(task)) else None

    def counts(self) -> list[tuple[Lot, int]]:
        return [(pile.lot, pile.count) for pile in self._by_number.values()]

    def take_changes(self) -> list[tuple[Lot, int]]:
        """The lots whose counts may have changed, in the order that they are served."""
        piles = sorted(self._changed, key=lambda pile: (-pile.lot.precedence, pile.lot.number))
        self._changed.clear()
        for pile in piles:
            if not pile.count:
                del self._by_key[pile.lot.request, pile.lot.precedence], self._by_number[pile.lot.number]
        return [(pile.lot, pile.count) for pile in piles]

    def _leave(self, task: int) -> None:
        pile = self._pile_of.pop(task)
        pile.count -= 1
        if not pile.count:
            pile.tasks.clear()
        self._changed.add(pile)
