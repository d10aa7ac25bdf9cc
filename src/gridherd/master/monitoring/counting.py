"""Sums over the queue. Only the first goes over all jobs, and later ones over those that have changed."""

import asyncio
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from gridherd.core.state import LiveJob, State
from gridherd.model.changes import Changes

S = TypeVar("S")

JOBS_A_TURN = 500


class RunningCount(ABC, Generic[S]):
    """A job's standing, of type `S`, is what it adds to the sums."""

    def __init__(self) -> None:
        self._state: State | None = None
        self._counting = asyncio.Lock()
        self._changed: set[int] = set()
        self._standings: dict[int, S] = {}

    def follow(self, changes: Changes, state: State) -> None:
        if state is not self._state:
            # It has never been asked, or a failed commit has replaced the state.
            self._state = None
            return
        for id in (*changes.progress, *changes.procs, *(attempt.job for attempt in changes.running)):
            if id in self._standings or state.queued(id):
                self._changed.add(id)
            else:
                # Or the set would grow for ever once nobody asks.
                self._changed.discard(id)

    async def update(self, state: State) -> None:
        async with self._counting:
            if state is not self._state:
                self._state, self._changed = state, {*state.jobs, *state.lingering, *self._standings}
            for count, id in enumerate(list(self._changed), 1):
                self._changed.discard(id)
                self._recount(id, state.queued(id))
                if count % JOBS_A_TURN == 0:
                    await asyncio.sleep(0)

    def _recount(self, id: int, job: LiveJob | None) -> None:
        if former := self._standings.pop(id, None):
            self._add(id, former, -1)
        if standing := job and self._standing_of(job):
            self._standings[id] = standing
            self._add(id, standing, 1)

    @abstractmethod
    def _standing_of(self, job: LiveJob) -> S | None:
        """None if it does not count."""

    @abstractmethod
    def _add(self, id: int, standing: S, sign: int) -> None: ...
