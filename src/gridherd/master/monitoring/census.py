"""How many unfinished jobs and tasks are in each state."""

from collections import Counter
from typing import NamedTuple

from gridherd.core.state import LiveJob
from gridherd.master.monitoring.counting import RunningCount
from gridherd.master.reports.views import job_state, task_counts
from gridherd.model.api.views import JobState


class _Standing(NamedTuple):
    state: JobState
    waiting: int
    running: int
    error: int
    submitted_at: float


class Census(RunningCount[_Standing]):
    def __init__(self) -> None:
        super().__init__()
        # The times of submission of the jobs that wait.
        self.waiting_since: dict[int, float] = {}
        self.jobs, self.tasks = Counter[str](), Counter[str]()

    def _standing_of(self, job: LiveJob) -> _Standing | None:
        if not job.progress.unfinished:
            return None
        tasks = task_counts(job)
        return _Standing(
            job_state(job), tasks.waiting, tasks.running, tasks.error, job.submission.submitted_at
        )

    def _add(self, id: int, standing: _Standing, sign: int) -> None:
        if sign < 0:
            self.waiting_since.pop(id, None)
        elif standing.state is JobState.WAITING:
            self.waiting_since[id] = standing.submitted_at
        self.jobs[standing.state] += sign
        self.tasks["waiting"] += sign * standing.waiting
        self.tasks["running"] += sign * standing.running
        self.tasks["error"] += sign * standing.error
