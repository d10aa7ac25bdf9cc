"""The POSIX sh script that does a shepherd's work on another engine's worker.

It carries out the order that a local attempt would get, with holes for what only the worker knows.
`wrapper.sh` is the part that all batches share, and `traces.py` reads what it leaves.

An engine runs `/bin/sh SCRIPT INDEX`, where INDEX is the attempt's place in its batch, from 0. Without the
argument it is `SLURM_ARRAY_TASK_ID`, or 0. The engine should pass on none of the route's variables. TERM or
USR2 to the wrapper stops the job as `qdel` would, TSTP suspends it and CONT resumes it. Without a shared file
system, the job runs in the directory and with the streams that the engine gives the wrapper.
"""

from __future__ import annotations

import dataclasses
import os
import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gridherd.dialects.gridengine.launch import make_order
from gridherd.dialects.htcondor.launch import ProcLaunch
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.model.attempts import Attempt
from gridherd.model.hosts import HostFacts
from gridherd.model.resources import GPU
from gridherd.model.settings import Route
from gridherd.routes.engine import Batch, Rejected
from gridherd.routes.wrapper_text import HERE, HOST, NHOSTS, ROOT, Code, Word, factor, line, quote
from gridherd.shepherd.protocol import JOB_PID, scratch_root
from gridherd.wire.home import MASTER_VARIABLE

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Command, Order

SCRIPT = "gridherd-wrapper.sh"
JOB_SCRIPT = "gridherd-script"
# Names that a shell cannot hold, or does not pass on as they are. `env` sets those.
_PLAIN_NAME = re.compile(
    r"(?!gh_|BASH|COMP_|HIST|LC_|(_|DIRSTACK|EPOCH\w+|E?UID|FUNCNAME|GROUPS|IFS|LANG|LINENO|MAILCHECK|OPT\w+|"
    r"PIPESTATUS|POSIXLY_CORRECT|PPID|PS\d|S?RANDOM|SECONDS|SHELLOPTS|SHLVL)\Z)[A-Za-z_]\w*",
    re.ASCII,
)
# Where the engine sets one of these, its value stays.
_ENGINES = ("SLURM", "_CONDOR_", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
# The option of `ulimit`, and its unit.
_ULIMITS = {
    "RLIMIT_CORE": ("-c", 512),
    "RLIMIT_CPU": ("-t", 1),
    "RLIMIT_FSIZE": ("-f", 512),
    "RLIMIT_STACK": ("-s", 1024),
}
_NEED_A_SANDBOX = {"TransferInput": "transfer_input_files", "TransferOutputRemaps": "transfer_output_remaps"}


def compose_wrapper(batch: Batch, route: Route) -> dict[str, str]:
    """The files that the worker needs, by name. They hold the job's secrets. Raises `Rejected`."""
    spec = batch.job.spec
    hosts = sorted({*spec.stdin, *spec.stdout, *spec.stderr, *spec.shell} - {""})
    try:
        variants = {
            (index, host): _code(batch, route, attempt, host)
            for index, attempt in enumerate(batch.attempts)
            for host in (*hosts, HOST)
        }
        own = f"{_settings(batch, route)}gh_job() {{\n{factor(variants)}}}\n"
        if b"\0" in os.fsencode(own):
            raise ValueError("an argument, a path or a variable holds a NUL")
    except ValueError as error:
        raise Rejected(str(error)) from None
    script = {} if spec.script is None else {JOB_SCRIPT: spec.script}
    return {SCRIPT: f"#!/bin/sh\n{own}\n{_common_part()}", **script}


def order_of(batch: Batch, route: Route, attempt: Attempt, host: str = HOST) -> Order:
    """Raises ValueError."""
    site = dataclasses.replace(batch.site, host=host, tmp=ROOT, script=f"{HERE}/{JOB_SCRIPT}")
    attempt = replace(attempt, grant=replace(attempt.grant, tmp=None))
    if attempt.proc:
        facts = HostFacts(attempt.host, attempt.grant.slots, 0, site.arch)
        return ProcLaunch(batch.job, attempt, site, facts, in_place=True).order(0, None)
    order = make_order(batch.job, attempt, site, 0, None)
    order["environment"] |= {"NHOSTS": NHOSTS, "NQUEUES": NHOSTS}
    if not route.shared_filesystem:
        order["environment"]["PWD"] = HERE
    return order


def _check_proc(ad: LaunchedAd) -> None:
    """Admission goes by `Requirements`, which an edit can leave without their clauses for these."""
    if ad.number("SuccessCheckpointExitCode") is not None:
        raise ValueError("this route cannot honour checkpoint_exit_code")
    # With IF_NEEDED, HTCondor too moves nothing on a shared file system.
    for attribute, key in _NEED_A_SANDBOX.items():
        if ad.text(attribute) and ad.text("ShouldTransferFiles").upper() == "YES":
            raise ValueError(f"this route runs a job in its initialdir, and cannot honour {key}")


def _settings(batch: Batch, route: Route) -> str:
    grant = batch.attempts[0].grant
    values = {
        "engine": route.engine.value,
        "shared": str(batch.directory) if route.shared_filesystem else "",
        "queue": grant.shares[0].queue,
        "attempts": str(len(batch.attempts)),
        "slots": str(grant.slots),
        "parallel": "yes" if grant.parallel else "",
        "gpus": f"SGE_HGR_{GPU}" if grant.routing and grant.routing.gpus_per_host else "",
        "tmp": grant.tmp or "",
        "master": os.uname().nodename,
        "contact": batch.site.cluster.route_contact(grant.shares[0].host),
    }
    return "".join(f"gh_{name}={quote(value)}\n" for name, value in values.items())


def _code(batch: Batch, route: Route, attempt: Attempt, host: str) -> Code:
    if attempt.proc:
        _check_proc(LaunchedAd.of(batch.job, attempt))
    order = order_of(batch, route, attempt, host)
    plan = order.get("proc")
    values = {
        "directory": order["directory"],
        "scratch": order["scratch"],
        "steps": " ".join(order["commands"]),
        "soft": order["soft_limit"] or "",
        "hard": order["hard_limit"] or "",
        "grace": order["grace"],
        "epilogue": order["epilogue_limit"],
        "warning": plan["signals"]["remove"] if plan else "USR2" if order["warn_before_kill"] else "",
        "proc": "yes" if plan else "",
    }
    code: Code = [piece for name, v in values.items() for piece in (f"  gh_{name}=", Word(str(v)), "\n")]
    code += ["  gh_files() {\n", *line("  :")]
    for name, text in plan["ads"].items() if plan else ():
        code += line(f'  printf "%s\\n" >"$gh_scratch"/{name}', *text.split("\n")[:-1])
    code += ["  }\n", *_environment("gh_environment", order["environment"])]
    for step, command in order["commands"].items():
        code += _step(step, command)
    # A wrapper has a directory of its own, where a shepherd has one for all its jobs.
    root = scratch_root(ROOT, 0)
    return [Word(p.text.replace(root, ROOT)) if isinstance(p, Word) and ROOT in p.text else p for p in code]


def _environment(function: str, variables: dict[str, str]) -> Code:
    """A function that sets the variables and runs its arguments. Others can read a command's arguments."""
    code: Code = [f"  {function}() {{\n"]
    odd = []
    is_from_slurm_job = "SLURM_JOB_ID" in variables
    for name, value in (variables | {MASTER_VARIABLE: os.uname().nodename}).items():
        if is_from_slurm_job and name.startswith("SLURM") and name != "SLURM_CONF":
            continue
        if export := _export(name, value):
            code += export
        else:
            odd.append(f"{name}={value}")
    return [*code, *line("  gh_execute", len(odd), *odd)[:-1], ' "$@"\n  }\n']


# The tasks of an array share nearly all their variables.
@lru_cache(1024)
def _export(name: str, value: str) -> tuple[str, Word, str] | None:
    guard = f'[ "${{{name}+set}}" ] || ' if name.startswith(_ENGINES) else ""
    return (f"    {guard}export {name}=", Word(value), "\n") if _PLAIN_NAME.fullmatch(name) else None


def _step(step: str, command: Command) -> Code:
    own = command.get("environment")
    function = f"gh_environment_of_{step}" if own else "gh_environment"
    code: Code = [*(_environment(function, own) if own else ()), f"  gh_step_{step}() {{\n"]
    for number, stream in enumerate(command["streams"]):
        mode = "merge" if number == 2 and command["merge"] else "empty" if stream.get("truncate") else "keep"
        code += line(f"  gh_stream {number} {mode}", stream["path"], stream["name"], stream["variable"])
    for name, limits in sorted(command.get("rlimits", {}).items()):
        option, unit = _ULIMITS[name]
        code += line(f"  gh_limit {option}", *(_in_units(limit, unit) for limit in limits))
    if niceness := command.get("niceness"):
        code += [f"    gh_niceness={niceness}\n"]
    # Only a checkpoint's commands can name the job's pid, and routes have none.
    argv = ["0" if word == JOB_PID else word for word in command["argv"]]
    return [*code, *line(f"  {function}", *argv), "  }\n"]


def _in_units(limit: float | None, unit: int) -> str:
    return "" if limit is None or limit >= 2**63 else str(int(limit) // unit)


@cache
def _common_part() -> str:
    return files(__package__).joinpath("wrapper.sh").read_text()
