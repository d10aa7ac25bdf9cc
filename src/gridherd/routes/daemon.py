"""The route process. The master's link, the engine and the wrappers' files never wait for one another."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from gridherd.client.host_link import HostSide, Unwelcome
from gridherd.host.errands import Errand
from gridherd.model.hosts import (
    Acknowledge,
    Configure,
    Describe,
    Forget,
    FromHost,
    Health,
    Heartbeat,
    Hello,
    HostFacts,
    Kill,
    Launch,
    Load,
    Refuse,
    Steer,
    ToHost,
    Welcome,
)
from gridherd.model.jobs import Submission
from gridherd.model.routing import EngineKind
from gridherd.model.settings import Route
from gridherd.routes import sent
from gridherd.routes.books import Books, site_of
from gridherd.routes.errand_runner import ErrandRunner
from gridherd.routes.watcher import Watcher
from gridherd.wire.files import remove_tree
from gridherd.wire.home import Home
from gridherd.wire.tasks import until_one_ends

PRUNING_INTERVAL = 3600.0
RENEWING_INTERVAL = 86400.0

log = logging.getLogger(__name__)


class Link(Protocol):
    def send(self, message: FromHost) -> None: ...

    async def stay_up(self) -> None: ...


class RouteDaemon:
    def __init__(
        self, home: Home, name: str, link: Callable[[HostSide], Link], renew: Callable[[], None]
    ) -> None:
        self._home, self._name = home, name
        self._books = Books(site_of(home, name))
        self._state, self._store = self._books.state, self._books.store
        self._link, self._renew_contact = link(self), renew
        self._jobs: dict[int, Submission] = {}
        # What the master last said. Until it does, the stored setting serves the jobs in flight.
        self._wanted: Route | None = None
        self._told: Health | None = None
        self._runner: ErrandRunner | None = None
        self._to_commit, self._to_ask, self._to_watch, self._to_tidy = (asyncio.Event() for _ in range(4))
        self._to_renew = asyncio.Event()

    async def run(self) -> None:
        """Return when its link does."""
        loops = self._link.stay_up, self._keep_books, self._run_errands, self._watch, self._tidy, self._renew
        await until_one_ends(*(loop() for loop in loops))

    def greet(self, heartbeat: Heartbeat) -> Hello:
        self._commit()
        memory, ledger = self._store.memory, self._state.ledger
        self._jobs.clear()
        self._wanted = self._told = None
        # A new route learns its engine only from the master, which goes by the setting.
        facts = HostFacts(
            self._name, 0, 0, "", engine=memory.route.engine if memory.route else EngineKind.SLURM
        )
        attempts = tuple(ledger.entries)
        return Hello(facts, os.getpid(), memory.identity, memory.token, attempts, ledger.reports, heartbeat)

    def measure_load(self) -> Load:
        return Load(0, 0, 0)

    def renew_lease(self, ends: float | None) -> None:
        """The engine's jobs run on without a master, so a route has no lease."""

    def obey(self, message: ToHost) -> None:
        match message:
            case Launch(attempt):
                self._books.jobs.setdefault(attempt.id, self._jobs[attempt.id.job])
                self._state.on_instruction(message)
            case Kill() | Steer() | Acknowledge():
                self._state.on_instruction(message)
            case Describe(submission):
                self._jobs[submission.id] = submission
            case Forget(job):
                self._jobs.pop(job, None)
            case Configure(route):
                self._wanted, self._told = route, None
            case Welcome(token, epoch):
                log.info("linked to the master of epoch %d", epoch)
                self._store.remember(replace(self._store.memory, token=token))
                self._to_renew.set()
            case Refuse(reason):
                raise Unwelcome("route", reason, self._home.route(self._name))
        self._to_commit.set()

    def _commit(self) -> None:
        for report in self._books.commit(time.monotonic()):
            self._link.send(report)
        if (health := self._health()) and health != self._told:
            log.info("the engine %s", f"takes no jobs: {health.trouble}" if health.trouble else "takes jobs")
            self._link.send(health)
            self._told = health
        if self._state.spent:
            self._to_tidy.set()

    def _health(self) -> Health | None:
        if not (self._wanted and self._runner):
            return None
        if self._runner.route == self._wanted:
            return self._runner.health
        if self._next_route() != self._wanted:
            return Health(
                trouble=f"it changes its engine once its jobs in {self._runner.route.engine} have ended"
            )
        return None

    def _next_route(self) -> Route | None:
        stored, wanted = self._store.memory.route, self._wanted
        is_bound = stored and wanted and stored.engine is not wanted.engine and self._state.batches
        return stored if is_bound or wanted is None else wanted

    async def _keep_books(self) -> None:
        """One commit serves all that has happened since the last."""
        while True:
            self._commit()
            self._to_ask.set()
            self._to_watch.set()
            await _wait(self._to_commit, 1 if self._state.restless else None)

    async def _run_errands(self) -> None:
        while True:
            await self._follow_setting()
            # No errand goes ahead of the record of why it was needed.
            self._commit()
            now = time.monotonic()
            if self._runner is None:
                await _wait(self._to_ask, None)
            elif isinstance(step := self._runner.planner.next(now), Errand):
                await self._runner.run(step)
                self._to_commit.set()
                await asyncio.sleep(0)
            else:
                await _wait(self._to_ask, step - now)

    async def _follow_setting(self) -> None:
        route, former = self._next_route(), self._runner
        if route is None or (former and former.route == route):
            return
        self._store.remember(replace(self._store.memory, route=route))
        lock = Path(self._home.route(self._name), "submitting.lock")
        self._runner = ErrandRunner(route, self._books, lock, self._commit)
        if former is None:
            await self._runner.commands.outlast_stray()
            await asyncio.to_thread(_remove, self._books.strays(route))

    async def _watch(self) -> None:
        watcher = Watcher(self._books)
        while True:
            if await watcher.make_round():
                self._to_commit.set()
            await _wait(self._to_watch, watcher.pause())

    async def _renew(self) -> None:
        """A master changes its listener only when it starts."""
        while True:
            await _wait(self._to_renew, RENEWING_INTERVAL)
            await asyncio.to_thread(self._renew_contact)

    async def _tidy(self) -> None:
        prune_at = 0.0
        while True:
            tags, self._state.spent = self._state.spent, []
            if tags:
                await asyncio.to_thread(_remove, [self._books.batches.pop(tag).directory for tag in tags])
                self._store.forget(tags)
            if time.monotonic() >= prune_at:
                prune_at = time.monotonic() + PRUNING_INTERVAL
                await asyncio.to_thread(sent.prune, self._home)
            await _wait(self._to_tidy, None)


def _remove(directories: Iterable[Path]) -> None:
    with suppress(OSError):
        for directory in directories:
            remove_tree(str(directory))


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()
