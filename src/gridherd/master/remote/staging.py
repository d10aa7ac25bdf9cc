"""The uploads of all open transactions: their room in the quota, and their way into procs' stores."""

import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from gridherd.core.admission import Submit
from gridherd.core.transactions import Operation
from gridherd.master.engine import Engine
from gridherd.master.remote import placing, quota
from gridherd.master.remote.uploads import PREFIX, Uploads, off_loop
from gridherd.model.spec import Identity
from gridherd.wire.files import remove_tree


class Staging:
    """Its methods raise `Problem`."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._stores = engine, engine.stores
        beside = self._stores.directory
        # No transaction outlives its master.
        with suppress(FileNotFoundError):
            self._stores.remove(
                [f"{beside}/{name}" for name in os.listdir(beside) if name.startswith(PREFIX)]
            )

    async def reserve(self, uploads: Uploads, owner: Identity, size: int) -> None:
        await quota.check(self._engine, owner, size)
        self._hold(uploads, owner, size)

    def release(self, uploads: Uploads, owner: Identity) -> None:
        """Once its transaction is over. The procs have their own links to the files."""
        self._hold(uploads, owner, -uploads.reserved)
        if uploads.has_directory:
            self._stores.remove([uploads.directory])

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
            await off_loop(placing.carry_out, procs, self._stores.directory)
            for id, plan in plans.items():
                for task in range(1, len(plan.procs) + 1):
                    self._stores.use(id, task)
                self._stores.sizes[id] = plan.bytes
            yield [plans[s.id].event if isinstance(s, Submit) and s.id in plans else s for s in steps]
        except Exception:
            # After a commit that failed, the state is what the disk holds.
            for id in [id for id in plans if not self._engine.state.queued(id)]:
                self._stores.forget(id)
                await off_loop(_remove, plans[id].procs)
            raise
        finally:
            self._hold(uploads, owner, -extra)

    def _hold(self, uploads: Uploads, owner: Identity, size: int) -> None:
        uploads.reserved += size
        self._stores.reserved[owner.uid] += size


def _remove(procs: list[placing.ProcPlan]) -> None:
    for proc in procs:
        remove_tree(proc.store)
