"""The postings in hand, and the threads that write them.

One thread does all the work for as long as it gets on. A call to a dead file server never returns,
so a thread that is stuck keeps its directory to itself, and another is started for the rest.
"""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from gridherd.scribe import appending
from gridherd.scribe.journal import Journal
from gridherd.scribe.postings import Posting

# A busy disk is often as slow as the first. Only after the second do commands stop waiting for it.
STUCK_SECONDS, DEAD_SECONDS = 0.5, 5.0
RETRY_SECONDS = 1.0
SYNC_SECONDS = 1.0
MOST_THREADS = 32
# For one log that cannot be written for the present.
MOST_WAITING = 100_000
PROCS_A_WRITE = 2000

# A posting, and its procs for one log.
Share = tuple[Posting, list[int]]


class Folder:
    """The work in one directory."""

    __slots__ = ("unsynced", "unwritten")

    def __init__(self) -> None:
        self.unwritten: OrderedDict[str, list[Share]] = OrderedDict()
        self.unsynced: OrderedDict[str, list[Posting]] = OrderedDict()


class Desk:
    def __init__(self, journal: Journal, tell: Callable[..., None]) -> None:
        self._journal, self._tell = journal, tell
        self._changed = threading.Condition()
        self._folders: dict[str, Folder] = {}
        # Directories that have something to write, in turn, and those to sync, with the time for it.
        self._to_write: OrderedDict[str, None] = OrderedDict()
        self._to_sync: OrderedDict[str, float] = OrderedDict()
        # The directories that threads are in, with what they are writing and since when.
        self._busy: dict[str, tuple[float, str, list[Share]]] = {}
        self._stuck: set[str] = set()
        self._dead: set[str] = set()
        self._threads = 0
        # Logs that are locked, or on a full disk.
        self._postponed: dict[str, list[Share]] = {}
        self._retry_at = math.inf
        self._troubled_jobs: set[int] = set()

    @property
    def is_written(self) -> bool:
        with self._changed:
            return not self._to_write and self._busy.keys() <= self._dead

    def take(self, posting: Posting, logs: dict[str, list[int]]) -> None:
        with self._changed:
            for path, procs in logs.items():
                directory, share = path.rpartition("/")[0], (posting, procs)
                if (waiting := self._postponed.get(path)) is not None:
                    self._delay(path, [share], "earlier events are waiting for it")
                else:
                    waiting = self._queue_of(path)
                    if directory in self._dead:
                        self._delay(path, [share], "its file system does not answer")
                if len(waiting) < MOST_WAITING:
                    waiting.append(share)
                else:
                    self._give_up(path, [share], f"{MOST_WAITING} events are waiting for it")
            self._changed.notify()

    def supervise(self) -> float | None:
        """Return the seconds after which to call this again."""
        with self._changed:
            now = time.monotonic()
            if now >= self._retry_at:
                for path, shares in self._postponed.items():
                    self._queue_of(path).extend(shares)
                self._postponed.clear()
                self._retry_at = math.inf
                self._changed.notify()
            for directory, (since, path, shares) in self._busy.items():
                if now - since > STUCK_SECONDS:
                    self._stuck.add(directory)
                if now - since > DEAD_SECONDS and directory not in self._dead:
                    self._dead.add(directory)
                    for late in (path, shares), *self._folders[directory].unwritten.items():
                        self._delay(*late, "its file system does not answer")
            if self._threads == len(self._stuck) < MOST_THREADS:
                self._threads += 1
                threading.Thread(target=self._work, daemon=True).start()
            return STUCK_SECONDS / 2 if self._folders or self._postponed else None

    def _queue_of(self, path: str) -> list[Share]:
        directory = path.rpartition("/")[0]
        if (folder := self._folders.get(directory)) is None:
            folder = self._folders[directory] = Folder()
        if directory not in self._busy:
            self._to_write[directory] = None
        return folder.unwritten.setdefault(path, [])

    def _work(self) -> None:
        with self._changed:
            while self._threads <= len(self._stuck) + 1:
                directory, due = next(iter(self._to_sync.items()), ("", math.inf))
                if self._to_write:
                    self._write(self._to_write.popitem(last=False)[0])
                elif (left := due - time.monotonic()) > 0:
                    self._changed.wait(left if self._to_sync else None)
                elif directory in self._busy:
                    del self._to_sync[directory]
                else:
                    self._sync(directory)
            self._threads -= 1
            self._changed.notify()

    def _write(self, directory: str) -> None:
        folder = self._folders[directory]
        path, shares = folder.unwritten.popitem(last=False)
        count = procs = 0
        while count < len(shares) and procs < PROCS_A_WRITE:
            count, procs = count + 1, procs + len(shares[count][1])
        if shares[count:]:
            shares, folder.unwritten[path] = shares[:count], shares[count:]
        texts = ((posting.position, posting.text(procs)) for posting, procs in shares)
        error = self._call(directory, path, shares, lambda: appending.append(path, texts, self._journal))
        why = getattr(error, "strerror", None) or str(error)
        if error is None:
            folder.unsynced.setdefault(path, []).extend(posting for posting, _ in shares)
            self._note_written(shares)
        elif getattr(error, "errno", None) in appending.PASSING_ERRORS:
            self._postponed[path] = shares + folder.unwritten.pop(path, [])
            self._retry_at = min(self._retry_at, time.monotonic() + RETRY_SECONDS)
            self._delay(path, self._postponed[path], why)
        else:
            self._give_up(path, shares, why)
        self._leave(directory)

    def _sync(self, directory: str) -> None:
        unsynced = self._folders[directory].unsynced
        path, postings = unsynced.popitem(last=False)
        # A log that has been removed since needs no syncing.
        self._call(directory, path, [], lambda: appending.sync(path))
        self._note_synced(postings)
        if not unsynced:
            self._to_sync.pop(directory, None)
        self._leave(directory)

    def _call(
        self, directory: str, path: str, shares: list[Share], work: Callable[[], None]
    ) -> Exception | None:
        """Work on a file, while the other threads go on."""
        self._busy[directory] = time.monotonic(), path, shares
        self._changed.release()
        try:
            work()
        except (OSError, ValueError) as error:
            return error
        finally:
            self._changed.acquire()
        return None

    def _leave(self, directory: str) -> None:
        del self._busy[directory]
        self._stuck.discard(directory)
        self._dead.discard(directory)
        folder = self._folders[directory]
        if folder.unwritten:
            self._to_write[directory] = None
        if folder.unsynced:
            self._to_sync.setdefault(directory, time.monotonic() + SYNC_SECONDS)
        elif not folder.unwritten:
            del self._folders[directory]

    def _note_written(self, shares: list[Share]) -> None:
        for posting, _ in shares:
            posting.unwritten -= 1
        if done := [posting.position for posting, _ in shares if posting.unwritten == 0]:
            self._tell(written=done)

    def _note_synced(self, postings: list[Posting]) -> None:
        for posting in postings:
            posting.unsynced -= 1
        if done := [posting.position for posting in postings if posting.unsynced == 0]:
            self._tell(finished=done)

    def _delay(self, path: str, shares: list[Share], why: str) -> None:
        self._complain(shares, f"events for {path} are delayed: {why}")
        # No command is to wait for them.
        if late := [posting for posting, _ in shares if posting.unwritten > 0]:
            self._tell(written=[posting.position for posting in late])
        for posting in late:
            posting.unwritten = 0

    def _give_up(self, path: str, shares: list[Share], why: str) -> None:
        self._complain(shares, f"cannot write {path}: {why}")
        self._note_written(shares)
        self._note_synced([posting for posting, _ in shares])

    def _complain(self, shares: list[Share], text: str) -> None:
        for posting, procs in shares:
            if posting.job not in self._troubled_jobs:
                self._troubled_jobs.add(posting.job)
                self._tell(trouble=[posting.job, procs[0], text])
