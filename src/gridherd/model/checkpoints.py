"""Checkpoints: how an attempt makes them, what it has made, and what the next attempt inherits."""

from msgspec.structs import replace

from gridherd.model.codec import Record

# Grid Engine's letters for the occasions of a checkpoint.
AT_SHUTDOWN, PERIODIC, AT_SUSPENSION, ON_LOST_HOST = "smxr"
OCCASIONS = "smxr"
# These interfaces run commands. The others only send a signal, and nobody learns what came of it.
COMMAND_INTERFACES = ("application-level", "cpr", "hibernator")
INTERFACES = (*COMMAND_INTERFACES, "userdefined", "transparent")


class Checkpointing(Record, frozen=True):
    """A checkpointing environment, as it applies to one attempt."""

    name: str
    directory: str
    occasions: str
    timeout: float
    interval: float | None = None
    signal: str | None = None
    sends_signal: bool = False
    save: str | None = None
    migrate: str | None = None
    restart: str | None = None
    clean: str | None = None


class CheckpointEvent(Record, frozen=True):
    at: float
    # None for a success.
    error: str | None = None


class CheckpointLog(Record, frozen=True):
    """An attempt's checkpoints so far. A later log replaces an earlier one, so repeating it is harmless."""

    succeeded: int = 0
    failed: int = 0
    # The highest request for a checkpoint that has been served, and why that failed.
    served: int = 0
    served_error: str | None = None
    # The latest few of each outcome.
    events: tuple[CheckpointEvent, ...] = ()

    def is_later_than(self, other: "CheckpointLog") -> bool:
        return self.succeeded + self.failed + self.served > other.succeeded + other.failed + other.served


class Legacy(Record, frozen=True):
    """What a task's earlier attempts leave to the next."""

    checkpoints: int = 0
    first_host: str | None = None
    last_host: str | None = None
    # Grid Engine's `RESTARTED`: 2 once a command has migrated it, 0 after the error state, or else 1.
    restart_code: int = 0
    # For the site's policy: how long they ran, and the workers that lacked its software.
    ran_s: float = 0
    lacking: tuple[str, ...] = ()

    def with_checkpoints(self, log: CheckpointLog, host: str) -> "Legacy":
        if not log.succeeded:
            return self
        count = self.checkpoints + log.succeeded
        return replace(self, checkpoints=count, first_host=self.first_host or host, last_host=host)


NO_LOG, NO_LEGACY = CheckpointLog(), Legacy()
