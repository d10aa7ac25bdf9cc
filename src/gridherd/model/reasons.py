"""Why a job waits, and how an attempt ended: as data, and in words."""

import signal
from datetime import UTC, datetime

from gridherd.model.attempts import Cause, Outcome
from gridherd.model.codec import Record
from gridherd.model.quantities import say_size
from gridherd.model.resources import EXCLUSIVE, MEMORY
from gridherd.model.spec import After


def say_time(instant: float) -> str:
    """With `Z`, as `jq` and Gratia read no offset."""
    return datetime.fromtimestamp(instant, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def say_names(names: tuple[object, ...], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in list(signal.Signals) else f"SIG{number}"


def say_outcome(outcome: Outcome) -> str:
    if outcome.cause is Cause.FINISHED and outcome.signal is not None:
        return f"killed by signal {signal_name(outcome.signal)}"
    if outcome.cause in (Cause.ASKED_FOR_RERUN, Cause.ASKED_FOR_ERROR) and outcome.detail:
        # It was a prolog or an epilog that asked.
        return outcome.detail
    words = _OUTCOME_WORDS[outcome.cause].format(code=outcome.exit_code)
    return f"{words}: {outcome.detail}" if outcome.detail else words


_OUTCOME_WORDS = {
    Cause.FINISHED: "exited with code {code}",
    Cause.ASKED_FOR_RERUN: "exited with code {code}, which asks to be run again",
    Cause.ASKED_FOR_ERROR: "exited with code {code}, which asks for the error state",
    Cause.DELETED: "deleted",
    Cause.TIME_LIMIT: "killed at its time limit",
    Cause.MEMORY_LIMIT: "killed at its memory limit",
    Cause.BAD_PROCEDURE: "could not start",
    Cause.BAD_PROLOG: "could not start",
    Cause.BAD_DIRECTORY: "could not start",
    Cause.BAD_FILE: "could not start",
    Cause.BAD_COMMAND: "could not start",
    Cause.BAD_TRANSFER: "its files could not be transferred",
    Cause.NO_SOFTWARE: "could not start",
    Cause.HOST_UNFIT: "its host could not start it",
    Cause.MIGRATED: "stopped in order to migrate",
    Cause.RESCHEDULED: "stopped in order to start again",
    Cause.LEASE_EXPIRED: "stopped at the end of its host's lease",
    Cause.LOST: "lost",
    Cause.HOST_RESTARTED: "lost when its host restarted",
    Cause.PREDECESSOR_FAILED: "cancelled",
    Cause.NOT_SCHEDULED: "could not start at once",
    Cause.WITHDRAWN: "taken back from its route's engine",
    Cause.ENGINE_REFUSED: "refused by its route's engine",
    Cause.ENGINE_CANCELLED: "cancelled in its route's engine",
    Cause.ENGINE_EVICTED: "evicted by its route's engine",
}


class Reason(Record, frozen=True, tag_field="kind"):
    """`str()` of a reason is a clause that follows "it waits because". Tags and fields are public."""


class Held(Reason, frozen=True, tag="held"):
    holds: tuple[str, ...]

    def __str__(self) -> str:
        return f"it is held ({', '.join(self.holds)}); qrls releases it"


class HeldFor(Reason, frozen=True, tag="procs_held"):
    reason: str
    code: int
    procs: int

    def __str__(self) -> str:
        who = "it is" if self.procs == 1 else f"{self.procs} of its procs are"
        return f"{who} held ({self.reason}); condor_release releases {'it' if self.procs == 1 else 'them'}"


class Unmatched(Reason, frozen=True, tag="requirement_fails"):
    """A clause of its requirements that some hosts fail, each clause judged by itself."""

    clause: str
    failing: int
    hosts: int

    def __str__(self) -> str:
        hosts = f"{self.hosts} host{'s' * (self.hosts != 1)}"
        return f"its requirement {self.clause} fails on {self.failing} of {hosts}"


class Blocked(Reason, frozen=True, tag="blocked"):
    """Something that does not depend on the host."""

    cause: str

    def __str__(self) -> str:
        return f"it cannot start while {self.cause}"


class InError(Reason, frozen=True, tag="error"):
    outcome: Outcome

    def __str__(self) -> str:
        return f"it is in the error state ({say_outcome(self.outcome)}); qmod -cj clears that"


class Depends(Reason, frozen=True, tag="dependency"):
    after: After
    jobs: tuple[int, ...]

    def __str__(self) -> str:
        jobs = f"job{'s' * (len(self.jobs) > 1)} {say_names(self.jobs)}"
        if self.after is After.SAME_TASK:
            return f"it depends on the matching tasks of {jobs}"
        return f"it depends on the {self.after} of {jobs}"


class NotBefore(Reason, frozen=True, tag="not_before"):
    time: float

    def __str__(self) -> str:
        return f"it may not start before {say_time(self.time)}"


class AtMaxRunning(Reason, frozen=True, tag="max_running"):
    limit: int

    def __str__(self) -> str:
        return f"it may run only {self.limit} of its tasks at a time"


class AtCap(Reason, frozen=True, tag="max_in_flight"):
    route: str
    limit: int

    def __str__(self) -> str:
        return f"route {self.route} has as many jobs in flight as it may (max_in_flight = {self.limit})"


class InEngine(Reason, frozen=True, tag="in_engine"):
    """Tasks that a route has taken on, and that stand alike."""

    route: str
    tasks: int
    # The engine's ids of the first few, once it has given them.
    ids: tuple[str, ...]
    reason: str
    held: bool

    def __str__(self) -> str:
        who = "it is" if self.tasks == 1 else f"{self.tasks} of its tasks are"
        more = ", ..." * (self.tasks > len(self.ids))
        state = "held in" if self.held else "queued in" if self.ids else "on the way to"
        ids = f" as {', '.join(self.ids)}{more}" * bool(self.ids)
        reason = f" ({self.reason})" * bool(self.reason)
        return f"{who} {state} {self.route}{ids}{reason}" + "; qrls releases that" * self.held


class Closed(Reason, frozen=True, tag="closed"):
    """Queue instances that would suit the job take no work."""

    instances: tuple[str, ...]
    why: str

    def __str__(self) -> str:
        return f"{say_names(self.instances)} take{'s' * (len(self.instances) == 1)} no jobs: {self.why}"


class Unsuitable(Reason, frozen=True, tag="unsuitable"):
    """Queue instances that fail one of the job's conditions."""

    instances: tuple[str, ...]
    condition: str

    def __str__(self) -> str:
        return f"it cannot run in {say_names(self.instances) or 'any queue'}: {self.condition}"


class Shortage(Reason, frozen=True):
    resource: str
    wanted: float
    # The most that any one of the pools has or, for a job that spans hosts, all together.
    found: float
    # In words, such as "on any host".
    where: str
    # Set if `wanted` is only a part of what a parallel job needs, such as "on each of 4 hosts".
    each: str = ""

    def amount(self, number: float) -> str:
        return say_size(number) if self.resource == MEMORY else f"{number:g}"

    @property
    def need(self) -> str:
        wanted = self.amount(self.wanted)
        named = f"{wanted} of memory" if self.resource == MEMORY else f"{self.resource}={wanted}"
        return f"{named} {self.each}".rstrip()


class TooLarge(Shortage, frozen=True, tag="too_large"):
    def __str__(self) -> str:
        most = f"the most there is {self.where} is {self.amount(self.found)}"
        if self.resource == "hosts":
            return (
                f"it can never fit: it needs {self.wanted:g} hosts {self.where}, and {self.found:g} suit it"
            )
        return f"it can never fit: it needs {self.need}, and {most}"


class Busy(Shortage, frozen=True, tag="busy"):
    def __str__(self) -> str:
        if self.resource == EXCLUSIVE:
            return f"it needs {self.where}"
        return f"it needs {self.need}, and the most that is free {self.where} is {self.amount(self.found)}"


class WouldDelay(Reason, frozen=True, tag="would_delay"):
    job: int
    # None if the reservation has no date.
    start: float | None
    has_time_limit: bool

    def __str__(self) -> str:
        when = f"for {say_time(self.start)}" if self.start else "(which has no date)"
        advice = "; with a short -l h_rt it might run first" if self.start and not self.has_time_limit else ""
        return f"starting now could delay the reservation of job {self.job} {when}{advice}"


class SetAside(Reason, frozen=True, tag="advance_reservation"):
    reservation: int
    start: float
    end: float
    has_time_limit: bool

    def __str__(self) -> str:
        advice = "" if self.has_time_limit else "; a job without -l h_rt is never sure to end before that"
        during = f"from {say_time(self.start)} to {say_time(self.end)}"
        return f"advance reservation {self.reservation} has what it needs {during}{advice}"


class Reserved(Reason, frozen=True, tag="reserved"):
    start: float | None
    hosts: tuple[str, ...]

    def __str__(self) -> str:
        when = (
            f"starts at {say_time(self.start)} or sooner"
            if self.start
            else "waits for jobs without a time limit"
        )
        return f"its reservation on {say_names(self.hosts)} {when}"


class Expected(Reason, frozen=True, tag="expected"):
    start: float

    def __str__(self) -> str:
        return f"it has no reservation; by the time limits, there is room for it at {say_time(self.start)}"


class InLine(Reason, frozen=True, tag="in_line"):
    behind: int | None

    def __str__(self) -> str:
        return (
            f"it fits, but may not pass job {self.behind}"
            if self.behind
            else "it fits, and is about to start"
        )
