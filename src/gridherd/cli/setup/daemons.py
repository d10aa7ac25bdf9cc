"""Which daemons a cluster has on this machine, and bringing them up and down."""

import fcntl
import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Literal

from gridherd.cli.setup import systemd
from gridherd.cli.setup.processes import CannotStart, Daemon, start_daemons, start_unit, stop_daemons
from gridherd.cli.setup.sge_root import write_sge_root
from gridherd.client import ApiError, Connection, Unreachable
from gridherd.wire.daemon import last_words
from gridherd.wire.files import privately
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening, read_listening, write_listening
from gridherd.wire.locks import STANDING_BY, holder_of, last_holder, note_of
from gridherd.wire.plan import SIMULATOR, read_plan
from gridherd.wire.system import System, read_system

START_TIMEOUT = 120.0
MAX_STARTS = 3
START_OUTSIDE = "Run `gridherd up` outside the cluster's jobs."


def up(
    home: Home, listening: Listening | Literal["as before"] | None = "as before", *, execds: bool = True
) -> list[str]:
    """Start the daemons that are missing, and return their names once every host is linked."""
    if system := read_system(home):
        return up_system(home, system, listening)
    if os.pathsep in home.path:
        raise CannotStart(f"{home.path} holds a colon, so its commands could not be on a job's PATH")
    try:
        _make_private(home.path)
        with _one_at_a_time(home):
            _refuse_if_elsewhere(home)
            write_sge_root(home)
            start = partial(_start_missing, home, execds=execds)
            return start() if listening == "as before" else _start_listening(home, listening, start)
    except (OSError, ApiError) as error:
        raise CannotStart(f"cannot start a cluster in {home.path}: {error}") from None


def up_system(
    home: Home,
    system: System,
    listening: Listening | Literal["as before"] | None = "as before",
    *,
    execd: bool = True,
) -> list[str]:
    """The same on one machine of a system cluster. Its execd may find no master, and keeps trying."""
    _require_root(home, "start")
    if isinstance(listening, Listening) and not (system.runs_master and listening.port):
        raise CannotStart(
            "in a system cluster, --listen is for a master's machine, and needs a port other than 0"
        )
    with _one_at_a_time(home, umask=0o022):
        write_sge_root(home)
        systemd.write_units(home, system)
        daemons = [daemon for daemon in _daemons(home) if execd or daemon.account]
        start = partial(_start_system, home, daemons)
        return start() if listening == "as before" else _start_listening(home, listening, start)


def down(home: Home) -> list[str]:
    """Stop the daemons, and return their names. Running jobs carry on."""
    if not os.path.exists(home.start_lock):
        return []
    if home.is_system:
        _require_root(home, "stop")
        with _one_at_a_time(home):
            return [name for daemon in reversed(_daemons(home)) for name in stop_daemons([daemon])]
    with _one_at_a_time(home):
        _refuse_if_elsewhere(home)
        master, *execds = _daemons(home)
        names = sorted(os.listdir(home.routes)) if os.path.isdir(home.routes) else []
        # The master would start the routes again.
        return (
            stop_daemons(execds)
            + stop_daemons([master])
            + stop_daemons([_route(home, name) for name in names])
        )


def stop_execds(home: Home) -> None:
    with _one_at_a_time(home):
        _refuse_if_elsewhere(home)
        stop_daemons([daemon for daemon in _daemons(home) if daemon.lock != home.master_lock])


def stop_route(home: Home, name: str) -> None:
    """A master that runs starts it again."""
    stop_daemons([_route(home, name)])


def is_inside_job_of(home: Home) -> bool:
    commands = (os.environ.get(name, "") for name in ("SGE_BINARY_PATH", "_CONDOR_BIN"))
    return any(path.startswith(home.sge_root + "/") for path in commands)


def _daemons(home: Home) -> list[Daemon]:
    master = Daemon("master", ("gridherd.master", home.path), home.master_lock, home.master_log)
    if system := read_system(home):
        return _of_system(home, system, master)
    if read_plan(home).simulated:
        files = home.execd_lock(SIMULATOR), home.execd_log(SIMULATOR)
        return [master, Daemon("simulated hosts", ("gridherd.simulator", home.path), *files)]
    return [master] + [_execd(home, name) for name in read_plan(home).hosts]


def _of_system(home: Home, system: System, master: Daemon) -> list[Daemon]:
    master, execd = master._replace(account=system.account), _execd(home, system.name)
    if system.systemd:
        master, execd = master._replace(unit=systemd.MASTER), execd._replace(unit=systemd.EXECD)
    return [master, execd] if system.runs_master else [execd]


def _execd(home: Home, name: str) -> Daemon:
    arguments = "gridherd.execd", home.path, name
    return Daemon(f"execd {name}", arguments, home.execd_lock(name), home.execd_log(name))


def _require_root(home: Home, verb: str) -> None:
    if os.geteuid() != 0:
        raise CannotStart(
            f"only root can {verb} the system cluster in {home.path}; "
            "for a personal one, set GRIDHERD_HOME to a directory of your own"
        )


def _route(home: Home, name: str) -> Daemon:
    arguments = "gridherd.routes", home.path, name
    return Daemon(f"route {name}", arguments, home.route_lock(name), home.route_log(name))


def _make_private(path: str) -> None:
    os.makedirs(path, 0o700, exist_ok=True)
    found = os.stat(path)
    if found.st_uid != os.geteuid():
        raise CannotStart(f"{path} belongs to another user; set GRIDHERD_HOME to a directory of your own")
    # A directory that holds other things keeps its mode. The cluster's files are private anyway.
    if not os.listdir(path):
        os.chmod(path, 0o700)
    elif found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise CannotStart(f"other users can write to {path}; make it private with `chmod 700`")


@contextmanager
def _one_at_a_time(home: Home, umask: int = 0o077) -> Iterator[None]:
    umask = os.umask(umask)
    try:
        with open(home.start_lock, "a", opener=privately) as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            yield
    finally:
        os.umask(umask)


def _refuse_if_elsewhere(home: Home) -> None:
    # A holder without a pid has only just taken the lock.
    if (holder := holder_of(home.master_lock)) and holder.pid and not holder.is_local:
        raise CannotStart(
            f"the master of {home.path} runs on host {holder.host}. Work there, run `gridherd down` "
            "there, or set GRIDHERD_HOME to another directory for a cluster of this host's own"
        )


def _start_listening(home: Home, wanted: Listening | None, start: Callable[[], list[str]]) -> list[str]:
    before = read_listening(home)
    if holder_of(home.master_lock):
        if wanted not in (before, before and replace(before, port=0)):
            state = f"listens otherwise, at {before.url}" if before else "does not listen"
            raise CannotStart(
                f"the running master {state}. Run `gridherd down` first; jobs carry on meanwhile"
            )
        return start()
    write_listening(home, wanted)
    try:
        return start()
    except CannotStart:
        # Or else the next qsub would fail in the same way.
        if not holder_of(home.master_lock):
            write_listening(home, before)
        raise


def _start_missing(home: Home, *, execds: bool) -> list[str]:
    """A daemon that still held its lock at first sight may have been dying, so keep looking."""
    daemons, hosts = _daemons(home), set(read_plan(home).hosts)
    if not execds:
        daemons, hosts = daemons[:1], set()
    starts: Counter[Daemon] = Counter()
    deadline = time.monotonic() + START_TIMEOUT
    while time.monotonic() < deadline:
        missing = [daemon for daemon in daemons if not holder_of(daemon.lock)]
        if not missing and (linked := _linked_hosts(home, daemons)) is not None and hosts <= linked:
            return [daemon.name for daemon in starts]
        if not missing and note_of(home.master_lock) == STANDING_BY:
            return [daemon.name for daemon in starts]
        if missing and is_inside_job_of(home):
            raise CannotStart(f"daemons that a job starts would die with it. {START_OUTSIDE}")
        for daemon in missing:
            if starts[daemon] == MAX_STARTS:
                raise CannotStart(f"the {daemon.name} stops at once: {last_words(daemon.log)}")
        starts.update(missing)
        start_daemons(missing)
        time.sleep(0.005 + len(hosts) / 5000)
    reason = f"its master {waiting}" if (waiting := note_of(home.master_lock)) else "see its logs"
    raise CannotStart(f"the cluster in {home.path} did not come up in {START_TIMEOUT:.0f} s; {reason}")


def _start_system(home: Home, daemons: list[Daemon]) -> list[str]:
    if (missing := [daemon for daemon in daemons if not holder_of(daemon.lock)]) and is_inside_job_of(home):
        raise CannotStart(f"daemons that a job starts would die with it. {START_OUTSIDE}")
    for daemon in missing:
        if daemon.unit:
            start_unit(daemon, daemon.unit)
        else:
            start_daemons([daemon])
            if not holder_of(daemon.lock):
                raise CannotStart(f"the {daemon.name} stops at once: {last_words(daemon.log)}")
    return [daemon.name for daemon in missing]


def _linked_hosts(home: Home, daemons: list[Daemon]) -> set[str] | None:
    """A busy master may not yet have noticed that a host's former execd is dead."""
    living = {holder.pid for daemon in daemons if (holder := last_holder(daemon.lock))}
    try:
        return {host["name"] for host in Connection(home).status()["hosts"] if host["pid"] in living}
    except Unreachable:
        return None
