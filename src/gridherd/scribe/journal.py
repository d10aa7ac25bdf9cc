"""Where in their logs the postings were about to be written."""

import fcntl
import json
import os
import threading
from contextlib import suppress


class Journal:
    """Two files, written in turn, so that one can be emptied while the other is in use."""

    def __init__(self, *halves: int) -> None:
        # The scribe of a master that has died may still be finishing.
        fcntl.flock(halves[0], fcntl.LOCK_EX)
        self._current, self._other = halves
        self._newest = dict.fromkeys(halves, 0)
        self._lock = threading.Lock()
        self._inherited: dict[tuple[int, str], list[int]] = {}
        for half in halves:
            with open(half, "rb", closefd=False) as file:
                file.seek(0)
                for line in file:
                    # A kill may have torn the line, and then its log was not touched.
                    with suppress(ValueError):
                        self._inherit(half, *json.loads(line))

    def earlier_offsets(self, position: int, path: str) -> list[int]:
        return self._inherited.get((position, path), [])

    def note(self, path: str, offsets: list[tuple[int, int]]) -> None:
        """`offsets` has a position and an offset for each posting, in order."""
        line = b"\n" + json.dumps([path, offsets]).encode()
        # On a full disk, an event that a crash might double is better than none.
        with self._lock, suppress(OSError):
            self._newest[self._current] = max(self._newest[self._current], offsets[-1][0])
            os.write(self._current, line)

    def forget_before(self, position: int) -> None:
        with self._lock:
            for _ in range(2):
                if self._newest[self._other] >= position:
                    return
                if self._newest[self._other]:
                    os.ftruncate(self._other, 0)
                    self._newest[self._other] = 0
                if self._newest[self._current]:
                    self._current, self._other = self._other, self._current

    def _inherit(self, half: int, path: str, offsets: list[tuple[int, int]]) -> None:
        for position, offset in offsets:
            self._inherited.setdefault((position, path), []).append(offset)
            self._newest[half] = max(self._newest[half], position)
