"""Reading a workload: the Standard Workload Format, or Grid Engine's accounting file."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from gridherd.model.quantities import parse_duration

MAX_LINE = 2**20
MAX_JOBS = 20_000_000
_SIZE_COMMENT = re.compile(r";\s*Max(Procs|Nodes):\s*([0-9]{1,9})\b", re.IGNORECASE)
_TIME_LIMIT = re.compile(r"\bh_rt=([^,\s]+)")


class BadTrace(Exception):
    pass


class TraceJob(NamedTuple):
    submitted: float
    runtime: float
    slots: int
    # Infinite if it had none.
    limit: float
    user: str
    # When it really started, if the trace says.
    started: float | None


@dataclass(slots=True)
class Trace:
    jobs: list[TraceJob] = field(default_factory=list)
    # Records that lack a time or a size.
    skipped: int = 0
    declared: dict[str, int] = field(default_factory=dict)

    @property
    def slots(self) -> int:
        """The machine's size: as declared, or else the most that was ever in use at once."""
        if size := self.declared.get("procs") or self.declared.get("nodes"):
            return size
        started = [(job.started, job) for job in self.jobs if job.started is not None]
        changes = [(at, job.slots) for at, job in started] + [
            (at + job.runtime, -job.slots) for at, job in started
        ]
        return max([*accumulate(change for _, change in sorted(changes)), *(job.slots for job in self.jobs)])


def read_trace(path: str) -> Trace:
    trace = Trace()
    for number, line in _lines(path):
        if size := _SIZE_COMMENT.match(line):
            trace.declared[size[1].lower()] = int(size[2])
        if not line or line.startswith((";", "#")):
            continue
        try:
            job = _accounting_job(line) if ":" in line else _swf_job(line)
        except ValueError:
            raise BadTrace(
                f"{path}:{number}: this is neither an SWF record nor an accounting record"
            ) from None
        if job and job.submitted >= 0 and min(job.runtime, job.slots, job.limit) > 0:
            trace.jobs.append(job._replace(runtime=min(job.runtime, job.limit)))
        else:
            trace.skipped += 1
        if len(trace.jobs) > MAX_JOBS:
            raise BadTrace(f"{path} has more than {MAX_JOBS} jobs")
    if not trace.jobs:
        raise BadTrace(f"{path} has no job with a run time, a time limit and a size")
    trace.jobs.sort(key=lambda job: job.submitted)
    return trace


def _lines(path: str) -> Iterator[tuple[int, str]]:
    try:
        with open(path, "rb") as raw:
            content = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            with io.TextIOWrapper(content, "utf-8-sig", errors="replace") as file:
                for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                    if len(line) == MAX_LINE:
                        raise BadTrace(f"{path}:{number}: the line is longer than {MAX_LINE} characters")
                    if "\0" in line:
                        raise BadTrace(f"{path} is a binary file, or is saved as UTF-16")
                    yield number, line.strip()
    except (OSError, EOFError, zlib.error) as error:
        raise BadTrace(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _number(text: str) -> float:
    if not abs(number := float(text)) < 1e13:
        raise ValueError
    return number


def _swf_job(line: str) -> TraceJob:
    _, submitted, waited, runtime, allocated, _, _, requested, limit, _, _, user, *_ = map(
        _number, line.split()
    )
    slots = int(requested if requested > 0 else allocated)
    return TraceJob(
        submitted, runtime, slots, limit, f"user{user:g}", submitted + waited if waited >= 0 else None
    )


def _accounting_job(line: str) -> TraceJob | None:
    fields = line.split(":")
    if len(fields) < 45:
        raise ValueError
    # The category, which is field 40, has colons of its own, and five fields follow it.
    category, pe_task = ":".join(fields[39:-5]), fields[-4]
    submitted, started, ended = map(_number, fields[8:11])
    # A task of a parallel job has a record beside the job's own.
    if pe_task != "NONE" or not started:
        return None
    limit = parse_duration(match[1]) if (match := _TIME_LIMIT.search(category)) else math.inf
    # Times are whole seconds, so a very short job seems to take none.
    return TraceJob(
        submitted, max(ended - started, 1), int(_number(fields[34])), limit or math.inf, fields[3], started
    )
