"""A master: `master/engine.py` and `master/hosts.py`, with steps of the world in place of `await`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial

from gridherd.core.dispatch import on_tick
from gridherd.core.leases import on_watch
from gridherd.core.links import Link, Links, Need, why_refused, why_replaced
from gridherd.core.restore import restore
from gridherd.model.hosts import Acknowledge, FromHost, Hello, Kill, Launch, Refuse, Steer, ToHost, Welcome
from gridherd.simulator.faults.invariants import validate_state
from gridherd.simulator.faults.network import Pipe
from gridherd.simulator.faults.witness import Witness
from gridherd.simulator.faults.world import Clock, Step, World
from gridherd.spool.batch import to_batch
from gridherd.spool.database import Batch, Deposed
from gridherd.spool.sqlite import Sqlite
from gridherd.spool.store import Spool

LONGEST_TIMER = 60.0
LONGEST_COMMIT = 0.4


class Disk(Sqlite):
    """A database in memory that several masters reach, as they would a server."""

    def __init__(self) -> None:
        super().__init__(":memory:")

    def reconnect(self) -> None:
        """It would be empty afterwards."""


class Doom(Enum):
    """What can befall a commit."""

    LOST = "fails"
    LANDED = "fails, though it has landed"
    CRASH_BEFORE = "is cut short by a crash"
    CRASH_AFTER = "lands, and the master crashes"


class SimulatedLink(Link):
    def __init__(self, world: World, pipe: Pipe[list[ToHost]]) -> None:
        super().__init__()
        self._world = world
        self._pipe = pipe
        self.host: str | None = None

    def send(self, messages: list[ToHost]) -> None:
        self._pipe.send(messages)
        if self._world.mishap(0.05):
            self._pipe.send([m for m in messages if isinstance(m, Launch | Kill | Steer | Acknowledge)])

    def close(self) -> None:
        super().close()
        self._pipe.send(None)


@dataclass(frozen=True, slots=True)
class _Turn:
    batch: Batch
    deliveries: dict[Link, list[ToHost]]
    answers: list[Step]
    heard: list[FromHost]


class Master:
    def __init__(self, world: World, witness: Witness, disk: Disk) -> None:
        self._world, self._witness = world, witness
        self.spool = spool = Spool(disk.name, disk)
        self.clock = Clock(world)
        self.state = restore(spool.take_over(), self.clock.wall)
        self.name = f"master{spool.epoch}"
        self.is_alive, self.is_frozen = True, False
        self.doom: Doom | None = None
        self._links = Links()
        self._connections: list[SimulatedLink] = []
        self._put_off: list[Step] = []
        self._answers: list[Step] = []
        self._heard: list[FromHost] = []
        self._watch_hosts_at, self._timer_at = 0.0, math.inf
        self._is_woken = self._is_busy = False
        world.tell(self.name, "takes over")
        self.wake()

    @property
    def answers(self) -> bool:
        return self.is_alive and not self.is_frozen

    @property
    def is_idle(self) -> bool:
        return self.answers and not self._is_busy

    def die(self, how: str) -> None:
        self._world.tell(self.name, how)
        self.is_alive = self.is_frozen = False
        for link in self._connections:
            link.close()

    def thaw(self) -> None:
        if self.is_frozen:
            self._world.tell(self.name, "wakes")
            self.is_frozen = False
            while self._put_off:
                self._run(self._put_off.pop(0))

    def after_commit(self, answer: Step) -> None:
        self._answers.append(answer)
        self.wake()

    def accept(self, pipe: Pipe[list[ToHost]]) -> Callable[[Hello | list[FromHost] | None], None]:
        """Return what reads the connection's other direction."""
        self._connections.append(link := SimulatedLink(self._world, pipe))
        return partial(self._receive, link)

    def _receive(self, link: SimulatedLink, message: Hello | list[FromHost] | None) -> None:
        if not (self.is_alive and link.open):
            return
        if isinstance(message, Hello):
            self._greet(link, message)
        elif link.host and message is None:
            self._links.leave(self.state, link.host)
            self.wake()
        elif link.host and message:
            self._heard += message
            need = self._links.hear(self.state, link.host, message, self.clock.wall, self.clock.uptime)
            if need is not Need.NOTHING:
                self.wake(watch_hosts=need is Need.A_LOOK_AT_HOSTS)

    def _greet(self, link: SimulatedLink, hello: Hello) -> None:
        if reason := why_replaced(self.spool.epoch, hello.epoch):
            link.send([Refuse(reason, try_again=True)])
            link.close()
        elif reason := why_refused(self.state, hello, self.spool.welcomes):
            link.send([Refuse(reason)])
        elif self._links.is_outdated(link, hello):
            link.close()
        else:
            link.host = hello.facts.name
            self._world.tell(self.name, f"hears the Hello of {link.host}")
            self._heard += hello.reports
            welcome = Welcome(self.spool.token, self.spool.epoch)
            self._links.join(self.state, link, hello, welcome, self.clock.wall, self.clock.uptime)
            self.wake(watch_hosts=True)

    def wake(self, *, watch_hosts: bool = False) -> None:
        self._is_woken = True
        if watch_hosts:
            self._watch_hosts_at = 0
        if not self._is_busy:
            self._is_busy = True
            self._later(0.01, self._take_turn)

    def _later(self, at_most: float, step: Step) -> None:
        self._world.within(at_most, partial(self._run, step))

    def _run(self, step: Step) -> None:
        if self.is_frozen:
            self._put_off.append(step)
        elif self.is_alive:
            step()

    def _take_turn(self) -> None:
        state, now, uptime = self.state, self.clock.wall, self.clock.uptime
        self._is_woken = False
        if uptime >= self._watch_hosts_at or state.changes.settings:
            self._watch_hosts_at = on_watch(state, now, uptime)
        alarm = on_tick(state, now)
        self._set_timer(min(alarm - now, self._watch_hosts_at - uptime, LONGEST_TIMER) + 0.001)
        # This costs as much as several turns, and what it finds does not go away.
        if alarm > now and self._world.chance(0.1):
            validate_state(state, now)
        changes = state.take_changes()
        turn = _Turn(to_batch(changes), self._links.address(changes, state), self._answers, self._heard)
        self._answers, self._heard = [], []
        if changes.has_records:
            self._later(LONGEST_COMMIT, partial(self._commit, turn))
        else:
            self._deliver(turn)

    def _set_timer(self, seconds: float) -> None:
        def ring(at: float) -> None:
            if self._timer_at == at:
                self.wake()

        self._timer_at = self.clock.uptime + seconds
        self.clock.after(seconds, partial(self._run, partial(ring, self._timer_at)))

    def _commit(self, turn: _Turn) -> None:
        doom = None
        if turn.batch:
            doom, self.doom = self.doom, None
        if doom not in (Doom.LOST, Doom.CRASH_BEFORE):
            try:
                self.spool.commit(turn.batch)
            except Deposed:
                self.die("finds that it has been replaced")
                return
            if turn.batch:
                self._witness.on_committed(turn.heard)
        if doom is None:
            self._later(LONGEST_COMMIT / 4, partial(self._deliver, turn))
        elif doom in (Doom.CRASH_BEFORE, Doom.CRASH_AFTER):
            self.die(f"a commit {doom.value}")
        else:
            self._world.tell(self.name, f"a commit {doom.value}")
            self._later(LONGEST_COMMIT, self._roll_back)

    def _deliver(self, turn: _Turn) -> None:
        for link, messages in turn.deliveries.items():
            link.send(messages)
        for answer in turn.answers:
            answer()
        self._is_busy = False
        if self._is_woken:
            self.wake()

    def _roll_back(self) -> None:
        self.state = restore(self.spool.reload(), self.clock.wall)
        self._links.drop_all()
        self._answers, self._heard, self._is_busy = [], [], False
        self.wake(watch_hosts=True)
