"""What an execd and a shepherd say to each other: one JSON object a line.

The execd sends an order to start a job, `{"kill": ATTEMPT, "at_once": ...}`,
`{"steer": ATTEMPT, "wishes": ...}`, `{"lease_ends": UPTIME}` or `{"retire": true}`. The shepherd
sends its current record whenever that changes, and first of all on each new connection.

A shepherd that an execd adopts may be of an older version. It finishes its job and gets no other.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False  # Spares each shepherd the import of `typing`.

# Room for three paths of 4096 bytes, at six a byte in JSON.
SLATE_BYTES = 81920
# An argument that stands for the pid of the job. No real one can hold a NUL.
JOB_PID = "\0pid"
# An order is sent without these fields where they are None.
UNSENT = dict.fromkeys(("checkpointing", "soft_limit", "hard_limit", "memory_limit", "lease_ends"))


def scratch_root(tmp: str, brand: int) -> str:
    """The directory that holds the `$TMPDIR` of each of a shepherd's jobs."""
    return os.path.join(tmp, f"gridherd-{brand:x}")


if TYPE_CHECKING:
    from typing import Literal, NotRequired, TypedDict

    from gridherd.transfer.errands import Sandbox

    class Stream(TypedDict):
        path: str
        # The file to use if `path` is a directory.
        name: str
        # The variable in which the job finds the path, if any.
        variable: str
        # Whether the file is emptied first.
        truncate: NotRequired[bool]

    class Command(TypedDict):
        argv: list[str]
        # For stdin, stdout and stderr.
        streams: list[Stream]
        # Whether stderr goes where stdout does.
        merge: bool
        # The soft and the hard limit, or None to leave one as it is, by names such as `RLIMIT_STACK`.
        rlimits: NotRequired[dict[str, list[float | None]]]
        niceness: NotRequired[int]
        # In place of the order's.
        environment: NotRequired[dict[str, str]]

    class ProcPlan(TypedDict):
        # What asks it to stop, for `vacate`, `hold` and `remove`.
        signals: dict[str, int]
        # Files to write in the scratch directory.
        ads: dict[str, str]
        # Where its owner finds its three streams.
        paths: list[str]
        # The exit code with which it says that it has made a checkpoint, and wants to be started again.
        checkpoint_code: int | None
        sandbox: NotRequired[Sandbox]

    class Moved(TypedDict):
        started_at: float
        ended_at: float
        bytes: int

    class Checkpointing(TypedDict):
        commands: dict[Literal["save", "migrate"], Command]
        signal: int | None
        interval: float | None
        timeout: float
        at_shutdown: bool

    # The last three have no command: they are a proc's transfers.
    Step = Literal["prolog", "before", "job", "after", "epilog", "clean", "fetch", "save", "deliver"]

    class Recipe(TypedDict):
        """The part of an order that is up to the job's dialect."""

        # In the order in which they run.
        commands: dict[Step, Command]
        environment: dict[str, str]
        directory: str
        checkpointing: Checkpointing | None
        tmp: str
        scratch: str
        # Seconds from a warning signal to SIGKILL.
        grace: float
        warn_before_kill: bool
        # For each step that follows the job.
        epilogue_limit: float
        proc: NotRequired[ProcPlan]

    class Order(Recipe):
        attempt: str
        # Files to write beside the scratch directory.
        files: dict[str, str]
        soft_limit: float | None
        hard_limit: float | None
        memory_limit: float | None
        memory_name: str
        # Whether it dies with the host's lease, and when that ends on `CLOCK_BOOTTIME`.
        leased: bool
        lease_ends: float | None

    Cause = Literal[
        "deleted",
        "time_limit",
        "memory_limit",
        "migrated",
        "rescheduled",
        "lease_expired",
        "asked_for_rerun",
        "asked_for_error",
        "bad_prolog",
        "bad_procedure",
        "bad_directory",
        "bad_file",
        "bad_command",
        "bad_transfer",
        "host_unfit",
    ]

    class Wishes(TypedDict):
        suspended: bool
        evict: Cause | None
        checkpoints: int
        held: bool

    class Event(TypedDict):
        at: float
        error: str | None

    class Log(TypedDict):
        succeeded: int
        failed: int
        served: int
        served_error: str | None
        events: list[Event]

    class Record(TypedDict, total=False):
        # Why a new shepherd could not go to work. It then says nothing else.
        refusal: str
        # Whether it has removed its scratch roots, as its last act.
        has_swept: bool
        attempt: str
        pid: int
        started_at: float
        paths: list[str]
        ended_at: float
        exit_code: int
        signal: int
        cause: Cause
        detail: str
        usage: dict[str, float]
        checkpoints: Log
        migrates_at_shutdown: bool
        # Whether only the steps that follow the job are left.
        is_winding_up: bool
        queue_fault: str
        # Of a proc.
        scratch: str
        peak_memory: int
        hold_code: int
        hold_subcode: int
        inputs: Moved
        outputs: Moved
        disk: int
