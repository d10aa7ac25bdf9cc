"""FILE.lock: it keeps a second manager out, and holds all that a restarted one needs."""

import fcntl
import os
from collections.abc import Iterator

from gridherd.dialects.htcondor.dag.run import Fact
from gridherd.model.codec import Record, decode, encode
from gridherd.model.condor.dags import DagJob
from gridherd.wire.flock import WHOLE_FILE, locker_in

# It rises with any change that an older manager would misread, such as a new kind of fact.
FORMAT = 1


def is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return locker_in(fcntl.fcntl(file, fcntl.F_OFD_GETLK, WHOLE_FILE)) is not None
    except FileNotFoundError:
        return False


class _Stamp(Record, frozen=True):
    format: int


class Start(_Stamp, frozen=True):
    """The first line. Facts follow, one a line."""

    job: DagJob
    paths: list[str]
    # Of the DAG's files, which may be edited while it runs.
    texts: dict[str, str]


class Journal:
    def __init__(self, path: str) -> None:
        """Raises BlockingIOError if another manager has it."""
        self._path = path
        self._file = open(path, "a+b")  # noqa: SIM115
        # The lock belongs to the open file, so a look at it by its own process neither misses nor drops it.
        fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, WHOLE_FILE)
        self._is_synced = True

    def read(self) -> tuple[Start, list[Fact]] | None:
        """Raises OSError if a later version wrote it: to start afresh would run its nodes again."""
        self._file.seek(0)
        try:
            if (found := decode(line := self._whole_line(), _Stamp).format) > FORMAT:
                raise OSError(f"{self._path} has format {found}; install a newer gridherd")
            start = decode(line, Start)
        except ValueError:
            return None
        return start, list(self._facts())

    def begin(self, job: DagJob, paths: list[str], texts: dict[str, str]) -> None:
        self._file.truncate(0)
        self.add(Start(FORMAT, job, paths, texts))
        self.sync()

    def add(self, record: Start | Fact) -> None:
        self._file.write(f"{encode(record)}\n".encode())
        self._is_synced = False

    def sync(self) -> None:
        if not self._is_synced:
            self._file.flush()
            os.fsync(self._file.fileno())
            self._is_synced = True

    def remove(self) -> None:
        """Unless `condor_submit_dag -force` has put another in its place."""
        if os.fstat(self._file.fileno()).st_nlink:
            os.unlink(self._path)

    def _facts(self) -> Iterator[Fact]:
        while True:
            start = self._file.tell()
            try:
                yield decode(self._whole_line(), Fact)
            except ValueError:
                # Nothing was done on the word of a line that a crash has cut short.
                self._file.truncate(start)
                return

    def _whole_line(self) -> bytes:
        return line if (line := self._file.readline()).endswith(b"\n") else b""
