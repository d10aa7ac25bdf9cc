"""Running a scenario on two throw-away clusters at once.

On each, the steps run as the ordinary user alice on the host "master", since schedulers treat root apart.
She exists only in that side's mount namespace.
"""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .scenario import Step

USER, UID = "alice", 2001
STEP_SECONDS, SCENARIO_SECONDS = 60, 600
DRIVER = Path(__file__).with_name("driver.py")


@dataclass(frozen=True)
class Side:
    name: str
    # A shell script that runs "$@" in a new cluster. It calls `add_user` in a mount namespace of its own.
    launcher: str


@dataclass(frozen=True)
class Pair:
    peer: Side
    gridherd: Side
    # Shell functions for the steps.
    prelude: Path
    # How the variables begin by which commands find their cluster.
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    stdout: str
    stderr: str
    # None after a timeout.
    code: int | None
    seconds: float = 0


@dataclass(frozen=True)
class Run:
    side: str
    environment: dict[str, str]
    began: float
    ended: float
    # Fewer than the steps, if one of those went wrong.
    outcomes: list[Outcome]


def run_on_both(pair: Pair, steps: list[Step]) -> tuple[Run, Run]:
    with ThreadPoolExecutor(2) as pool:
        peer, gridherd = pool.map(lambda side: run_on(side, pair, steps), (pair.peer, pair.gridherd))
    return peer, gridherd


def run_on(side: Side, pair: Pair, steps: list[Step]) -> Run:
    # Not pytest's directory, which other users cannot enter.
    with tempfile.TemporaryDirectory(prefix="differential-", dir="/tmp") as name:
        root = Path(name)
        root.chmod(0o755)
        plan = {
            "user": USER,
            "prelude": shutil.copyfile(pair.prelude, f"{root}/prelude.sh"),
            "variables": pair.variables,
            "timeout": STEP_SECONDS,
            "steps": [(step.command, not step.compared) for step in steps],
        }
        (root / "plan").write_text(json.dumps(plan))
        _write_add_user(root)
        began = time.time()
        # `timeout` asks the launcher to end, which then takes its daemons along.
        limit = ["timeout", "--kill-after=30", str(SCENARIO_SECONDS)]
        done = subprocess.run(
            [*limit, "sh", "-ec", side.launcher, side.name, sys.executable, "-I", DRIVER, root / "plan"],
            env={"PATH": f"{root}:/usr/sbin:/usr/bin:/sbin:/bin"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
    assert done.returncode == 0, f"{side.name} ended with {done.returncode}:\n{done.stderr}"
    environment, *outcomes = map(json.loads, done.stdout.splitlines())
    return Run(side.name, environment, began, time.time(), [Outcome(**outcome) for outcome in outcomes])


def _write_add_user(root: Path) -> None:
    entries = {"passwd": f"{USER}:x:{UID}:{UID}::{root}/{USER}:/bin/bash", "group": f"{USER}:x:{UID}:"}
    script = "#!/bin/sh -e\n"
    for table, entry in entries.items():
        # First, in case the machine has a user of that name or number.
        script += f"echo {shlex.quote(entry)} | cat - /etc/{table} > {root}/{table}\n"
        script += f"chmod 644 {root}/{table}; mount --bind {root}/{table} /etc/{table}\n"
    (root / "add_user").write_text(script)
    (root / "add_user").chmod(0o755)


def sandbox(options: str) -> Side:
    """A user namespace makes root into alice, who can so use this Python wherever it is installed."""
    gridherd = shlex.quote(str(Path(sys.executable).with_name("gridherd")))
    inside = f"""
        add_user; hostname master
        exec unshare --map-user={UID} --map-group={UID} {gridherd} sandbox {options} -- "$@"
    """
    return Side("gridherd", f'exec unshare --mount --uts sh -ec {shlex.quote(inside)} - "$@"')
