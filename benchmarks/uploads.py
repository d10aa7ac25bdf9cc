"""What remote files cost: one large file up and down over TCP, and many procs that share an input."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from harness import connection, master_pid, peak_megabytes, sandbox, say, seconds, status, write_random

from gridherd import Client, Command, JobAds

LARGE_BYTES = 2 * 10**9
PROCS = 10_000
HELD = Command(command=["true"], hold=True)


def measure(client: Client, master: int, what: str, work: Callable[[], object]) -> None:
    before, began, longest = [peak_megabytes(master), peak_megabytes(os.getpid())], time.monotonic(), 0.0
    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        while not working.done():
            longest = max(longest, seconds(client.submit, HELD))
            time.sleep(0.1)
        working.result()
    say(
        what,
        f"{time.monotonic() - began:.1f} s, slowest submission meanwhile {longest:.3f} s,"
        f" master {peak_megabytes(master) - before[0]:.1f} MB more,"
        f" client {peak_megabytes(os.getpid()) - before[1]:.1f} MB more",
    )


def measure_all() -> None:
    client = Client(status()["url"], token=connection().create_token()["token"])
    master, jobs = master_pid(), list[int]()
    write_random("large", LARGE_BYTES)
    moving = JobAds(attributes={"Cmd": "/bin/mv", "Args": "large back", "TransferInput": "large"})
    measure(client, master, "2 GB up", lambda: jobs.append(client.submit(moving, inputs=["large"]).id))
    os.unlink("large")
    client.wait(jobs[0])
    measure(client, master, "2 GB down", lambda: client.fetch_outputs(jobs[0]))
    assert os.path.getsize("back") == LARGE_BYTES
    many = JobAds(attributes={"Cmd": "/bin/cat", "In": "in", "JobStatus": 5}, procs=PROCS)
    measure(client, master, f"{PROCS} procs", lambda: client.submit(many, inputs={"in": os.urandom(10**6)}))


if __name__ == "__main__":
    with sandbox("--listen"):
        measure_all()
