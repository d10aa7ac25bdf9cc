"""Starting and stopping a cluster's daemons."""

import fcntl
import os
import pwd
import select
import signal
import stat
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gridherd.cli import systemd
from gridherd.cli.sge_root import write_sge_root
from gridherd.client import ApiError, Connection, Unreachable
from gridherd.wire.daemon import READY
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening, read_listening, write_listening
from gridherd.wire.locks import STANDING_BY, holder_of, last_holder, note_of
from gridherd.wire.plan import SIMULATOR, read_plan
from gridherd.wire.route_environment import engine_variables
from gridherd.wire.system import System, read_system

START_TIMEOUT = 120.0
STOP_TIMEOUT = 30.0
MAX_STARTS = 3
START_OUTSIDE = "Run `gridherd up` outside the cluster's jobs."
# All else of the first caller's environment would live on in the daemons by accident.
_KEPT_VARIABLES = (
    "HOME SHELL PATH LD_LIBRARY_PATH PYTHONPATH PYTHONHOME PYTHONUSERBASE CUDA_VISIBLE_DEVICES"
    " GRIDHERD_CGROUP"
).split()
# NumPy would start a thread for each core, for algebra that the scheduler never does.
_SET_VARIABLES = {"OPENBLAS_NUM_THREADS": "1"}


class CannotStart(Exception):
    pass


class Daemon(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    lock: str
    log: str
    # In a system cluster.
    unit: str | None = None
    account: str | None = None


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
            return [name for daemon in reversed(_daemons(home)) for name in _stop([daemon])]
    with _one_at_a_time(home):
        _refuse_if_elsewhere(home)
        master, *execds = _daemons(home)
        names = sorted(os.listdir(home.routes)) if os.path.isdir(home.routes) else []
        # The master would start the routes again.
        return _stop(execds) + _stop([master]) + _stop([_route(home, name) for name in names])


def stop_execds(home: Home) -> None:
    with _one_at_a_time(home):
        _refuse_if_elsewhere(home)
        _stop([daemon for daemon in _daemons(home) if daemon.lock != home.master_lock])


def stop_route(home: Home, name: str) -> None:
    """A master that runs starts it again."""
    _stop([_route(home, name)])


def is_inside_job_of(home: Home) -> bool:
    commands = (os.environ.get(name, "") for name in ("SGE_BINARY_PATH", "_CONDOR_BIN"))
    return any(path.startswith(home.sge_root + "/") for path in commands)


def daemon_environment(callers: Mapping[str, str]) -> dict[str, str]:
    return {name: callers[name] for name in _KEPT_VARIABLES if name in callers} | _SET_VARIABLES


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
        with open(home.start_lock, "a", opener=_privately) as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            yield
    finally:
        os.umask(umask)


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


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
                raise CannotStart(f"the {daemon.name} stops at once: {_last_words(daemon)}")
        starts.update(missing)
        _start(missing)
        time.sleep(0.005 + len(hosts) / 5000)
    reason = f"its master {waiting}" if (waiting := note_of(home.master_lock)) else "see its logs"
    raise CannotStart(f"the cluster in {home.path} did not come up in {START_TIMEOUT:.0f} s; {reason}")


def _start_system(home: Home, daemons: list[Daemon]) -> list[str]:
    if (missing := [daemon for daemon in daemons if not holder_of(daemon.lock)]) and is_inside_job_of(home):
        raise CannotStart(f"daemons that a job starts would die with it. {START_OUTSIDE}")
    for daemon in missing:
        if daemon.unit:
            _start_unit(daemon, daemon.unit)
        else:
            _start([daemon])
            if not holder_of(daemon.lock):
                raise CannotStart(f"the {daemon.name} stops at once: {_last_words(daemon)}")
    return [daemon.name for daemon in missing]


def _start_unit(daemon: Daemon, unit: str) -> None:
    os.close(_privately(daemon.log, os.O_WRONLY | os.O_CREAT))
    systemd.control("enable", unit)
    try:
        systemd.control("start", unit)
    except systemd.SystemdFailed:
        raise CannotStart(f"the {daemon.name} did not start: {_last_words(daemon)}") from None


def _start(daemons: list[Daemon]) -> None:
    starters = [_spawn(daemon) for daemon in daemons]
    answers = [os.fsdecode(starter.communicate()[0]) for starter in starters]
    for daemon, answer in zip(daemons, answers, strict=True):
        # One that said nothing was killed or crashed, and gets another try.
        if answer not in (READY, ""):
            _stop(daemons)
            raise CannotStart(f"the {daemon.name} did not start: {answer}")


def _spawn(daemon: Daemon) -> subprocess.Popen[bytes]:
    os.makedirs(os.path.dirname(daemon.log), exist_ok=True)
    # The master hands them on to routes.
    for_routes = engine_variables(os.environ) if "gridherd.master" in daemon.arguments else {}
    with open(daemon.log, "ab", opener=_privately) as log:
        return subprocess.Popen(
            # The shell exits at once, so that the daemon is no child of a long `qsub -sync y`.
            ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-P", "-X", "utf8", "-m", *daemon.arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd="/",
            env=daemon_environment(os.environ) | for_routes,
            start_new_session=True,
            **as_account(daemon.account),
        )


def as_account(name: str | None) -> dict[str, Any]:
    """Arguments for `subprocess`."""
    if name is None:
        return {}
    try:
        found = pwd.getpwnam(name)
    except KeyError:
        raise CannotStart(f'the account of the master, "{name}", does not exist') from None
    return {"user": found.pw_uid, "group": found.pw_gid, "extra_groups": os.getgrouplist(name, found.pw_gid)}


def _linked_hosts(home: Home, daemons: list[Daemon]) -> set[str] | None:
    """A busy master may not yet have noticed that a host's former execd is dead."""
    living = {holder.pid for daemon in daemons if (holder := last_holder(daemon.lock))}
    try:
        return {host["name"] for host in Connection(home).status()["hosts"] if host["pid"] in living}
    except Unreachable:
        return None


def _last_words(daemon: Daemon) -> str:
    lines = Path(daemon.log).read_text(errors="replace").splitlines()
    return f"{lines[-1]} (from {daemon.log})" if lines else f"nothing in {daemon.log}"


def _stop(daemons: list[Daemon]) -> list[str]:
    stopping: dict[str, int] = {}
    for daemon in daemons:
        if (holder := holder_of(daemon.lock)) and holder.is_local:
            with suppress(ProcessLookupError):
                stopping[daemon.name] = process = os.pidfd_open(holder.pid)
                signal.pidfd_send_signal(process, signal.SIGTERM)
        # Or systemd would start one again that had failed.
        if daemon.unit:
            systemd.control("stop", daemon.unit)
    for process in stopping.values():
        exited = select.poll()
        exited.register(process, select.POLLIN)
        if not exited.poll(STOP_TIMEOUT * 1000):
            signal.pidfd_send_signal(process, signal.SIGKILL)
            exited.poll()
        os.close(process)
    return list(stopping)
