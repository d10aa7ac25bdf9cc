"""The figures of `docs/performance.md` for listing, deleting and accounting. Run it on an idle machine.

    reports.py [short] [long] [history]

Each part writes its jobs straight into a fresh spool, starts a master on it and times the installed
commands. The history takes a minute to write, and 1.5 GB in the temporary directory.
"""

import grp
import os
import pwd
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from harness import BIN, daemons, fresh_home, master_pid, processor_seconds, say

from gridherd.model.attempts import AttemptId, Cause, Grant, Outcome, PastAttempt, Process, Share, Usage
from gridherd.model.changes import Changes
from gridherd.model.jobs import Hold, Job, Progress, Submission
from gridherd.model.spec import Identity, JobSpec, Origin, Request
from gridherd.model.tasks import NO_TASKS, SINGLE
from gridherd.spool.batch import to_batch
from gridherd.spool.store import Spool
from gridherd.wire.plan import Plan, write_plan

ME = Identity(os.getuid(), pwd.getpwuid(os.getuid()).pw_name, os.getgid(), grp.getgrgid(os.getgid()).gr_name)
ORIGIN = Origin("login", "/home/user/work", {"HOME": "/home/user", "PATH": "/usr/local/bin:/usr/bin:/bin"})
NOW = time.time()
JOBS_A_COMMIT = 10_000


def add_job(changes: Changes, id: int, owner: Identity, progress: Progress, request: Request) -> None:
    spec = JobSpec(f"job{id}", "job.sh", script="#!/bin/sh\n:\n", request=request, origin=ORIGIN)
    changes.submissions.append(submission := Submission(id, owner, NOW - 86400 + id / 20, spec, f"{id:032}"))
    changes.progress[id] = Job(submission, progress)


def add_waiting(changes: Changes, id: int) -> None:
    """Every other one is held, and the rest are in line for a host that is not there."""
    tasks = SINGLE.everything()
    progress = Progress(tasks, {Hold.USER: tasks} if id % 2 else {})
    add_job(changes, id, ME, progress, Request((("hostname", "absent"), ("h_rt", str(60 + id % 100)))))


def add_finished(changes: Changes, id: int) -> None:
    owner = Identity(5000 + id % 50, f"user{id % 50}", 100, "users")
    add_job(changes, id, owner, Progress(NO_TASKS, succeeded=1, ended_at=NOW), Request())
    grant, usage = Grant((Share("all.q", f"node{id % 99}", 1),)), Usage(60, 50.5, 1.25, 2**30, 900, 1, 8, 8)
    process = Process(id, f"/home/user/job{id}.o{id}", f"/home/user/job{id}.e{id}")
    changes.history.append(
        PastAttempt(
            AttemptId(id, 1, 1), grant, NOW - 60, NOW, Outcome(Cause.FINISHED, 0), True, process, usage
        )
    )


@contextmanager
def master_with(count: int, add: Callable[[Changes, int], None]) -> Iterator[int]:
    """Yield its pid."""
    with fresh_home() as home:
        os.mkdir(home.path, 0o700)
        write_plan(home, Plan(["node1"], 8, 2**34, os.getcwd()))
        with closing(Spool(home.spool)) as spool:
            spool.take_over()
            for first in range(1, count + 1, JOBS_A_COMMIT):
                changes = Changes()
                for id in range(first, min(first + JOBS_A_COMMIT, count + 1)):
                    add(changes, id)
                spool.commit(to_batch(changes))
        with daemons():
            yield master_pid()


def time_command(command: str, meanwhile: Callable[[], object] | None = None) -> float:
    began = time.perf_counter()
    name, *arguments = command.split()
    with subprocess.Popen([BIN / name, *arguments], stdout=subprocess.DEVNULL) as process:
        while meanwhile and process.poll() is None:
            meanwhile()
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - began


def report(master: int, command: str, *, rounds: int = 5, probe: bool = False) -> None:
    """With `probe`, jobs are submitted one after another while it runs, and the slowest is reported."""
    waits: list[float] = []

    def submit() -> None:
        waits.append(time_command("qsub -h -b y true"))
        time.sleep(0.05)

    before = processor_seconds(master)
    wall = statistics.median(time_command(command, submit if probe else None) for _ in range(rounds))
    busy = (processor_seconds(master) - before) / rounds
    slowest = f"   slowest qsub meanwhile {max(waits) * 1e3:4.0f} ms" if waits else ""
    say(f"  {command}", f"{wall * 1e3:6.0f} ms   master's processor {busy * 1e3:6.0f} ms{slowest}")


def short() -> None:
    print("2,000 waiting jobs")
    with master_with(2000, add_waiting) as master:
        for command in "qstat", "qstat -xml":
            report(master, command, rounds=21)


def long() -> None:
    print("100,000 waiting jobs")
    with master_with(100_000, add_waiting) as master:
        for command in "qstat", "qstat -xml", "qstat -q all.q", "qstat -j":
            report(master, command, rounds=3, probe=True)
        report(master, f"qdel -u {ME.user}", rounds=1, probe=True)


def history() -> None:
    print("1,000,000 finished jobs")
    with master_with(1_000_000, add_finished) as master:
        for options in "-j 777777", "-j job777777", "-o user27 -j 777777":
            report(master, f"qacct {options}")
        for options in "-j *b777777", "", "-o", "-h -q -o -d 7":
            report(master, f"qacct {options}", rounds=3, probe=True)
        for options in "", "--user user27 --format xml":
            report(master, f"gridherd usage {options}", rounds=3, probe=True)


PARTS = {part.__name__: part for part in (short, long, history)}
if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
