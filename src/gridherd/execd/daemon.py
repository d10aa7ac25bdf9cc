"""The execd: it carries out what comes over its link to the master."""

import logging
import os
from pathlib import Path

from msgspec.structs import replace

from gridherd.client.host_link import HostLink
from gridherd.client.uplink import uplink_of
from gridherd.dialects.gridengine.environment import Site
from gridherd.dialects.gridengine.launch import make_order
from gridherd.dialects.htcondor.launch import ProcLaunch
from gridherd.execd.facts import measure_load
from gridherd.execd.memory import recall, remember
from gridherd.execd.pool import Pool
from gridherd.host.ledger import Ledger
from gridherd.model.attempts import Attempt, Cause, Outcome, Result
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
    ToHost,
    Welcome,
)
from gridherd.model.jobs import Submission
from gridherd.model.procs import HoldCode
from gridherd.wire.files import replace_file
from gridherd.wire.frames import to_bytes

log = logging.getLogger(__name__)


class Unwelcome(Exception):
    pass


class Execd:
    def __init__(self, facts: HostFacts, site: Site, file_limit: int) -> None:
        self._facts = facts
        self._site = site
        self._directory = Path(site.cluster.host(facts.name))
        self._memory = recall(self._directory / "memory.json")
        self._ledger = Ledger()
        self.pool = Pool(self._directory / "shepherds", file_limit, self._on_report)
        self._jobs: dict[int, Submission] = {}
        self._scripts_written: set[int] = set()
        self.link = HostLink(site.cluster, self, uplink_of(site.cluster))
        self._lease_ends: float | None = None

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
        self._lease_ends = ends
        self.pool.tell_all({"lease_ends": ends})

    def _on_report(self, report: Report) -> None:
        if self._ledger.on_report(report):
            self.link.send(report)

    def obey(self, message: ToHost) -> None:
        match message:
            case Launch() | Kill() | Steer() | Acknowledge() if not self._ledger.on_instruction(message):
                pass
            case Launch(attempt) if attempt.proc:
                self._launch_proc(attempt)
            case Launch(attempt):
                self._launch(attempt)
            case Acknowledge(id):
                self.pool.release(id)
            case Kill(id, at_once):
                self.pool.kill(id, at_once=at_once)
            case Steer(id, wishes):
                self.pool.steer(id, wishes)
            case Describe(submission):
                self._jobs[submission.id] = submission
            case Forget(job):
                self._forget(job)
            case Welcome():
                self._settle_in(message)
            case Refuse(reason):
                raise Unwelcome(
                    f"the master refuses this host, as {reason}; to start afresh, remove {self._directory}"
                )

    def _settle_in(self, welcome: Welcome) -> None:
        log.info("linked to the master of epoch %d", welcome.epoch)
        self._memory = replace(self._memory, token=welcome.token)
        remember(self._directory / "memory.json", self._memory)
        needed = {self._site.script_path(job) for job in welcome.jobs}
        self._scripts_written &= set(welcome.jobs)
        for script in Path(self._site.script_path(0)).parent.glob("*"):
            if str(script) not in needed:
                script.unlink()

    def _launch(self, attempt: Attempt) -> None:
        job, site = self._jobs[attempt.id.job], self._site
        if job.spec.script is not None and job.id not in self._scripts_written:
            try:
                replace_file(site.script_path(job.id), to_bytes(job.spec.script), 0o700)
            except OSError as error:
                detail = f"can't store a job's script in {self._directory}: {error.strerror}"
                self._on_report(Ended(attempt.id, Result(Outcome(Cause.HOST_UNFIT, detail=detail))))
                return
            self._scripts_written.add(job.id)
        self.pool.start(attempt.id, lambda brand: make_order(job, attempt, site, brand, self._lease_ends))

    def _launch_proc(self, attempt: Attempt) -> None:
        try:
            launch = ProcLaunch(self._jobs[attempt.id.job], attempt, self._site, self._facts)
        except ValueError as error:
            code = HoldCode.FAILED_TO_CREATE_PROCESS
            outcome = Outcome(Cause.BAD_COMMAND, detail=str(error)[:2000], hold_code=code)
            self._on_report(Ended(attempt.id, Result(outcome)))
            return
        self.pool.start(attempt.id, lambda brand: launch.order(brand, self._lease_ends))

    def _forget(self, job: int) -> None:
        self._jobs.pop(job, None)
        self._scripts_written.discard(job)
        Path(self._site.script_path(job)).unlink(missing_ok=True)
