"""How long users go without a master after a fault, and what a `qsub` costs through an execd.

It needs root and PostgreSQL, as it uses the drills' cluster of four machines.
"""

import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

ROUNDS, SUBMISSIONS = 3, 50
SUBMIT = "qsub -h -b y true > /dev/null"


def outage(drill: Any, fault: Callable[[int], None]) -> float:
    """From the fault until a `qsub` on another host, started just after it, is acknowledged."""
    old = drill.master
    pid = drill.master_pid(old)
    began = time.monotonic()
    fault(pid)
    drill.machines["node2"].sh(SUBMIT, "bob")
    seconds = time.monotonic() - began
    if os.path.exists(f"/proc/{pid}"):
        os.kill(pid, signal.SIGCONT)
    old.sh("gridherd up")
    while not drill.is_whole():
        time.sleep(0.1)
    return seconds


def milliseconds_of(drill: Any, command: str) -> float:
    began = time.monotonic()
    drill.machines["node2"].sh(f"for _ in $(seq {SUBMISSIONS}); do {command}; done", "bob")
    return (time.monotonic() - began) * 1000 / SUBMISSIONS


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    with closing(
        import_module("support.drill").Drill({"head": 0, "spare": 4, "node1": 4, "node2": 4})
    ) as drill:
        print(f"qsub through an execd: {milliseconds_of(drill, SUBMIT):.0f} ms")
        print(f"python -c pass: {milliseconds_of(drill, 'python -c pass'):.0f} ms")
        faults: dict[str, Callable[[int], None]] = {
            "master killed": lambda pid: os.kill(pid, signal.SIGKILL),
            "master frozen": lambda pid: os.kill(pid, signal.SIGSTOP),
            "PostgreSQL restarted": lambda _: drill.postgres.restart(crash=True),
        }
        for name, fault in faults.items():
            seconds = [outage(drill, fault) for _ in range(ROUNDS)]
            print(
                f"{name}: median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s (aim: 10 s)"
            )


if __name__ == "__main__":
    main()
