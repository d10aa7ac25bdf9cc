"""Time, chance, and the story so far."""

import random
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count

Step = Callable[[], object]

# Any two clocks then differ by no more than leases allow for.
DRIFT = 0.0049
EPOCH = 1_800_000_000.0


class Violation(Exception):
    """A promise is broken."""


class World:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        # True seconds since the run began, which no machine knows.
        self.now = 0.0
        self.is_stormy = True
        self._story: list[tuple[float, str, str]] = []
        self._agenda: list[tuple[float, int, Step]] = []
        self._order = count()

    def after(self, seconds: float, step: Step) -> None:
        heappush(self._agenda, (self.now + max(seconds, 0), next(self._order), step))

    def within(self, seconds: float, step: Step) -> None:
        self.after(self.random.uniform(0, seconds), step)

    def take_step(self) -> None:
        self.now, _, step = heappop(self._agenda)
        step()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def mishap(self, probability: float) -> bool:
        return self.is_stormy and self.chance(probability)

    def tell(self, who: str, what: str) -> None:
        self._story.append((self.now, who, what))

    @property
    def story(self) -> list[str]:
        return [f"{at:9.3f}  {who:8} {what}" for at, who, what in self._story]


class Clock:
    """One machine's, from one boot."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._rate = 1 + world.random.choice((-DRIFT, 0, DRIFT))
        self._first_uptime = world.random.uniform(1, 1000)
        self.error = world.random.uniform(-5, 5)

    @property
    def uptime(self) -> float:
        return self._first_uptime + self._world.now * self._rate

    @property
    def wall(self) -> float:
        return EPOCH + self.error + self._world.now * self._rate

    def after(self, seconds: float, step: Step) -> None:
        self._world.after(seconds / self._rate, step)
