"""Following the event log that a pool writes for one batch."""

import os
from collections import defaultdict
from pathlib import Path

from gridherd.dialects.htcondor.event_log.reading import LONGEST_EVENT, EventReader
from gridherd.dialects.htcondor.pool.lives import Life


class FollowedLog:
    def __init__(self, path: Path, now: float) -> None:
        self._path, self._reader, self._inode, self._offset = path, EventReader(), 0, 0
        self.cluster: int | None = None
        # By proc.
        self.lives: defaultdict[int, Life] = defaultdict(Life)
        # When the pool last told of the batch, here or in an answer.
        self.heard_at = now
        # False once some of it could not be read, and only the schedd knows all.
        self.is_whole = True

    def catch_up(self, now: float) -> None:
        try:
            with self._path.open("rb") as file:
                status = os.fstat(file.fileno())
                if self._offset and (status.st_ino != self._inode or status.st_size < self._offset):
                    self._reader, self._offset = EventReader(), 0
                    self._note_damage()
                self._inode = status.st_ino
                file.seek(self._offset)
                while more := file.read(LONGEST_EVENT):
                    self._offset += len(more)
                    self._feed(more, now)
        except OSError:
            self._note_damage()

    def _note_damage(self) -> None:
        if self.is_whole:
            self.is_whole, self.heard_at = False, 0

    def _feed(self, more: bytes, now: float) -> None:
        for event in self._reader.feed(more):
            self.cluster = self.cluster or event.id[0]
            if event.id[0] == self.cluster:
                self.lives[event.id[1]].note(event, now)
                self.heard_at = now
