"""What the views of hosts and usage and `gridherd top` cost in a large and full cluster."""

import os
from collections.abc import Callable

from harness import (
    PATIENCE,
    connection,
    master_pid,
    processor_seconds,
    run,
    sandbox,
    say,
    seconds,
    submit_many,
    wait_until,
)

from gridherd import Client, Command

HOSTS, SLOTS, ENDED, WAITING = 1000, 8, 50_000, 100_000


def fill() -> None:
    run("qsub", "-t", f"1-{ENDED}", "-b", "y", "sleep", "0")
    run("gridherd", "wait", "1")
    run("qsub", "-t", f"1-{HOSTS * SLOTS}", "-b", "y", "sleep", "36000")
    with Client(timeout=PATIENCE) as client:
        wait_until(lambda: not client.job(2).tasks.waiting, "all run", step=1)
    submit_many(Command(command=["sleep", "60"], name=f"job{n}") for n in range(WAITING))


def measure(name: str, action: Callable[[], object]) -> None:
    before = processor_seconds(master := master_pid())
    own = seconds(action, clock=lambda: sum(os.times()[:4]))
    say(name, f"master {processor_seconds(master) - before:.2f} s, caller {own:.2f} s")


def main() -> None:
    with sandbox("--simulate", "--hosts", HOSTS, "--slots", SLOTS):
        fill()
        cluster = connection()
        measure("/v1/hosts", lambda: list(cluster.call("hosts")))
        measure("/v1/usage/series, at first", lambda: list(cluster.call("usage/series")))
        measure("/v1/usage/series, again", lambda: list(cluster.call("usage/series")))
        measure("gridherd top, to its first screen", lambda: run("gridherd", "top"))


if __name__ == "__main__":
    main()
