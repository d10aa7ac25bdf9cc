"""The uploads of all open transactions: their room in the quota, and their way into procs' stores."""

import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from gridherd.core.admission import Submit
from gridherd.core.transactions import Operation
from gridherd.master.deputies.couriers import couriers_problems
from gridherd.master.deputies.stores import UPLOADS
from gridherd.master.deputies.summoning import OWN
from gridherd.master.engine import Engine
from gridherd.master.remote import placing, quota
from gridherd.master.remote.uploads import Uploads, disk_problems, off_loop
from gridherd.model.api.problems import Problem
from gridherd.model.spec import Identity
from gridherd.transfer.channel import Failure
from gridherd.transfer.placing import place

if TYPE_CHECKING:
    from gridherd.transfer.errands import Errand


class Staging:
    """Its methods raise `Problem`."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._stores = engine, engine.stores

    async def reserve(self, uploads: Uploads, owner: Identity, size: int) -> None:
        await quota.check(self._engine, owner, size)
        self._hold(uploads, owner, size)

    def release(self, uploads: Uploads, owner: Identity) -> None:
        """Once its transaction is over. The procs have their own links to the files."""
        self._hold(uploads, owner, -uploads.reserved)
        if uploads.has_directory:
            self._stores.remove(OWN, [uploads.directory])

    @asynccontextmanager
    async def placed(
        self, uploads: Uploads, owner: Identity, steps: Sequence[Operation]
    ) -> AsyncIterator[Sequence[Operation]]:
        """The steps to commit in the block, with their procs' files in place unless that fails."""
        events = [step for step in steps if isinstance(step, Submit) and step.id in uploads.clusters]
        if not events and not uploads.all:
            yield steps
            return
        plans = await off_loop(placing.plan, uploads, events, self._stores, time.time())
        procs = [proc for plan in plans.values() for proc in plan.procs]
        await self.reserve(uploads, owner, extra := sum(plan.extra_bytes for plan in plans.values()))
        try:
            await self._place(uploads, owner, procs)
            for id, plan in plans.items():
                for task in range(1, len(plan.procs) + 1):
                    self._stores.use(owner, id, task)
                self._stores.sizes[id] = plan.bytes
            yield [plans[s.id].event if isinstance(s, Submit) and s.id in plans else s for s in steps]
        except Exception:
            station = self._engine.deputies.at_master(owner)
            # After a commit that failed, the state is what the disk holds.
            for id in [id for id in plans if not self._engine.state.queued(id)]:
                self._stores.forget(id)
                with suppress(OSError):
                    await self._engine.courier.run(
                        station, {"remove": [proc.store for proc in plans[id].procs]}
                    )
            raise
        finally:
            self._hold(uploads, owner, -extra)

    async def _place(self, uploads: Uploads, owner: Identity, procs: list[placing.ProcPlan]) -> None:
        courier, station = self._engine.courier, self._engine.deputies.at_master(owner)
        source, copy = uploads.directory, None
        if station == OWN:
            # The files are the master's own, and this way no work on them outlives a master that is killed.
            with disk_problems():
                for share in placing.errands(procs, source):
                    await off_loop(place, share)
            return
        try:
            with couriers_problems():
                if procs and uploads.all:
                    # The master's files cannot be given away, so the owner's courier is sent copies.
                    copy = f"{self._stores.directory_of(owner)}/{UPLOADS}{secrets.token_hex(8)}"
                    errand: Errand = {
                        "send": {"items": [{"path": source, "name": ""}]},
                        "receive": {
                            "directory": f"{copy}/files",
                            "manifest": f"{copy}/manifest",
                            "durable": True,
                        },
                    }
                    source = f"{copy}/files"
                    _check(await courier.copy(OWN, station, errand))
                for share in placing.errands(procs, source):
                    _check(await courier.run(station, {"place": share}))
        finally:
            self._stores.remove(station, [copy] if copy else [])

    def _hold(self, uploads: Uploads, owner: Identity, size: int) -> None:
        uploads.reserved += size
        self._stores.reserved[owner.uid] += size


def _check(failure: Failure | None) -> None:
    if failure:
        raise Problem(507, "cannot_store", f"the master cannot store the files: {failure.text}")
