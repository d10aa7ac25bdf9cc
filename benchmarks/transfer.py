"""What file transfer costs: one large file into a sandbox and back, and short procs with and without one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from gridherd.client import Connection
from gridherd.wire.home import find_home

BIN = Path(sys.executable).parent
LARGE_BYTES = 2 * 10**9
PROCS = 1000


def submit(*lines: str) -> subprocess.Popen[bytes]:
    """Return a process that waits for the cluster's end."""
    text = "\n".join(["executable = job.sh", *lines, ""])
    told = subprocess.run(
        [BIN / "condor_submit", "-terse"], input=text, text=True, check=True, stdout=subprocess.PIPE
    )
    return subprocess.Popen(
        [BIN / "gridherd", "wait", told.stdout.partition(".")[0]], stdout=subprocess.DEVNULL
    )


def program(body: str) -> None:
    Path("job.sh").write_text(f"#!/bin/sh\n{body}\n")
    Path("job.sh").chmod(0o755)


def peak_mb(process: psutil.Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def large_file() -> None:
    client, block = Connection(find_home()), os.urandom(10**6)
    with open("large", "wb") as file:
        file.writelines(block for _ in range(LARGE_BYTES // len(block)))
    program("mv large back")
    status = client.status()
    daemons = {"master": status["master"], "execd": status["hosts"][0]}
    processes = {name: psutil.Process(daemon["pid"]) for name, daemon in daemons.items()}
    before = {name: peak_mb(process) for name, process in processes.items()}
    longest, helper, began = 0.0, 0.0, time.monotonic()
    waiting = submit("should_transfer_files = YES", "transfer_input_files = large", "queue")
    while waiting.poll() is None:
        asked = time.monotonic()
        subprocess.run([BIN / "qsub", "-h", "-b", "y", "true"], stdout=subprocess.DEVNULL, check=True)
        longest = max(longest, time.monotonic() - asked)
        for child in (child for daemon in processes.values() for child in daemon.children(recursive=True)):
            try:
                helper = max(helper, child.memory_info().rss / 2**20)
            except psutil.NoSuchProcess:
                continue
        time.sleep(0.2)
    took = time.monotonic() - began
    assert os.path.getsize("back") == LARGE_BYTES
    print(f"2 GB in and out: {took:.1f} s, slowest qsub meanwhile {longest:.3f} s")
    for name, process in processes.items():
        growth, used = peak_mb(process) - before[name], sum(process.cpu_times()[:2])
        print(f"  {name}: {growth:.1f} MB more, {used:.1f} s of processor")
    print(f"  the largest shepherd, porter or courier: {helper:.0f} MB")
    for name in "large", "back":
        os.unlink(name)


def short_procs() -> None:
    program("echo")
    for transfer in "NO", "YES":
        began = time.monotonic()
        assert submit(f"should_transfer_files = {transfer}", "output = out", f"queue {PROCS}").wait() == 0
        print(f"should_transfer_files = {transfer}: {PROCS / (time.monotonic() - began):.0f} procs a second")


if sys.argv[1:] == ["inside"]:
    large_file()
    short_procs()
else:
    with tempfile.TemporaryDirectory() as directory:
        command = [
            BIN / "gridherd",
            "sandbox",
            "--slots",
            "8",
            sys.executable,
            Path(__file__).resolve(),
            "inside",
        ]
        subprocess.run(command, cwd=directory, check=True)
