"""What the benchmarks share: throw-away clusters, the installed commands, clocks and printing."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import psutil

from gridherd import Client, NewJob
from gridherd.client import Connection
from gridherd.wire.home import CA_VARIABLE, TOKEN_VARIABLE, URL_VARIABLE, Home, find_home

BIN = Path(sys.executable).parent
PATIENCE, IN_TRANSACTION = 600, 10_000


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
    holding = "sh", "-c", 'echo "$GRIDHERD_HOME"; cat'
    command = [str(word) for word in (BIN / "gridherd", "sandbox", *options, "--", *holding)]
    with (
        fresh_home(),
        psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as keeper,
    ):
        if not (home := keeper.stdout.readline().strip()):
            sys.exit("the sandbox did not start")
        os.environ["GRIDHERD_HOME"] = home
        use_installed_commands()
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


def masters_seconds(action: Callable[..., object], *arguments: object) -> float:
    """The processor time that the master spends meanwhile."""
    master = master_pid()
    return seconds(action, *arguments, clock=lambda: processor_seconds(master))


def processor_seconds(*pids: int) -> float:
    # Linux's id of a process's own clock, which counts nanoseconds. /proc counts in steps of 10 ms.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def megabytes(*pids: int) -> float:
    return sum(psutil.Process(pid).memory_info().rss for pid in pids) / 1e6


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def write_script(name: str, line: str) -> Path:
    path = Path(f"{name}.sh").resolve()
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)
    return path


def write_random(name: str, size: int) -> None:
    block = os.urandom(10**6)
    with open(name, "wb") as file:
        file.writelines(block for _ in range(size // len(block)))


def submit_many(jobs: Iterable[NewJob]) -> None:
    remaining = iter(jobs)
    with Client(timeout=PATIENCE) as client:
        while batch := list(islice(remaining, IN_TRANSACTION)):
            with client.transaction():
                client.submit_many(batch)


def wait_until(done: Callable[[], object], what: str, *, limit: float = PATIENCE, step: float = 0.01) -> None:
    deadline = time.monotonic() + limit
    while not done():
        if time.monotonic() > deadline:
            sys.exit(f"gave up after {limit:.0f} s of waiting until {what}")
        time.sleep(step)


def say(what: str, figure: str) -> None:
    print(f"{what:52} {figure}", flush=True)
