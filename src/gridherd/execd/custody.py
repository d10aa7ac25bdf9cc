"""The execd's own hold on a shepherd's processes, for when the shepherd is dead or fails its duty."""

import asyncio
import logging
import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress

from gridherd.execd.cgroups import Cgroup
from gridherd.execd.charge import Charge
from gridherd.shepherd import processes, scratch
from gridherd.shepherd.processes import Census, Found
from gridherd.shepherd.protocol import scratch_root
from gridherd.wire.locks import boot_id
from gridherd.wire.privileges import python_command_as

log = logging.getLogger(__name__)

# After this long, a dead shepherd's scratch is left to be removed in the background.
SWEEP_SECONDS = 20.0


def fixed_environment() -> dict[str, str]:
    """For a process that is to be a user's. Some Pythons do not start without their library path."""
    return {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}


class Custody:
    def __init__(self, brand: int, charge: Charge) -> None:
        self._brand, self._user = brand, charge.user
        self._head = {charge.pid: charge.start} if charge.boot == boot_id() else {}
        self.cgroup = Cgroup(charge.cgroup) if charge.cgroup else None
        self._is_frozen = bool(self.cgroup and self.cgroup.is_frozen)
        self._stopped: Found = {}
        self._frozen_out: Found = {}

    def members(self, census: Census) -> Found:
        """The job's processes."""
        return census.below(self._shepherd(census))

    @property
    def has_leftovers(self) -> bool:
        """Whether more than the shepherd is left. It costs no census, as it follows every job."""
        if self.cgroup:
            return self.cgroup.population > 1
        below = [child for keeper in self._head for child in _children_of(keeper)] if self._user else []
        return len(below) > 1 or any(map(_children_of, below))

    @property
    def is_frozen(self) -> bool:
        return self._is_frozen

    def hold_still(self, census: Census) -> None:
        """Without a cgroup the user can continue the processes, so this has to be repeated."""
        if self.cgroup and (shepherd := self._shepherd(census)):
            with suppress(OSError):
                self.cgroup.freeze(_only_live(shepherd))
                self._is_frozen, self._frozen_out = True, shepherd
                return
        processes.send(members := self.members(census), signal.SIGSTOP)
        self._stopped = members

    def let_go(self) -> None:
        if self.cgroup and self._is_frozen:
            shepherd = None
            with suppress(ProcessLookupError):
                shepherd = _only_live(self._frozen_out or self._shepherd(Census()))
            self.cgroup.thaw(shepherd)
        processes.send(self._stopped, signal.SIGCONT)
        self._is_frozen, self._stopped = False, {}

    def kill(self) -> None:
        """Begin to kill the shepherd and its job."""
        if self.cgroup:
            self.cgroup.kill()
        processes.send(self._head, signal.SIGTERM if self._user else signal.SIGKILL)

    async def end(self) -> None:
        """Return when no process is left."""
        self.kill()
        await _until(lambda: all(processes.start_of(pid) != start for pid, start in self._head.items()))
        if cgroup := self.cgroup:
            await _until(lambda: not cgroup.kill())
        uid = int(self._user.partition(":")[0]) if self._user else None
        while survivors := await asyncio.to_thread(lambda: Census().branded(self._brand, uid)):
            processes.send(survivors, signal.SIGKILL)
            await asyncio.sleep(0.01)

    async def sweep(self, tmps: tuple[str, ...]) -> None:
        """Have a process of the user's remove the scratch roots."""
        roots = [scratch_root(tmp, self._brand) for tmp in tmps]
        if not self._user:
            for root in roots:
                await asyncio.to_thread(scratch.remove_root, root)
        elif roots:
            command = [*python_command_as(scratch.__name__, self._user), *roots]
            try:
                sweeper = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=fixed_environment(),
                    cwd="/",
                    start_new_session=True,
                )
                await asyncio.wait_for(_until(lambda: sweeper.poll() is not None), SWEEP_SECONDS)
            except OSError as error:
                log.warning("%s may be left behind: %r", ", ".join(roots), error)

    def _shepherd(self, census: Census) -> Found:
        return census.children(self._head) if self._user else self._head


def _only_live(found: Found) -> int:
    """A cgroup takes only a bare pid, so it is checked at the last moment."""
    live = [pid for pid, start in found.items() if processes.start_of(pid) == start]
    if len(live) != 1:
        raise ProcessLookupError
    return live[0]


def _children_of(pid: int) -> list[int]:
    with suppress(OSError), open(f"/proc/{pid}/task/{pid}/children", "rb", buffering=0) as file:
        return list(map(int, file.read().split()))
    return []


async def _until(condition: Callable[[], bool]) -> None:
    pause = 0.002
    while not condition():
        await asyncio.sleep(pause := min(pause * 1.5, 1))
