"""Rotating a log that several processes have as their standard error.

The file is renamed, and each writer goes over to the new one before its next line. So no line is lost.
"""

import fcntl
import os
from contextlib import suppress

LONGEST_BYTES = 16 * 2**20
# Besides the one in use.
KEPT = 4


def open_log(path: str) -> int:
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def is_open_as(path: str, descriptor: int) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    return False


def open_rotated(path: str) -> int:
    """Open the log, or a new one if it is full. Raises OSError."""
    log = open_log(path)
    if os.fstat(log).st_size < LONGEST_BYTES:
        return log
    try:
        # Two writers that find it full must not both shift the old ones.
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if is_open_as(path, log):
            for number in range(KEPT - 1, 0, -1):
                with suppress(FileNotFoundError):
                    os.replace(f"{path}.{number}", f"{path}.{number + 1}")
            os.replace(path, f"{path}.1")
    finally:
        os.close(log)
    return open_log(path)


def follow_log(path: str) -> None:
    """Keep standard error on the log in use. Where that cannot be done, it stays on the old one."""
    try:
        named = os.stat(path)
        if named.st_size < LONGEST_BYTES and os.path.samestat(named, os.fstat(2)):
            return
    except OSError:
        pass
    with suppress(OSError):
        log = open_rotated(path)
        # Once a daemon is ready, its output goes to its log too.
        if os.path.sameopenfile(1, 2):
            os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
