"""A piece of a job's output, read as the caller. The path comes from the job's record alone."""

import codecs
import os
import stat
from functools import partial
from typing import Annotated, Literal

import msgspec

from gridherd.client import Connection
from gridherd.client.outputs import why_unreadable
from gridherd.model.api.problems import Problem

PIECE_BYTES = 2**18
# Or a frozen master would keep a thread for each look.
MASTER_SECONDS = 10
_Count = Annotated[int, msgspec.Meta(ge=0, le=10**18)]
# In UTF-8, the bytes that follow a character's first.
_CONTINUATIONS = bytes(range(0x80, 0xC0))


class Wanted(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # By default, a task that has started.
    task: _Count | None = None
    stream: Literal["stdout", "stderr"] = "stdout"
    # By default, the file's last piece.
    offset: _Count | None = None


class Piece(msgspec.Struct, frozen=True):
    # None until the task has started.
    path: str | None = None
    text: str = ""
    # In bytes. `offset` is 0, whatever was asked for, if the file has become shorter than that.
    offset: int = 0
    next: int = 0
    size: int = 0


def read_output(cluster: Connection, id: int, wanted: Wanted) -> Piece:
    if cluster.remote:
        raise Problem(409, "output_elsewhere", "a job's output can be shown only on the cluster's machines")
    ask = partial(cluster.call, timeout=MASTER_SECONDS)
    (job,), task = ask(f"jobs/{id}", task=wanted.task), wanted.task
    if task is None:
        # Not all attempts, of which an array may have a million.
        task = next((attempt["task"] for attempt in ask(f"jobs/{id}/attempts")), None)
    attempts = [] if task is None else list(ask(f"jobs/{id}/attempts", task=task))
    if refusal := why_unreadable(job, attempts):
        raise Problem(403, "forbidden", refusal)
    path = next((attempt[wanted.stream] for attempt in reversed(attempts) if attempt[wanted.stream]), None)
    if path is None:
        return Piece()
    try:
        return read_piece(path, wanted.offset, may_grow=not attempts[-1]["ended_at"])
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not attempts[-1]["ended_at"]:
            # A network file system is slow to show a new file.
            return Piece(path)
        raise Problem(409, "output_unreadable", f"cannot read {path} here: {error.strerror}") from None


def read_piece(path: str, offset: int | None, *, may_grow: bool) -> Piece:
    # Opening a pipe or a device can block, or take what was meant for another reader.
    if not stat.S_ISREG(os.stat(path).st_mode):
        return Piece(path)
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        size = os.fstat(file.fileno()).st_size
        start = max(size - PIECE_BYTES, 0) if offset is None else offset if offset <= size else 0
        file.seek(start)
        data = file.read(min(PIECE_BYTES, size - start))
    if offset is None and start:
        cut = len(data[:3]) - len(data[:3].lstrip(_CONTINUATIONS))
        start, data = start + cut, data[cut:]
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(data, final=not may_grow and start + len(data) == size)
    # A character that is cut in two is left for the next piece.
    return Piece(path, text, start, start + len(data) - len(decoder.getstate()[0]), size)
