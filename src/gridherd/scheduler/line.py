"""The jobs that wait only for the scheduler, in cohorts of like requests.

If a cohort's oldest job does not fit, none of the others does, so a pass costs by the cohort.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from typing import NamedTuple

from gridherd.model.jobs import Submission
from gridherd.scheduler.shape import Kind, Shape


class CohortKey(NamedTuple):
    kind: Kind
    priority: int
    reserve: bool | None
    ancestors: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Cohort:
    key: CohortKey
    # Their numbers, so oldest first.
    jobs: list[int] = field(default_factory=list)
    # Set at the start of a pass, and dropped with the catalog that it was compiled against.
    compiled: Shape | None = None
    last_start: float = 0

    @property
    def shape(self) -> Shape:
        assert self.compiled, "shapes are compiled before a pass"
        return self.compiled


@dataclass(eq=False, slots=True)
class Entry:
    job: Submission
    cohort: Cohort
    # How many of its tasks may start.
    count: int


class Line:
    def __init__(self) -> None:
        self.cohorts: dict[CohortKey, Cohort] = {}
        self.entries: dict[int, Entry] = {}

    def offer(self, job: Submission, count: int) -> None:
        entry = self.entries.get(job.id)
        if entry and count and entry.job is job:
            entry.count = count
            return
        if entry:
            self._withdraw(entry)
        if count:
            key = CohortKey(Kind.of(job.spec, job.owner), job.spec.priority, job.spec.reserve, job.ancestors)
            if (cohort := self.cohorts.get(key)) is None:
                cohort = self.cohorts[key] = Cohort(key)
            insort(cohort.jobs, job.id)
            self.entries[job.id] = Entry(job, cohort, count)

    def _withdraw(self, entry: Entry) -> None:
        del self.entries[entry.job.id]
        jobs = entry.cohort.jobs
        del jobs[bisect_left(jobs, entry.job.id)]
        if not jobs:
            del self.cohorts[entry.cohort.key]
