"""What the benchmarks share: throw-away clusters, the installed commands, and clocks."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

BIN = Path(sys.executable).parent


def use_installed_commands() -> None:
    """Those that pip installed are what users run. A sandbox's own start slightly faster."""
    os.environ["PATH"] = f"{BIN}:{os.environ['PATH']}"


def run(*command: object, stdin: str = "") -> str:
    words = list(map(str, command))
    return subprocess.run(words, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def status() -> dict:
    return json.loads(run(BIN / "gridherd", "status", "--json"))


def seconds(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def processor_seconds(*pids: int) -> float:
    # Linux's id of a process's own clock, which counts nanoseconds. /proc counts in steps of 10 ms.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def wait_until(done: Callable[[], object], what: str, *, limit: float = 120, step: float = 0.01) -> None:
    deadline = time.monotonic() + limit
    while not done():
        if time.monotonic() > deadline:
            sys.exit(f"gave up after {limit:.0f} s of waiting until {what}")
        time.sleep(step)
