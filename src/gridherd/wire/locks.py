"""Each daemon holds a lock file for as long as it lives, and writes there who it is.

These are POSIX record locks: NFS shares them between hosts, and the kernel tells the holder's
pid. A process loses one if it closes any descriptor of the file, so a holder never reopens it.
"""

import fcntl
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass

from gridherd.wire import pidfd
from gridherd.wire.flock import WHOLE_FILE, locker_in
from gridherd.wire.records import parse_record

# The file has who holds it, and after that a note.
_HOLDER_BYTES, _NOTE_BYTES = 256, 512
_HANDED_ON = "GRIDHERD_LOCK_DESCRIPTOR"
STANDING_BY = "stands by, as another serves from the same database"


@dataclass(frozen=True)
class Holder:
    host: str
    boot: str
    pid: int

    @property
    def is_local(self) -> bool:
        return self.boot == boot_id()


class Locked(Exception):
    def __init__(self, holder: Holder) -> None:
        super().__init__(f"on host {holder.host}, as process {holder.pid}")


def boot_id() -> str:
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()


def host_name() -> str:
    """This machine's short name, which needs no name service."""
    return os.uname().nodename.partition(".")[0] or "localhost"


class Lock:
    def __init__(self, path: str) -> None:
        inherited = os.environ.pop(_HANDED_ON, None)
        self._descriptor = int(inherited) if inherited else os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        os.set_inheritable(self._descriptor, False)
        try:
            fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise Locked(_recorded(self._descriptor) or _UNNAMED) from None
        # Not None if the last holder did not stop cleanly.
        self.previous = _recorded(self._descriptor)

    def sign(self) -> None:
        if os.pread(self._descriptor, _NOTE_BYTES, _HOLDER_BYTES).strip():
            self.note("")
        self._record(json.dumps(asdict(Holder(host_name(), boot_id(), os.getpid()))))

    def sign_off(self) -> None:
        self._record("")

    def hand_on(self) -> dict[str, str]:
        """With this in its environment, the program that this process becomes keeps the lock throughout."""
        os.set_inheritable(self._descriptor, True)
        return {_HANDED_ON: str(self._descriptor)}

    def note(self, text: str) -> None:
        """Why the holder does not serve yet, or nothing."""
        os.pwrite(self._descriptor, text.encode()[:_NOTE_BYTES].ljust(_NOTE_BYTES), _HOLDER_BYTES)

    def _record(self, text: str) -> None:
        # Overwritten in place, so that it needs no new block on a full disk.
        os.pwrite(self._descriptor, text.ljust(_HOLDER_BYTES).encode(), 0)
        os.fsync(self._descriptor)


def holder_of(path: str) -> Holder | None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        if (pid := locker_in(fcntl.fcntl(descriptor, fcntl.F_GETLK, WHOLE_FILE))) is None:
            return None
        holder = _recorded(descriptor) or _UNNAMED
        # The kernel's pid is right even across pid namespaces, where the recorded one is not.
        return Holder(holder.host, holder.boot, pid) if holder.is_local else holder
    finally:
        os.close(descriptor)


def open_holder(path: str) -> int | None:
    """A descriptor of the holder's process, if that runs on this machine."""
    if (holder := holder_of(path)) and holder.is_local:
        with suppress(ProcessLookupError):
            return pidfd.open_process(holder.pid)
    return None


def note_of(path: str) -> str:
    if not (os.access(path, os.R_OK) and holder_of(path)):
        return ""
    with open(path, "rb") as file:
        return os.pread(file.fileno(), _NOTE_BYTES, _HOLDER_BYTES).decode(errors="replace").strip()


def last_holder(path: str) -> Holder | None:
    try:
        with open(path, "rb") as file:
            return _recorded(file.fileno())
    except FileNotFoundError:
        return None


# A holder that has locked the file and not yet signed it.
_UNNAMED = Holder("unknown", "", 0)


def _recorded(descriptor: int) -> Holder | None:
    try:
        return parse_record(Holder, os.pread(descriptor, _HOLDER_BYTES, 0))
    except ValueError:
        return None
