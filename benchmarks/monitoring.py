"""What a scrape of `/metrics` costs the master. Run it in a sandbox of simulated hosts."""

import psutil

from gridherd import Client, Command
from gridherd.client import Connection
from gridherd.wire.home import find_home

JOBS, SCRAPES = 100_000, 20


def get(cluster: Connection, path: str) -> bytes:
    with cluster.exchange("GET", path) as response:
        return response.read()


def measure(name: str, cluster: Connection, scrapes: int) -> None:
    master = psutil.Process(cluster.status()["master"]["pid"])
    used = sum(master.cpu_times()[:2])
    for _ in range(scrapes):
        text = get(cluster, "/metrics")
    used = (sum(master.cpu_times()[:2]) - used) / scrapes
    print(f"{name}: {used * 1000:.0f} ms of the master's processor, {len(text) // 1000} kB")


def main() -> None:
    with Client(timeout=600) as client, client.transaction():
        client.submit_many(Command(command=["sleep", "3600"]) for _ in range(JOBS))
    cluster = Connection(find_home())
    master = psutil.Process(cluster.status()["master"]["pid"])
    while master.cpu_percent(1) > 20:
        pass
    measure("The first scrape", cluster, 1)
    measure("Each later one", cluster, SCRAPES)


main()
