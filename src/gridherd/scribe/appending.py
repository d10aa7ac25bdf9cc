"""Adding whole events to one log, each of them once."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterable

from gridherd.scribe.journal import Journal
from gridherd.wire.flock import WHOLE_FILE

# Without O_NONBLOCK, opening a named pipe would wait for its other end.
_FLAGS = os.O_NONBLOCK | os.O_NOCTTY
PASSING_ERRORS = (errno.EAGAIN, errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)


def append(path: str, postings: Iterable[tuple[int, bytes]], journal: Journal) -> None:
    """Each posting has its position and its text. Raises OSError or ValueError, with nothing added."""
    log = os.open(path, _FLAGS | os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
    try:
        _lock(log)
        status = os.fstat(log)
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is not a regular file")
        end, offsets, texts = status.st_size, [], []
        for position, text in postings:
            done = _written(log, text, journal.earlier_offsets(position, path), status.st_size)
            if done < len(text):
                offsets.append((position, end - done))
                texts.append(text[done:])
                end += len(text) - done
        if texts:
            journal.note(path, offsets)
            _write_all(log, b"".join(texts), status.st_size)
    finally:
        os.close(log)


def sync(path: str) -> None:
    log = os.open(path, _FLAGS | os.O_RDONLY)
    try:
        os.fsync(log)
    finally:
        os.close(log)


def _lock(log: int) -> None:
    try:
        fcntl.fcntl(log, fcntl.F_OFD_SETLK, WHOLE_FILE)
    except BlockingIOError:
        raise BlockingIOError(errno.EAGAIN, "another process has it locked") from None
    except OSError as error:
        # Lustre and NFS can be mounted without locks.
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise


def _written(log: int, text: bytes, offsets: list[int], size: int) -> int:
    """How much of the text an earlier scribe got into the log, if the rest can still follow it."""
    for offset in offsets:
        found = os.pread(log, len(text), offset)
        if found == text or (offset + len(found) == size and text.startswith(found)):
            return len(found)
    return 0


def _write_all(log: int, text: bytes, size: int) -> None:
    rest = memoryview(text)
    try:
        while rest:
            rest = rest[os.write(log, rest) :]
    except OSError:
        if len(rest) < len(text):
            os.ftruncate(log, size)
        raise
