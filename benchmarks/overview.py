"""What the views of hosts and usage and `gridherd top` cost in a large and full cluster."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from gridherd import Client, Command
from gridherd.cli.common import chosen_cluster

BIN = Path(sys.executable).parent
HOSTS, SLOTS, ENDED, WAITING = 1000, 8, 50_000, 100_000


def run(*command: str) -> None:
    subprocess.run([BIN / command[0], *command[1:]], check=True, stdout=subprocess.DEVNULL)


def fill() -> None:
    run("qsub", "-t", f"1-{ENDED}", "-b", "y", "sleep", "0")
    run("gridherd", "wait", "1")
    run("qsub", "-t", f"1-{HOSTS * SLOTS}", "-b", "y", "sleep", "36000")
    with Client(timeout=600) as client:
        while client.job(2).tasks.waiting:
            time.sleep(1)
        with client.transaction():
            client.submit_many(Command(command=["sleep", "60"], name=f"job{n}") for n in range(WAITING))


def measure_all() -> None:
    cluster = chosen_cluster()
    master = psutil.Process(cluster.status()["master"]["pid"])

    def measure(name: str, action: Callable[[], object]) -> None:
        before = sum(master.cpu_times()[:2]), sum(os.times()[:4])
        action()
        used = sum(master.cpu_times()[:2]) - before[0], sum(os.times()[:4]) - before[1]
        print(f"{name:32} master {used[0]:.2f} s, caller {used[1]:.2f} s")

    measure("/v1/hosts", lambda: list(cluster.call("hosts")))
    measure("/v1/usage/series, at first", lambda: list(cluster.call("usage/series")))
    measure("/v1/usage/series, again", lambda: list(cluster.call("usage/series")))
    measure("gridherd top, to its first screen", lambda: run("gridherd", "top"))


if __name__ == "__main__":
    if "-sandbox-" in os.environ.get("GRIDHERD_HOME", ""):
        fill()
        measure_all()
    else:
        sandbox = ["sandbox", "--simulate", "--hosts", str(HOSTS), "--slots", str(SLOTS)]
        subprocess.run([BIN / "gridherd", *sandbox, "--", sys.executable, __file__], check=True)
