"""The figures of `docs/performance.md` for ClassAds, in processor time. Each is the best of five runs."""

import sys
import time
from collections.abc import Callable
from itertools import count

from harness import run, say, seconds

from gridherd.classad import Value, next_check, parse

NOW = 1_700_000_000
REQUIREMENTS = (
    '(TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX") && (TARGET.Disk >= RequestDisk)'
    " && (TARGET.Memory >= RequestMemory)"
    " && ((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer))"
)
JOB: dict[str, Value] = {
    "requestdisk": 1024,
    "requestmemory": 2048,
    "filesystemdomain": "a.example",
    "jobstatus": 1,
    "qdate": NOW,
}
HOST: dict[str, Value] = {
    "arch": "X86_64",
    "opsys": "LINUX",
    "disk": 10**8,
    "memory": 65536,
    "filesystemdomain": "a.example",
}


def report(name: str, action: Callable[[], object], repeats: int) -> None:
    def repeat() -> None:
        for _ in range(repeats):
            action()

    best = min(seconds(repeat, clock=time.process_time) for _ in range(5))
    say(name, f"{best / repeats * 1e6:10,.1f} µs")


def report_import() -> None:
    program = "import time; t = time.process_time(); import gridherd.classad; print(time.process_time() - t)"
    best = min(float(run(sys.executable, "-c", program)) for _ in range(5))
    say("importing the package", f"{best * 1e6:10,.1f} µs")


def main() -> None:
    numbers = count()
    requirements = parse(REQUIREMENTS)
    assert requirements.holds(JOB, HOST, now=NOW)
    report("a match of the default requirements", lambda: requirements.holds(JOB, HOST, now=NOW), 50_000)
    report("parsing them anew", lambda: parse(f"{REQUIREMENTS} && {next(numbers)}"), 1000)
    report("parsing a new string", lambda: parse(f'"out.{next(numbers)}"'), 100_000)

    policy = parse("JobStatus == 1 && time() - QDate > 3600")
    assert next_check(policy, JOB, now=NOW) == NOW + 3601
    report("solving a policy for its deadline", lambda: next_check(policy, JOB, now=NOW), 5000)

    text = " || ".join(f'Machine == "node{number}"' for number in range(10_000))
    report("parsing and matching 10,000 terms", lambda: parse(f"{text} || {next(numbers)}").holds(now=NOW), 1)
    chain, last = parse(text), {"machine": "node9999"}
    report("matching them again", lambda: chain.holds(JOB, last, now=NOW), 20)
    report_import()


if __name__ == "__main__":
    main()
