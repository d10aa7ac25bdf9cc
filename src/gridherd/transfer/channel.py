"""The frames of a transfer, and the connection that carries them.

    sender    (DIRECTORY | FILE DATA* SUM)* END         COMMIT
    receiver                                     READY          DONE

A receiver puts nothing in place before `COMMIT`, which the master passes on only for a current attempt.
`END` and `DONE` carry each side's first failure.
"""

from __future__ import annotations

import errno
import json
import os

from gridherd.wire.frames import HEADER_BYTES, frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ERRAND, DIRECTORY, FILE, DATA, SUM, END, READY, COMMIT, DONE, SIZES = (bytes([c]) for c in b"!dfb#ercxs")
CHUNK_BYTES = 2**18
# An errand may list very many files.
MOST_FRAME_BYTES = 2**26
DAMAGED = "It was damaged on the way, as its checksum shows"


class Failure(Exception):
    """A file could not be moved, and trying again would not help."""

    def __init__(self, text: str, code: int) -> None:
        super().__init__(text)
        self.text, self.code = text, code

    @classmethod
    def of(cls, action: str, error: OSError | ValueError) -> Failure:
        code = getattr(error, "errno", None) or errno.EINVAL
        return cls(f"{action}: (errno {code}) {getattr(error, 'strerror', None) or error}", code)

    @classmethod
    def unpack(cls, payload: bytes) -> Failure | None:
        return cls(*json.loads(payload)) if payload else None


def pack(value: object) -> bytes:
    return json.dumps(value).encode()


def pack_failure(failure: Failure | None) -> bytes:
    return pack([failure.text, failure.code]) if failure else b""


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class Channel:
    """Its methods block, and raise ConnectionError once the other end is gone."""

    def __init__(self, descriptor: int, unread: bytes = b"") -> None:
        os.set_blocking(descriptor, True)
        self._descriptor, self._unread = descriptor, unread

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        os.close(self._descriptor)

    def put(self, kind: bytes, payload: bytes = b"") -> None:
        write_all(self._descriptor, frame(kind, payload))

    def get(self) -> tuple[bytes, bytes]:
        header = self._take(HEADER_BYTES)
        if (size := int.from_bytes(header[1:])) > MOST_FRAME_BYTES:
            raise ConnectionAbortedError("a frame is too long")
        return header[:1], self._take(size)

    def expect(self, kind: bytes) -> bytes:
        found, payload = self.get()
        if found != kind:
            raise ConnectionAbortedError("a frame is out of order")
        return payload

    def expect_value(self, kind: bytes) -> Any:
        return json.loads(self.expect(kind))

    def _take(self, count: int) -> bytes:
        pieces, self._unread = [self._unread[:count]], self._unread[count:]
        count -= len(pieces[0])
        while count:
            if not (piece := os.read(self._descriptor, count)):
                raise ConnectionResetError("the other end has gone")
            pieces.append(piece)
            count -= len(piece)
        return b"".join(pieces)
