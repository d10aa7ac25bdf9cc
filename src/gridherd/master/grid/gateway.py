"""Submitting, committing and cancelling RSL jobs. Each method raises `Problem`.

Every submission is a transaction. Without `two_phase`, the gateway commits it at once.
"""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from gridherd.core.admission import Submit
from gridherd.dialects.gram import Code
from gridherd.master.access.identity import Caller
from gridherd.master.engine import Engine
from gridherd.master.grid import chores, states
from gridherd.master.grid.keeper import Keeper
from gridherd.master.grid.requests import checked, drafted, gram_problem
from gridherd.master.remote.operations import request_key_of, submitted
from gridherd.master.remote.transactions import LONGEST_TIMEOUT, Transactions
from gridherd.master.submission import find_submitted
from gridherd.model.api.grid import GridJob, NewGridJob
from gridherd.model.api.problems import Problem
from gridherd.model.courses import Course
from gridherd.model.issuers import GridScope
from gridherd.model.jobs import Job

# A cancellation is answered once the job has FAILED, or after this.
CANCEL_SECONDS = 10
_Key = tuple[int, str]


class _Accepted(NamedTuple):
    id: int
    warnings: list[str]


class Gateway:
    def __init__(self, engine: Engine, transactions: Transactions) -> None:
        self._engine, self._transactions, self._keeper = engine, transactions, Keeper(engine)
        # Until they are committed or given up. A repeated request finds the first here, and later the job.
        self._requests: dict[_Key, asyncio.Task[_Accepted]] = {}
        self._uncommitted: dict[int, str] = {}

    async def submit(self, caller: Caller, wanted: NewGridJob) -> GridJob:
        key = caller.identity.uid, f"rsl:{request_key_of(caller.identity, wanted.request_key)}"
        if key not in self._requests:
            self._requests[key] = task = asyncio.create_task(self._submit(caller, wanted, key))
            task.add_done_callback(lambda _: self._forget(key, task))
        id, warnings = await asyncio.shield(self._requests[key])
        return await self.status(caller, id, warnings)

    async def commit(self, caller: Caller, id: int) -> GridJob:
        await self.find(caller, id)
        if transaction := self._uncommitted.get(id):
            try:
                await self._transactions.commit(caller, transaction)
            except Problem:
                if id in self._uncommitted:
                    raise
        course, job = await self.find(caller, id)
        if job is None:
            raise gram_problem(*course.failure or states.NOT_COMMITTED, status=409, field="id")
        return await self.status(caller, id)

    async def cancel(self, caller: Caller, id: int) -> GridJob:
        caller.require_on_grid(GridScope.CANCEL)
        course, _ = await self.find(caller, id)
        if self._keeper.cancel(id, caller.identity):
            if transaction := self._uncommitted.get(id):
                # If the commit comes first, the keeper removes the job.
                with suppress(Problem):
                    await self._transactions.abort(caller._replace(identity=course.owner), transaction)
            await self._engine.commit()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.await_end(caller, id), CANCEL_SECONDS)
        return await self.status(caller, id)

    async def status(self, caller: Caller, id: int, warnings: list[str] | None = None) -> GridJob:
        view = states.view_of(*await self.find(caller, id), warnings or [])
        await self._engine.commit()
        return view

    async def await_end(self, caller: Caller, id: int) -> None:
        with self._engine.watching(id) as changed:
            while (await self.find(caller, id))[0].ended_at is None:
                await changed.wait()
                changed.clear()

    async def find(self, caller: Caller, id: int) -> tuple[Course, Job | None]:
        job, course = await self._engine.job(id), await self._keeper.course(id)
        # Another user's is not told apart from one that never was.
        if course is None or not caller.sees_all_of_user(course.owner.uid, course.owner.grid):
            raise gram_problem(
                Code.JOB_CONTACT_NOT_FOUND, f"you have no RSL job {id}", status=404, field="id"
            )
        return course, job or await self._engine.job(id)

    async def _submit(self, caller: Caller, wanted: NewGridJob, key: _Key) -> _Accepted:
        engine, owner = self._engine, caller.identity
        if known := await find_submitted(engine, owner, key[1]):
            return _Accepted(known.id, [])
        # Its number is taken last, so that a request that is refused uses none.
        draft = await checked(engine, caller, wanted, engine.state.last_job_id + 1)
        transaction = self._transactions.begin(caller, draft.two_phase or LONGEST_TIMEOUT)
        try:
            async with self._transactions.using(caller, transaction.id):
                (id,) = await self._transactions.take_ids(caller, 1)
                if id != draft.course.job:
                    draft = await drafted(engine, caller, wanted, id)
                self._keeper.begin(draft.course)
                self._uncommitted[id] = transaction.id
                transaction.when_over.append(lambda _: self._hand_over(id, key))
                await engine.commit()
                if failure := await chores.carry_out(engine, owner, chores.opening(draft.gram.directory)):
                    raise gram_problem(failure.code, failure.text)
                event = Submit(draft.held_for_staging, owner, key[1], id=id)
                self._transactions.add_jobs(transaction, [(event, submitted(id, draft.spec, []))])
            if not draft.two_phase:
                await self._transactions.commit(caller, transaction.id)
        except Exception:
            with suppress(Problem):
                await self._transactions.abort(caller, transaction.id)
            raise
        return _Accepted(id, draft.warnings)

    def _hand_over(self, id: int, key: _Key) -> None:
        del self._uncommitted[id]
        self._keeper.follow(id)
        if (task := self._requests.get(key)) and task.done():
            del self._requests[key]

    def _forget(self, key: _Key, task: asyncio.Task[_Accepted]) -> None:
        is_open = not task.cancelled() and not task.exception() and task.result().id in self._uncommitted
        if not is_open and self._requests.get(key) is task:
            del self._requests[key]
