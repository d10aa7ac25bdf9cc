"""A route's state machine: what becomes of each attempt, given what the master, engine and wrappers say.

Its caller stores `unsaved`, and only then sends `news` or runs an errand. So a batch is on disk before
the engine can have it. One whose ids are unknown is *in doubt*: it is looked for by its tag, and is
never sent again. If a healthy engine keeps denying it, each attempt is first claimed, so that a late
copy cannot begin it, and then goes in a new batch.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from gridherd.host.flights import GRACE, Flight, Over, Progress, Sighting, Trace
from gridherd.host.ledger import Ledger
from gridherd.model.attempts import Attempt, AttemptId, Cause, Outcome, Process, Result
from gridherd.model.hosts import Acknowledge, Ended, Instruction, Kill, Launch, Queued, Report, Started, Steer
from gridherd.model.routing import Allocation, Standing

# How long a healthy engine must deny a batch, where claims guard against its being wrong.
DOUBT = 3.0


class RouteState:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self.flights: dict[AttemptId, Flight] = {}
        # By job, in the order of their coming.
        self.unsent: dict[int, dict[AttemptId, Flight]] = {}
        self.batches: dict[str, dict[AttemptId, Flight]] = {}
        # The batches in doubt, each with the time at which the engine first denied it.
        self.doubts: dict[str, float | None] = {}
        # Those that may need more than to be watched.
        self.restless: dict[AttemptId, Flight] = {}
        self.news: list[Report] = []
        self.unsaved: set[AttemptId] = set()
        # The batches that nothing needs any more.
        self.spent: list[str] = []

    def restore(self, attempt: Attempt, progress: Progress) -> None:
        id = attempt.id
        flight = self.flights[id] = self.restless[id] = Flight(attempt, progress)
        # Until the master repeats its wishes, they are what was last done.
        flight.wishes = replace(flight.wishes, suspended=progress.suspended, releases=progress.releases)
        if progress.tag:
            self.batches.setdefault(progress.tag, {})[id] = flight
            if progress.engine_id is None:
                self.doubts[progress.tag] = None
        if progress.acknowledged:
            return
        self.ledger.on_found(id)
        if progress.result:
            self.ledger.on_report(Ended(id, progress.result))
        elif progress.hold:
            self.ledger.on_report(Queued(id, progress.hold))
        elif progress.process:
            self.ledger.on_report(Started(id, progress.process))

    def on_instruction(self, instruction: Instruction) -> None:
        if not self.ledger.on_instruction(instruction):
            return
        match instruction:
            case Launch(attempt):
                self._queue(Flight(attempt, Progress(releases=attempt.wishes.releases), attempt.wishes))
            case Kill(id):
                self._leave(self.flights[id], Cause.DELETED)
            case Steer(id, wishes):
                flight = self.flights[id]
                flight.wishes, self.restless[id] = wishes, flight
                self._heed(flight)
            case Acknowledge(id):
                self._note(self.flights[id], acknowledged=True)

    def on_sending(self, tag: str, ids: Iterable[AttemptId], *, traced: bool) -> None:
        self.batches[tag], self.doubts[tag] = {id: self.flights[id] for id in ids}, None
        for flight in self.batches[tag].values():
            self._unqueue(flight)
            self._note(flight, tag=tag, traced=traced)

    def on_rejected(self, ids: Iterable[AttemptId], why: str) -> None:
        for flight in self._live(ids):
            self.doubts.pop(flight.progress.tag or "", None)
            self._end(flight, Result(Outcome(flight.progress.leaving or Cause.ENGINE_REFUSED, detail=why)))

    def on_crowded(self, tag: str, why: str) -> None:
        """The engine has surely queued none of the batch."""
        self.doubts.pop(tag, None)
        for flight in list(self.batches.get(tag, {}).values()):
            if flight.progress.result:
                self._note(flight, to_cancel=False)
            else:
                self._send_again(flight)
                self._report(Queued(flight.attempt.id, Standing(reason=why)))

    def on_found(self, tag: str, engine_ids: Mapping[AttemptId, str], now: float) -> None:
        """After a submission, or a healthy engine's answer to a search."""
        missing = []
        for id, flight in self.batches.get(tag, {}).items():
            if flight.progress.engine_id is None:
                if id in engine_ids:
                    self._adopt(flight, engine_ids[id])
                else:
                    missing.append(flight)
        if not missing:
            self.doubts.pop(tag, None)
        elif (denied_at := self.doubts.get(tag)) is None:
            self.doubts[tag] = now
        elif now >= denied_at + (DOUBT if missing[0].progress.traced else GRACE):
            del self.doubts[tag]
            for flight in missing:
                self._note(flight, recalled=True, to_cancel=False)

    def on_sighting(self, id: AttemptId, sighting: Sighting, process: Process | None, now: float) -> None:
        """`process` is what to report if this shows that it has begun."""
        for flight in self._live([id]):
            if not isinstance(sighting, Over):
                flight.verdict = None
                self._see(flight, sighting, process, now)
                continue
            if flight.verdict is None or (sighting.outcome and not flight.verdict.outcome):
                flight.verdict, flight.heard_at, self.restless[id] = sighting, now, flight
            if process and not flight.progress.traced:
                self._begin(flight, process)

    def on_traces(self, tag: str, traces: Mapping[AttemptId, Trace], began_at: float) -> None:
        """`began_at` is when the reading began: what was not there by then may be missing."""
        for flight in self._live(self.batches.get(tag, ())):
            flight.read_at = began_at
            if (trace := traces.get(flight.attempt.id)) is None:
                if flight.is_stuck:
                    self.restless[flight.attempt.id] = flight
                continue
            flight.has_trace = True
            if trace.result and not flight.wrappers_result:
                flight.wrappers_result, flight.heard_at = trace.result, began_at
                self.restless[flight.attempt.id] = flight
            if trace.process:
                self._begin(flight, trace.process, own_word=True)

    def on_claim(self, tag: str, id: AttemptId, *, won: bool) -> None:
        for flight in self._live(self.batches.get(tag, {}).keys() & {id}):
            flight.claimed = won
            if not won and flight.progress.leaving is Cause.WITHDRAWN:
                self._note(flight, leaving=None)
            elif won and flight.is_stuck:
                self._leave(flight, Cause.RESCHEDULED)

    def on_cancelled(self, ids: Iterable[AttemptId]) -> None:
        for flight in filter(None, map(self.flights.get, ids)):
            flight.cancelled = True
            self._note(flight, to_cancel=False)

    def on_released(self, counts: Mapping[AttemptId, int]) -> None:
        for flight in self._live(counts):
            self._note(flight, releases=counts[flight.attempt.id])

    def on_suspended(self, ids: Iterable[AttemptId], *, suspended: bool) -> None:
        for flight in self._live(ids):
            self._note(flight, suspended=suspended)

    def settle(self, now: float) -> None:
        """Draw the conclusions. Call it after any of the above, and as time passes."""
        for id, flight in list(self.restless.items()):
            if flight.progress.recalled and not flight.progress.result:
                self._recall(flight, now)
            if not flight.progress.result and (result := flight.conclude(now)):
                self._end(flight, result)
            if flight.progress.acknowledged and not flight.progress.to_cancel:
                self._detach(flight)
                del self.flights[id], self.restless[id]
            elif not self._has_business(flight):
                del self.restless[id]

    def _has_business(self, flight: Flight) -> bool:
        progress, wishes = flight.progress, flight.wishes
        if progress.result:
            return progress.to_cancel
        wished = (wishes.suspended, wishes.releases) != (progress.suspended, progress.releases)
        is_heard_of = flight.verdict or flight.wrappers_result
        return bool(wished or self._is_stopping(flight) or is_heard_of or flight.needs_claim)

    def _is_stopping(self, flight: Flight) -> bool:
        return bool(flight.progress.leaving or flight.progress.recalled)

    def _see(
        self, flight: Flight, sighting: Standing | Allocation, process: Process | None, now: float
    ) -> None:
        id, was_held = flight.attempt.id, flight.progress.hold
        if isinstance(sighting, Standing) and sighting.held:
            if sighting != was_held:
                self._note(flight, hold=sighting)
                self._report(Queued(id, sighting))
            return
        if was_held:
            self._note(flight, hold=None)
        if was_held and flight.progress.process:
            self._leave(flight, Cause.RESCHEDULED)
        elif isinstance(sighting, Allocation):
            flight.running_since = flight.running_since or now
            # A wrapper that is about to lose its claim runs too.
            if process and not (flight.progress.traced and self._is_stopping(flight)):
                self._begin(flight, process)
        elif flight.running_since is not None:
            self._leave(flight, Cause.ENGINE_EVICTED)
        elif not flight.has_begun:
            self._report(Queued(id, sighting))

    def _heed(self, flight: Flight) -> None:
        wishes, progress = flight.wishes, flight.progress
        if wishes.evict:
            self._leave(flight, wishes.evict)
        elif wishes.withdraw and not flight.has_begun:
            self._leave(flight, Cause.WITHDRAWN)
        elif wishes.releases > progress.releases and progress.hold and flight.has_begun:
            self._leave(flight, Cause.RESCHEDULED)

    def _leave(self, flight: Flight, cause: Cause) -> None:
        if flight.progress.tag is None:
            self._end(flight, Result(Outcome(cause)))
        elif flight.progress.leaving in (None, Cause.WITHDRAWN) or cause is Cause.DELETED:
            # One that is only to be withdrawn must be left alone if a wrapper wins the claim.
            to_cancel = not (cause is Cause.WITHDRAWN and flight.progress.traced)
            self._note(flight, leaving=cause, to_cancel=to_cancel and not flight.cancelled)

    def _recall(self, flight: Flight, now: float) -> None:
        if flight.claimed or not flight.progress.traced:
            self._send_again(flight)
        elif flight.has_begun:
            # It did reach the engine. It is found after all, or leaves a result, or is lost.
            self._note(flight, recalled=False)
            if flight.progress.engine_id is None:
                self.doubts.setdefault(flight.progress.tag or "", None)
                if flight.verdict is None:
                    flight.verdict, flight.heard_at = Over(None), now

    def _send_again(self, flight: Flight) -> None:
        if cause := flight.progress.leaving:
            self._end(flight, Result(Outcome(cause)))
            return
        self._detach(flight)
        self.unsaved.add(flight.attempt.id)
        flight.progress, flight.claimed = Progress(releases=flight.progress.releases), None
        flight.verdict = flight.running_since = None
        self._queue(flight)

    def _adopt(self, flight: Flight, engine_id: str) -> None:
        self._note(flight, engine_id=engine_id)
        if process := flight.progress.process:
            self._begin(flight, process, own_word=True)
        elif not flight.has_begun:
            self._report(Queued(flight.attempt.id, Standing(engine_id)))

    def _begin(self, flight: Flight, process: Process, *, own_word: bool = False) -> None:
        """The wrapper's own word replaces the engine's, as only it knows the paths."""
        progress = flight.progress
        if process.allocation and progress.engine_id:
            process = replace(process, allocation=replace(process.allocation, engine_id=progress.engine_id))
        if progress.process == process or (progress.process and not own_word) or flight.claimed:
            return
        self._note(flight, process=process)
        if progress.leaving is Cause.WITHDRAWN and not flight.cancelled:
            self._note(flight, leaving=None, to_cancel=False)
        self._report(Started(flight.attempt.id, process))
        if progress.hold:
            self._report(Queued(flight.attempt.id, progress.hold))

    def _end(self, flight: Flight, result: Result) -> None:
        progress = flight.progress
        is_queued = progress.engine_id is not None or progress.tag in self.doubts
        is_unwanted = progress.leaving is not None and not (flight.verdict or flight.cancelled)
        result = replace(result, process=result.process and progress.process, engine_id=progress.engine_id)
        self._unqueue(flight)
        self._note(flight, result=result, to_cancel=is_queued and is_unwanted)
        self._report(Ended(flight.attempt.id, result))

    def _queue(self, flight: Flight) -> None:
        id = flight.attempt.id
        self.flights[id] = self.unsent.setdefault(id.job, {})[id] = flight

    def _unqueue(self, flight: Flight) -> None:
        id = flight.attempt.id
        if self.unsent.get(id.job, {}).pop(id, None) and not self.unsent[id.job]:
            del self.unsent[id.job]

    def _detach(self, flight: Flight) -> None:
        if tag := flight.progress.tag:
            del self.batches[tag][flight.attempt.id]
            if not self.batches[tag]:
                del self.batches[tag]
                self.doubts.pop(tag, None)
                self.spent.append(tag)

    def _live(self, ids: Iterable[AttemptId]) -> list[Flight]:
        return [flight for id in ids if (flight := self.flights.get(id)) and not flight.progress.result]

    def _note(self, flight: Flight, **changes: Any) -> None:
        id = flight.attempt.id
        flight.progress, self.restless[id] = replace(flight.progress, **changes), flight
        self.unsaved.add(id)

    def _report(self, report: Report) -> None:
        if report != self.ledger.entries.get(report.attempt) and self.ledger.on_report(report):
            self.news.append(report)
