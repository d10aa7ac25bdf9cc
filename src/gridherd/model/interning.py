"""Most of a job is as in its owner's other jobs. In memory, such parts are kept once.

A record's part is replaced in place, and only by an exact copy, so nobody can tell. Like all of a record,
a shared dict must never be changed.
"""

from typing import Any, TypeVar

import msgspec
from msgspec.structs import force_setattr

from gridherd.model.attempts import Attempt
from gridherd.model.jobs import Job, Submission
from gridherd.model.tasks import SINGLE_TASK

T = TypeVar("T")

# Parts are forgotten all at once. That costs one more copy of each, and keeps none of finished jobs for long.
MOST_BYTES = 2**22
_LEAST_BYTES = 300
_EMPTY: dict[str, str] = {}
_pack = msgspec.msgpack.encode


class _Parts:
    def __init__(self) -> None:
        self._known: dict[tuple[type, bytes], Any] = {}
        self._bytes = 0

    def like(self, part: T) -> T:
        try:
            # Unlike equality, this tells 1 from 1.0, and one order of a dict from another.
            key = type(part), _pack(part)
        except (UnicodeEncodeError, OverflowError):
            return part
        known: T | None = self._known.get(key)
        if known is not None:
            return known
        self._bytes += _LEAST_BYTES + len(key[1])
        if self._bytes > MOST_BYTES:
            self._known, self._bytes = {}, 0
        else:
            self._known[key] = part
        return part


_like = _Parts().like


def share_submission(submission: Submission) -> None:
    spec = submission.spec
    force_setattr(submission, "owner", _like(submission.owner))
    force_setattr(submission, "predecessors", submission.predecessors or _EMPTY)
    force_setattr(spec, "request", _like(spec.request))
    force_setattr(spec, "origin", origin := _like(spec.origin))
    for field in "environment", "shell", "stdin", "stdout", "stderr", "context":
        force_setattr(spec, field, _like(part) if (part := getattr(spec, field)) else _EMPTY)
    if spec.directory == origin.directory:
        force_setattr(spec, "directory", origin.directory)
    if spec.command == spec.name:
        force_setattr(spec, "command", spec.name)


def share_job(job: Job) -> None:
    share_submission(job.submission)
    if job.progress.unfinished == SINGLE_TASK:
        job.progress.unfinished = SINGLE_TASK


def share_attempt(attempt: Attempt) -> None:
    grant = attempt.grant
    for field in "shares", "limits", "amounts":
        force_setattr(grant, field, _like(getattr(grant, field)))
    force_setattr(attempt, "boot", _like(attempt.boot))
    force_setattr(attempt, "machine", attempt.machine or _EMPTY)
