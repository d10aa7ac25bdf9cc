"""One call of an operation."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass

from gridherd.core.state import LiveJob, State
from gridherd.master.access.identity import Caller
from gridherd.master.commands.condor_selection import task_of
from gridherd.master.engine import Engine
from gridherd.master.remote.transactions import LONGEST_TIMEOUT, Transactions
from gridherd.master.soap.plans import Plan
from gridherd.model.api.problems import Problem

# A transaction as the client sends it, with an `id` and a `duration`.
Handle = Mapping[str, int | None]


@dataclass(slots=True)
class Call:
    """Its methods raise `Problem`."""

    engine: Engine
    access: Caller
    transactions: Transactions
    # Of the open transactions, by `id_of`.
    plans: dict[str, Plan]

    def id_of(self, number: int | None) -> str:
        """32 bits can be guessed, so each user has numbers of their own."""
        return f"soap:{self.access.identity.uid}:{number}"

    @asynccontextmanager
    async def within(self, handle: Handle) -> AsyncIterator[Plan]:
        async with self.transactions.using(self.access, self.id_of(handle["id"])) as transaction:
            if (duration := handle["duration"] or 0) >= 1:
                transaction.timeout = min(duration, LONGEST_TIMEOUT)
            yield self.plans[transaction.id]

    def maybe_within(self, handle: Handle | None) -> AbstractAsyncContextManager[Plan | None]:
        return self.within(handle) if handle and handle["id"] else nullcontext()

    async def let_others_in(self, state: State) -> None:
        """`state` is the one that the caller goes on with. Raises `CommitFailed` if it was rolled back."""
        await self.engine.commit()
        await asyncio.sleep(0)
        self.engine.require_current(state)

    def queued_cluster(self, id: int) -> LiveJob:
        if (job := self.engine.state.queued(id)) is None:
            raise Problem(404, "unknown_cluster", f"cluster {id} is not in the queue")
        return job

    def queued_task(self, id: int, proc: int) -> tuple[LiveJob, int]:
        job = self.engine.state.queued(id)
        if job is None or not (tasks := task_of(job, proc) & job.queued):
            raise Problem(404, "not_found", f"job {id}.{proc} is not in the queue")
        return job, tasks.first
