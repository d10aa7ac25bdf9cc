"""From a launch to an order: as whom the job runs, and where its script lies."""

import asyncio
import dataclasses
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from gridherd.dialects.gridengine.environment import Site
from gridherd.dialects.gridengine.launch import make_order, order_with_script
from gridherd.dialects.htcondor.launch import ProcLaunch
from gridherd.execd.accounts import Accounts
from gridherd.execd.pool import Pool
from gridherd.model.attempts import Attempt, AttemptId, Cause, Outcome, Result
from gridherd.model.condor.procs import HoldCode
from gridherd.model.hosts import Ended, HostFacts, Kill, Launch, Report, Steer
from gridherd.model.jobs import Submission
from gridherd.shepherd.limits import NEVER
from gridherd.wire.clock import uptime
from gridherd.wire.files import replace_file
from gridherd.wire.frames import to_bytes
from gridherd.wire.privileges import Account, CannotBecome


class Launcher:
    def __init__(self, facts: HostFacts, site: Site, pool: Pool, report: Callable[[Report], None]) -> None:
        self._facts, self._site, self._pool, self._report = facts, site, pool, report
        self._is_system = site.cluster.is_system
        self._accounts = Accounts(site.cluster)
        # Attempts that wait for their owner's account, each with what has been said of it since.
        self._waiting: dict[AttemptId, list[Steer]] = {}
        self._scripts_written: set[int] = set()

    def launch(self, job: Submission, launch: Launch) -> None:
        attempt, owner = launch.attempt, job.owner
        if attempt.grant.leased and (self._pool.lease_ends or NEVER) <= uptime():
            # A shepherd's refusal would count as a restart, and the master would launch it again at once.
            self._decline(attempt, "its lease from the master had run out")
        elif not self._is_system and owner.uid != os.geteuid():
            self._refuse(attempt, f"this is a personal cluster, and cannot run jobs as {owner.user}")
        elif not self._is_system:
            self._start(job, attempt, self._site, "")
        elif owner.uid == 0 and not launch.root_jobs:
            self._refuse(attempt, "it is root's job, and the setting root_jobs is off")
        else:
            self._waiting[attempt.id] = []
            self._accounts.find(owner).add_done_callback(partial(self._on_account, job, attempt))

    def pass_on(self, instruction: Kill | Steer) -> None:
        match instruction:
            case Kill(id) if id in self._waiting:
                del self._waiting[id]
                self._report(Ended(id, Result(Outcome(Cause.DELETED))))
            case Steer(id) if id in self._waiting:
                self._waiting[id].append(instruction)
            case Kill(id, at_once):
                self._pool.kill(id, at_once=at_once)
            case Steer(id, wishes):
                self._pool.steer(id, wishes)

    def forget(self, job: int) -> None:
        self._scripts_written.discard(job)
        with suppress(FileNotFoundError):
            os.unlink(self._site.script_path(job))

    def keep_only(self, jobs: tuple[int, ...]) -> None:
        needed = {self._site.script_path(job) for job in jobs}
        self._scripts_written &= set(jobs)
        for script in Path(self._site.script_path(0)).parent.glob("*"):
            if str(script) not in needed:
                script.unlink()

    def _on_account(self, job: Submission, attempt: Attempt, lookup: asyncio.Future[Account]) -> None:
        if (wishes := self._waiting.pop(attempt.id, None)) is None:
            return
        try:
            account = lookup.result()
        except (CannotBecome, OSError) as refusal:
            self._refuse(attempt, f"{self._site.host} cannot run it: {refusal}")
            return
        site = dataclasses.replace(self._site, user_home=account.home, user_shell=account.shell)
        self._start(job, attempt, site, account.ids)
        for steer in wishes:
            self.pass_on(steer)

    def _start(self, job: Submission, attempt: Attempt, site: Site, user: str) -> None:
        try:
            if attempt.proc:
                order = ProcLaunch(job, attempt, site, self._facts).order
            elif user:
                order = partial(order_with_script, job, attempt, site)
            else:
                self._store_script(job)
                order = partial(make_order, job, attempt, site)
        except ValueError as error:
            self._refuse(attempt, str(error))
        except OSError as error:
            detail = f"can't store a job's script in {site.cluster.host(site.host)}: {error.strerror}"
            self._decline(attempt, detail)
        else:
            cpus = sum(share.slots for share in attempt.grant.shares if share.host == site.host)
            self._pool.start(attempt.id, user, cpus, lambda brand: order(brand, self._pool.lease_ends))

    def _store_script(self, job: Submission) -> None:
        """A personal cluster's tasks share one copy, in the host's directory."""
        if job.spec.script is not None and job.id not in self._scripts_written:
            replace_file(self._site.script_path(job.id), to_bytes(job.spec.script), 0o700)
            self._scripts_written.add(job.id)

    def _decline(self, attempt: Attempt, why: str) -> None:
        self._report(Ended(attempt.id, Result(Outcome(Cause.HOST_UNFIT, detail=why))))

    def _refuse(self, attempt: Attempt, why: str) -> None:
        code = HoldCode.FAILED_TO_CREATE_PROCESS if attempt.proc else None
        self._report(Ended(attempt.id, Result(Outcome(Cause.BAD_COMMAND, detail=why[:2000], hold_code=code))))
