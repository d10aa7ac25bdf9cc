"""Version 2 cgroups, each feature as far as the host offers it.

    PARENT/BRAND       the limits and counters of a shepherd's one job; killed as a whole
    PARENT/BRAND/job   the shepherd, and so all that it starts; frozen after the shepherd has left it

Moving a process costs more than a short job does, so a shepherd enters once, and a run of short jobs
has the cgroup in turn. Users can write to none of these files.
"""

import hashlib
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from gridherd.model.codec import Record
from gridherd.wire.system import JOBS_UNIT

log = logging.getLogger(__name__)

# A cgroup to use, or `none`.
VARIABLE = "GRIDHERD_CGROUP"
CONTROLLERS = "cpu", "memory"
CPU_PERIOD = 100_000
# What the shepherd and its porter may add to a job's memory.
SHEPHERDS_MEMORY = 32 * 2**20
_DAEMONS = "gridherd-daemons"


class Counters(Record, frozen=True):
    user_s: float = 0
    system_s: float = 0
    peak_memory: int = 0
    # How often the cgroup ran out of memory, and how many processes the kernel killed for any shortage.
    shortages: int = 0
    memory_kills: int = 0


class Cgroup:
    def __init__(self, path: str) -> None:
        self.path = path
        self.entrance = f"{path}/job/cgroup.procs"
        self.limits_memory = os.path.exists(f"{path}/memory.max")
        self._limits_cpu = os.path.exists(f"{path}/cpu.max")
        self._limits: tuple[float | None, int] = None, 0

    def limit(self, memory: float | None, cpus: int) -> None:
        """Raises OSError."""
        if self.limits_memory and memory != self._limits[0]:
            self._write("memory.max", int(min(memory + SHEPHERDS_MEMORY, 2**62)) if memory else "max")
            # Or else a job over its limit would swap, and not be killed. A host may not count swap.
            with suppress(FileNotFoundError):
                self._write("memory.swap.max", 0 if memory else "max")
        if self._limits_cpu and cpus != self._limits[1]:
            self._write("cpu.max", f"{cpus * CPU_PERIOD or 'max'} {CPU_PERIOD}")
        self._limits = memory, cpus

    def count(self) -> Counters:
        cpu = self._table("cpu.stat")
        events = self._table("memory.events") if self.limits_memory else {}
        peak = int(self._read("memory.peak") or 0) if self.limits_memory else 0
        user, system = cpu.get("user_usec", 0) / 1e6, cpu.get("system_usec", 0) / 1e6
        return Counters(user, system, peak, events.get("oom", 0), events.get("oom_kill", 0))

    @property
    def population(self) -> int:
        return len((self._read("job/cgroup.procs") + self._read("cgroup.procs")).split())

    def freeze(self, shepherd: int) -> None:
        """Raises OSError."""
        self._write("cgroup.procs", shepherd)
        self._write("job/cgroup.freeze", 1)

    def thaw(self, shepherd: int | None) -> None:
        with suppress(OSError):
            self._write("job/cgroup.freeze", 0)
            if shepherd:
                self._write("job/cgroup.procs", shepherd)

    @property
    def is_frozen(self) -> bool:
        return self._read("job/cgroup.freeze").strip() == b"1"

    def kill(self) -> bool:
        """Return whether anything is left to wait for. Linux has this since 5.14."""
        try:
            self._write("cgroup.kill", 1)
        except OSError:
            return False
        return bool(self._table("cgroup.events").get("populated"))

    def remove(self) -> None:
        for path in f"{self.path}/job", self.path:
            with suppress(OSError):
                os.rmdir(path)

    def _table(self, name: str) -> dict[str, int]:
        words = self._read(name).decode().split()
        return dict(zip(words[::2], map(int, words[1::2]), strict=True))

    def _read(self, name: str) -> bytes:
        with suppress(OSError), open(f"{self.path}/{name}", "rb", buffering=0) as file:
            return file.read()
        return b""

    def _write(self, name: str, value: object) -> None:
        _write(f"{self.path}/{name}", value)


@dataclass(frozen=True)
class Parent:
    """The cgroup in which an execd makes its jobs'."""

    path: Path
    # Of `kill`, `freeze`, `cpu`, `memory` and `peak`.
    features: tuple[str, ...]
    is_own_making: bool = False

    def make(self, brand: int) -> Cgroup:
        """Raises OSError."""
        os.makedirs(self.path / f"{brand:x}" / "job")
        return Cgroup(str(self.path / f"{brand:x}"))

    def remove_if_unused(self) -> None:
        if self.is_own_making:
            with suppress(OSError):
                self.path.rmdir()


def find_parent(host_directory: Path, *, is_system: bool) -> Parent | None:
    """Raises OSError only for a cgroup that was asked for by name."""
    if chosen := os.environ.get(VARIABLE):
        try:
            return None if chosen == "none" else prepare(Path(chosen))
        except OSError as error:
            raise OSError(f"{VARIABLE}: can't use {chosen} as a version 2 cgroup: {error.strerror}") from None
    mounts = [Path(mount.mountpoint) for mount in psutil.disk_partitions(True) if mount.fstype == "cgroup2"]
    try:
        if mounts and is_system and (of_unit := _own_cgroup(mounts[0]).parent / JOBS_UNIT).is_dir():
            return prepare(of_unit)
        if mounts and is_system:
            path = mounts[0] / f"gridherd-{hashlib.sha256(bytes(host_directory)).hexdigest()[:12]}"
            path.mkdir(exist_ok=True)
            _hand_down_controllers(mounts[0])
            return prepare(path, is_own_making=True)
        if mounts and (delegated := _delegated(mounts[0])):
            return prepare(delegated)
    except OSError as error:
        log.warning("jobs get no cgroups: %s", error)
    return None


def prepare(path: Path, *, is_own_making: bool = False) -> Parent:
    """Raises OSError."""
    # A cgroup that hands controllers down may hold no process. Only gridherd's own are moved.
    pids = (path / "cgroup.procs").read_text().split()
    if _wanted_controllers(path) and (str(os.getpid()) in pids or path.name == JOBS_UNIT):
        (path / _DAEMONS).mkdir(exist_ok=True)
        for pid in pids:
            with suppress(ProcessLookupError):
                _write(f"{path}/{_DAEMONS}/cgroup.procs", pid)
    _hand_down_controllers(path)
    (probe := path / f"probe-{os.getpid()}").mkdir(exist_ok=True)
    files = {"kill": "cgroup.kill", "freeze": "cgroup.freeze", "cpu": "cpu.max", "memory": "memory.max"}
    features = tuple(
        name for name, file in (files | {"peak": "memory.peak"}).items() if (probe / file).exists()
    )
    probe.rmdir()
    return Parent(path, features, is_own_making)


def _own_cgroup(mount: Path) -> Path:
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    return mount / own.removesuffix(f"/{_DAEMONS}")


def _delegated(mount: Path) -> Path | None:
    """This process's cgroup, if systemd has marked it as ours to divide."""
    path = _own_cgroup(mount)
    with suppress(OSError):
        if path != mount and os.getxattr(path, "user.delegate") == b"1" and os.access(path, os.W_OK):
            return path
    return None


def _wanted_controllers(path: Path) -> list[str]:
    offered, given = ((path / f"cgroup.{n}").read_text().split() for n in ("controllers", "subtree_control"))
    return [name for name in CONTROLLERS if name in offered and name not in given]


def _hand_down_controllers(path: Path) -> None:
    for name in _wanted_controllers(path):
        try:
            _write(f"{path}/cgroup.subtree_control", f"+{name}")
        except OSError as error:
            log.warning("can't use the %s controller in %s: %s", name, path, error.strerror)


def _write(path: str, value: object) -> None:
    # Newer kernels then do not reclaim memory in the writer's time.
    descriptor = os.open(path, os.O_WRONLY | os.O_TRUNC | os.O_NONBLOCK)
    try:
        os.write(descriptor, str(value).encode())
    finally:
        os.close(descriptor)
