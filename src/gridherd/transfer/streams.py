"""Standard output and error that are sent while they grow.

The courier says how much of each it has, and the porter sends the rest. So neither remembers anything.
"""

from __future__ import annotations

import errno
import os
import struct
import zlib

from gridherd.transfer import channel
from gridherd.transfer.channel import CHUNK_BYTES, Channel, Failure, pack, pack_failure, write_all
from gridherd.transfer.sending import open_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Turn = Literal["first", "next", "last"]

# The number of the stream, the offset and the checksum.
_PIECE = struct.Struct("!BQI")


def send_rest(link: Channel, directory: str, names: list[str], turn: Turn) -> tuple[int, Failure | None]:
    """Return the files' total size. The first turn empties the copies, and the last cuts them to size."""
    descriptors: list[int | None] = []
    try:
        descriptors += (_opened(f"{directory}/{name}", os.path.realpath(directory)) for name in names)
        sizes = [0 if descriptor is None else os.fstat(descriptor).st_size for descriptor in descriptors]
        link.put(channel.SIZES, pack({"first": [0] * len(sizes), "last": sizes}.get(turn)))
        for number, offset in enumerate(link.expect_value(channel.SIZES)):
            descriptor, position = descriptors[number], offset
            while descriptor is not None and position < sizes[number]:
                if not (chunk := os.pread(descriptor, CHUNK_BYTES, position)):
                    break
                link.put(channel.DATA, _PIECE.pack(number, position, zlib.crc32(chunk)) + chunk)
                position += len(chunk)
        link.put(channel.END)
        return sum(sizes), Failure.unpack(link.expect(channel.DONE))
    finally:
        for descriptor in filter(None, descriptors):
            os.close(descriptor)


def append(link: Channel, paths: list[str]) -> None:
    """Its process ends with it, and that closes the files."""
    most, failure = link.expect_value(channel.SIZES), None
    descriptors, sizes = [], []
    for number, path in enumerate(paths):
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptors.append(descriptor := os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o666))
            if most and os.fstat(descriptor).st_size > most[number]:
                os.ftruncate(descriptor, most[number])
            sizes.append(os.fstat(descriptor).st_size)
        except (OSError, ValueError) as error:
            failure = Failure.of(f"writing to file {path}", error)
    link.put(channel.SIZES, pack([] if failure else sizes))
    while (piece := link.get())[0] == channel.DATA:
        number, position, checksum = _PIECE.unpack_from(piece[1])
        try:
            if zlib.crc32(chunk := piece[1][_PIECE.size :]) != checksum:
                raise OSError(errno.EIO, channel.DAMAGED)
            if not failure:
                os.lseek(descriptors[number], position, os.SEEK_SET)
                write_all(descriptors[number], chunk)
        except OSError as error:
            failure = failure or Failure.of(f"writing to file {paths[number]}", error)
    for path, descriptor in zip(paths, descriptors, strict=True) if most and not failure else ():
        try:
            os.fsync(descriptor)
        except OSError as error:
            failure = Failure.of(f"writing to file {path}", error)
    link.put(channel.DONE, pack_failure(failure))


def _opened(path: str, within: str) -> int | None:
    """None before the program has started, or if it has removed the file."""
    try:
        return open_within(path, within)
    except OSError:
        return None
