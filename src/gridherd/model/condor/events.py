"""What a job's event log is told. Each is committed with the change that it tells of."""

from enum import Enum, auto
from typing import NamedTuple

from gridherd.model.attempts import Attempt, Result
from gridherd.model.codec import Record
from gridherd.model.condor.procs import Proc
from gridherd.model.jobs import Job
from gridherd.model.tasks import TaskSet

# A job's events are noted if it has one of these attributes.
LOG_ATTRIBUTES = ("userlog", "dagmannodeslog")


class Happening(Enum):
    SUBMITTED = auto()
    # These two are also told of each other node of a parallel job, whose attempt has a `part`.
    EXECUTING = auto()
    TERMINATED = auto()
    # A running attempt has made a checkpoint, or reports more memory.
    CHECKPOINTED = auto()
    GREW = auto()
    # The attempt was cut short or could not start. `HELD` or `ABORTED` follows, unless it waits again.
    EVICTED = auto()
    # The program ended by itself, and policy sends it back to the queue.
    REQUEUED = auto()
    SUSPENDED = auto()
    RESUMED = auto()
    HELD = auto()
    RELEASED = auto()
    ABORTED = auto()


class JobEvent(NamedTuple):
    happening: Happening
    at: float
    job: Job
    # It happened to each of these, which then all had this record.
    tasks: TaskSet
    proc: Proc
    attempt: Attempt | None = None
    result: Result | None = None
    reason: str = ""


# An event's time, and its text in three pieces: the proc's number and then the time go between them.
Entry = tuple[float, str, str, str]


class Posting(Record, frozen=True):
    """Events as a scribe is told to write them."""

    position: int
    job: int
    # The submitter's `TZ`.
    zone: str | None
    xml: bool
    entries: list[Entry]
    # For each path, the procs that the entries are repeated for.
    logs: dict[str, list[int]]
    # In a system cluster: whose scribe writes it, and on which host if not the master's.
    user: str = ""
    host: str = ""


class Parcel(NamedTuple):
    """A posting as the outbox holds it, with its owner."""

    position: int
    uid: int
    gid: int
    record: str
