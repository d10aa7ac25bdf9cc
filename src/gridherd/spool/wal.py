"""Telling a damaged write-ahead log from a torn one.

SQLite takes the first bad frame for the log's end. That is right after a power cut in a commit. But
if the log goes on after a later commit, that commit was synced, and dropping it would lose jobs.
"""

import struct
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, pairwise
from typing import BinaryIO, NamedTuple

_HEADER, _FRAME = struct.Struct(">I4xI4x8sII"), struct.Struct(">4xI8sII")
_Checksum = tuple[int, int]


class _Frame(NamedTuple):
    # Whether its checksum follows from that of the frame before it.
    is_sound: bool
    commits: bool


def is_damaged(log: BinaryIO) -> bool:
    header = log.read(_HEADER.size)
    if not log.read(1):
        return False
    magic, page_size, salt, first, second = _HEADER.unpack(header)
    order = ">" if magic & 1 else "<"
    # The header is synced before any frame is written.
    if _summed((0, 0), header[:24], order) != (first, second):
        return True
    log.seek(_HEADER.size)
    dropped = dropwhile(lambda frame: frame.is_sound, _frames(log, page_size, salt, (first, second), order))
    return any(frame.commits and following.is_sound for frame, following in pairwise(dropped))


def _frames(log: BinaryIO, page_size: int, salt: bytes, before: _Checksum, order: str) -> Iterator[_Frame]:
    size = _FRAME.size + page_size
    for data in iter(partial(log.read, size), b""):
        if len(data) == size:
            pages, own_salt, first, second = _FRAME.unpack_from(data)
            # Frames with another salt are left from before the last checkpoint.
            is_current, summed = own_salt == salt, data[:8] + data[_FRAME.size :]
            is_sound = is_current and _summed(before, summed, order) == (first, second)
            yield _Frame(is_sound, is_current and pages > 0)
            before = first, second


def _summed(before: _Checksum, data: bytes, order: str) -> _Checksum:
    first, second = before
    for even, odd in struct.iter_unpack(f"{order}II", data):
        first = (first + even + second) & 0xFFFFFFFF
        second = (second + odd + first) & 0xFFFFFFFF
    return first, second
