"""What has happened to one proc of an HTCondor cluster.

A cluster is a job, and proc `p` is its task `p + 1`. A proc that has only waited has no record, and
procs that were treated alike share one. An attempt is added to `runs` when it ends.
"""

from enum import IntEnum

from gridherd.model.codec import Record

# What `$(Node)` becomes in the parallel universe, until each node puts in its number.
NODE = "#pArAlLeLnOdE#"


class Status(IntEnum):
    IDLE = 1
    RUNNING = 2
    REMOVED = 3
    COMPLETED = 4
    HELD = 5
    SUSPENDED = 7


class Universe(IntEnum):
    VANILLA = 5
    SCHEDULER = 7
    PARALLEL = 11
    LOCAL = 12


class HoldCode(IntEnum):
    """In title case, each name is the one that `NumHoldsByReason` counts it under."""

    UNSPECIFIED = 0
    USER_REQUEST = 1
    JOB_POLICY = 3
    FAILED_TO_CREATE_PROCESS = 6
    UNABLE_TO_OPEN_OUTPUT = 7
    UNABLE_TO_OPEN_INPUT = 8
    TRANSFER_OUTPUT_ERROR = 12
    TRANSFER_INPUT_ERROR = 13
    IWD_ERROR = 14
    SUBMITTED_ON_HOLD = 15
    SPOOLING_INPUT = 16
    MISSED_DEFERRED_EXECUTION_TIME = 20
    STARTD_HELD_JOB = 21
    JOB_OUT_OF_RESOURCES = 34
    FAILED_TO_CHECKPOINT = 36
    JOB_DURATION_EXCEEDED = 46
    JOB_EXECUTE_EXCEEDED = 47


class HoldReason(Record, frozen=True):
    text: str
    code: HoldCode
    subcode: int | None = 0


class Runs(Record, frozen=True):
    """The attempts that are over, summed up."""

    matches: int = 0
    # Those that got as far as the user's program, and those in which it ended by itself.
    starts: int = 0
    completions: int = 0
    checkpoints: int = 0
    first_start: float | None = None
    last_start: float | None = None
    last_host: str | None = None
    wall_s: float = 0
    last_wall_s: float = 0
    user_s: float = 0
    system_s: float = 0
    last_user_s: float = 0
    last_system_s: float = 0
    # In bytes.
    peak_memory: int = 0
    disk: int = 0
    received: int = 0
    sent: int = 0
    # Of the last completion.
    exit_code: int | None = None
    signal: int | None = None


class Proc(Record, frozen=True):
    # When it entered its status, if not at submission, and which it had before.
    since: float | None = None
    last_status: Status | None = None
    hold: HoldReason | None = None
    last_hold: HoldReason | None = None
    holds: dict[HoldCode, int] = {}
    release_reason: str | None = None
    remove_reason: str | None = None
    # `COMPLETED` or `REMOVED`, once its task has ended.
    ended: Status | None = None
    # It has ended, and `LeaveJobInQueue` keeps it in the queue.
    kept: bool = False
    runs: Runs = Runs()
    # The time is that of the suspensions that are over.
    suspensions: int = 0
    suspended_s: float = 0
    # Attributes set since submission: by the name in lower case, its spelling and its expression.
    edits: dict[str, tuple[str, str]] = {}

    @property
    def in_history(self) -> bool:
        return self.ended is not None and not self.kept


UNTOUCHED = Proc()
