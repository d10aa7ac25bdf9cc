"""How a job starts: its command line, its environment and the names of its output files."""

from __future__ import annotations

import os.path
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gridherd.dialects.gridengine import parallel, root
from gridherd.dialects.gridengine.script import interpreter
from gridherd.model.attempts import Attempt
from gridherd.model.jobs import Submission
from gridherd.model.resources import GPU
from gridherd.model.spec import HostPaths, JobSpec
from gridherd.shepherd.protocol import scratch_root
from gridherd.wire.home import Home

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Command, Order, Step, Stream

_PLACEHOLDER = re.compile(r"^~(?=/|\Z)|\$(HOME|USER|JOB_ID|JOB_NAME|HOSTNAME|TASK_ID)")
# With `-V` inside a job, these would tell the new job of the old one.
_ANOTHER_JOBS = ("PE", "PE_HOSTFILE", "SGE_CWD_PATH", "OLDPWD")


@dataclass(frozen=True, slots=True)
class Site:
    """What the host adds to a job."""

    cluster: Home
    host: str
    arch: str
    tmp: str
    user_home: str
    user_shell: str

    def script_path(self, job: int) -> str:
        return f"{self.cluster.host(self.host)}/job_scripts/{job}"


def make_order(job: Submission, attempt: Attempt, site: Site, brand: int) -> Order:
    spec, task, grant = job.spec, attempt.id.task, attempt.grant
    placeholders = {
        "HOME": site.user_home,
        "USER": job.owner.user,
        "JOB_ID": str(job.id),
        "JOB_NAME": spec.name,
        "HOSTNAME": site.host,
        "TASK_ID": str(task if spec.array else 0),
    }

    def expand(path: str) -> str:
        return _PLACEHOLDER.sub(lambda match: placeholders[match[1] or "HOME"], path)

    directory = expand(spec.directory or "~")

    def stream(paths: HostPaths, name: str, variable: str) -> Stream:
        path = expand(_on_host(paths, site)) or name or os.devnull
        return {"path": os.path.join(directory, path), "name": name, "variable": variable}

    def command(argv: list[str], prefix: str) -> Command:
        number = f"{job.id}.{task}" if spec.array else job.id
        streams = [
            stream({} if prefix else spec.stdin, "", "SGE_STDIN_PATH"),
            stream(spec.stdout, f"{spec.name}.{prefix}o{number}", "SGE_STDOUT_PATH"),
            stream(spec.stderr, f"{spec.name}.{prefix}e{number}", "SGE_STDERR_PATH"),
        ]
        return {"argv": argv, "streams": streams}

    tmp = grant.tmp or site.tmp
    scratch = f"{scratch_root(tmp, brand)}/{job.id}.{task}.{grant.shares[0].queue}"
    environment = _environment(job, attempt, site, directory, scratch)
    commands: dict[Step, Command] = {}
    if grant.parallel and grant.parallel.start:
        commands["before"] = command(parallel.procedure(grant.parallel.start, environment), "p")
    commands["job"] = command(_argv(job, site), "")
    if grant.parallel and grant.parallel.stop:
        commands["after"] = command(parallel.procedure(grant.parallel.stop, environment), "p")
    return {
        "attempt": str(attempt.id),
        "commands": commands,
        "environment": environment,
        "directory": directory,
        "merge": spec.merge_stderr,
        "tmp": tmp,
        "scratch": scratch,
        "files": {parallel.HOST_FILE: parallel.host_file(grant)} if grant.parallel else {},
        "soft_limit": grant.limits.soft_time,
        "hard_limit": grant.limits.hard_time,
        "memory_limit": grant.limits.memory,
        "memory_name": grant.limits.memory_name,
        "grace": grant.limits.grace,
        "warn_before_kill": spec.warn_before_kill,
    }


def _on_host(paths: HostPaths, site: Site) -> str:
    return paths.get(site.host) or paths.get("", "")


def _argv(job: Submission, site: Site) -> list[str]:
    spec, shell = job.spec, _on_host(job.spec.shell, site)
    if spec.script is not None:
        # Naming the interpreter lets scripts run from a file system mounted `noexec`.
        program = [shell] if shell else interpreter(spec.script) or ["/bin/sh"]
        return [*program, site.script_path(job.id), *spec.arguments]
    if spec.through_shell:
        return [shell or "/bin/sh", "-c", " ".join((spec.command, *spec.arguments))]
    return [spec.command, *spec.arguments]


def _environment(
    job: Submission, attempt: Attempt, site: Site, directory: str, scratch: str
) -> dict[str, str]:
    spec, shares = job.spec, attempt.grant.shares
    commands = root.commands_directory(site.cluster, site.arch)
    path = spec.environment.get("PATH") or f"{commands}:/usr/local/bin:/bin:/usr/bin"
    environment = {
        name: value
        for name, value in spec.environment.items()
        if name not in _ANOTHER_JOBS and not name.startswith("SGE_HGR_")
    }
    environment |= {f"SGE_O_{name}": value for name, value in spec.origin.variables.items()}
    environment |= root.variables(site.cluster, site.arch) | _task_variables(spec, attempt.id.task)
    environment |= _device_variables(shares[0].devices)
    if pe := attempt.grant.parallel:
        environment |= {"PE": pe.name, "PE_HOSTFILE": f"{os.path.dirname(scratch)}/{parallel.HOST_FILE}"}
    if spec.directory:
        environment["SGE_CWD_PATH"] = directory
    return environment | {
        "ARC": site.arch,
        "ENVIRONMENT": "BATCH",
        "HOME": site.user_home,
        "HOSTNAME": site.host,
        "JOB_ID": str(job.id),
        "JOB_NAME": spec.name,
        "JOB_SCRIPT": spec.command if spec.script is None else site.script_path(job.id),
        "LOGNAME": job.owner.user,
        "NHOSTS": str(len({share.host for share in shares})),
        "NQUEUES": str(len(shares)),
        "NSLOTS": str(attempt.grant.slots),
        "PATH": f"{scratch}:{path}",
        "PWD": directory,
        "QUEUE": shares[0].queue,
        "REQNAME": spec.name,
        "REQUEST": spec.name,
        "RESTARTED": str(attempt.restarts),
        "SGE_ACCOUNT": spec.account or "sge",
        "SGE_BINARY_PATH": commands,
        "SGE_JOB_SPOOL_DIR": os.path.dirname(scratch),
        "SGE_O_HOST": spec.origin.host,
        "SGE_O_WORKDIR": spec.origin.directory,
        "SHELL": _on_host(spec.shell, site) or site.user_shell,
        "TMP": scratch,
        "TMPDIR": scratch,
        "USER": job.owner.user,
    }


def _task_variables(spec: JobSpec, task: int) -> dict[str, str]:
    names = "SGE_TASK_ID", "SGE_TASK_FIRST", "SGE_TASK_LAST", "SGE_TASK_STEPSIZE"
    if not spec.array:
        return dict.fromkeys(names, "undefined")
    return dict(zip(names, map(str, (task, spec.array.first, spec.array.last, spec.array.step)), strict=True))


def _device_variables(devices: dict[str, tuple[str, ...]]) -> dict[str, str]:
    variables = {f"SGE_HGR_{resource}": " ".join(names) for resource, names in devices.items() if names}
    if GPU in devices:
        # Without the second, CUDA numbers devices by speed, and not as NVML does.
        variables |= {"CUDA_VISIBLE_DEVICES": ",".join(devices[GPU]), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    return variables
