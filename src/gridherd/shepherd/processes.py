"""Finding and ending all the processes of a job.

While its shepherd lives, they are the shepherd's descendants: as a subreaper it adopts those
that detach. If it is killed they are found by its brand, a random number that it sets as its
soft limit on file locks. Linux ignores that limit, and every descendant inherits it, even
through `setsid` and an emptied environment. A job can change its brand, so a system cluster
relies on a keeper or a cgroup.
"""

import ctypes
import os
import resource
import signal
from contextlib import suppress

from gridherd.wire import pidfd

# Pids, each with the tick at which its process started. Within one boot the pair is never reused.
Found = dict[int, int]

_PR_SET_CHILD_SUBREAPER = 36
_RLIMIT_LOCKS = 10
# A process of another user cannot be stopped, and might fork for ever.
_STOP_ROUNDS = 100


def become_subreaper() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a child subreaper")


def new_brand() -> int:
    return 2**62 | int.from_bytes(os.urandom(7))


def can_brand() -> bool:
    return resource.getrlimit(_RLIMIT_LOCKS)[1] == resource.RLIM_INFINITY


def take_brand(brand: int) -> None:
    if can_brand():
        resource.setrlimit(_RLIMIT_LOCKS, (brand, resource.RLIM_INFINITY))


class Census:
    """One look at all live processes."""

    def __init__(self) -> None:
        self._children: dict[int, Found] = {}
        self._all: Found = {}
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            if found := _parent_and_start(pid):
                self._children.setdefault(found[0], {})[pid] = self._all[pid] = found[1]

    def children(self, parents: Found) -> Found:
        live = [pid for pid, start in parents.items() if self._all.get(pid) == start]
        return {pid: start for parent in live for pid, start in self._children.get(parent, {}).items()}

    def below(self, roots: Found) -> Found:
        found: Found = {}
        while roots := {pid: start for pid, start in self.children(roots).items() if pid not in found}:
            found |= roots
        return found

    def branded(self, brand: int, uid: int | None) -> Found:
        """Those that carry the brand, and those below them. Anyone can copy a brand, hence `uid`."""
        carriers = {pid: start for pid, start in self._all.items() if _carries(pid, brand, uid)}
        return carriers | self.below(carriers)


def start_of(pid: int) -> int | None:
    """None unless it lives."""
    return found[1] if (found := _parent_and_start(pid)) else None


def descendants() -> Found:
    """The live processes below this one."""
    return Census().below({os.getpid(): start_of(os.getpid()) or 0})


def signal_child(pid: int, number: int) -> None:
    """For a child that is not yet reaped, whose pid no other can have. A negative one is its group."""
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def send(found: Found, number: int) -> None:
    """A pid that has since gone to another process is passed over."""
    for pid, start in found.items():
        with suppress(ProcessLookupError, FileNotFoundError, PermissionError):
            # From here on the descriptor stands for one process, whatever becomes of its pid.
            handle = os.open(f"/proc/{pid}", os.O_RDONLY | os.O_DIRECTORY)
            try:
                if start_of(pid) == start:
                    _send_through(handle, pid, number)
            finally:
                os.close(handle)


def stop_descendants() -> None:
    """Look again until no process is new, as one may fork just before it is stopped."""
    stopped: Found = {}
    for _ in range(_STOP_ROUNDS):
        if not (fresh := dict(descendants().items() - stopped.items())):
            return
        send(fresh, signal.SIGSTOP)
        stopped |= fresh


def end_descendants() -> float:
    """Kill and reap all that is below this subreaper. Return the processor seconds it had used."""
    used = 0.0
    while True:
        try:
            pid, _, usage = os.wait4(-1, os.WNOHANG)
            if not pid:
                # Whatever forks meanwhile is adopted, and found in the next round.
                send(descendants(), signal.SIGKILL)
                pid, _, usage = os.wait4(-1, 0)
        except ChildProcessError:
            return used
        used += usage.ru_utime + usage.ru_stime


def _send_through(handle: int, pid: int, number: int) -> None:
    try:
        pidfd.send_signal(handle, number)
    except ProcessLookupError:
        raise
    except OSError:
        # Linux before 5.1 and some containers lack the call.
        os.kill(pid, number)


def _carries(pid: int, brand: int, uid: int | None) -> bool:
    try:
        has_brand = resource.prlimit(pid, _RLIMIT_LOCKS)[0] == brand
        return has_brand and uid in (None, os.stat(f"/proc/{pid}").st_uid)
    except OSError:
        return False


def _parent_and_start(pid: int) -> tuple[int, int] | None:
    with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        # The name before these fields may hold blanks and brackets.
        fields = file.read(1024).rpartition(b")")[2].split()
        state, parent, threads, start = fields[0], fields[1], fields[17], fields[19]
        # A process whose first thread has exited looks like a zombie while the others run.
        if state != b"Z" or threads != b"1":
            return int(parent), int(start)
    return None
