"""What users were told and what hosts did, and the promises of `docs/guarantees.md`.

The witness keeps its own record. It asks a master only what a user could: whether a job is in the queue, and
what the history says.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from gridherd.model.attempts import Attempt, AttemptId, Cause, Outcome
from gridherd.model.hosts import Ended, FromHost, HostFacts, Started
from gridherd.model.jobs import Submission
from gridherd.simulator.faults.world import Violation
from gridherd.spool.store import Spool

RERUN_CODE = 99
LICENCES = 2


@dataclass(slots=True, eq=False)
class Wish:
    """A job as its owner knows it."""

    key: str
    tasks: int
    slots: int
    can_move: bool
    licences: int
    is_held: bool
    after: "Wish | None" = None
    needs_success: bool = False
    id: int | None = None
    # Whether anyone has tried these, with an answer or without.
    is_deleted: bool = False
    is_abandoned: bool = False
    runs: "list[Run]" = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Run:
    wish: Wish
    attempt: Attempt
    host: str
    outcome: Outcome | None = None
    # Its host lost power, and the result with it.
    is_forgotten: bool = False
    # Those of its checkpoints that a master heard of, and then committed.
    committed: int = 0

    @property
    def id(self) -> AttemptId:
        return self.attempt.id

    @property
    def is_alive(self) -> bool:
        return self.outcome is None

    @property
    def is_the_job(self) -> bool:
        return not (self.id.part or self.attempt.cleanup)

    @property
    def has_nodes(self) -> bool:
        return bool(self.attempt.proc and self.attempt.grant.parallel)

    @property
    def is_final(self) -> bool:
        """Whether it has ended in a way that ends its task."""
        outcome = self.outcome
        return bool(outcome and outcome.cause in (Cause.FINISHED, Cause.LOST) and not self.asks_for_rerun)

    @property
    def asks_for_rerun(self) -> bool:
        return bool(self.outcome and self.outcome.exit_code == RERUN_CODE and not self.attempt.proc)


class Witness:
    def __init__(self, *, outwaits_silence: bool) -> None:
        # Whether `max_unheard` is longer than any outage.
        self._outwaits_silence = outwaits_silence
        self.wishes: dict[str, Wish] = {}
        self.runs: dict[AttemptId, Run] = {}
        self.saw_a_reboot = self.saw_a_lease = False
        self._alive: list[Run] = []
        self._in_queue: dict[int, Wish] = {}

    @property
    def alive(self) -> list[Run]:
        self._alive = [run for run in self._alive if run.is_alive]
        return self._alive

    def on_acknowledged(self, wish: Wish, id: int) -> None:
        if wish.id is None:
            self._in_queue[id] = wish
        if wish.id not in (None, id):
            raise Violation(f"one request made the jobs {wish.id} and {id}")
        if any(other.id == id and other is not wish for other in self.wishes.values()):
            raise Violation(f"job {id} was acknowledged, and is lost: its number is given out again")
        wish.id = id

    def on_committed(self, heard: Iterable[FromHost]) -> None:
        for report in heard:
            if isinstance(report, Started | Ended) and (run := self.runs.get(report.attempt)):
                log = report.checkpoints if isinstance(report, Started) else report.result.checkpoints
                run.committed = max(run.committed, log.succeeded)

    def on_start(self, host: HostFacts, attempt: Attempt, job: Submission) -> Run:
        wish = self.wishes[job.request_key]
        if attempt.id in self.runs:
            raise Violation(f"attempt {attempt.id} starts twice")
        if wish.runs and wish.runs[0].id.job != job.id:
            raise Violation(f"one request made the jobs {wish.runs[0].id.job} and {job.id}")
        run = self.runs[attempt.id] = Run(wish, attempt, host.name)
        earlier = [r for r in wish.runs if r.id.task == run.id.task and r.id.number != run.id.number]
        wish.runs.append(run)
        self._alive.append(run)
        self._check_overlap(run, earlier)
        if run.is_the_job:
            self._check_permission(run)
            self._check_rerun(run, [before for before in earlier if before.is_the_job])
        self._check_room(host)
        return run

    def check_queue(self, queue: Container[int]) -> None:
        for id in [id for id in self._in_queue if id not in queue]:
            if (task := self._unaccounted_task(self._in_queue.pop(id))) is not None:
                raise Violation(f"job {id} was acknowledged, and is lost: task {task} never ran to its end")

    def check_history(self, spool: Spool) -> None:
        """Once all is over."""
        for wish in self.wishes.values():
            job = spool.job(wish.id or 0)
            if job is None or job.submission.request_key != wish.key or job.progress.unfinished:
                raise Violation(f"job {wish.id} was acknowledged, and is lost: it is not among the finished")
            codes = {past.id: past.outcome.exit_code for _, past in spool.history(job.id)}
            for run in wish.runs:
                code = run.outcome and run.outcome.exit_code
                may_be_missing = wish.is_abandoned or run.has_nodes or self._may_be_unheard(run)
                if run.is_the_job and not may_be_missing and codes.get(run.id, "missing") != code:
                    raise Violation(f"the result of {run.id} is lost: its exit code was {code}")

    def _check_overlap(self, run: Run, others: list[Run]) -> None:
        # A parallel job's processes on a silent host are given up. Only a lease proves them dead.
        parts_count = self._outwaits_silence and (run.wish.can_move or not self.saw_a_lease)
        for other in others:
            if other.is_alive and (parts_count or not (other.id.part or run.id.part)):
                raise Violation(f"attempts overlap: {run.id} starts while {other.id} runs on {other.host}")

    def _check_permission(self, run: Run) -> None:
        wish = run.wish
        if wish.is_held:
            raise Violation(f"{run.id} starts, though nobody has released it")
        if wish.after and self._unaccounted_task(wish.after) is not None:
            raise Violation(f"{run.id} starts before job {wish.after.id} has ended")
        if (slots := run.attempt.grant.slots) != wish.slots:
            raise Violation(f"{run.id} has {slots} slots, and asked for {wish.slots}")

    def _check_rerun(self, run: Run, earlier: list[Run]) -> None:
        for before in earlier:
            if not (run.wish.can_move or before.asks_for_rerun):
                raise Violation(f"{run.id} repeats {before.id}, which is not rerunnable")
            # HTCondor starts a lost proc again, and all the nodes of a job if one is lost.
            is_lost_proc = run.attempt.proc and before.outcome and not before.outcome.ran
            if before.is_final and not (is_lost_proc or before.has_nodes or self._may_be_unheard(before)):
                raise Violation(f"{run.id} repeats {before.id}, which had ended its task")
        if (used := run.attempt.legacy.checkpoints) > (committed := sum(r.committed for r in earlier)):
            raise Violation(
                f"{run.id} uses an uncommitted checkpoint: number {used}, of {committed} committed"
            )

    def _check_room(self, host: HostFacts) -> None:
        shares: dict[AttemptId, int] = {}
        for run in self.alive:
            if run.host == host.name:
                slots = sum(share.slots for share in run.attempt.grant.shares if share.host == host.name)
                shares[run.id.whole] = max(slots, shares.get(run.id.whole, 0))
        if (used := sum(shares.values())) > host.slots:
            raise Violation(f"{host.name} is overbooked: {used} of {host.slots} slots are in use")
        # `qdel -f` frees what a job holds without waiting for its end.
        holders = [run for run in self.alive if run.is_the_job and not run.wish.is_abandoned]
        if (used := sum(run.wish.licences for run in holders)) > LICENCES:
            raise Violation(f"the licences are overbooked: {used} of {LICENCES} are in use")

    def _may_be_unheard(self, run: Run) -> bool:
        return run.is_forgotten or (self.saw_a_lease and run.wish.can_move)

    def _unaccounted_task(self, wish: Wish) -> int | None:
        """One that has had no reason to leave the queue."""
        if wish.is_deleted or (self.saw_a_reboot and not wish.can_move):
            return None
        if wish.after and wish.needs_success and self._may_have_failed(wish.after):
            return None
        ended = {run.id.task for run in wish.runs if run.is_the_job and run.is_final}
        return next((task for task in range(1, wish.tasks + 1) if task not in ended), None)

    def _may_have_failed(self, wish: Wish) -> bool:
        good = [run for run in wish.runs if run.is_the_job and run.outcome and run.outcome.succeeded]
        finals = [run for run in wish.runs if run.is_the_job and run.is_final and not run.is_forgotten]
        return wish.is_deleted or finals != good or len({run.id.task for run in good}) < wish.tasks
