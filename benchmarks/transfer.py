"""What file transfer costs: one large file into a sandbox and back, and short procs with and without one."""

import os
import subprocess
import time
from contextlib import suppress

import psutil
from harness import (
    megabytes,
    peak_megabytes,
    processor_seconds,
    run,
    sandbox,
    say,
    seconds,
    status,
    write_random,
    write_script,
)

LARGE_BYTES = 2 * 10**9
PROCS = 1000


def submit(*lines: str) -> subprocess.Popen[bytes]:
    """Return a process that waits for the cluster's end."""
    told = run("condor_submit", "-terse", stdin="\n".join(["executable = job.sh", *lines, ""]))
    return subprocess.Popen(["gridherd", "wait", told.partition(".")[0]], stdout=subprocess.DEVNULL)


def large_file() -> None:
    write_random("large", LARGE_BYTES)
    write_script("job", "mv large back")
    told = status()
    daemons = {"master": told["master"]["pid"], "execd": told["hosts"][0]["pid"]}
    before = {name: peak_megabytes(pid) for name, pid in daemons.items()}
    longest, helper, began = 0.0, 0.0, time.monotonic()
    waiting = submit("should_transfer_files = YES", "transfer_input_files = large", "queue")
    while waiting.poll() is None:
        longest = max(longest, seconds(run, "qsub", "-h", "-b", "y", "true"))
        for pid in daemons.values():
            for child in psutil.Process(pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    helper = max(helper, megabytes(child.pid))
        time.sleep(0.2)
    took = time.monotonic() - began
    assert os.path.getsize("back") == LARGE_BYTES
    say("2 GB in and out", f"{took:.1f} s, slowest qsub meanwhile {longest:.3f} s")
    for name, pid in daemons.items():
        growth = peak_megabytes(pid) - before[name]
        say(f"  {name}", f"{growth:.1f} MB more, {processor_seconds(pid):.1f} s of processor")
    say("  the largest shepherd, porter or courier", f"{helper:.0f} MB")
    for name in "large", "back":
        os.unlink(name)


def short_procs() -> None:
    write_script("job", "echo")
    for transfer in "NO", "YES":
        began = time.monotonic()
        assert submit(f"should_transfer_files = {transfer}", "output = out", f"queue {PROCS}").wait() == 0
        say(f"should_transfer_files = {transfer}", f"{PROCS / (time.monotonic() - began):.0f} procs a second")


if __name__ == "__main__":
    with sandbox("--slots", 8):
        large_file()
        short_procs()
