"""Linux's `struct flock`, for locks on a whole file. It is apart from `locks`, which is slow to import."""

import fcntl
import struct

_FLOCK = struct.Struct("hhqqi4x")
# For `fcntl`: an exclusive lock, to take or to ask about.
WHOLE_FILE = _FLOCK.pack(fcntl.F_WRLCK, 0, 0, 0, 0)


def locker_in(answer: bytes) -> int | None:
    """The pid in an answer to `F_GETLK` or `F_OFD_GETLK`, which may be 0 or less. None if nothing locks."""
    kind, *_, pid = _FLOCK.unpack(answer)
    return None if kind == fcntl.F_UNLCK else int(pid)
