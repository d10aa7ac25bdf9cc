"""What event logs and DAGs cost, each time in a fresh cluster of 8 slots. Arguments choose the cases."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from gridherd.client import Connection
from gridherd.wire.home import Home
from gridherd.wire.locks import host_name
from gridherd.wire.plan import Plan, write_plan

BIN = Path(sys.executable).parent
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


def watch(
    client: Connection, done: threading.Event, costs: dict[str, tuple[float, int]], waits: list[float]
) -> None:
    while not done.wait(0.2):
        asked = time.monotonic()
        status = client.status()
        waits.append(time.monotonic() - asked)
        for pid in status["master"]["pid"], status["hosts"][0]["pid"]:
            for process in (daemon := psutil.Process(pid)), *daemon.children(recursive=True):
                with suppress(psutil.Error, OSError, IndexError):
                    if role := role_of(process):
                        peak = (
                            Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
                        )
                        costs[role] = sum(process.cpu_times()[:2]), int(peak) >> 10


def measure(name: str, directory: str) -> None:
    description, dag, command = CASES[name]
    home = Home(f"{directory}/home")
    environment = os.environ | {"GRIDHERD_HOME": home.path, "PATH": f"{BIN}:{os.environ['PATH']}"}
    how = {"env": environment, "cwd": directory, "stdout": subprocess.DEVNULL, "shell": True}
    Path(directory, "job.sub").write_text(description)
    Path(directory, "x.dag").write_text(dag)
    write_plan(home, Plan([host_name()], slots=8))
    subprocess.run("gridherd up", check=True, **how)
    costs, waits, done = {}, [], threading.Event()
    watcher = threading.Thread(target=watch, args=(Connection(home), done, costs, waits))
    try:
        watcher.start()
        began = time.monotonic()
        subprocess.run(command, check=True, **how)
        print(f"{name}: {time.monotonic() - began:.1f} s")
        while "$(Process)" in description and not Path(directory, "log.99999").exists():
            time.sleep(0.1)
        time.sleep(0.5)
        print(f"  written after {time.monotonic() - began - 0.5:.1f} s; longest wait {max(waits):.2f} s")
    finally:
        done.set()
        watcher.join()
        subprocess.run("gridherd down", check=True, **how)
    for role, (seconds, peak) in costs.items():
        print(f"  {role:16} {seconds:5.1f} s of processor time, peak {peak} MB")


if __name__ == "__main__":
    for name in CASES:
        if any(word in name for word in sys.argv[1:] or [""]):
            with tempfile.TemporaryDirectory() as directory:
                measure(name, directory)
