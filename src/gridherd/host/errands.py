"""What a route asks of its engine next. It asks one thing at a time, and each kind has its own back-off."""

import math
from enum import Enum
from itertools import islice
from typing import NamedTuple

from gridherd.host.flights import Flight
from gridherd.host.pacing import Backoff
from gridherd.host.route import RouteState
from gridherd.model.attempts import AttemptId

# Between two batches of one job, unless the first was full. A trickle then goes in bunches.
SUBMIT_GAP = 1.0
# A healthy engine that is asked nothing else is asked this often whether it is still there.
CHECK_UP = 60.0


class Chore(Enum):
    """In the order of their urgency."""

    INSPECT = "inspect"
    CANCEL = "cancel"
    RELEASE = "release"
    SUSPEND = "suspend"
    RESUME = "resume"
    FIND = "find"
    LOOK = "look"
    SUBMIT = "submit"


class Errand(NamedTuple):
    chore: Chore
    attempts: tuple[AttemptId, ...] = ()


class Planner:
    def __init__(self, state: RouteState, longest_pause: float = 30) -> None:
        self._state = state
        # 0 while nothing may be submitted.
        self.largest_batch = 0
        self.largest_parallel_batch: int | None = None
        self.is_down = True
        # Lowered while the engine has no room, so that what does fit gets in.
        self._room = math.inf
        self._pauses = {chore: Backoff(0.5, 30) for chore in Chore}
        self._pauses[Chore.INSPECT] = Backoff(0.5, 10)
        self._pauses[Chore.SUBMIT] = Backoff(1, 30)
        self.looks = self._pauses[Chore.LOOK] = Backoff(1, longest_pause)
        # The limit for the batch that was chosen last.
        self._largest = 0
        self._check_up_at = 0.0
        self._submit_at: dict[int, float] = {}
        self._last_sought = ""

    def next(self, now: float) -> Errand | float:
        """An errand, or the time by which to ask again."""
        if any(_awaits_verdict(flight) for flight in self._state.restless.values()):
            self.looks.hurry()
        wake_at = now + CHECK_UP
        for chore in Chore:
            # Event logs can be read while the engine is down.
            if self.is_down and chore not in (Chore.INSPECT, Chore.LOOK):
                continue
            if (wanted_at := self._wanted_at(chore)) is None:
                continue
            if (due := max(wanted_at, self._pauses[chore].due)) <= now:
                return Errand(chore, self._choose(chore))
            wake_at = min(wake_at, due)
        return wake_at

    def on_answer(self, errand: Errand, now: float) -> None:
        chore, pause, was_down = errand.chore, self._pauses[errand.chore], self.is_down
        if chore is Chore.INSPECT:
            self.is_down, self._check_up_at = False, now + CHECK_UP
        if chore is Chore.SUBMIT:
            self._room *= 2.0
        if chore is Chore.SUBMIT and len(errand.attempts) < self._largest:
            self._submit_at = {job: at for job, at in self._submit_at.items() if at > now}
            self._submit_at[errand.attempts[0].job] = now + SUBMIT_GAP
        is_unsettled = {
            Chore.LOOK: True,
            Chore.INSPECT: not self.largest_batch,
            Chore.FIND: self._last_sought in self._state.doubts,
        }
        if is_unsettled.get(chore):
            pause.slow_down(now)
        else:
            self._pauses[chore] = Backoff(pause.shortest, pause.longest)
            if chore is not Chore.INSPECT or was_down:
                self.looks.hurry()

    def on_outage(self, errand: Errand, now: float) -> None:
        self.is_down = True
        self._pauses[errand.chore].slow_down(now)

    def on_crowded(self, errand: Errand, now: float) -> None:
        size = len(errand.attempts)
        self._room = max(size // 2, 1)
        if size == 1:
            self._pauses[Chore.SUBMIT].slow_down(now)

    def _wanted_at(self, chore: Chore) -> float | None:
        state = self._state
        match chore:
            case Chore.INSPECT:
                return 0 if self.is_down or not self.largest_batch else self._check_up_at
            case Chore.SUBMIT if self.largest_batch and state.unsent:
                return self._submit_at.get(self._ripest_job(), 0)
            case Chore.SUBMIT:
                return None
            case Chore.FIND:
                return 0 if state.doubts else None
            case Chore.LOOK:
                return 0 if any(map(_is_watched, state.flights.values())) else None
        return 0 if any(_needs(flight) is chore for flight in state.restless.values()) else None

    def _choose(self, chore: Chore) -> tuple[AttemptId, ...]:
        state = self._state
        match chore:
            case Chore.INSPECT:
                return ()
            case Chore.SUBMIT:
                waiting = state.unsent[self._ripest_job()]
                grant = next(iter(waiting.values())).attempt.grant
                self._largest = (grant.parallel and self.largest_parallel_batch) or self.largest_batch
                alike = (id for id, flight in waiting.items() if flight.attempt.grant == grant)
                return tuple(sorted(islice(alike, int(min(self._largest, self._room)))))
            case Chore.FIND:
                # In turn, so that one that is denied does not keep the others waiting.
                later = [tag for tag in state.doubts if tag > self._last_sought]
                self._last_sought = min(later or state.doubts)
                return tuple(state.batches[self._last_sought])
            case Chore.LOOK:
                return tuple(id for id, flight in state.flights.items() if _is_watched(flight))
        return tuple(id for id, flight in state.restless.items() if _needs(flight) is chore)

    def _ripest_job(self) -> int:
        rested = (job for job in self._state.unsent if job not in self._submit_at)
        overdue = (job for job in self._submit_at if job in self._state.unsent)
        return next(rested, None) or next(overdue)


def _is_watched(flight: Flight) -> bool:
    is_judged = flight.verdict is not None and flight.verdict.outcome is not None
    return flight.progress.engine_id is not None and not flight.progress.result and not is_judged


def _awaits_verdict(flight: Flight) -> bool:
    return bool(
        flight.wrappers_result and not (flight.verdict or flight.progress.hold or flight.progress.result)
    )


def _needs(flight: Flight) -> Chore | None:
    progress, wishes = flight.progress, flight.wishes
    if progress.engine_id is None:
        return None
    if progress.to_cancel:
        return Chore.CANCEL
    if progress.result or progress.leaving or flight.verdict:
        return None
    if wishes.releases > progress.releases:
        return Chore.RELEASE
    if wishes.suspended != progress.suspended and progress.process:
        return Chore.SUSPEND if wishes.suspended else Chore.RESUME
    return None
