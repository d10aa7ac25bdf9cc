"""An accepted job: what was asked for, and how far it has got."""

from enum import StrEnum

import msgspec

from gridherd.model.attempts import Cause, Outcome
from gridherd.model.checkpoints import Legacy
from gridherd.model.codec import Record
from gridherd.model.spec import After, Identity, JobSpec
from gridherd.model.tasks import NO_COUNTS, NO_TASKS, SINGLE, Tally, TaskRange, TaskSet


class Hold(StrEnum):
    USER = "user"
    OPERATOR = "operator"
    SYSTEM = "system"


class Submission(Record, frozen=True):
    """The part of a job that its tasks' progress never changes."""

    id: int
    owner: Identity
    submitted_at: float
    spec: JobSpec
    # Made up by the client, so that a repeated request finds this job and makes no other.
    request_key: str
    # The jobs that its dependencies named when it was submitted.
    predecessors: dict[After, tuple[int, ...]] = {}
    # The job that submitted it, the job that submitted that, and so on.
    ancestors: tuple[int, ...] = ()
    # Never stored: this is a copy for another user, from `model.privacy`.
    is_public: bool = False


class TaskOutcome(Record, frozen=True):
    task: int
    outcome: Outcome


class Drop(Record, frozen=True):
    """Tasks that ended while they waited, and so have no final entry in the history."""

    tasks: TaskSet
    outcome: Outcome
    at: float


class Progress(msgspec.Struct, omit_defaults=True, gc=False):
    # Waiting, in error or running.
    unfinished: TaskSet
    holds: dict[Hold, TaskSet] = {}
    in_error: TaskSet = NO_TASKS
    # The latest few reasons for the error state. The history has them all.
    errors: tuple[TaskOutcome, ...] = ()
    # For tasks that came back to the queue: their attempts so far, and those of them that ran.
    attempts: Tally = NO_COUNTS
    runs: Tally = NO_COUNTS
    # For those of them that wait now, and have something to inherit.
    legacies: dict[int, Legacy] = {}
    succeeded: int = 0
    failed: int = 0
    dropped: dict[Cause, Drop] = {}
    # Of the tasks that did not succeed, the first to end.
    first_failure: TaskOutcome | None = None
    ended_at: float | None = None

    def add_user_hold(self, tasks: TaskSet) -> None:
        self.holds[Hold.USER] = self.holds.get(Hold.USER, NO_TASKS) | tasks

    @property
    def failure(self) -> Cause | None:
        return self.first_failure.outcome.cause if self.first_failure else None

    @property
    def exit_code(self) -> int:
        """For a command that waited for the job: that of the first task to fail, or 1 if it has none."""
        if self.first_failure is None:
            return 0
        outcome = self.first_failure.outcome
        return (outcome.cause is Cause.FINISHED and outcome.exit_code) or 1


class Job(msgspec.Struct, gc=False):
    submission: Submission
    progress: Progress

    @property
    def id(self) -> int:
        return self.submission.id

    @property
    def spec(self) -> JobSpec:
        return self.submission.spec

    @property
    def owner(self) -> Identity:
        return self.submission.owner

    @property
    def tasks(self) -> TaskRange:
        return self.submission.spec.array or SINGLE

    @property
    def held(self) -> TaskSet:
        held = NO_TASKS
        for tasks in self.progress.holds.values():
            held |= tasks
        return held

    def belongs_to(self, who: Identity) -> bool:
        return who.answers_for(self.owner.uid, self.spec.grid_identity)

    def label(self, task: int) -> str:
        """How users name one of its tasks."""
        return f"{self.id}.{task}" if self.spec.array else str(self.id)


class Act(StrEnum):
    HELD = "held"
    RELEASED = "released"
    DELETED = "deleted"
    CLEARED = "cleared"
    ALTERED = "altered"
    NOT_CLEANED = "not_cleaned"
    DELAYED = "delayed"
    NOT_LOGGED = "not_logged"
    SUSPENDED = "suspended"
    RESUMED = "resumed"
    MIGRATED = "migrated"
    RESCHEDULED = "rescheduled"
    CHECKPOINT_ASKED = "checkpoint_asked"


class Intervention(Record, frozen=True):
    """Something that a person did to a job, kept for its story."""

    job: int
    at: float
    act: Act
    by: str
    tasks: TaskSet
    # In place of `by`, for what went wrong without anyone's doing.
    detail: str = ""
