"""What wrappers leave in a batch's directory: `INDEX.start`, which is also the claim, and `INDEX.end`.

A job can write over both, so nothing in them is trusted.
"""

import errno
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.model.attempts import Attempt, AttemptId, Cause, Outcome, Process, Result, Usage
from gridherd.model.condor.procs import HoldCode
from gridherd.model.routing import Allocation
from gridherd.routes.engine import Batch
from gridherd.shepherd.job import EPILOGUES, verdict_of
from gridherd.shepherd.proc import hold_for
from gridherd.shepherd.spawn import CannotStart, say_status

# What Slurm and the wrappers themselves print. HTCondor keeps a file for each wrapper.
SLURM_LOG = "slurm.log"
_LONGEST_QUOTE = 400
_WITHDRAWN = b"withdrawn=yes\0"
_LARGEST_RECORD = 2**20
_TICKS_A_SECOND = 100
_Fields = dict[str, str]


class Trace(NamedTuple):
    """Of an attempt that a wrapper has claimed. The `engine_id` in its allocation is empty."""

    # None until the job's own program has started.
    process: Process | None = None
    # None until the wrapper has ended.
    result: Result | None = None
    # The engine signalled the wrapper, so it is the engine that knows the cause.
    interrupted: bool = False


def result_name(index: int | str) -> str:
    """The file to bring back into the batch's directory from a worker that does not share it."""
    return f"{index}.end"


def claim(batch: Batch, attempt: AttemptId) -> bool:
    """Keep the attempt from ever beginning, on a shared file system. False if it has begun."""
    path = batch.directory / f"{[each.id for each in batch.attempts].index(attempt)}.start"
    # A link appears with its content, so a crash leaves nothing that looks like a wrapper's claim.
    mark = batch.directory / "withdrawn"
    if _read(mark) != _WITHDRAWN:
        mark.write_bytes(_WITHDRAWN)
    with suppress(FileExistsError):
        os.link(mark, path)
    return _read(path) == _WITHDRAWN


def read_traces(batch: Batch, wanted: Collection[AttemptId] | None = None) -> dict[AttemptId, Trace]:
    """With one listing of the directory. Raises OSError if that fails."""
    names, traces = set(os.listdir(batch.directory)), {}
    for index, attempt in enumerate(batch.attempts):
        if wanted is not None and attempt.id not in wanted:
            continue
        if not (present := [name for name in (f"{index}.start", result_name(index)) if name in names]):
            continue
        # The start is whole before the end is, so it is read last.
        records = [_read(batch.directory / name) for name in reversed(present)]
        if _WITHDRAWN not in records and (f"{index}.start" in names or any(records)):
            try:
                traces[attempt.id] = _trace(_fields(records), attempt)
            except (ValueError, KeyError, OverflowError):
                traces[attempt.id] = Trace()
    return traces


def last_words(batch: Batch, wanted: Collection[AttemptId]) -> dict[AttemptId, str]:
    """What was printed for wrappers that left no result, on one line. It goes when the batch does."""
    shared = _read(batch.directory / SLURM_LOG) if wanted else b""
    words = {}
    for index, attempt in enumerate(batch.attempts):
        if attempt.id in wanted:
            said = (
                shared or _read(batch.directory / f"{index}.err") or _read(batch.directory / f"{index}.0.err")
            )
            text = said[-_LONGEST_QUOTE:].decode(errors="replace")
            words[attempt.id] = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return words


def _read(path: Path) -> bytes:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            return file.read(_LARGEST_RECORD) or b""
    except OSError:
        return b""


def _fields(records: list[bytes]) -> _Fields:
    """The first of each name counts. What follows the last NUL is still being written."""
    fields: _Fields = {}
    for item in (item for record in records for item in record.split(b"\0")[:-1]):
        name, _, value = os.fsdecode(item).partition("=")
        fields.setdefault(name, value)
    return fields


def _number(text: str, most: float = 2**37) -> float:
    if not 0 <= (number := float(text)) <= most:
        raise ValueError(text)
    return number


def _trace(fields: _Fields, attempt: Attempt) -> Trace:
    if "hosts" not in fields:
        return Trace()
    # Not every `date` knows %N.
    started_at = _number(fields["date"].rstrip("%N")) + _number(fields["clock"]) - _number(fields["dated"])
    words = fields["hosts"].split()
    hosts = tuple(zip(words[::2], (int(_number(word)) for word in words[1::2]), strict=True))
    process = None
    if "scratch" in fields:
        paths = fields["stdout"], fields["stderr"], fields["scratch"]
        process = Process(int(_number(fields["pid"])), *paths, allocation=Allocation("", started_at, hosts))
    if "ended" not in fields:
        return Trace(process)
    ended_at = started_at + _elapsed(fields, "ended")
    outcome, fault = _after_epilogues(_outcome(fields, attempt), fields)
    result = Result(outcome, started_at, ended_at, process, _usage(fields), queue_fault=fault)
    return Trace(process, result, fields["stopped"] == "engine")


def _elapsed(fields: _Fields, until: str) -> float:
    """What begins and ends within one tick of the wrapper's clock counts as half a tick."""
    seconds = _number(fields.get(until, fields["ended"])) - _number(fields["clock"])
    return max(round(seconds, 2), 0.5 / _TICKS_A_SECOND)


def _status(fields: _Fields, step: str) -> int | None:
    """As `wait` gives it, if the step has run."""
    kind, _, number = fields.get(step, "").partition(" ")
    if kind == "signal":
        return int(_number(number, 64))
    return int(_number(number, 255)) << 8 if kind == "exit" else None


def _outcome(fields: _Fields, attempt: Attempt) -> Outcome:
    ended = Outcome(Cause.FINISHED)
    if (status := _status(fields, "job")) is not None:
        code = os.waitstatus_to_exitcode(status)
        ended = replace(ended, exit_code=code) if code >= 0 else replace(ended, signal=-code)
    # A job that heeds the soft limit's warning and exits has ended by itself.
    stopped = fields["stopped"] or (fields["warned"] if ended.signal else "")
    if stopped == "engine":
        return replace(ended, cause=Cause.ENGINE_CANCELLED)
    if stopped:
        limits = attempt.grant.limits
        name, limit = ("h_rt", limits.hard_time) if stopped == "hard_time" else ("s_rt", limits.soft_time)
        detail = f"it ran for {_elapsed(fields, 'job_ended'):.1f} s, and {name} allows {limit or 0:g} s"
        return replace(ended, cause=Cause.TIME_LIMIT, detail=detail)
    if ended.ran:
        return ended
    if status := _status(fields, "prolog"):
        verdict = verdict_of("prolog", status)
        return Outcome(Cause(verdict["cause"]), detail=verdict["detail"])
    if status := _status(fields, "before"):
        return Outcome(Cause.BAD_PROCEDURE, detail=f"the start procedure {say_status(status)}")
    if "unfit" in fields:
        return Outcome(Cause.HOST_UNFIT, detail=fields["unfit"][:2000])
    failure = _failure(fields)
    if attempt.proc and fields["unstarted"] == "job" and failure.cause != "host_unfit":
        hold, reason = hold_for(failure, "")
        return Outcome(Cause(failure.cause), None, None, reason[:2000], HoldCode(hold), failure.errno)
    return Outcome(Cause(failure.cause), detail=str(failure)[:2000])


def _failure(fields: _Fields) -> CannotStart:
    """A shell gives no errno. Its words may name one, and if not, the wrapper's guess stands."""
    said = fields["said"].partition("\n")[0]
    named = (number for number in errno.errorcode if said.endswith(f": {os.strerror(number)}"))
    number = next(named, int(_number(fields["errno"], 255)))
    return CannotStart(fields["subject"], fields["path"], OSError(number, os.strerror(number)))


def _after_epilogues(outcome: Outcome, fields: _Fields) -> tuple[Outcome, str | None]:
    """With how the queue's prolog or epilog failed."""
    fault = outcome.detail if outcome.cause is Cause.BAD_PROLOG else None
    if status := _status(fields, "after"):
        outcome = replace(outcome, detail=outcome.detail or f"{EPILOGUES['after']} {say_status(status)}")
    elif (step := fields.get("unstarted")) in EPILOGUES:
        outcome = replace(outcome, detail=outcome.detail or f"{EPILOGUES[step]}: {_failure(fields)}"[:2000])
    if not (status := _status(fields, "epilog")):
        return outcome, fault
    verdict = verdict_of("epilog", status)
    if "queue_fault" in verdict or fields["stopped"]:
        return replace(outcome, detail=outcome.detail or verdict["detail"]), verdict.get("queue_fault")
    return replace(outcome, cause=Cause(verdict["cause"]), detail=verdict["detail"]), fault


def _usage(fields: _Fields) -> Usage:
    if "job_ended" not in fields:
        return Usage()
    # What /proc/PID/stat tells of the children that a process has waited for.
    stat = fields.get("stat", "").split()
    minor, major, user, system = (int(_number(stat[i], 2**62)) if stat[14:] else 0 for i in (8, 10, 13, 14))
    peak = int(_number(fields["peak"] or "0", 2**62))
    seconds = _elapsed(fields, "job_ended"), user / _TICKS_A_SECOND, system / _TICKS_A_SECOND
    return Usage(*seconds, peak, minor, major)
