"""What event logs and DAGs cost, each time in a fresh cluster of 8 slots. Arguments choose the cases."""

import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from harness import peak_megabytes, processor_seconds, run, sandbox, say, status, wait_until

SHORT = "executable = /bin/true\nshould_transfer_files = NO\nrequest_memory = 1\n"
UNMATCHED = "executable = /bin/true\nrequirements = TARGET.Absent\n"
SUBMIT, DAG = "condor_submit job.sub", "condor_submit_dag x.dag && condor_wait x.dag.dagman.log"


def nodes(count: int, width: int) -> str:
    edges = (f"PARENT n{number - width} CHILD n{number}\n" for number in range(width, count))
    return "".join([*(f"JOB n{number} job.sub\n" for number in range(count)), *edges])


# A submit file, a DAG file, and the command that is timed.
CASES = {
    "5,000 short procs without a log": (SHORT + "queue 5000", "", SUBMIT + " && gridherd wait 1"),
    "5,000 short procs, one log": (SHORT + "log = log\nqueue 5000", "", SUBMIT + " && condor_wait log"),
    "submit 100,000, one XML log": (UNMATCHED + "log = log\nlog_xml = true\nqueue 100000", "", SUBMIT),
    "submit 100,000, a log each": (UNMATCHED + "log = log.$(Process)\nqueue 100000", "", SUBMIT),
    "DAG, a chain of 200": (SHORT + "queue", nodes(200, 1), DAG),
    "DAG, 10,000 nodes, 100 wide": (SHORT + "queue", nodes(10_000, 100), DAG),
}


def role_of(process: psutil.Process) -> str | None:
    line = " ".join(process.cmdline())
    return next(
        (role for role in ("gridherd.master", "gridherd.scribe", "condor_dagman") if role in line), None
    )


def watch(done: threading.Event, costs: dict[str, tuple[float, float]], waits: list[float]) -> None:
    while not done.wait(0.2):
        asked = time.monotonic()
        told = status()
        waits.append(time.monotonic() - asked)
        for pid in told["master"]["pid"], told["hosts"][0]["pid"]:
            for process in (daemon := psutil.Process(pid)), *daemon.children(recursive=True):
                with suppress(psutil.Error, OSError, IndexError):
                    if role := role_of(process):
                        costs[role] = processor_seconds(process.pid), peak_megabytes(process.pid)


def measure(name: str) -> None:
    description, dag, command = CASES[name]
    Path("job.sub").write_text(description)
    Path("x.dag").write_text(dag)
    costs, waits, done = dict[str, tuple[float, float]](), list[float](), threading.Event()
    watcher = threading.Thread(target=watch, args=(done, costs, waits))
    try:
        watcher.start()
        began = time.monotonic()
        run("sh", "-c", command)
        say(name, f"{time.monotonic() - began:5.1f} s")
        if "$(Process)" in description:
            wait_until(Path("log.99999").exists, "the last log exists", step=0.1)
            say("  until the last log exists", f"{time.monotonic() - began:5.1f} s")
        time.sleep(0.5)
    finally:
        done.set()
        watcher.join()
    say("  another client's longest wait", f"{max(waits):5.2f} s")
    for role, (used, peak) in costs.items():
        say(f"  {role}", f"{used:5.1f} s of processor time, peak {peak:.0f} MB")


if __name__ == "__main__":
    for name in CASES:
        if any(word in name for word in sys.argv[1:] or [""]):
            with sandbox("--slots", 8):
                measure(name)
