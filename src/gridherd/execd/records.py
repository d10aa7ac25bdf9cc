"""A shepherd's record, checked and turned into a report. A user's process may say anything."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec.structs import astuple

from gridherd.model.attempts import AttemptId, Cause, Outcome, Process, Result, Transfer, Usage
from gridherd.model.checkpoints import NO_LOG, CheckpointLog
from gridherd.model.codec import decode
from gridherd.model.condor.procs import HoldCode
from gridherd.model.hosts import Ended, Report, Started
from gridherd.shepherd.checkpoints import EVENTS_KEPT
from gridherd.shepherd.protocol import SLATE_BYTES
from gridherd.wire.frames import to_bytes

LONGEST_RECORD = 2 * SLATE_BYTES
_LONGEST_TEXT = 8192
_LATEST, _LARGEST_COUNT = 2**37, 2**53
_Instant = Annotated[float, msgspec.Meta(ge=0, le=_LATEST)]
_Size = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_SHEPHERDS_CAUSES = {
    Cause.FINISHED,
    Cause.DELETED,
    Cause.TIME_LIMIT,
    Cause.MEMORY_LIMIT,
    Cause.ASKED_FOR_RERUN,
    Cause.ASKED_FOR_ERROR,
    Cause.BAD_PROLOG,
    Cause.BAD_PROCEDURE,
    Cause.MIGRATED,
    Cause.RESCHEDULED,
    Cause.LEASE_EXPIRED,
    Cause.BAD_DIRECTORY,
    Cause.BAD_FILE,
    Cause.BAD_COMMAND,
    Cause.BAD_TRANSFER,
    Cause.HOST_UNFIT,
}


class _Moved(msgspec.Struct, frozen=True):
    started_at: _Instant
    ended_at: _Instant
    bytes: _Size


def _transfer(moved: _Moved | None) -> Transfer | None:
    return Transfer(moved.started_at, moved.ended_at, moved.bytes) if moved else None


def _check_range(numbers: Iterable[float], most: int) -> None:
    for number in numbers:
        # Written so that NaN fails too.
        if not 0 <= number <= most:
            raise ValueError("a number is out of range")


def _check_texts(texts: Iterable[str | None]) -> None:
    for text in filter(None, texts):
        # JSON can spell text that no bytes stand for, which raises a ValueError here.
        to_bytes(text)
        if len(text) > _LONGEST_TEXT:
            raise ValueError("a text is too long")


def _check_log(log: CheckpointLog) -> None:
    if len(log.events) > 2 * EVENTS_KEPT:
        raise ValueError("it has too many checkpoints")
    _check_range([event.at for event in log.events], _LATEST)
    _check_range((log.succeeded, log.failed, log.served), _LARGEST_COUNT)
    _check_texts([log.served_error, *(event.error for event in log.events)])


class ShepherdRecord(msgspec.Struct, frozen=True):
    attempt: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,18}(\.[0-9]{1,18}){3}$")] | None = None
    refusal: str = ""
    has_swept: bool = False
    # Only shown, and never signalled.
    pid: Annotated[int, msgspec.Meta(ge=1, le=2**22)] | None = None
    started_at: _Instant | None = None
    paths: tuple[str, str, str] | None = None
    ended_at: _Instant | None = None
    exit_code: Annotated[int, msgspec.Meta(ge=0, le=255)] | None = None
    signal: Annotated[int, msgspec.Meta(ge=1, le=64)] | None = None
    cause: Cause = Cause.FINISHED
    detail: str = ""
    usage: Usage = Usage()
    checkpoints: CheckpointLog = NO_LOG
    migrates_at_shutdown: bool = False
    is_winding_up: bool = False
    queue_fault: str | None = None
    scratch: str | None = None
    peak_memory: _Size = 0
    hold_code: HoldCode | None = None
    hold_subcode: _Size = 0
    inputs: _Moved | None = None
    outputs: _Moved | None = None
    disk: _Size = 0

    def __post_init__(self) -> None:
        if self.cause not in _SHEPHERDS_CAUSES:
            raise ValueError(f"a shepherd cannot report {self.cause}")
        usage = astuple(self.usage)
        _check_range(usage[:3], _LATEST)
        _check_range(usage[3:], _LARGEST_COUNT)
        _check_texts((self.refusal, self.detail, self.queue_fault, self.scratch, *(self.paths or ())))
        if self.checkpoints is not NO_LOG:
            _check_log(self.checkpoints)

    @classmethod
    def parse(cls, raw: bytes | bytearray) -> "ShepherdRecord":
        """Raises ValueError. A slate holds leftovers of longer records after its first line."""
        return decode(bytes(raw.partition(b"\n")[0].rstrip(b"\0")) or b"{}", cls)

    @property
    def id(self) -> AttemptId | None:
        return AttemptId.parse(self.attempt) if self.attempt else None

    @property
    def is_unfinished(self) -> bool:
        return self.attempt is not None and self.ended_at is None

    def report(self) -> Report | None:
        if (id := self.id) is None:
            return None
        process = (
            Process(self.pid, *self.paths[1:], self.scratch, _transfer(self.inputs))
            if self.pid and self.paths
            else None
        )
        if self.ended_at is None:
            return Started(id, process, self.checkpoints, self.peak_memory) if process else None
        outcome = Outcome(
            self.cause, self.exit_code, self.signal, self.detail, self.hold_code, self.hold_subcode
        )
        return Ended(
            id,
            Result(
                outcome,
                self.started_at,
                self.ended_at,
                process,
                self.usage,
                self.checkpoints,
                self.queue_fault,
                _transfer(self.outputs),
                self.disk,
            ),
        )
