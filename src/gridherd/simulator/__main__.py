"""`python -m gridherd.simulator HOME`: all the hosts of `gridherd sandbox --simulate`, in one process.

They speak to the master as execds do. A job runs nothing, and lasts as many seconds as its first
argument says.
"""

import asyncio
import gc
import math
import os
import secrets
import signal
import sys
import time
from contextlib import suppress

import uvloop

from gridherd.client.host_link import HostLink
from gridherd.dialects.gridengine.root import arch_name
from gridherd.host.ledger import Ledger
from gridherd.model.attempts import Attempt, AttemptId, Cause, Outcome, Result, Usage
from gridherd.model.hosts import (
    Acknowledge,
    Describe,
    Ended,
    Forget,
    Heartbeat,
    Hello,
    HostFacts,
    Kill,
    Launch,
    Load,
    Steer,
    ToHost,
)
from gridherd.model.quantities import parse_duration
from gridherd.wire import daemon
from gridherd.wire.home import Home
from gridherd.wire.locks import Lock, Locked
from gridherd.wire.plan import SIMULATOR, read_plan


class SimulatedHost:
    def __init__(self, home: Home, facts: HostFacts) -> None:
        self._facts = facts
        self._boot = secrets.token_hex(8)
        self._ledger = Ledger()
        self._durations: dict[int, float] = {}
        self._running: dict[AttemptId, tuple[float, asyncio.TimerHandle]] = {}
        self.link = HostLink(home, self)

    def greet(self, heartbeat: Heartbeat) -> Hello:
        ledger = self._ledger
        return Hello(
            self._facts, os.getpid(), self._boot, None, tuple(ledger.entries), ledger.reports, heartbeat
        )

    def measure_load(self) -> Load:
        return Load(0, 0, 0)

    def renew_lease(self, ends: float | None) -> None:
        """There is no process that could overlap with a later attempt."""

    def obey(self, message: ToHost) -> None:
        match message:
            case Launch() | Kill() | Steer() | Acknowledge() if not self._ledger.on_instruction(message):
                pass
            case Launch(attempt):
                self._start(attempt)
            case Kill(id):
                self._end(id, Outcome(Cause.DELETED, signal=signal.SIGKILL))
            case Steer(id, wishes) if wishes.evict:
                self._end(id, Outcome(wishes.evict, signal=signal.SIGKILL))
            case Describe(job):
                self._durations[job.id] = _seconds(job.spec.arguments)
            case Forget(id_of_job):
                self._durations.pop(id_of_job, None)

    def _start(self, attempt: Attempt) -> None:
        seconds, outcome = self._durations[attempt.id.job], Outcome(Cause.FINISHED, 0)
        limits = attempt.grant.limits
        if seconds > (limit := min(limits.hard_time or math.inf, limits.soft_time or math.inf)):
            seconds, outcome = limit, Outcome(Cause.TIME_LIMIT, signal=signal.SIGKILL, detail=f"{limit:g} s")
        timer = asyncio.get_running_loop().call_later(seconds, self._end, attempt.id, outcome)
        self._running[attempt.id] = time.time(), timer

    def _end(self, id: AttemptId, outcome: Outcome) -> None:
        (started_at, timer), now = self._running.pop(id), time.time()
        timer.cancel()
        if self._ledger.on_report(
            report := Ended(id, Result(outcome, started_at, now, usage=Usage(now - started_at)))
        ):
            self.link.send(report)


def _seconds(arguments: tuple[str, ...]) -> float:
    try:
        return parse_duration(arguments[0] if arguments else "0")
    except ValueError:
        return 0


async def serve(home: Home) -> None:
    plan, arch = read_plan(home), arch_name(os.uname().machine)
    slots, memory = plan.slots or 1, plan.memory or 0
    facts = (HostFacts(name, slots, memory, arch, cores=slots, disk=2**40) for name in plan.hosts)
    hosts = [SimulatedHost(home, each) for each in facts]
    linked = asyncio.gather(*(host.link.stay_up() for host in hosts))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, linked.cancel)
    gc.freeze()
    daemon.announce_ready()
    with suppress(asyncio.CancelledError):
        await linked


def main() -> None:
    home = Home(sys.argv[1])
    daemon.become_daemon(home.execd_log(SIMULATOR))
    daemon.raise_file_limit()
    try:
        Lock(home.execd_lock(SIMULATOR)).sign()
        uvloop.run(serve(home))
    except Locked as locked:
        daemon.give_up(f"the simulated hosts already run {locked}")


main()
