"""What 100,000 waiting procs with a policy cost the master's core, in processor time on a fake clock."""

import time

from harness import say, seconds

from gridherd.classad import parse
from gridherd.core.admission import Submit, on_submit
from gridherd.core.condor import queue_control
from gridherd.core.dispatch import on_tick
from gridherd.core.hosts import on_host_joined
from gridherd.core.restore import restore
from gridherd.core.state import State
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.model.changes import Stored
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.hosts import Hello, HostFacts
from gridherd.model.spec import Identity, Origin
from gridherd.spool.batch import to_batch

PROCS, START, WATCHED = 100_000, 1e9, 300
OWNER = Identity(1000, "user", 1000, "users")
COMMON = {
    "Cmd": '"/bin/true"',
    "ImageSize": "100",
    "DiskUsage": "100",
    "RequestDisk": "DiskUsage",
    "RequestMemory": "ifThenElse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024)",
    "Requirements": 'Licensed && TARGET.OpSys == "LINUX" && Disk >= RequestDisk && Memory >= RequestMemory',
}
POLICIES = {
    "one deadline": "JobStatus == 1 && time() - QDate > 86400",
    "a deadline each": "time() - QDate > 86400 + ProcId",
    "not linear": "(time() - QDate) % 100000 > 86400",
    "not linear, each its own": "(time() - QDate) % 900000 > 86400 + ProcId",
}


def run_until(state: State, now: float, end: float) -> float:
    """Return the longest turn."""
    longest = 0.0
    while now <= end:
        began = time.process_time()
        due = on_tick(state, now)
        to_batch(state.take_changes())
        longest, now = max(longest, time.process_time() - began), max(due, now)
    return longest


def measure(name: str, policy: str, clusters: int) -> None:
    state, size = restore(Stored(), START), PROCS // clusters
    on_host_joined(state, Hello(HostFacts("node", 8, 2**34, "lx-amd64", disk=2**40), 0, "boot"), START)
    common = {name: parse(text).text for name, text in (COMMON | {"PeriodicRemove": policy}).items()}
    spec = spec_of(ProcAds(size, common, {"Args": tuple(f'"{n}"' for n in range(size))}), Origin("node"))

    def submit() -> None:
        for key in range(clusters):
            on_submit(state, Submit(spec, OWNER, str(key)), START)
            state.take_changes()
        run_until(state, START, START)

    def hold() -> None:
        for job in state.queue():
            queue_control.on_hold(
                state, job, job.queued, HoldReason("held", HoldCode.USER_REQUEST), OWNER, START
            )
        to_batch(state.take_changes())

    admitted, began = seconds(submit, clock=time.process_time), time.process_time()
    longest = run_until(state, START, START + WATCHED)
    share = (time.process_time() - began) / WATCHED
    held = seconds(hold, clock=time.process_time)
    say(
        f"{name}, in {clusters:,} clusters",
        f"admitted in {admitted:5.2f} s, then {share:6.2%} of a core,"
        f" longest turn {longest * 1e3:4.0f} ms; all held in {held:4.2f} s",
    )


if __name__ == "__main__":
    for name, policy in POLICIES.items():
        measure(name, policy, 1)
    measure("one deadline", POLICIES["one deadline"], PROCS)
