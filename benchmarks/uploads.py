"""What remote files cost: one large file up and down over TCP, and many procs that share an input."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gridherd import Client, Command, JobAds
from gridherd.client import Connection
from gridherd.wire.home import find_home

BIN = Path(sys.executable).parent
LARGE_BYTES = 2 * 10**9
PROCS = 10_000
HELD = Command(command=["true"], hold=True)


def peak_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def measure(client: Client, master: int, what: str, work: Callable[[], object]) -> None:
    before, began, longest = [peak_mb(master), peak_mb(os.getpid())], time.monotonic(), 0.0
    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        while not working.done():
            asked = time.monotonic()
            client.submit(HELD)
            longest = max(longest, time.monotonic() - asked)
            time.sleep(0.1)
        working.result()
    print(
        f"{what}: {time.monotonic() - began:.1f} s, slowest submission meanwhile {longest:.3f} s, master "
        f"{peak_mb(master) - before[0]:.1f} MB more, client {peak_mb(os.getpid()) - before[1]:.1f} MB more"
    )


def inside() -> None:
    local, block = Connection(find_home()), os.urandom(10**6)
    status, jobs = local.status(), list[int]()
    client, master = Client(status["url"], token=local.create_token()["token"]), status["master"]["pid"]
    with open("large", "wb") as file:
        file.writelines(block for _ in range(LARGE_BYTES // len(block)))
    moving = JobAds(attributes={"Cmd": "/bin/mv", "Args": "large back", "TransferInput": "large"})
    measure(client, master, "2 GB up", lambda: jobs.append(client.submit(moving, inputs=["large"]).id))
    os.unlink("large")
    client.wait(jobs[0])
    measure(client, master, "2 GB down", lambda: client.fetch_outputs(jobs[0]))
    assert os.path.getsize("back") == LARGE_BYTES
    many = JobAds(attributes={"Cmd": "/bin/cat", "In": "in", "JobStatus": 5}, procs=PROCS)
    measure(client, master, f"{PROCS} procs", lambda: client.submit(many, inputs={"in": block}))


if sys.argv[1:] == ["inside"]:
    inside()
else:
    with tempfile.TemporaryDirectory() as directory:
        command = [
            BIN / "gridherd",
            "sandbox",
            "--listen",
            sys.executable,
            Path(__file__).resolve(),
            "inside",
        ]
        subprocess.run(command, cwd=directory, check=True)
