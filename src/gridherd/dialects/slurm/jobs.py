"""What `squeue` and `sacct` say of jobs. Both must run in `site.ENVIRONMENT`."""

import re
import signal
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.model.attempts import Cause, Outcome, Usage

_SQUEUE_FIELDS = "Name ArrayJobID ArrayTaskID State exit_code StartTime EndTime NumNodes BatchHost Reason"
_SACCT_FIELDS = "JobName,JobID,State,ExitCode,Start,End,NNodes,NodeList,UserCPU,SystemCPU,MaxRSS"
# With no width, nothing is cut. --all adds hidden partitions, and --federation the jobs that a sibling runs.
SQUEUE = (
    *("squeue", "--me", "--all", "--federation", "--states=all", "--noheader"),
    "--Format=" + ",".join(f"{field}:|" for field in _SQUEUE_FIELDS.split()),
)
SACCT = ("sacct", "--noheader", "--parsable2", "--noconvert", f"--format={_SACCT_FIELDS}")


class Unreadable(ValueError):
    pass


class Stage(Enum):
    """Of two jobs with one tag, the one in the later of these counts."""

    ENDED = auto()
    # It is being cleaned up, runs on another cluster, or is in a state that is newer than this code.
    UNCLEAR = auto()
    WAITING = auto()
    RUNNING = auto()


_ENDS = {
    "COMPLETED": Cause.FINISHED,
    "FAILED": Cause.FINISHED,
    "TIMEOUT": Cause.TIME_LIMIT,
    "OUT_OF_MEMORY": Cause.MEMORY_LIMIT,
    "CANCELLED": Cause.ENGINE_CANCELLED,
    "DEADLINE": Cause.ENGINE_CANCELLED,
    "NODE_FAIL": Cause.ENGINE_EVICTED,
    "BOOT_FAIL": Cause.ENGINE_EVICTED,
    "PREEMPTED": Cause.ENGINE_EVICTED,
}
_HELD = "REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT".split()
_STAGES = (
    dict.fromkeys(_ENDS, Stage.ENDED)
    | dict.fromkeys(
        [*"PENDING CONFIGURING POWER_UP_NODE REQUEUED REQUEUE_FED".split(), *_HELD], Stage.WAITING
    )
    | dict.fromkeys("RUNNING SUSPENDED STOPPED SIGNALING RESIZING".split(), Stage.RUNNING)
)


class Row(NamedTuple):
    """One job, one task of an array, or those of its tasks that Slurm has not yet told apart."""

    tag: str
    job: int
    # None if it is not an array.
    indexes: tuple[int, ...] | None
    state: str
    exit_code: int
    signal: int
    started_at: float | None
    ended_at: float | None
    # Set if it ran on just one.
    host: str | None
    reason: str = ""
    usage: Usage = Usage()

    @property
    def stage(self) -> Stage:
        return _STAGES.get(self.state, Stage.UNCLEAR)

    @property
    def held(self) -> bool:
        return self.state in _HELD or bool(re.match(r"JobHeld|JobHoldMax|.*requeued.(in.)?held", self.reason))

    @property
    def outcome(self) -> Outcome:
        cause, detail = _ENDS[self.state], f"Slurm reports {self.state}"
        if self.reason not in ("", "NonZeroExitCode"):
            detail += f" ({self.reason})"
        if self.state == "COMPLETED":
            return Outcome(cause, exit_code=0)
        if self.state == "FAILED" and not (self.started_at and (self.exit_code or self.signal)):
            return Outcome(Cause.ENGINE_REFUSED, detail=detail)
        if not self.started_at or cause is Cause.ENGINE_EVICTED:
            return Outcome(cause, detail=detail)
        if self.state == "FAILED" and not self.signal:
            return Outcome(cause, exit_code=self.exit_code)
        # Slurm puts codes of its own in a signal's place, such as 125 for a lack of memory.
        killer = self.signal if 0 < self.signal < signal.SIGRTMIN else int(signal.SIGKILL)
        return Outcome(cause, signal=killer, detail=detail)

    def id_of(self, index: int) -> str:
        return str(self.job) if self.indexes is None else f"{self.job}_{index}"


def read_squeue(text: str, tags: Collection[str]) -> Iterator[Row]:
    """The user's other jobs are passed over, as their names could hold anything. Raises `Unreadable`."""
    for line in text.split("\n"):
        if line.partition("|")[0] not in tags:
            continue
        try:
            tag, job, tasks, state, status, start, end, nodes, host, reason = line.split("|", 9)
            if not reason.endswith("|"):
                raise ValueError
            # A waiting job's times are forecasts, and one that was cancelled there has both, but no host.
            began = _time(start) if host not in ("n/a", "(null)", "") else None
            indexes = None if tasks == "N/A" else _indexes(tasks)
            alone = host if began and nodes == "1" else None
            why = "" if reason == "None|" else reason[:-1]
            yield Row(tag, int(job), indexes, state, *_status(status), began, _time(end), alone, why)
        except ValueError as error:
            raise Unreadable(f"squeue printed {line[:200]!r}") from error


def read_sacct(text: str, tags: Collection[str]) -> list[Row]:
    """Raises `Unreadable`."""
    rows: dict[str, Row] = {}
    for line in text.split("\n"):
        tag, _, rest = line.partition("|")
        whole, is_step, _ = rest.partition("|")[0].partition(".")
        if not (whole in rows if is_step else tag in tags):
            continue
        try:
            _, state, status, start, end, nodes, hosts, user, system, memory = rest.split("|")
            if is_step:
                peak = max(rows[whole].usage.peak_memory, _bytes(memory))
                rows[whole] = rows[whole]._replace(usage=replace(rows[whole].usage, peak_memory=peak))
                continue
            job, is_array, tasks = whole.partition("_")
            indexes = _indexes(tasks.strip("[]")) if is_array else None
            began, ended = _time(start) if hosts != "None assigned" else None, _time(end)
            usage = Usage(ended - began if began and ended else 0, _seconds(user), _seconds(system))
            alone = hosts if began and nodes == "1" else None
            # As in "CANCELLED by 1000".
            state, _, why = state.partition(" ")
            rows[whole] = Row(
                tag, int(job), indexes, state, *_status(status), began, ended, alone, why, usage
            )
        except ValueError as error:
            raise Unreadable(f"sacct printed {line[:200]!r}") from error
    return list(rows.values())


def _indexes(text: str) -> tuple[int, ...]:
    """As in `0-6,8,10-20:2%4`, where the last is a throttle."""
    indexes: list[int] = []
    for part in text.partition("%")[0].split(","):
        span, _, step = part.partition(":")
        first, _, last = span.partition("-")
        indexes += range(int(first), int(last or first) + 1, int(step or 1))
    return tuple(indexes)


def _status(text: str) -> tuple[int, int]:
    """`CODE:SIGNAL`, or from older versions of squeue the status of wait(2)."""
    code, paired, killer = text.partition(":")
    return (int(code), int(killer)) if paired else (int(code) >> 8 & 0xFF, int(code) & 0x7F)


def _time(text: str) -> float | None:
    return None if text in ("N/A", "NONE", "None", "Unknown") else float(text)


def _seconds(text: str) -> float:
    """`[DAYS-][HOURS:]MINUTES:SECONDS`"""
    days, _, clock = text.rpartition("-")
    parts = reversed(clock.split(":"))
    return int(days or 0) * 86400 + sum(float(part or 0) * 60.0**place for place, part in enumerate(parts))


def _bytes(text: str) -> int:
    unit = "KMGTP".find(text[-1:] or "-") + 1
    return int(float(text.rstrip("KMGTP") or 0) * 1024.0**unit)


def compressed(ids: Collection[str]) -> list[str]:
    """With each array's tasks as one id, such as `7_[0-3,5]`, which costs the controller one call."""
    arrays: dict[str, list[list[int]]] = {}
    for job, index in sorted(
        (job, int(index)) for job, _, index in (id.partition("_") for id in ids) if index
    ):
        spans = arrays.setdefault(job, [])
        if spans and spans[-1][1] + 1 >= index:
            spans[-1][1] = index
        else:
            spans.append([index, index])
    return [id for id in ids if "_" not in id] + [
        f"{job}_[{','.join(str(first) if first == last else f'{first}-{last}' for first, last in spans)}]"
        for job, spans in arrays.items()
    ]
