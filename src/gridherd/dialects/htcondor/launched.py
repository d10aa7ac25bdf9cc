"""A proc's ad as it was when an attempt was launched. The master and the host read the same from it."""

import os

from gridherd.classad import unparse
from gridherd.model.attempts import Attempt
from gridherd.model.job_ad import JobAd
from gridherd.model.jobs import Job, Progress, Submission
from gridherd.model.tasks import NO_TASKS

# What `$(Node)` becomes in the parallel universe, until each node puts in its number.
NODE = "#pArAlLeLnOdE#"


class LaunchedAd:
    def __init__(self, job: Submission, attempt: Attempt, now: float) -> None:
        assert attempt.proc
        self._ad = JobAd(Job(job, Progress(NO_TASKS)), attempt.id.task, attempt.proc, attempt)
        self._node, self._now = str(attempt.id.part), now
        self.proc, self.proc_id = attempt.proc, self._ad.proc_id

    def text(self, name: str) -> str:
        return (self._ad.string(name, self._now) or "").replace(NODE, self._node)

    def number(self, name: str) -> float | None:
        return self._ad.number(name, self._now)

    def stream(self, name: str) -> str:
        return self.text(name) or os.devnull

    def written(self) -> str:
        lines = (f"{name} = {unparse(value, old=True)}\n" for name, value in self._ad.items())
        return "".join(lines).replace(NODE, self._node)
