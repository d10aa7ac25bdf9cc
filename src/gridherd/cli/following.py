"""Reading a job event log as it grows."""

import ctypes
import os
import select
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gridherd.dialects.htcondor.event_log.reading import EventReader, LoggedEvent

_IN_MODIFY = 2
# The kernel tells nothing of what other hosts write over NFS, and has only so many watches for a user.
WATCHED_SECONDS, UNWATCHED_SECONDS = 0.5, 0.05


class Follower:
    def __init__(self, path: str) -> None:
        """Raises OSError."""
        self._file = open(path, "rb", buffering=0, opener=_without_waiting)  # noqa: SIM115
        self._reader = EventReader()
        libc = ctypes.CDLL(None)
        watch = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        watched = watch >= 0 and libc.inotify_add_watch(watch, os.fsencode(path), _IN_MODIFY) >= 0
        self._watches: list[int] = [watch] if watched else []

    @property
    def is_removed(self) -> bool:
        return not os.fstat(self._file.fileno()).st_nlink

    def rewind(self) -> None:
        self._file.seek(0)
        self._reader = EventReader()

    def new_events(self) -> Iterator[LoggedEvent]:
        if self._file.seekable() and os.fstat(self._file.fileno()).st_size < self._file.tell():
            # It has been emptied.
            self.rewind()
        while more := self._file.read(2**18):
            yield from self._reader.feed(more)

    def wait(self, seconds: float, also: Sequence[int] = ()) -> None:
        """Return when the log may have grown or one of those descriptors is readable, or after that long."""
        longest = WATCHED_SECONDS if self._watches else UNWATCHED_SECONDS
        select.select([*self._watches, *also], [], [], max(min(seconds, longest), 0))
        for watch in self._watches:
            with suppress(BlockingIOError):
                os.read(watch, 2**16)


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)
