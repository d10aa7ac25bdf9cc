"""What the core hands to the spool, and what it gets back after a restart."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from gridherd.model.api.operations import Committed
from gridherd.model.attempts import Attempt, AttemptId, PastAttempt
from gridherd.model.codec import Record
from gridherd.model.condor.events import JobEvent
from gridherd.model.condor.procs import Proc
from gridherd.model.courses import Course
from gridherd.model.hosts import Instruction, KnownHost
from gridherd.model.jobs import Intervention, Job, Submission
from gridherd.model.journal import Entry
from gridherd.model.settings import Edits, Setting


class PastUsage(Record, frozen=True):
    """A user's or a project's slot-seconds, as they had decayed by a time."""

    amount: float
    at: float


class Occasion(StrEnum):
    STARTED = "started"
    SUSPENDED = "suspended"
    RESUMED = "resumed"
    ENDED = "ended"


class Receipt(NamedTuple):
    """What came of a transaction, for a caller who commits it again."""

    id: str
    uid: int
    at: float
    result: Committed


class Notice(NamedTuple):
    """Something to tell a job's owner, once it is committed."""

    job: Job
    occasion: Occasion
    attempt: Attempt | PastAttempt


@dataclass(slots=True)
class Changes:
    """Records to commit together, and instructions to send once they are committed."""

    submissions: list[Submission] = field(default_factory=list)
    progress: dict[int, Job] = field(default_factory=dict)
    # None for an attempt that no longer runs.
    running: dict[AttemptId, Attempt | None] = field(default_factory=dict)
    history: list[PastAttempt] = field(default_factory=list)
    interventions: list[Intervention] = field(default_factory=list)
    hosts: list[KnownHost] = field(default_factory=list)
    removed_hosts: list[str] = field(default_factory=list)
    settings: Edits = field(default_factory=dict)
    usage: dict[str, PastUsage] = field(default_factory=dict)
    # By job and task.
    procs: dict[int, dict[int, Proc]] = field(default_factory=dict)
    events: list[JobEvent] = field(default_factory=list)
    journal: list[Entry] = field(default_factory=list)
    # Those of the journal's entries that are of grid jobs.
    grid_events: list[Entry] = field(default_factory=list)
    # Set when ids were given out ahead of their jobs.
    last_job_id: int = 0
    receipts: list[Receipt] = field(default_factory=list)
    courses: dict[int, Course] = field(default_factory=dict)
    # Set when something must wait for proof that this master is still the one.
    checks_epoch: bool = False
    notices: list[Notice] = field(default_factory=list)
    instructions: list[tuple[str, Instruction]] = field(default_factory=list)

    @property
    def has_records(self) -> bool:
        # The other kinds of record change only along with one of these.
        return any(
            (
                self.progress,
                self.running,
                self.procs,
                self.hosts,
                self.settings,
                self.interventions,
                self.last_job_id,
                self.receipts,
                self.courses,
                self.checks_epoch,
            )
        )


@dataclass(slots=True)
class Stored:
    """All that is not finished."""

    last_job_id: int = 0
    jobs: list[Job] = field(default_factory=list)
    running: list[Attempt] = field(default_factory=list)
    procs: dict[int, dict[int, Proc]] = field(default_factory=dict)
    hosts: list[KnownHost] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    usage: dict[str, PastUsage] = field(default_factory=dict)
