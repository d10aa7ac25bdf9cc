"""Why a job waits, and how an attempt ended: as data, and in words."""

import signal
from datetime import UTC, datetime

from gridherd.model.attempts import Cause, Outcome
from gridherd.model.codec import Record
from gridherd.model.spec import After


def say_time(instant: float) -> str:
    return datetime.fromtimestamp(instant, UTC).isoformat(timespec="seconds")


def say_names(names: tuple[object, ...], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in list(signal.Signals) else f"SIG{number}"


def say_outcome(outcome: Outcome) -> str:
    if outcome.cause is Cause.FINISHED and outcome.signal is not None:
        return f"killed by signal {signal_name(outcome.signal)}"
    words = _OUTCOME_WORDS[outcome.cause].format(code=outcome.exit_code)
    return f"{words}: {outcome.detail}" if outcome.detail else words


_OUTCOME_WORDS = {
    Cause.FINISHED: "exited with code {code}",
    Cause.ASKED_FOR_RERUN: "exited with code {code}, which asks to be run again",
    Cause.ASKED_FOR_ERROR: "exited with code {code}, which asks for the error state",
    Cause.DELETED: "deleted",
    Cause.TIME_LIMIT: "killed at its time limit",
    Cause.BAD_DIRECTORY: "could not start",
    Cause.BAD_FILE: "could not start",
    Cause.BAD_COMMAND: "could not start",
    Cause.HOST_UNFIT: "its host could not start it",
    Cause.LOST: "lost",
    Cause.HOST_RESTARTED: "lost when its host restarted",
    Cause.PREDECESSOR_FAILED: "cancelled",
}


class Reason(Record, frozen=True, tag=True, tag_field="kind"):
    """`str()` of a reason is a clause that follows "it waits because"."""


class Held(Reason, frozen=True):
    holds: tuple[str, ...]

    def __str__(self) -> str:
        return f"it is held ({', '.join(self.holds)}); qrls releases it"


class InError(Reason, frozen=True):
    outcome: Outcome

    def __str__(self) -> str:
        return f"it is in the error state ({say_outcome(self.outcome)}); qmod -cj clears that"


class Depends(Reason, frozen=True):
    after: After
    jobs: tuple[int, ...]

    def __str__(self) -> str:
        jobs = f"job{'s' * (len(self.jobs) > 1)} {say_names(self.jobs)}"
        if self.after is After.SAME_TASK:
            return f"it depends on the matching tasks of {jobs}"
        return f"it depends on the {self.after} of {jobs}"


class NotBefore(Reason, frozen=True):
    time: float

    def __str__(self) -> str:
        return f"it may not start before {say_time(self.time)}"


class AtMaxRunning(Reason, frozen=True):
    limit: int

    def __str__(self) -> str:
        return f"it may run only {self.limit} of its tasks at a time (-tc)"


class Closed(Reason, frozen=True):
    """Queue instances that would suit the job take no work."""

    instances: tuple[str, ...]
    why: str

    def __str__(self) -> str:
        return f"{say_names(self.instances)} take{'s' * (len(self.instances) == 1)} no jobs: {self.why}"


class Busy(Reason, frozen=True):
    resource: str
    wanted: float
    free: float

    def __str__(self) -> str:
        return f"it needs {self.resource}={self.wanted:g}, and {self.free:g} are free"
