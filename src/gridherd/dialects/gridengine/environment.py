"""The variables that a job sees."""

import os.path
from dataclasses import dataclass

from gridherd.dialects.gridengine import parallel, root
from gridherd.model.accounting import DEFAULT_ACCOUNT
from gridherd.model.attempts import Attempt
from gridherd.model.jobs import Submission
from gridherd.model.resources import GPU
from gridherd.model.spec import HostPaths, JobSpec
from gridherd.wire.home import Home

# With `-V` inside a job, these would tell the new job of the old one.
_ANOTHER_JOBS = frozenset(
    "PE PE_HOSTFILE SGE_CWD_PATH OLDPWD FIRST_HOST LAST_HOST SGE_CKPT_DIR SGE_CKPT_ENV".split()
)


@dataclass(frozen=True, slots=True)
class Site:
    """What the host adds to a job."""

    cluster: Home
    host: str
    arch: str
    tmp: str
    user_home: str
    user_shell: str
    # The command that stands between an interactive job and its user.
    starter: tuple[str, ...] = ()
    # Where the job's script lies, if not in the host's directory.
    script: str = ""

    def script_path(self, job: int) -> str:
        return self.script or f"{self.cluster.host(self.host)}/job_scripts/{job}"

    def choose(self, paths: HostPaths) -> str:
        return paths.get(self.host) or paths.get("", "")


def job_environment(
    job: Submission, attempt: Attempt, site: Site, directory: str, scratch: str
) -> dict[str, str]:
    spec, shares = job.spec, attempt.grant.shares
    commands = root.commands_directory(site.cluster, site.arch)
    own = spec.terms.variables(spec.environment)
    path = own.get("PATH") or f"{commands}:/usr/local/bin:/bin:/usr/bin"
    environment = {
        name: value
        for name, value in own.items()
        if name not in _ANOTHER_JOBS and not name.startswith("SGE_HGR_")
    }
    environment |= {f"SGE_O_{name}": value for name, value in spec.origin.variables.items()}
    environment |= root.variables(site.cluster, site.arch) | _task_variables(spec, attempt.id.task)
    environment |= device_variables(shares[0].devices) | _history_variables(attempt)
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
        "NSLOTS": spec.environment["NSLOTS"] if attempt.part else str(attempt.grant.slots),
        "PATH": f"{scratch}:{path}",
        "PWD": directory,
        "QUEUE": shares[0].queue,
        "REQNAME": spec.name,
        "REQUEST": spec.name,
        "SGE_ACCOUNT": spec.account or DEFAULT_ACCOUNT,
        "SGE_BINARY_PATH": commands,
        "SGE_JOB_SPOOL_DIR": os.path.dirname(scratch),
        "SGE_O_HOST": spec.origin.host,
        "SGE_O_WORKDIR": spec.origin.directory,
        "SHELL": site.choose(spec.shell) or site.user_shell,
        "TMP": scratch,
        "TMPDIR": scratch,
        "USER": job.owner.user,
    }


def _task_variables(spec: JobSpec, task: int) -> dict[str, str]:
    names = "SGE_TASK_ID", "SGE_TASK_FIRST", "SGE_TASK_LAST", "SGE_TASK_STEPSIZE"
    if not spec.array:
        return dict.fromkeys(names, "undefined")
    return dict(zip(names, map(str, (task, spec.array.first, spec.array.last, spec.array.step)), strict=True))


def device_variables(devices: dict[str, tuple[str, ...]]) -> dict[str, str]:
    variables = {f"SGE_HGR_{resource}": " ".join(names) for resource, names in devices.items() if names}
    if GPU in devices:
        # Without the second, CUDA numbers devices by speed, and not as NVML does.
        variables |= {"CUDA_VISIBLE_DEVICES": ",".join(devices[GPU]), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    return variables


def _history_variables(attempt: Attempt) -> dict[str, str]:
    legacy = attempt.legacy
    variables = {
        "RESTARTED": str(legacy.restart_code if attempt.classic_restarted else attempt.restarts),
        "SGE_CKPT_COUNT": str(legacy.checkpoints),
    }
    if legacy.first_host and legacy.last_host:
        variables |= {"FIRST_HOST": legacy.first_host, "LAST_HOST": legacy.last_host}
    if how := attempt.grant.checkpointing:
        variables |= {"SGE_CKPT_DIR": how.directory, "SGE_CKPT_ENV": how.name}
    return variables
