"""Starting and stopping a daemon's process, directly or through systemd."""

import os
import pwd
import select
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from gridherd.cli.setup import systemd
from gridherd.wire import pidfd
from gridherd.wire.daemon import READY, daemon_command, detached, last_words
from gridherd.wire.files import privately
from gridherd.wire.locks import open_holder
from gridherd.wire.route_environment import engine_variables

STOP_TIMEOUT = 30.0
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


def start_daemons(daemons: list[Daemon]) -> None:
    starters = [_spawn(daemon) for daemon in daemons]
    answers = [os.fsdecode(starter.communicate()[0]) for starter in starters]
    for daemon, answer in zip(daemons, answers, strict=True):
        # One that said nothing was killed or crashed, and gets another try.
        if answer not in (READY, ""):
            stop_daemons(daemons)
            raise CannotStart(f"the {daemon.name} did not start: {answer}")


def start_unit(daemon: Daemon, unit: str) -> None:
    os.close(privately(daemon.log, os.O_WRONLY | os.O_CREAT))
    systemd.control("enable", unit)
    try:
        systemd.control("start", unit)
    except systemd.SystemdFailed:
        raise CannotStart(f"the {daemon.name} did not start: {last_words(daemon.log)}") from None


def stop_daemons(daemons: list[Daemon]) -> list[str]:
    stopping: dict[str, int] = {}
    for daemon in daemons:
        if (process := open_holder(daemon.lock)) is not None:
            stopping[daemon.name] = process
            with suppress(ProcessLookupError):
                pidfd.send_signal(process, signal.SIGTERM)
        # Or systemd would start one again that had failed.
        if daemon.unit:
            systemd.control("stop", daemon.unit)
    for process in stopping.values():
        exited = select.poll()
        exited.register(process, select.POLLIN)
        if not exited.poll(STOP_TIMEOUT * 1000):
            pidfd.send_signal(process, signal.SIGKILL)
            exited.poll()
        os.close(process)
    return list(stopping)


def daemon_environment(callers: Mapping[str, str]) -> dict[str, str]:
    return {name: callers[name] for name in _KEPT_VARIABLES if name in callers} | _SET_VARIABLES


def as_account(name: str | None) -> dict[str, Any]:
    """Arguments for `subprocess`."""
    if name is None:
        return {}
    try:
        found = pwd.getpwnam(name)
    except KeyError:
        raise CannotStart(f'the account of the master, "{name}", does not exist') from None
    return {"user": found.pw_uid, "group": found.pw_gid, "extra_groups": os.getgrouplist(name, found.pw_gid)}


def _spawn(daemon: Daemon) -> subprocess.Popen[bytes]:
    os.makedirs(os.path.dirname(daemon.log), exist_ok=True)
    # The master hands them on to routes.
    for_routes = engine_variables(os.environ) if "gridherd.master" in daemon.arguments else {}
    with open(daemon.log, "ab", opener=privately) as log:
        return subprocess.Popen(
            detached(daemon_command(*daemon.arguments)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd="/",
            env=daemon_environment(os.environ) | for_routes,
            start_new_session=True,
            **as_account(daemon.account),
        )
