"""What a request asks of hosts: processes, cpus, memory, time and platform."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gridherd.classad import quote
from gridherd.dialects.gram.attributes import Attributes
from gridherd.dialects.gram.errors import MAX_COUNT, Code
from gridherd.model.condor.procs import Status
from gridherd.model.settings import SitePolicy


class Layout(NamedTuple):
    procs: int
    # None unless it is an MPI job.
    nodes: int | None
    cpus: int


def layout_of(given: Attributes, site: SitePolicy) -> Layout:
    count = given.number("count", Code.INVALID_COUNT, most=MAX_COUNT) or 1
    hosts = given.number("host_count", Code.INVALID_HOST_COUNT, most=MAX_COUNT)
    cpus = given.number("xcount", Code.RSL_SCHEDULER_SPECIFIC, most=MAX_COUNT) or 1
    match kind := (given.word("job_type") or "multiple").lower():
        case "single":
            # It starts the other processes itself.
            return Layout(1, None, count * cpus)
        case "multiple" if hosts and hosts < count:
            detail = "only job_type mpi can keep its processes to fewer hosts than count"
            raise given.error("host_count", detail, Code.INVALID_HOST_COUNT)
        case "multiple":
            return Layout(count, None, cpus)
        case "mpi" if site.mpi_script:
            return Layout(1, hosts or count, math.ceil(count / (hosts or count)) * cpus)
        case "mpi":
            raise given.error("job_type", "mpi needs the site's mpi_script", Code.JOB_TYPE_NOT_SUPPORTED)
        case "condor":
            detail = "condor stands for the standard universe, which HTCondor no longer has; use single"
            raise given.error("job_type", detail, Code.JOB_TYPE_NOT_SUPPORTED)
    raise given.error("job_type", f"{kind!r} is not single, multiple or mpi", Code.INVALID_JOB_TYPE)


def demands(given: Attributes) -> dict[str, str]:
    """Attributes of the ad. RSL counts in megabytes and minutes, and 0 sets no bound."""
    least = given.number("min_memory", Code.INVALID_MIN_MEMORY, 0) or 0
    if 0 < (most := _most_memory(given)) < least:
        raise given.error("max_memory", "it is less than min_memory", Code.INVALID_MAX_MEMORY)
    walls = (
        given.number("max_wall_time", Code.INVALID_MAX_WALL_TIME, 0),
        given.number("max_time", Code.INVALID_MAX_TIME, 0),
    )
    wall = 60 * min(filter(None, walls), default=0)
    too_long = f"(JobStatus == {Status.RUNNING.value} && time() - EnteredCurrentStatus > {wall})"
    found = {
        "RequestMemory": most or least,
        "maxRunTime": wall,
        "PeriodicRemove": " || ".join(filter(None, (too_long * bool(wall), overuse(given)))),
        "Requirements": " && ".join([*_platform(given), *([f"TARGET.Memory >= {least}"] if least else [])]),
    }
    return {name: str(value) for name, value in found.items() if value}


def overuse(given: Attributes) -> str:
    limits = {"RemoteUserCpu + RemoteSysCpu": _cpu_seconds(given), "MemoryUsage": _most_memory(given)}
    return " || ".join(f"({used} > {limit})" for used, limit in limits.items() if limit)


def process_limits(given: Attributes, layout: Layout) -> tuple[tuple[str, str], ...]:
    """gridherd's hosts report CPU time only when a proc has ended, so there the kernel must stop it."""
    for_each_slot = math.ceil(_cpu_seconds(given) / layout.cpus)
    return (("h_cpu", str(for_each_slot)),) if for_each_slot else ()


def _most_memory(given: Attributes) -> int:
    return given.number("max_memory", Code.INVALID_MAX_MEMORY, 0) or 0


def _cpu_seconds(given: Attributes) -> int:
    return 60 * (given.number("max_cpu_time", Code.INVALID_MAX_CPU_TIME, 0) or 0)


def _platform(given: Attributes) -> Iterator[str]:
    for name, attribute in ("condor_os", "OpSys"), ("condor_arch", "Arch"):
        if words := given.words(name):
            yield "(" + " || ".join(f"TARGET.{attribute} == {quote(word)}" for word in words) + ")"
