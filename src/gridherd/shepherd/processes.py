"""Finding and ending all the processes of a job.

While its shepherd lives, they are the shepherd's descendants: as a subreaper it adopts those
that detach. If it is killed they are found by its brand, a random number that it sets as its
soft limit on file locks. Linux ignores that limit, and every descendant inherits it, even
through `setsid` and an emptied environment.
"""

import ctypes
import os
import resource
import signal
from contextlib import suppress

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


def descendants() -> list[int]:
    """The live processes below this one."""
    children = _children_by_parent()
    return _with_descendants(children.get(os.getpid(), []), children)


def branded(brand: int) -> list[int]:
    """The live processes that carry the brand, and those below them."""
    children = _children_by_parent()
    carriers = [pid for pids in children.values() for pid in pids if _brand_of(pid) == brand]
    return _with_descendants(carriers, children)


def send(pids: list[int], number: int) -> None:
    """A negative number is a process group."""
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def stop_descendants() -> None:
    """Look again until no process is new, as one may fork just before it is stopped."""
    stopped: set[int] = set()
    for _ in range(_STOP_ROUNDS):
        if not (fresh := [pid for pid in descendants() if pid not in stopped]):
            return
        send(fresh, signal.SIGSTOP)
        stopped.update(fresh)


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


def _brand_of(pid: int) -> int | None:
    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except (ProcessLookupError, PermissionError):
        return None


def _children_by_parent() -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", buffering=0) as file:
            # The name before these fields may hold blanks and brackets.
            fields = file.read(1024).rpartition(b")")[2].split()
            state, parent, threads = fields[0], fields[1], fields[17]
            # A process whose first thread has exited looks like a zombie while the others run.
            if state != b"Z" or threads != b"1":
                children.setdefault(int(parent), []).append(int(name))
    return children


def _with_descendants(roots: list[int], children: dict[int, list[int]]) -> list[int]:
    found = list(roots)
    for pid in found:
        found += children.pop(pid, [])
    return list(dict.fromkeys(found))
