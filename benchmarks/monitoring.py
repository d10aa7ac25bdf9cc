"""What a scrape of `/metrics` costs the master, with 1,000 busy simulated hosts."""

import psutil
from harness import connection, master_pid, masters_seconds, sandbox, say, submit_many, wait_until

from gridherd import Command

HOSTS, SLOTS, JOBS, SCRAPES = 1000, 8, 100_000, 20


def measure(name: str, scrapes: int) -> None:
    cluster, sizes = connection(), []

    def scrape() -> None:
        for _ in range(scrapes):
            with cluster.exchange("GET", "/metrics") as response:
                sizes.append(len(response.read()))

    used = masters_seconds(scrape) / scrapes
    say(name, f"{used * 1000:.0f} ms of the master's processor, {sizes[-1] // 1000} kB")


def main() -> None:
    with sandbox("--simulate", "--hosts", HOSTS, "--slots", SLOTS):
        submit_many([Command(command=["sleep", "3600"])] * JOBS)
        master = psutil.Process(master_pid())
        wait_until(lambda: master.cpu_percent(1) <= 20, "the master rests")
        measure("The first scrape", 1)
        measure("Each later one", SCRAPES)


if __name__ == "__main__":
    main()
