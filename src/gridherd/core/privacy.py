"""A job as someone sees it who may know only what `model.privacy` makes public."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from gridherd.core.state import LiveJob
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.jobs import Job
from gridherd.model.privacy import A, public_attempt, public_proc, public_progress, public_submission

J = TypeVar("J", bound=Job)
V = TypeVar("V")


def public_job(job: J) -> J:
    """It costs the same for any number of tasks. It is for reading, and only until the next `await`."""
    fields: dict[str, Any] = {
        "submission": public_submission(job.submission),
        "progress": public_progress(job.progress),
    }
    if isinstance(job, LiveJob):
        running, procs = _Converted(job.running, public_attempt), _Converted(job.procs, public_proc)
        fields |= {"running": running, "procs": procs, "parts": {}, "ended_parts": {}}
    return replace(job, **fields)


def public_ad(ad: JobAd) -> JobAd:
    return JobAd(public_job(ad.job), ad.task, public_proc(ad.proc), ad.attempt and public_attempt(ad.attempt))


def seen_with(job: Job, attempt: A) -> A:
    """An attempt from the history, with as much as this view of its job has."""
    return public_attempt(attempt) if job.submission.is_public else attempt


class _Converted(Mapping[int, V]):
    """Tasks that share a record go on sharing one, which is how `classify` knows that they are alike."""

    def __init__(self, source: Mapping[int, V], convert: Callable[[V], V]) -> None:
        self._source, self._convert = source, convert
        # Holding the original keeps its id from being used again.
        self._done: dict[int, tuple[V, V]] = {}

    def __getitem__(self, task: int) -> V:
        if (key := id(whole := self._source[task])) not in self._done:
            self._done[key] = whole, self._convert(whole)
        return self._done[key][1]

    def __iter__(self) -> Iterator[int]:
        return iter(self._source)

    def __len__(self) -> int:
        return len(self._source)
