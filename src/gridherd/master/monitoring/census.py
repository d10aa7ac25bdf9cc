"""How many unfinished jobs and tasks are in each state.

Only the first count goes over all jobs. Later ones look at those that have changed since.
"""

import asyncio
from collections import Counter
from typing import NamedTuple

from gridherd.core.state import LiveJob, State
from gridherd.master.reports.views import job_state, task_counts
from gridherd.model.api.views import JobState
from gridherd.model.changes import Changes

JOBS_A_TURN = 500


class _Standing(NamedTuple):
    state: JobState
    waiting: int
    running: int
    error: int


class Census:
    def __init__(self) -> None:
        self._state: State | None = None
        self._counting = asyncio.Lock()
        self._changed: set[int] = set()
        self._standings: dict[int, _Standing] = {}
        # The times of submission of the jobs that wait.
        self.waiting_since: dict[int, float] = {}
        self.jobs, self.tasks = Counter[str](), Counter[str]()

    def follow(self, changes: Changes, state: State) -> None:
        if state is not self._state:
            # It has never been asked, or a failed commit has replaced the state.
            self._state = None
            return
        for id in (*changes.progress, *(attempt.job for attempt in changes.running)):
            if id in state.jobs or id in self._standings:
                self._changed.add(id)
            else:
                # Or the set would grow for ever once nobody asks.
                self._changed.discard(id)

    async def update(self, state: State) -> None:
        async with self._counting:
            if state is not self._state:
                self._state, self._changed = state, {*state.jobs, *self._standings}
            for count, id in enumerate(list(self._changed), 1):
                self._changed.discard(id)
                self._recount(id, state.jobs.get(id))
                if count % JOBS_A_TURN == 0:
                    await asyncio.sleep(0)

    def _recount(self, id: int, job: LiveJob | None) -> None:
        self.waiting_since.pop(id, None)
        if former := self._standings.pop(id, None):
            self._add(former, -1)
        if job:
            tasks = task_counts(job)
            self._standings[id] = now = _Standing(job_state(job), tasks.waiting, tasks.running, tasks.error)
            self._add(now, 1)
            if now.state is JobState.WAITING:
                self.waiting_since[id] = job.submission.submitted_at

    def _add(self, standing: _Standing, sign: int) -> None:
        self.jobs[standing.state] += sign
        self.tasks["waiting"] += sign * standing.waiting
        self.tasks["running"] += sign * standing.running
        self.tasks["error"] += sign * standing.error
