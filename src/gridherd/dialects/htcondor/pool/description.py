"""The submit description of one batch: a cluster with a proc for each attempt, in their order."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gridherd.classad import is_name, quote
from gridherd.dialects.htcondor.pool.literals import exact, expression
from gridherd.dialects.htcondor.pool.procs import passed_on
from gridherd.dialects.htcondor.pool.site import clauses_of_wrapped, lines_of_wrapped, shunning
from gridherd.model.attempts import Attempt, Grant
from gridherd.model.condor.job_attributes import MIB
from gridherd.model.condor.procs import Universe
from gridherd.model.jobs import Submission
from gridherd.model.settings import Route

TAG = "GridherdTag"
LOG = "events.log"

# For the wrapper to note how the job ended, once that has had its grace.
_WRAPPERS_SECONDS = 10
# The route itself removes one that has begun and is idle again. A `periodic_remove` for that would also
# take a parallel job as it completes.
_NOT_BEGUN = "(MY.NumJobStarts ?: 0) == 0"
_NUMBER = re.compile(r"\d+(?:\.\d+)?", re.ASCII)
_DIRECTIVE = re.compile(r"\s*(\+?[\w.]+)\s*=(.*(?<!\\))", re.ASCII)
_OURS = frozenset(
    "executable arguments universe machine_count initialdir log log_xml input output error hold "
    "on_exit_remove max_retries retry_until leave_in_queue max_idle max_materialize".split()
)

Lines = dict[str, str]


class Carried(NamedTuple):
    """The files of an attempt whose worker shares none, by their paths on this side."""

    directory: str
    inputs: Sequence[str]
    streams: Sequence[str]
    # What the wrapper leaves in the sandbox for the route. It goes beside the wrapper.
    result: str


def describe_wrapped(
    tag: str,
    job: Submission,
    attempts: Sequence[Attempt],
    route: Route,
    wrapper: Path,
    carried: Sequence[Carried],
) -> str:
    """For a job from `qsub`. `carried` is empty on a shared file system. Raises ValueError."""
    grant = attempts[0].grant
    nodes, cpus = _layout(grant)
    lines = {
        "executable": "/bin/sh",
        "transfer_executable": "false",
        "should_transfer_files": "YES" if carried else "NO",
        "request_cpus": str(cpus),
        "job_max_vacate_time": str(math.ceil(grant.limits.grace) + _WRAPPERS_SECONDS),
        "arguments": f"{wrapper.name} $(Process)",
        "MY.JobBatchName": exact(job.spec.name),
    }
    if carried and nodes > 1:
        raise ValueError("a job on several nodes needs a route with a shared file system")
    if carried:
        lines |= _columns([_transfers(each, wrapper) for each in carried])
    else:
        lines["error"] = "$(Process).$(Node).err" if nodes > 1 else "$(Process).err"
    if grant.routing and (memory := grant.routing.memory_per_slot):
        lines["request_memory"] = str(math.ceil(memory * cpus / MIB))
    if grant.routing and (gpus := grant.routing.gpus_per_host):
        lines["request_gpus"] = str(gpus)
    asked, clauses = _asked(grant, cpus)
    site, site_clauses = of_route(route)
    lines |= lines_of_wrapped(job)
    clauses += [*clauses_of_wrapped(job), *shunning(attempts)]
    required = {"requirements": " && ".join([*clauses, *site_clauses, _NOT_BEGUN])}
    return _written(
        _universe(nodes if nodes > 1 else None) | site | lines | asked | required, tag, job, len(attempts)
    )


def describe_procs(tag: str, job: Submission, attempts: Sequence[Attempt], route: Route) -> str:
    """For an HTCondor cluster, which runs with no wrapper. Raises ValueError."""
    assert job.spec.ads
    ads, grant, first = job.spec.ads, attempts[0].grant, attempts[0].id.task - 1
    asked, clauses = _asked(grant, 1)
    site, site_clauses = of_route(route)
    clauses += shunning(attempts)
    procs = [{name: expression(text) for name, text in passed_on(job, each).items()} for each in attempts]
    for proc in procs:
        # Set as an attribute, it gets none of the clauses that `condor_submit` adds for its own machine.
        own = next((proc.pop(name) for name in list(proc) if name.lower() == "requirements"), "true")
        proc["Requirements"] = " && ".join([f"({own})", *clauses, *site_clauses, _NOT_BEGUN])
    is_parallel = ads.text("JobUniverse", first) == str(Universe.PARALLEL.value)
    lines = _universe(int(ads.text("MinHosts", first) or 1) if is_parallel else None)
    # `MY.Cmd` takes its place, and is not looked for on this machine.
    lines |= {"executable": "none", "transfer_executable": "false"}
    return _written(lines | site | dict(_columns(procs)) | asked, tag, job, len(attempts))


def _transfers(carried: Carried, wrapper: Path) -> dict[str, str]:
    inputs = [str(wrapper), *carried.inputs]
    if any("," in path for path in inputs):
        raise ValueError(f"HTCondor cannot transfer files from a path with a comma: {wrapper.parent}")
    target = re.sub(r"[\\;=]", r"\\\g<0>", str(wrapper.with_name(carried.result)))
    found = {
        "Iwd": exact(carried.directory),
        # Without these, HTCondor may bring a stream back to the wrong directory.
        "StreamOut": "false",
        "StreamErr": "false",
        "TransferInput": exact(",".join(inputs)),
        "TransferOutputRemaps": exact(f"{carried.result}={target}"),
    }
    for name, path in zip(("In", "Out", "Err"), carried.streams, strict=True):
        found |= {name: exact(path), f"Transfer{name}": str(path != os.devnull).lower()}
    return found


def _universe(nodes: int | None) -> Lines:
    return {"universe": "parallel", "machine_count": str(nodes)} if nodes else {"universe": "vanilla"}


def _layout(grant: Grant) -> tuple[int, int]:
    """Its nodes, and the cpus of each."""
    each = min((grant.routing.per_host if grant.routing else None) or 1, grant.slots)
    if grant.slots % each:
        raise ValueError(f"HTCondor cannot divide {grant.slots} slots into nodes of {each}")
    return grant.slots // each, each


def _asked(grant: Grant, cpus: int) -> tuple[Lines, list[str]]:
    """What `-l` asks for beyond amounts: commands, and clauses of its requirements."""
    lines, clauses = {}, []
    if (seconds := grant.limits.hard_time) is not None:
        lines["allowed_execute_duration"] = str(math.ceil(seconds))
    if grant.routing and grant.routing.exclusive:
        lines["MY.RequestCpus"] = f"max({{ {cpus}, TARGET.TotalCpus ?: {cpus} }})"
        clauses.append("TARGET.Cpus >= MY.RequestCpus")
    for name, value in grant.routing.resources if grant.routing else ():
        is_number = bool(_NUMBER.fullmatch(value))
        literal = value if is_number or value.lower() in ("true", "false") else exact(value)
        if not is_name(bare := re.sub(r"\A(?:\+|request_)", "", name)):
            raise ValueError(f"{quote(name)} is not a name that HTCondor could give a resource")
        if name.startswith("+"):
            lines[f"MY.{bare}"] = literal
        elif name != bare:
            lines[name] = literal
        else:
            clauses.append(f"TARGET.{name} {'>=' if is_number else '=='} {literal}")
    return lines, clauses


def of_route(route: Route) -> tuple[Lines, list[str]]:
    """The route's account and directives. What a job itself asks for comes later, and so wins."""
    lines, clauses = {"accounting_group": route.account} if route.account else {}, []
    for directive in route.directives:
        if not (found := _DIRECTIVE.fullmatch(directive)):
            raise ValueError(
                f"the route's directive {quote(directive)} is not one line of the form NAME = VALUE"
            )
        name, value = found[1].replace("+", "MY."), found[2].strip()
        if name.lower() in _OURS:
            raise ValueError(f"the route's directives cannot set {name}")
        if name.lower().removeprefix("my.") == "requirements":
            clauses.append(f"({value})")
        else:
            lines[name] = value
    return lines, clauses


def _columns(procs: list[dict[str, str]]) -> Iterator[tuple[str, str]]:
    """What differs between procs is a macro for each, as HTCondor deprecates a second `queue`."""
    by_key = [{name.lower(): text for name, text in proc.items()} for proc in procs]
    for key, name in {name.lower(): name for proc in procs for name in proc}.items():
        column = [proc.get(key, "undefined") for proc in by_key]
        if len(set(column)) == 1:
            yield f"MY.{name}", column[0]
        else:
            yield from ((f"of_{index}_{key}", text) for index, text in enumerate(column))
            yield f"MY.{name}", f"$(of_$(Process)_{key})"


def _written(lines: Lines, tag: str, job: Submission, count: int) -> str:
    ours = {
        "log": LOG,
        f"MY.{TAG}": exact(tag),
        "MY.GridherdJob": str(job.id),
    }
    return (
        "".join(f"{name} = {value}\n" for name, value in (*lines.items(), *ours.items())) + f"queue {count}\n"
    )
