"""The routes of a system cluster. To the core each is one host, and behind it is a process for each user.

One more, the master's own child, is given no jobs. It alone says whether the engine is well.
"""

import asyncio
import logging
import os
import time
from functools import partial
from pathlib import Path

from gridherd.core.hosts import on_health, on_route_failure, on_route_opened
from gridherd.core.leases import on_heartbeat
from gridherd.master.deputies.summoning import OWN, Station
from gridherd.master.engine import Engine
from gridherd.master.hosts import SocketLink
from gridherd.master.routes.keeping import keep_each_route
from gridherd.master.routes.restarts import Restarts
from gridherd.master.routes.users import LONGEST_PAUSE, RouteUser, Talk, talk_with
from gridherd.model.codec import decode
from gridherd.model.hosts import (
    Acknowledge,
    Briefing,
    Configure,
    Describe,
    Forget,
    Health,
    Heartbeat,
    Instruction,
    Kill,
    Launch,
    Load,
    Steer,
    ToHost,
)
from gridherd.model.spec import Identity
from gridherd.wire.clock import uptime
from gridherd.wire.home import Home
from gridherd.wire.listening import address_for_jobs
from gridherd.wire.route_environment import locations_in
from gridherd.wire.tasks import until_one_ends

log = logging.getLogger(__name__)


async def keep_shared_routes(engine: Engine, home: Home) -> None:
    await keep_each_route(engine, partial(_keep, engine, home))


async def _keep(engine: Engine, home: Home, name: str) -> None:
    restarts = Restarts(LONGEST_PAUSE, steady_after=LONGEST_PAUSE)
    while True:
        try:
            briefing = _briefing(home, name)
            async with talk_with(engine, OWN, briefing) as (talk, _):
                await _SharedRoute(engine, briefing, talk).serve()
        except (OSError, ValueError) as error:
            log.warning("route %s: %s", name, error)
            on_route_failure(engine.state, name, f"{error} (see the master's log)")
        await restarts.wait()


def _briefing(home: Home, name: str) -> Briefing:
    environment, (url, authority) = locations_in(os.environ), address_for_jobs(home)
    return Briefing(name, environment, url, Path(authority).read_text() if authority else "")


class _SharedRoute:
    def __init__(self, engine: Engine, briefing: Briefing, inspector: Talk) -> None:
        self._engine, self._inspector = engine, inspector
        self._briefing, self._name = briefing, briefing.route
        self._users: dict[Station, RouteUser] = {}
        self._jobs: dict[int, Describe] = {}
        self._owners: dict[int, RouteUser] = {}

    async def serve(self) -> None:
        """Return when the link is dropped, as after a failed commit."""
        engine, state = self._engine, self._engine.state
        for id in state.hosts[self._name].running:
            self._assign(id.job, state.jobs[id.job].owner).attend()
        engine.links.stand_in(self._name, link := SocketLink(), self._owners)
        on_route_opened(state, self._name, time.time())
        try:
            await until_one_ends(self._deal_out(link), self._listen(), self._beat())
        finally:
            for user in self._users.values():
                user.dismiss()
            if link.open:
                engine.links.leave(engine.state, self._name)
                engine.wake()

    def _assign(self, job: int, owner: Identity) -> RouteUser:
        if (station := self._engine.deputies.at_master(owner)) not in self._users:
            self._users[station] = RouteUser(self._engine, station, self._briefing)
        self._owners[job] = self._users[station]
        return self._owners[job]

    async def _deal_out(self, link: SocketLink) -> None:
        while (messages := await link.outbox.get()) is not None:
            shares: dict[RouteUser, list[Instruction]] = {}
            for message in messages:
                self._deal(message, shares)
            for user, instructions in shares.items():
                user.instruct(instructions, self._jobs)
            for job in (message.job for message in messages if isinstance(message, Forget)):
                self._jobs.pop(job, None)
                if job in self._owners:
                    self._owners.pop(job).forget(job)

    def _deal(self, message: ToHost, shares: dict[RouteUser, list[Instruction]]) -> None:
        match message:
            case Describe(submission):
                self._jobs[submission.id] = message
                self._assign(submission.id, submission.owner)
            case Launch(attempt):
                shares.setdefault(self._owners[attempt.id.job], []).append(message)
            case Kill(id) | Steer(id) | Acknowledge(id) if id.job in self._owners:
                shares.setdefault(self._owners[id.job], []).append(message)
            case Configure():
                self._inspector.send([message])
                for user in self._users.values():
                    user.tell([message])

    async def _listen(self) -> None:
        while True:
            for health in decode(await self._inspector.hear(), list[Health]):
                if self._name in self._engine.state.hosts:
                    on_health(self._engine.state, self._name, health)
            self._engine.wake()

    async def _beat(self) -> None:
        """The route is the master itself, and is never silent."""
        while host := self._engine.state.hosts.get(self._name):
            if host.silent:
                self._engine.watch_hosts_soon()
            terms = on_heartbeat(self._engine.state, self._name, Heartbeat(0, Load(0, 0, 0)), uptime())
            await asyncio.sleep(terms.interval)
