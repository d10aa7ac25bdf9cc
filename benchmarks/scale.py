"""A large system cluster: 1,000 hosts over mutual TLS, with 50,000 running and 100,000 waiting jobs.

    scale.py [HOSTS [FINISHED_JOBS]]

It needs root, an idle machine and 2 GB in the temporary directory. The jobs belong to accounts that the
machine already has, but none of them runs. docs/performance.md has the method.
"""

import multiprocessing
import os
import pwd
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import psutil
import stand_ins
from harness import (
    BIN,
    PATIENCE,
    forget_remote_cluster,
    megabytes,
    peak_megabytes,
    processor_seconds,
    run,
    say,
    seconds,
    wait_until,
)
from stand_ins import SLOTS

from gridherd import Client, QsubScript
from gridherd.client import Connection
from gridherd.wire.home import Home

WAITING_A_HOST = 100
USERS = [account for account in pwd.getpwall() if account.pw_uid][:10]
REQUESTS = [f"h_rt={hours}:0:0,h_vmem={size}G" for hours in (1, 4, 12, 24, 72) for size in (1, 2, 3, 4)]
SCRIPT = """#!/bin/bash
#$ -S /bin/bash
#$ -j y
set -euo pipefail
module load samtools bwa
bwa mem /data/reference/genome.fa /data/reads/sample{0}.fastq.gz | samtools sort -o sample{0}.bam
samtools index sample{0}.bam
"""
AT_ONCE = 2000
# Longer than the time between a host's heartbeats.
PROBE_SECONDS = 42
ENDS_A_SECOND = 50
PROCESSES = multiprocessing.get_context("spawn")


@cache
def client_of(user: int) -> Client:
    return Client(timeout=PATIENCE)


def submit(user: int, count: int) -> list[int]:
    """In a process of its own, as the master goes by the effective user of the caller."""
    jobs = [
        QsubScript(script=SCRIPT.format(n), name=f"align{n}", options=["-l", random.choice(REQUESTS)])
        for n in random.sample(range(10**9), count)
    ]
    client = client_of(user)
    os.setegid(USERS[user].pw_gid)
    os.seteuid(USERS[user].pw_uid)
    try:
        return [job.id for job in (client.submit_many(jobs) if count > 1 else [client.submit(jobs[0])])]
    finally:
        os.seteuid(0)


class Cluster:
    def __init__(self, directory: str, hosts: int) -> None:
        self.hosts, self.slots = hosts, hosts * SLOTS
        self.unfinished: set[int] = set()
        self._home, self._users = Home(f"{directory}/head"), cycle(range(len(USERS)))
        self._pipe, far_end = PROCESSES.Pipe()
        self._asking = threading.Lock()
        self._fleet = PROCESSES.Process(target=stand_ins.serve, args=(self._home, directory, far_end))
        self._fleet.start()
        far_end.close()
        self._submitter = ProcessPoolExecutor(1, PROCESSES)
        self.find_master()

    def find_master(self) -> None:
        self.master = psutil.Process(Connection(self._home).status()["master"]["pid"])

    def ask(self, *question: object) -> Any:
        with self._asking:
            self._pipe.send(question)
            return self._pipe.recv()

    def submit(self, count: int) -> None:
        self.unfinished.update(self._submitter.submit(submit, next(self._users), count).result())

    def turn_over(self, count: int) -> None:
        """So many jobs end, and as many are submitted."""
        self.unfinished.difference_update(ended := self.ask("end", count))
        assert len(ended) == count
        self.submit(count)

    def await_hosts(self) -> None:
        wait_until(lambda: self.ask("count_linked") == self.hosts, "all hosts are linked", step=0.02)

    def await_full(self) -> None:
        wait_until(lambda: self.ask("count_running") == self.slots, "all slots are in use", step=0.02)

    def check(self) -> None:
        self.await_full()
        assert Connection(self._home).status()["unfinished_jobs"] == len(self.unfinished)
        assert "Traceback" not in Path(self._home.master_log).read_text()

    @contextmanager
    def timing(self, what: str) -> Iterator[None]:
        began, busy = time.monotonic(), processor_seconds(self.master.pid)
        yield
        took, busy = time.monotonic() - began, processor_seconds(self.master.pid) - busy
        memory = f"{megabytes(self.master.pid):.0f} MB, at most {peak_megabytes(self.master.pid):.0f}"
        say(what, f"{took:5.1f} s; the master: {busy:5.1f} s of a core, {memory}")

    def close(self) -> None:
        self._fleet.kill()
        self._submitter.shutdown()


def fill(cluster: Cluster) -> None:
    with cluster.timing(f"{cluster.hosts:,} hosts join"):
        cluster.ask("join", cluster.hosts)
        cluster.await_hosts()
    total = cluster.slots + cluster.hosts * WAITING_A_HOST
    with cluster.timing(f"{total:,} jobs are submitted, and {cluster.slots:,} start"):
        while missing := total - len(cluster.unfinished):
            cluster.submit(min(missing, AT_ONCE, cluster.hosts * 2))
        cluster.check()


def probe(cluster: Cluster) -> None:
    running, ending = cluster.ask("jobs"), PROBE_SECONDS * ENDS_A_SECOND
    # Those that will neither end nor start meanwhile.
    kinds = {
        "running": running[ending:],
        "waiting": sorted(cluster.unfinished - set(running))[-len(running) :],
    }
    waits: dict[str, list[float]] = {kind: [] for kind in kinds}
    beats, began = cluster.ask("count_heartbeats"), time.monotonic()

    def churn() -> int:
        done = 0
        while (elapsed := time.monotonic() - began) < PROBE_SECONDS:
            if due := int(elapsed * ENDS_A_SECOND) - done:
                cluster.turn_over(due)
            done += due
            time.sleep(0.005)
        return done

    with cluster.timing("qstat -j, while jobs end, start and come"), ThreadPoolExecutor() as threads:
        churning = threads.submit(churn)
        while not churning.done():
            for kind, jobs in kinds.items():
                waits[kind].append(seconds(run, BIN / "qstat", "-j", random.choice(jobs)) * 1e3)
    say(
        "  meanwhile",
        f"{churning.result():,} jobs ended; {cluster.ask('count_heartbeats') - beats:,} heartbeats",
    )
    for kind, times in waits.items():
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        say(
            f"  {len(times)} {kind} jobs",
            f"median {cuts[49]:.0f} ms, 99% {cuts[98]:.0f}, most {max(times):.0f}",
        )
    cluster.check()


def restart(cluster: Cluster) -> None:
    began = time.monotonic()
    cluster.master.kill()
    wait_until(
        lambda: not cluster.master.is_running() or cluster.master.status() == psutil.STATUS_ZOMBIE,
        "it is dead",
    )
    with subprocess.Popen([BIN / "gridherd", "up"], stdout=subprocess.DEVNULL):
        ask = [f"{BIN}/qstat", "-j", str(max(cluster.unfinished))]
        wait_until(
            lambda: subprocess.run(ask, capture_output=True, check=False).returncode == 0, "a master answers"
        )
        say("From killing the master to qstat -j's answer", f"{time.monotonic() - began:5.1f} s")
    cluster.find_master()
    cluster.await_hosts()
    took, busy = time.monotonic() - began, processor_seconds(cluster.master.pid)
    say("  until all hosts are back", f"{took:5.1f} s; the master: {busy:5.1f} s of a core")
    cluster.check()


def wear(cluster: Cluster, finished: int) -> None:
    step, sizes = min(AT_ONCE, cluster.hosts * 2), [megabytes(cluster.master.pid)]
    with cluster.timing(f"{finished:,} jobs finish, and as many come"):
        for _ in range(10):
            for _ in range(finished // 10 // step):
                cluster.turn_over(step)
                cluster.await_full()
            sizes.append(megabytes(cluster.master.pid))
    say("  the master before, and after each tenth", " ".join(f"{size:.0f}" for size in sizes) + " MB")
    cluster.check()


def grow(cluster: Cluster) -> None:
    cluster.hosts, cluster.slots = cluster.hosts + 1, cluster.slots + SLOTS
    with cluster.timing("One more host joins, and is filled"):
        cluster.ask("join", 1)
        cluster.await_full()


def main(hosts: int = 1000, finished: int = 200_000) -> None:
    if os.geteuid() != 0:
        print("Skipped: a system cluster needs root")
        return
    forget_remote_cluster()
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        os.environ.update(GRIDHERD_HOME=f"{directory}/head", GRIDHERD_CGROUP="none")
        run(
            BIN / "gridherd",
            *"init --name head --slots 0 --bind 127.0.0.1:0 --account root --no-systemd".split(),
        )
        try:
            with closing(Cluster(directory, hosts)) as cluster:
                fill(cluster)
                probe(cluster)
                restart(cluster)
                wear(cluster, finished)
                grow(cluster)
        finally:
            subprocess.run([BIN / "gridherd", "down"], capture_output=True, check=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
