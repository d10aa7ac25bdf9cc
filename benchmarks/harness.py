"""What the benchmarks share: throw-away clusters, the installed commands, clocks and printing."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import psutil

from gridherd.client import Connection
from gridherd.wire.home import CA_VARIABLE, TOKEN_VARIABLE, URL_VARIABLE, Home, find_home

BIN = Path(sys.executable).parent


def use_installed_commands() -> None:
    """Those that pip installed are what users run. A sandbox's own start slightly faster."""
    os.environ["PATH"] = f"{BIN}:{os.environ['PATH']}"


def forget_remote_cluster() -> None:
    """Or the commands would load the cluster that the caller's shell names."""
    for variable in URL_VARIABLE, TOKEN_VARIABLE, CA_VARIABLE:
        os.environ.pop(variable, None)


def run(*command: object, stdin: str = "", cwd: str | None = None) -> str:
    return subprocess.check_output(list(map(str, command)), input=stdin, cwd=cwd, text=True).strip()


@contextmanager
def fresh_home() -> Iterator[Home]:
    """An empty working directory, and in it the place of a cluster that the commands then mean."""
    forget_remote_cluster()
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ["GRIDHERD_HOME"] = f"{directory}/home"
        yield find_home()


@contextmanager
def daemons(*options: object) -> Iterator[None]:
    run(BIN / "gridherd", "up", *options)
    try:
        yield
    finally:
        run(BIN / "gridherd", "down")


@contextmanager
def sandbox(*options: object) -> Iterator[psutil.Process]:
    """Yield the ancestor of its daemons. It ends when its input closes, and so with this process."""
    command = [
        BIN / "gridherd",
        "sandbox",
        *map(str, options),
        "--",
        "sh",
        "-c",
        'echo "$GRIDHERD_HOME"; cat',
    ]
    with (
        fresh_home(),
        psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as keeper,
    ):
        if not (home := keeper.stdout.readline().strip()):
            sys.exit("the sandbox did not start")
        os.environ["GRIDHERD_HOME"] = home
        yield keeper


def connection() -> Connection:
    return Connection(find_home())


def status() -> Any:
    return connection().status()


def master_pid() -> int:
    return int(status()["master"]["pid"])


def seconds(
    action: Callable[..., object], *arguments: object, clock: Callable[[], float] = time.perf_counter
) -> float:
    began = clock()
    action(*arguments)
    return clock() - began


def processor_seconds(*pids: int) -> float:
    # Linux's id of a process's own clock, which counts nanoseconds. /proc counts in steps of 10 ms.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def megabytes(*pids: int) -> float:
    return sum(psutil.Process(pid).memory_info().rss for pid in pids) / 1e6


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def wait_until(done: Callable[[], object], what: str, *, limit: float = 600, step: float = 0.01) -> None:
    deadline = time.monotonic() + limit
    while not done():
        if time.monotonic() > deadline:
            sys.exit(f"gave up after {limit:.0f} s of waiting until {what}")
        time.sleep(step)


def say(what: str, figure: str) -> None:
    print(f"{what:52} {figure}", flush=True)
