"""A proc's ad as one of its nodes reads it. The master and the host read the same from an attempt."""

import os

from gridherd.classad import unparse
from gridherd.model.attempts import Attempt
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.procs import NODE
from gridherd.model.jobs import Job, Progress, Submission
from gridherd.model.tasks import NO_TASKS


class LaunchedAd:
    def __init__(self, ad: JobAd, now: float, node: int = 0) -> None:
        self._ad, self._now, self.node = ad, now, str(node)
        self.proc, self.proc_id = ad.proc, ad.proc_id

    @classmethod
    def of(cls, job: Submission, attempt: Attempt) -> "LaunchedAd":
        assert attempt.proc
        ad = JobAd(Job(job, Progress(NO_TASKS)), attempt.id.task, attempt.proc, attempt)
        return cls(ad, attempt.started_at, attempt.id.part)

    def has_text(self, name: str) -> bool:
        return self._ad.string(name, self._now) is not None

    def text(self, name: str) -> str:
        return (self._ad.string(name, self._now) or "").replace(NODE, self.node)

    def number(self, name: str) -> float | None:
        return self._ad.number(name, self._now)

    def stream(self, name: str) -> str:
        return self.text(name) or os.devnull

    def written(self) -> str:
        lines = (f"{name} = {unparse(value, old=True)}\n" for name, value in self._ad.items())
        return "".join(lines).replace(NODE, self.node)
