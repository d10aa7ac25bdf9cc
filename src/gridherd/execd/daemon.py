"""The execd: it carries out what comes over its link to the master."""

import logging
import os
from pathlib import Path

from msgspec.structs import replace

from gridherd.client.host_link import HostLink, Unwelcome
from gridherd.client.uplink import uplink_of
from gridherd.dialects.gridengine.environment import Site
from gridherd.execd.cgroups import Parent
from gridherd.execd.deputies import Deputies
from gridherd.execd.facts import measure_load
from gridherd.execd.launcher import Launcher
from gridherd.execd.pool import Pool
from gridherd.execd.remembering import recall, remember
from gridherd.host.ledger import Ledger
from gridherd.model.attempts import AttemptId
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
    Leaving,
    Load,
    Refuse,
    Report,
    Steer,
    Summon,
    ToHost,
    Welcome,
)
from gridherd.model.jobs import Submission
from gridherd.model.reasons import say_outcome
from gridherd.wire.logs import log_lines

log = logging.getLogger(__name__)


class Execd:
    def __init__(self, facts: HostFacts, site: Site, file_limit: int, cgroups: Parent | None) -> None:
        self._facts = facts
        self._directory = Path(site.cluster.host(facts.name))
        self._memory = recall(self._directory / "memory.json")
        self._ledger = Ledger()
        self.pool = Pool(self._directory / "shepherds", file_limit, cgroups, self._on_report)
        self._jobs: dict[int, Submission] = {}
        self.link = HostLink(site.cluster, self, uplink_of(site.cluster))
        self._deputies = Deputies(site.cluster, self.link.send)
        self._launcher = Launcher(facts, site, self.pool, self._on_report)

    async def recover(self) -> None:
        await self.pool.adopt(self._ledger.on_found, rebooted=not self._memory.is_of_this_boot)
        self._memory = self._memory.for_this_boot()
        remember(self._directory / "memory.json", self._memory)

    async def leave(self) -> None:
        self.link.send(Leaving())
        await self.pool.retire()

    def greet(self, heartbeat: Heartbeat) -> Hello:
        memory, ledger = self._memory, self._ledger
        self._jobs.clear()
        attempts = tuple(ledger.entries)
        return Hello(self._facts, os.getpid(), memory.boot, memory.token, attempts, ledger.reports, heartbeat)

    def measure_load(self) -> Load:
        return measure_load()

    def renew_lease(self, ends: float | None) -> None:
        self.pool.renew_lease(ends)

    def _on_report(self, report: Report) -> None:
        if self._ledger.on_report(report):
            self.link.send(report)
            if isinstance(report, Ended):
                _log_attempt(report.attempt, f"ended: {say_outcome(report.result.outcome)[:400]}")

    def obey(self, message: ToHost) -> None:
        match message:
            case Launch() | Kill() | Steer() | Acknowledge() if not self._ledger.on_instruction(message):
                pass
            case Launch(attempt):
                _log_attempt(attempt.id, f"starts for {self._jobs[attempt.id.job].owner.user}")
                self._launcher.launch(self._jobs[attempt.id.job], message)
            case Acknowledge(id):
                self.pool.release(id)
            case Kill() | Steer():
                self._launcher.pass_on(message)
            case Describe(submission):
                self._jobs[submission.id] = submission
            case Forget(job):
                self._jobs.pop(job, None)
                self._launcher.forget(job)
            case Summon():
                self._deputies.start(message)
            case Welcome():
                self._settle_in(message)
            case Refuse(reason):
                raise Unwelcome("host", reason, self._directory)

    def _settle_in(self, welcome: Welcome) -> None:
        log.info("linked to the master of epoch %d", welcome.epoch)
        self._memory = replace(self._memory, token=welcome.token)
        remember(self._directory / "memory.json", self._memory)
        self._launcher.keep_only(welcome.jobs)


def _log_attempt(id: AttemptId, what: str) -> None:
    part = f", part {id.part}" * bool(id.part)
    log_lines([f"job {id.job}: task {id.task}, attempt {id.number}{part} {what}"])
