"""What a command does when it finds no master."""

import os
import sys
import time
from pathlib import Path

from gridherd.cli.setup.daemons import START_OUTSIDE, is_inside_job_of, up
from gridherd.cli.setup.processes import CannotStart
from gridherd.client import Connection, Unreachable
from gridherd.dialects.gridengine.root import MARK
from gridherd.wire.home import MASTER_VARIABLE, Home
from gridherd.wire.route_environment import known_routes

__all__ = ["CannotStart", "await_master", "ensure_master"]

# How long a command that may not start a master waits for one that crashed.
RESTART_PATIENCE = 30.0
QUIET_WAIT = 10.0

_JOB_VARIABLES = ("JOB_ID", "SLURM_JOB_ID", "_CONDOR_JOB_AD", "_CONDOR_SCRATCH_DIR", "PBS_JOBID", "LSB_JOBID")
_CONFIGURATION_VARIABLES = {"SLURM_CONF": "Slurm", "SLURM_CONF_SERVER": "Slurm", "CONDOR_CONFIG": "HTCondor"}
_CONFIGURATION_FILES = {
    "/var/lib/gridengine/default/common/act_qmaster": "Grid Engine",
    "/etc/slurm/slurm.conf": "Slurm",
    "/etc/slurm-llnl/slurm.conf": "Slurm",
    "/run/slurm/conf/slurm.conf": "Slurm",
    "/etc/condor/condor_config": "HTCondor",
    "/usr/local/etc/condor_config": "HTCondor",
}


def ensure_master(home: Home) -> None:
    """Start a personal cluster, unless that could be the wrong thing to do."""
    _check_machine()
    if home.is_system:
        if not (_seems_to_restart(home) and _wait(home, RESTART_PATIENCE)):
            raise CannotStart(f"no master of the cluster in {home.path} answers; `gridherd status` says more")
    elif (objection := why_not_unasked(has_routes=bool(known_routes(home)))) is None:
        up(home)
    # A master that stopped cleanly took its socket away.
    elif not (os.path.lexists(home.socket) and _wait(home, RESTART_PATIENCE)):
        raise CannotStart(
            f"no gridherd qmaster runs in {home.path}, and none is started unasked {objection}.\n"
            + (
                START_OUTSIDE
                if is_inside_job_of(home)
                else "Run `gridherd up` to start a personal cluster here" + _hint(objection)
            )
        )


def await_master(home: Home) -> None:
    """Wait for as long as it takes. Starting one would undo a `gridherd down`."""
    _check_machine()
    if not _wait(home, QUIET_WAIT):
        awaited = "it" if home.is_system else "`gridherd up`"
        print(f"gridherd: the master is down; waiting for {awaited}", file=sys.stderr, flush=True)
        _wait(home, float("inf"))


def _seems_to_restart(home: Home) -> bool:
    return os.path.lexists(home.socket) or os.path.lexists(home.vouching_socket)


def _check_machine() -> None:
    """On a route's worker the socket may be in sight, but nothing will ever answer on it."""
    if (master := os.environ.get(MASTER_VARIABLE)) and master != os.uname().nodename:
        raise CannotStart(
            f"this job runs on {os.uname().nodename}, and cannot reach the master on {master}.\n"
            "Run `gridherd up --listen 0.0.0.0:PORT` there, and the jobs that start after that can."
        )


def why_not_unasked(*, has_routes: bool = False) -> str | None:
    for name in _JOB_VARIABLES:
        if os.environ.get(name):
            return f"inside a job ({name} is set)"
    if (root := os.environ.get("SGE_ROOT")) and not os.path.isfile(os.path.join(root, MARK)):
        return f"where Grid Engine is configured (SGE_ROOT is {root})"
    # Its owner has chosen to use gridherd beside the site's scheduler.
    if has_routes:
        return None
    for name, system in _CONFIGURATION_VARIABLES.items():
        if os.environ.get(name):
            return f"where {system} is configured ({name} is set)"
    for path, system in _CONFIGURATION_FILES.items():
        # Debian installs Grid Engine with no master named, which is no cluster yet.
        if os.access(path, os.R_OK) and Path(path).read_bytes().strip() not in (b"", b"none"):
            return f"where {system} is configured ({path})"
    return None


def _hint(objection: str) -> str:
    engine = next((name for name in ("Slurm", "HTCondor") if f"where {name} " in objection), None)
    return (
        f", or `gridherd up --on {engine.lower()}` for one that hands its jobs to {engine}."
        if engine
        else "."
    )


def _wait(home: Home, seconds: float) -> bool:
    deadline, delay = time.monotonic() + seconds, 0.02
    while time.monotonic() < deadline:
        if not os.path.isdir(home.path):
            raise CannotStart(f"the cluster's directory {home.path} is gone")
        try:
            Connection(home).status()
            return True
        except Unreachable:
            time.sleep(delay)
            delay = min(delay * 1.5, 1)
    return False
