"""Open transactions.

One lives only in memory, so a crash aborts it. Its commit is one commit of the spool, with a receipt
that a repeated commit finds.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from gridherd.core import admission
from gridherd.core.admission import Submit
from gridherd.core.condor.orders import Order
from gridherd.core.queue_quota import check_room, size_of, size_of_edits
from gridherd.core.transactions import Operation, on_commit, on_take_ids
from gridherd.master.access.identity import Caller
from gridherd.master.engine import Engine
from gridherd.master.remote import operations
from gridherd.master.remote.drafts import Draft, refused
from gridherd.master.remote.staging import Staging
from gridherd.master.remote.uploads import Uploads
from gridherd.master.submission import finished_predecessors
from gridherd.master.turns import in_turn
from gridherd.model.api.operations import (
    MOST_IN_A_TRANSACTION,
    AnyControl,
    AnyNewJob,
    Committed,
    Submitted,
    TransactionStatus,
)
from gridherd.model.api.problems import Problem, pointer
from gridherd.model.changes import Receipt
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import Identity
from gridherd.spool.database import CommitFailed

LONGEST_TIMEOUT = 3600.0
# For each user.
MOST_OPEN, MOST_BYTES = 100, 2**29
JOBS_A_TURN = 500


@dataclass(eq=False)
class Transaction:
    id: str
    owner: Identity
    timeout: float
    uploads: Uploads
    operations: list[Operation] = field(default_factory=list)
    submitted: list[Submitted] = field(default_factory=list)
    # Roughly what its operations take of the master's memory.
    size: int = 0
    # Each is told whether it was committed.
    when_over: list[Callable[[bool], None]] = field(default_factory=list)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    timer: asyncio.TimerHandle | None = None

    @property
    def status(self) -> TransactionStatus:
        return TransactionStatus(id=self.id, timeout_s=self.timeout, operations=len(self.operations))


class Transactions:
    """Its methods raise `Problem`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.staging = Staging(engine)
        self._open: dict[str, Transaction] = {}

    def begin(self, caller: Caller, timeout: float, id: str = "") -> Transaction:
        """An `id` must be one that neither an open transaction nor a receipt has."""
        if len(self._of(caller.identity)) >= MOST_OPEN:
            raise Problem(429, "too_many_transactions", f"a user may have {MOST_OPEN} transactions open")
        transaction = Transaction(
            id or secrets.token_hex(16),
            caller.identity,
            min(timeout, LONGEST_TIMEOUT),
            Uploads(self._engine.stores.directory),
        )
        self._open[transaction.id] = transaction
        self._wind(transaction)
        return transaction

    def is_open(self, id: str) -> bool:
        return id in self._open

    @asynccontextmanager
    async def using(self, caller: Caller, id: str) -> AsyncIterator[Transaction]:
        """Calls on one transaction take turns, and its time-out counts from the end of the last."""
        transaction = self._open.get(id)
        # Another user's is not told apart from one that never was.
        if transaction is None or not caller.identity.answers_for(
            transaction.owner.uid, transaction.owner.grid
        ):
            raise unknown_transaction()
        async with transaction.turn:
            if id not in self._open:
                raise unknown_transaction()
            assert transaction.timer
            transaction.timer.cancel()
            try:
                yield transaction
            finally:
                if id in self._open:
                    self._wind(transaction)

    async def extend(self, caller: Caller, id: str, timeout: float) -> Transaction:
        async with self.using(caller, id) as transaction:
            transaction.timeout = min(timeout, LONGEST_TIMEOUT)
            return transaction

    async def take_ids(self, caller: Caller, count: int) -> range:
        operations.check_may_submit(caller)
        ids = on_take_ids(self._engine.state, count)
        await self._engine.commit()
        return ids

    async def submit(self, caller: Caller, id: str, jobs: Sequence[AnyNewJob]) -> list[Submitted]:
        """Add all these jobs, or none."""
        async with self.using(caller, id) as transaction:
            self._check_room(transaction, len(jobs), 0)
            ids, drafted = await self.take_ids(caller, len(jobs)), list[tuple[Submit, Submitted]]()
            while len(drafted) < len(jobs):
                turn = slice(len(drafted), len(drafted) + JOBS_A_TURN)
                try:
                    for draft in await operations.drafts(
                        self._engine, caller, jobs[turn], ids[turn], transaction.uploads
                    ):
                        at = len(drafted)
                        drafted.append(self._checked(caller, jobs[at], ids[at], draft))
                except Problem as problem:
                    raise problem.within(pointer(len(drafted))) from None
            self.add_jobs(transaction, drafted)
            return [answer for _, answer in drafted]

    async def drafted(
        self, caller: Caller, job: AnyNewJob, id: int, within: Transaction | None = None
    ) -> tuple[Submit, Submitted]:
        """Checked as far as it can be before the commit. The id is from `take_ids`.

        A job with `spool` needs its transaction.
        """
        draft = await operations.draft(self._engine, caller, job, id, within.uploads if within else None)
        return self._checked(caller, job, id, draft)

    def _checked(self, caller: Caller, job: AnyNewJob, id: int, draft: Draft) -> tuple[Submit, Submitted]:
        if job.request_key:
            raise Problem(
                422, "needless_key", "a transaction needs no request_key: commit it again", "/request_key"
            )
        spec, warnings, must_fit = draft
        try:
            admission.checked(self._engine.state, spec, caller.identity)
        except Refused as refusal:
            raise refused(job, refusal) from None
        event = Submit(spec, caller.identity, f"transaction:{id}", must_fit=must_fit, id=id)
        return event, operations.submitted(id, spec, warnings)

    def add_jobs(self, transaction: Transaction, drafted: Sequence[tuple[Submit, Submitted]]) -> None:
        self._add(
            transaction, [event for event, _ in drafted], sum(size_of(event.spec) for event, _ in drafted)
        )
        transaction.submitted += (answer for _, answer in drafted)

    async def control(self, caller: Caller, id: str, control: AnyControl) -> Transaction:
        async with self.using(caller, id) as transaction:
            self.add_control(transaction, caller, control)
            return transaction

    def add_control(self, transaction: Transaction, caller: Caller, control: AnyControl) -> None:
        order = operations.order_of(caller, control)
        texts = (control.constraint or "", order.reason, *(order.edits or {}).values())
        self._add(transaction, [order], 100 * len(order.ids) + sum(map(len, texts)))

    def charge(self, transaction: Transaction, size: int) -> None:
        """For memory that is kept elsewhere on its behalf."""
        self._add(transaction, [], size)

    async def commit(self, caller: Caller, id: str) -> Committed:
        """One that is refused stays open."""
        mark = self._engine.logs.mark()
        # It must be seen through even if the caller goes away, or it could be carried out twice.
        result = await asyncio.shield(in_turn(self._commit(caller, id)))
        await self._engine.logs.written_since(mark, caller.identity)
        return result

    async def abort(self, caller: Caller, id: str) -> None:
        async with self.using(caller, id) as transaction:
            self._close(transaction, committed=False)

    async def _commit(self, caller: Caller, id: str) -> Committed:
        try:
            async with self.using(caller, id) as transaction:
                try:
                    result = await self.receipt(caller, id) or await self._carry_out(transaction)
                except CommitFailed:
                    # It may have reached the disk all the same, and then no abort could take it back.
                    if not (stored := await self.receipt(caller, id)):
                        raise
                    result = stored
                self._close(transaction, committed=True)
                return result
        except Problem:
            if earlier := await self.receipt(caller, id):
                return earlier
            raise

    async def receipt(self, caller: Caller, id: str) -> Committed | None:
        return await self._engine.read(self._engine.spool.receipt, id, caller.identity.uid)

    async def _carry_out(self, transaction: Transaction) -> Committed:
        engine, steps = self._engine, transaction.operations
        if transaction.submitted and not await engine.read(
            engine.spool.ballast.has_room_for, transaction.size
        ):
            raise Problem.of(Refused(Refusal.NO_ROOM, engine.spool.path))
        wanted = {wish for step in steps if isinstance(step, Submit) for wish in step.spec.dependencies}
        if finished := await finished_predecessors(engine, wanted, transaction.owner):
            steps = [replace(step, finished=finished) if isinstance(step, Submit) else step for step in steps]
        async with self.staging.placed(transaction.uploads, transaction.owner, steps) as ready:
            self._check_quota(transaction)
            result = Committed(
                submitted=transaction.submitted, changes=on_commit(engine.state, ready, now := time.time())
            )
            engine.state.changes.receipts.append(Receipt(transaction.id, transaction.owner.uid, now, result))
            await engine.commit()
        return result

    def _check_quota(self, transaction: Transaction) -> None:
        engine, user = self._engine, transaction.owner.user
        try:
            # Whoever is over it must still be able to remove jobs.
            edits = (step.edits for step in transaction.operations if isinstance(step, Order) and step.edits)
            if transaction.submitted or any(map(size_of_edits, edits)):
                check_room(engine.state, engine.tenancy, user, len(transaction.submitted), transaction.size)
        except Refused as refusal:
            raise Problem.of(refusal) from None

    def _add(self, transaction: Transaction, steps: Sequence[Operation], size: int) -> None:
        self._check_room(transaction, len(steps), size)
        transaction.operations += steps
        transaction.size += size

    def _check_room(self, transaction: Transaction, count: int, size: int) -> None:
        if len(transaction.operations) + count > MOST_IN_A_TRANSACTION:
            raise Problem(413, "too_large", f"a transaction may hold {MOST_IN_A_TRANSACTION:,} operations")
        if sum(other.size for other in self._of(transaction.owner)) + size > MOST_BYTES:
            raise Problem(
                413, "too_large", f"a user's open transactions may hold {MOST_BYTES >> 20} MiB of jobs"
            )

    def _of(self, owner: Identity) -> list[Transaction]:
        return [transaction for transaction in self._open.values() if transaction.owner.uid == owner.uid]

    def _wind(self, transaction: Transaction) -> None:
        transaction.timer = asyncio.get_running_loop().call_later(
            transaction.timeout, lambda: self._close(transaction, committed=False)
        )

    def _close(self, transaction: Transaction, *, committed: bool) -> None:
        del self._open[transaction.id]
        self.staging.release(transaction.uploads, transaction.owner)
        for tell in transaction.when_over:
            tell(committed)


def unknown_transaction() -> Problem:
    detail = "there is no such open transaction: it has ended or timed out, or the master has restarted"
    return Problem(404, "unknown_transaction", detail, "transaction")
