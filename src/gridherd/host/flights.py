"""An attempt in a route's hands, and how its two witnesses decide its end.

The wrapper knows how the script ended, and the engine knows why if it did the killing. Either may
be late: the wrapper's files by NFS's caches, and the engine by an outage.
"""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.model.attempts import NO_WISHES, Attempt, Cause, Outcome, Process, Result, Usage, Wishes
from gridherd.model.codec import Record
from gridherd.model.routing import Allocation, Standing

# How long a file may stay unseen. NFS caches a directory for up to a minute.
GRACE = 90.0
# How long a failed script's result waits for the engine to say that it was the cause.
PATIENCE = 30.0
# How long an engine may say that a wrapper runs which has claimed nothing. Nodes boot, and prologs are slow.
LONGEST_START = 1800.0

_ENGINES_KILLS = {Cause.TIME_LIMIT, Cause.MEMORY_LIMIT, Cause.ENGINE_CANCELLED, Cause.ENGINE_EVICTED}
# A wrapper that is told to stop cannot know by whom.
_UNEXPLAINED = {Cause.FINISHED, Cause.ENGINE_CANCELLED}
# With no result from the wrapper, these do not say what went wrong.
_UNACCOUNTED = {Cause.FINISHED, Cause.LOST, Cause.ENGINE_REFUSED}


class Over(NamedTuple):
    """The engine is done with an attempt. The wrapper's own result may say more."""

    # None if the engine, in a whole and healthy answer, no longer knows it.
    outcome: Outcome | None
    allocation: Allocation | None = None
    ended_at: float | None = None
    usage: Usage = Usage()
    # With no outcome: what became of it if it turns out never to have begun.
    if_unbegun: Outcome | None = None


Sighting = Standing | Allocation | Over


class Trace(NamedTuple):
    """Of an attempt that a wrapper has claimed."""

    process: Process | None = None
    result: Result | None = None


class Progress(Record, frozen=True):
    """What is stored of an attempt, besides its batch."""

    # Its batch's, from just before that is sent.
    tag: str | None = None
    # Whether a wrapper must claim it before it begins, and leaves a result.
    traced: bool = False
    engine_id: str | None = None
    # Set once it has begun.
    process: Process | None = None
    hold: Standing | None = None
    # Why the route is ending it.
    leaving: Cause | None = None
    # Its batch seems not to have reached the engine, so it is to go in another.
    recalled: bool = False
    # The engine may still have a job for it that nobody wants.
    to_cancel: bool = False
    suspended: bool = False
    releases: int = 0
    result: Result | None = None
    acknowledged: bool = False


@dataclass(slots=True)
class Flight:
    attempt: Attempt
    progress: Progress
    wishes: Wishes = NO_WISHES
    # Whether the route has won the claim, so that no wrapper can. None until it has tried.
    claimed: bool | None = None
    cancelled: bool = False
    # When the engine was first seen to run it, and whether its wrapper has left any trace.
    running_since: float | None = None
    has_trace: bool = False
    last_words: str = ""
    wrappers_result: Result | None = None
    verdict: Over | None = None
    # When the later of those two came, and when the traces were last read.
    heard_at: float = 0
    read_at: float = 0

    @property
    def has_begun(self) -> bool:
        return bool(self.progress.process or self.wrappers_result or self.claimed is False)

    @property
    def is_overdue(self) -> bool:
        return self.read_at >= self.heard_at + GRACE

    @property
    def awaits_reading(self) -> bool:
        """The engine is done with it, and its result may have come since the last reading."""
        return self.verdict is not None and not self.wrappers_result and self.read_at <= self.heard_at

    @property
    def is_stuck(self) -> bool:
        """As when a Slurm controller that has lost its state uses an id again, which a node then refuses."""
        if self.running_since is None or self.has_trace or self.verdict or self.progress.hold:
            return False
        return self.progress.traced and self.read_at >= self.running_since + LONGEST_START

    @property
    def needs_claim(self) -> bool:
        progress = self.progress
        if not progress.traced or progress.result or self.claimed is not None:
            return False
        if self.has_begun:
            return self.is_stuck
        verdict = self.verdict
        is_over = verdict is not None and (verdict.outcome or verdict.if_unbegun or self.is_overdue)
        return bool(progress.leaving or progress.recalled or is_over)

    def conclude(self, now: float) -> Result | None:
        """None while more may be heard that would change it."""
        if self.wrappers_result:
            return self._weigh(self.wrappers_result, now)
        if self.claimed and (cause := self.progress.leaving):
            return Result(Outcome(cause))
        return self._from_engine(self.verdict, now) if self.verdict else None

    def _weigh(self, result: Result, now: float) -> Result | None:
        own, verdict, leaving = result.outcome, self.verdict, self.progress.leaving
        if verdict is None:
            # A proc's output may still be on its way, and the pool's policy has the last word.
            if self.progress.hold or self.attempt.proc:
                return None
            is_plain = own.succeeded or own.cause not in _UNEXPLAINED
            if not (is_plain or leaving or now >= self.heard_at + PATIENCE):
                return None
        if leaving and leaving is not Cause.WITHDRAWN and (self.cancelled or not own.succeeded):
            return replace(result, outcome=replace(own, cause=leaving, detail=""))
        if verdict is None:
            return result
        peak = max(result.usage.peak_memory, verdict.usage.peak_memory)
        result = replace(result, usage=replace(result.usage, peak_memory=peak))
        if (kill := verdict.outcome) and kill.cause in _ENGINES_KILLS and own.cause in _UNEXPLAINED:
            return replace(result, outcome=replace(own, cause=kill.cause, detail=kill.detail))
        return result

    def _from_engine(self, verdict: Over, now: float) -> Result | None:
        outcome, progress = verdict.outcome or (verdict.if_unbegun if self.claimed else None), self.progress
        if outcome is None and not (progress.leaving and self.cancelled):
            if not self.is_overdue:
                return None
            outcome = Outcome(Cause.LOST, detail="the engine no longer knows it, and it left no result")
        elif self.awaits_reading:
            return None
        elif outcome and progress.traced and outcome.cause is Cause.FINISHED and not self.cancelled:
            # This is only the wrapper's status, which is 0 also if it has lost the claim.
            if self.claimed:
                detail = "the engine ran its wrapper, which never began it"
                outcome = Outcome(Cause.LOST, detail=f"{detail}; do the workers see the route's directory?")
            elif not self.is_overdue:
                return None
            elif outcome.succeeded:
                outcome = Outcome(Cause.LOST, detail="it began, and left no result")
        if self.needs_claim:
            return None
        outcome = outcome or Outcome(Cause.LOST)
        if cause := progress.leaving:
            outcome = self._as_wanted(outcome, cause)
        elif self.last_words and outcome.cause in _UNACCOUNTED and not outcome.succeeded:
            said = f"its batch's log ends: {self.last_words}"
            outcome = replace(outcome, detail=f"{outcome.detail}; {said}" if outcome.detail else said)
        if self.claimed or not progress.process:
            never_ran = self.claimed or outcome.cause is not Cause.FINISHED
            return Result(replace(outcome, exit_code=None, signal=None) if never_ran else outcome)
        started_at = progress.process.allocation.started_at if progress.process.allocation else None
        return Result(outcome, started_at, verdict.ended_at or now, progress.process, verdict.usage)

    def _as_wanted(self, outcome: Outcome, cause: Cause) -> Outcome:
        if cause is Cause.WITHDRAWN and self.has_begun:
            # With no claim to stop it, it began as it was being taken back.
            if outcome.cause is not Cause.ENGINE_CANCELLED:
                return outcome
            cause = Cause.RESCHEDULED
        return (
            outcome if outcome.succeeded and not self.cancelled else replace(outcome, cause=cause, detail="")
        )
