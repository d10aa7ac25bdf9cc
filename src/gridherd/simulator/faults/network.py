"""Connections. As with TCP, each keeps its order, and loses messages only by breaking."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from gridherd.simulator.faults.world import World

T = TypeVar("T")

LATENCY = 0.05
LONGEST_DELAY = 25.0


class Pipe(Generic[T]):
    """One direction of a connection. None is its end."""

    def __init__(
        self, world: World, receive: Callable[[T | None], None], is_stalled: Callable[[], bool]
    ) -> None:
        self._world = world
        self._receive = receive
        self._is_stalled = is_stalled
        self._in_flight: deque[tuple[float, T | None]] = deque()
        self._is_closed = False

    def send(self, message: T | None, *, slow: bool = False) -> None:
        if self._is_closed:
            return
        world, self._is_closed = self._world, message is None
        delay = world.random.uniform(0, LONGEST_DELAY if slow or world.mishap(0.01) else LATENCY)
        self._in_flight.append((world.now + delay, message))
        world.after(delay, self.flow)

    def sever(self) -> None:
        """What was on its way is lost, and the receiver may take long to find out."""
        self._in_flight.clear()
        self._is_closed = False
        self.send(None, slow=self._world.mishap(0.3))

    def flow(self) -> None:
        while self._in_flight and self._in_flight[0][0] <= self._world.now and not self._is_stalled():
            self._receive(self._in_flight.popleft()[1])
