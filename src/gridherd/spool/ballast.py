"""Room on the disk that is kept back for the results of running jobs."""

import os
from contextlib import suppress

BALLAST_BYTES = 4 * 2**20
MIN_FREE_BYTES = 2**20


class Ballast:
    """A file that is deleted when a commit fails. No job is accepted until it is back."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._in_place = False

    def has_room_for(self, size: int) -> bool:
        disk = os.statvfs(os.path.dirname(self._path))
        missing = 0 if self._in_place else max(BALLAST_BYTES - self._size(), 0)
        # A record is written twice: to the log, and from there to the database.
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < MIN_FREE_BYTES + missing + 2 * size:
            return False
        if missing:
            # Quotas do not show in `statvfs`, but they do here.
            try:
                with open(self._path, "wb") as file:
                    os.posix_fallocate(file.fileno(), 0, BALLAST_BYTES)
            except OSError:
                self.drop()
                return False
        self._in_place = True
        return True

    def drop(self) -> None:
        self._in_place = False
        with suppress(OSError):
            os.unlink(self._path)

    def _size(self) -> int:
        return os.path.getsize(self._path) if os.path.exists(self._path) else 0
