"""The jobs that wait only for the scheduler, in cohorts of like requests.

If a cohort's first job does not fit, none of the others does, so a pass costs by the cohort.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from typing import NamedTuple

from gridherd.model.jobs import Submission
from gridherd.model.spec import Request
from gridherd.scheduler.shape import Kind, Shape


class Lot(NamedTuple):
    """Tasks of one job that ask for the same. Only an HTCondor cluster can have several."""

    number: int = 0
    # In place of the job's.
    request: Request | None = None
    # It orders an owner's own jobs.
    precedence: int = 0


WHOLE_JOB = Lot()
# Minus the precedence, the job's number and the lot's: the lowest is served first.
Ticket = tuple[int, int, int]


def ticket_of(job: Submission, lot: Lot) -> Ticket:
    return -lot.precedence, job.id, lot.number


class CohortKey(NamedTuple):
    kind: Kind
    priority: int
    reserve: bool | None
    ancestors: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Cohort:
    key: CohortKey
    tickets: list[Ticket] = field(default_factory=list)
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
    lot: Lot
    ticket: Ticket
    cohort: Cohort
    # How many of its tasks may start.
    count: int


class Line:
    def __init__(self) -> None:
        self.cohorts: dict[CohortKey, Cohort] = {}
        self.entries: dict[Ticket, Entry] = {}

    def offer(self, job: Submission, lot: Lot, count: int) -> None:
        entry = self.entries.get(ticket := ticket_of(job, lot))
        if entry and count and entry.job is job:
            entry.count = count
            return
        if entry:
            self._withdraw(entry)
        if count:
            kind = Kind.of(job.spec, job.owner, lot.request)
            key = CohortKey(kind, job.spec.priority, job.spec.reserve, job.ancestors)
            if (cohort := self.cohorts.get(key)) is None:
                cohort = self.cohorts[key] = Cohort(key)
            insort(cohort.tickets, ticket)
            self.entries[ticket] = Entry(job, lot, ticket, cohort, count)

    def _withdraw(self, entry: Entry) -> None:
        del self.entries[entry.ticket]
        tickets = entry.cohort.tickets
        del tickets[bisect_left(tickets, entry.ticket)]
        if not tickets:
            del self.cohorts[entry.cohort.key]
