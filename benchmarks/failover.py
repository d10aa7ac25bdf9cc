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

from harness import say, seconds, wait_until

ROUNDS, SUBMISSIONS = 3, 50
SUBMIT = "qsub -h -b y true > /dev/null"


def outage(drill: Any, fault: Callable[[int], None]) -> float:
    """From the fault until a `qsub` on another host, started just after it, is acknowledged."""
    old = drill.master
    pid = drill.master_pid(old)
    began = time.monotonic()
    fault(pid)
    drill.machines["node2"].sh(SUBMIT, "bob")
    took = time.monotonic() - began
    if os.path.exists(f"/proc/{pid}"):
        os.kill(pid, signal.SIGCONT)
    old.sh("gridherd up")
    wait_until(drill.is_whole, "the cluster is whole", step=0.1)
    return took


def milliseconds_of(drill: Any, command: str) -> float:
    loop = f"for _ in $(seq {SUBMISSIONS}); do {command}; done"
    return seconds(drill.machines["node2"].sh, loop, "bob") * 1000 / SUBMISSIONS


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    with closing(
        import_module("support.drill").Drill({"head": 0, "spare": 4, "node1": 4, "node2": 4})
    ) as drill:
        say("qsub through an execd", f"{milliseconds_of(drill, SUBMIT):.0f} ms")
        say("python -c pass", f"{milliseconds_of(drill, 'python -c pass'):.0f} ms")
        faults: dict[str, Callable[[int], None]] = {
            "master killed": lambda pid: os.kill(pid, signal.SIGKILL),
            "master frozen": lambda pid: os.kill(pid, signal.SIGSTOP),
            "PostgreSQL restarted": lambda _: drill.postgres.restart(crash=True),
        }
        for name, fault in faults.items():
            times = [outage(drill, fault) for _ in range(ROUNDS)]
            say(name, f"median {statistics.median(times):.1f} s, longest {max(times):.1f} s (aim: 10 s)")


if __name__ == "__main__":
    main()
