"""The journal: what has happened to the jobs of every dialect, in the order that it was committed."""

import msgspec

from gridherd.model.attempts import Outcome
from gridherd.model.codec import Vocabulary
from gridherd.model.tasks import TaskSet

ENTRIES_KEPT = 1_000_000


class EventKind(Vocabulary):
    SUBMITTED = "submitted"
    STARTED = "started"
    SUSPENDED = "suspended"
    RESUMED = "resumed"
    # An attempt is over, and the task is not: it waits again, or is in the error state.
    REQUEUED = "requeued"
    ERROR = "error"
    HELD = "held"
    RELEASED = "released"
    EDITED = "edited"
    # Each task gets just one of these two.
    ENDED = "ended"
    REMOVED = "removed"
    # The job's last.
    FINISHED = "finished"


class Entry(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Each short job makes four, so they are stored without their fields' names."""

    kind: EventKind
    at: float
    job: int
    uid: int
    # The job's first task and its step, by which tasks are counted as procs.
    numbering: tuple[int, int]
    tasks: TaskSet
    outcome: Outcome | None = None
    host: str | None = None
    reason: str | None = None
