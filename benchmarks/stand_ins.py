"""Execds for `scale.py`, all in one process. Each has its own key and a real link, and runs nothing."""

import asyncio
import gc
import os
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection as Pipe

import uvloop

from gridherd.cli.setup import installing
from gridherd.client import Connection
from gridherd.client.host_link import HostLink
from gridherd.client.uplink import Uplink
from gridherd.host.ledger import Ledger
from gridherd.model.attempts import AttemptId, Cause, Outcome, Process, Result, Usage
from gridherd.model.hosts import (
    Acknowledge,
    Ended,
    Heartbeat,
    Hello,
    HostFacts,
    Kill,
    Launch,
    Load,
    Report,
    Started,
    Steer,
    ToHost,
)
from gridherd.model.membership import NewInvitation, Ticket
from gridherd.wire.daemon import raise_file_limit
from gridherd.wire.home import Home
from gridherd.wire.system import System

SLOTS, MEMORY = 50, 256 * 2**30
JOINS_AT_ONCE = 4


class StandIn:
    def __init__(self, fleet: "Fleet", home: Home, system: System) -> None:
        self._fleet, self._ledger, self._boot = fleet, Ledger(), secrets.token_hex(8)
        self._facts = HostFacts(system.name, SLOTS, MEMORY, "lx-amd64", cores=SLOTS)
        self.uplink = Uplink(home, system)
        self._link = HostLink(home, self, self.uplink)
        self._task = asyncio.create_task(self._link.stay_up())

    def greet(self, heartbeat: Heartbeat) -> Hello:
        attempts, reports = tuple(self._ledger.entries), self._ledger.reports
        return Hello(self._facts, os.getpid(), self._boot, None, attempts, reports, heartbeat)

    def measure_load(self) -> Load:
        self._fleet.heartbeats += 1
        return Load(0, 0, 0)

    def renew_lease(self, ends: float | None) -> None:
        """There is no process that could overlap with a later attempt."""

    def obey(self, message: ToHost) -> None:
        is_new = isinstance(message, Launch | Kill | Steer | Acknowledge) and self._ledger.on_instruction(
            message
        )
        if is_new and isinstance(message, Launch):
            id, now = message.attempt.id, time.time()
            self._fleet.running[id] = self, now
            process = Process(id.job, f"/home/user/work/job.o{id.job}", f"/home/user/work/job.e{id.job}")
            self.report(Started(id, process))

    def report(self, report: Report) -> None:
        if self._ledger.on_report(report):
            self._link.send(report)


class Fleet:
    """Its public methods are what `scale.py` can ask for."""

    def __init__(self, home: Home, directory: str) -> None:
        self._home, self._directory = home, directory
        self._hosts: list[StandIn] = []
        self.running: dict[AttemptId, tuple[StandIn, float]] = {}
        self.heartbeats = 0

    async def join(self, count: int) -> None:
        """Each gets its certificate by an invitation, and then they all call at once."""
        names = [f"node{len(self._hosts) + number + 1}" for number in range(count)]
        with ThreadPoolExecutor(JOINS_AT_ONCE) as threads:
            enrolled = await asyncio.to_thread(list, threads.map(self._enrol, names))
        self._hosts += [StandIn(self, home, system) for home, system in enrolled]
        gc.freeze()

    def _enrol(self, name: str) -> tuple[Home, System]:
        home, system = Home(f"{self._directory}/{name}", is_system=True), System(name, [], "")
        invited = installing.invite(Connection(self._home), NewInvitation(600))
        ticket = Ticket.parse(invited.ticket)
        assert ticket
        installing.lay_out(home, system)
        return home, installing.enrol(home, system, invited.masters, ticket)

    async def end(self, count: int) -> list[int]:
        """End the jobs that have run longest, and return their numbers."""
        ids, now = [id for id, _ in zip(self.running, range(count), strict=False)], time.time()
        for id in ids:
            host, since = self.running.pop(id)
            host.report(Ended(id, Result(Outcome(Cause.FINISHED, 0), since, now, usage=Usage(now - since))))
        return [id.job for id in ids]

    async def count_linked(self) -> int:
        return sum(host.uplink.is_linked.is_set() for host in self._hosts)

    async def count_running(self) -> int:
        return len(self.running)

    async def count_heartbeats(self) -> int:
        return self.heartbeats

    async def jobs(self) -> list[int]:
        """Those that run, the oldest first."""
        return [id.job for id in self.running]


def _report(loop: asyncio.AbstractEventLoop, context: dict[str, object]) -> None:
    """uvloop complains of each handshake that is given up just as its answer comes."""
    if "the handler is closed" not in str(context.get("exception")):
        loop.default_exception_handler(context)


def serve(home: Home, directory: str, pipe: Pipe) -> None:
    async def answer() -> None:
        fleet = Fleet(home, directory)
        asyncio.get_running_loop().set_exception_handler(_report)
        while True:
            method, *arguments = await asyncio.to_thread(pipe.recv)
            pipe.send(await getattr(fleet, method)(*arguments))

    raise_file_limit()
    gc.set_threshold(50_000)
    uvloop.run(answer())
