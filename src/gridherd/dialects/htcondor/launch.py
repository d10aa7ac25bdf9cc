"""How a proc starts, by its ad. No shell takes part."""

from __future__ import annotations

import os.path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gridherd.classad import Value, unparse
from gridherd.dialects.gridengine import root
from gridherd.dialects.gridengine.environment import Site, device_variables, job_environment
from gridherd.dialects.gridengine.procedures import procedure, signal_number
from gridherd.dialects.htcondor.files import JOB_AD, MACHINE_AD, SAFE_NAMES, ProcFiles
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.dialects.htcondor.quoting import arguments_in, environment_in
from gridherd.dialects.launching import STOP_PROCEDURE_SECONDS, confined, to_order
from gridherd.dialects.site_launch import under_terms
from gridherd.model.attempts import Attempt
from gridherd.model.condor.host_ad import host_ad
from gridherd.model.condor.job_attributes import slot_name
from gridherd.model.grid import GRID_JOB_VARIABLE
from gridherd.model.hosts import HostFacts
from gridherd.model.jobs import Submission
from gridherd.model.resources import GPU
from gridherd.shepherd.protocol import scratch_root
from gridherd.wire.frames import to_bytes

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Command, Order, ProcPlan, Recipe, Step

# HTCondor's default for `MachineMaxVacateTime`.
VACATE_SECONDS = 600
_LONGEST_PATH = 4096
_STREAMS = "In", "Out", "Err"
_THREAD_COUNTS = (
    "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS "
    "OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS TF_LOOP_PARALLEL_ITERATIONS "
    "TF_NUM_THREADS"
).split()
_CACHES = "APPTAINER_CACHEDIR", "SINGULARITY_CACHEDIR"


class ProcLaunch:
    def __init__(
        self, job: Submission, attempt: Attempt, site: Site, facts: HostFacts, *, in_place: bool = False
    ) -> None:
        """Raises ValueError if the ad cannot be run. `in_place` rules out a sandbox."""
        self._job, self._attempt, self._site = job, attempt, site
        self._ad = ad = LaunchedAd.of(job, attempt)
        self._machine = host_ad(facts, attempt.machine)
        self._files = ProcFiles(ad)
        domain = self._machine.get("filesystemdomain")
        file_system = str(domain.constant if domain else "")
        self._is_sandboxed = not in_place and self._files.needs_sandbox(file_system)
        self._arguments = arguments_in(ad.text)
        self._variables = job.spec.terms.variables(environment_in(ad.text))
        self._signals = {
            "vacate": (usual := self._signal("KillSig") or signal_number("TERM")),
            "remove": self._signal("RemoveKillSig") or usual,
            "hold": self._signal("HoldKillSig") or usual,
        }
        pe, share = attempt.grant.parallel, attempt.grant.shares[0]
        self._cpus = pe.node_slots if pe and pe.node_slots else max(share.slots, 1)
        # The whole attempt is also the first of the nodes that divide its share.
        self._devices = {name: all[:: share.slots // self._cpus] for name, all in share.devices.items()}
        self._ads = {JOB_AD: ad.written(), MACHINE_AD: self._machine_ad()}
        # JSON can spell text that no bytes stand for.
        to_bytes("".join(self._ads.values()))

    def order(self, brand: int, lease_ends: float | None) -> Order:
        attempt, grant, ad = self._attempt, self._attempt.grant, self._ad
        tmp = grant.tmp or self._site.tmp
        scratch = f"{scratch_root(tmp, brand)}/dir_{self._job.id}.{ad.proc_id}"
        directory = scratch if self._is_sandboxed else self._files.iwd
        vacate = ad.number("JobMaxVacateTime")
        vacate = ad.number("KillSigTimeout") if vacate is None else vacate
        if vacate and self._job.spec.terms.max_run_time:
            # Otherwise a job could ignore its removal for as long as it liked.
            vacate = min(vacate, VACATE_SECONDS)
        recipe: Recipe = {
            "commands": self._steps(directory, scratch),
            "checkpointing": None,
            "environment": self._environment(directory, scratch),
            "directory": directory,
            "tmp": tmp,
            "scratch": scratch,
            "epilogue_limit": STOP_PROCEDURE_SECONDS,
            "grace": VACATE_SECONDS if vacate is None else max(vacate, 0),
            "warn_before_kill": True,
            "proc": self._plan(scratch),
        }
        return to_order(recipe, attempt, lease_ends)

    def _plan(self, scratch: str) -> ProcPlan:
        attempt, code = self._attempt, self._ad.number("SuccessCheckpointExitCode")
        plan: ProcPlan = {
            "signals": self._signals,
            "ads": self._ads,
            "paths": [self._files.own_path(name)[:_LONGEST_PATH] for name in _STREAMS],
            "checkpoint_code": None if code is None else int(code),
        }
        if self._is_sandboxed:
            sides = self._job.spec.origin.host, slot_name(attempt)
            plan["sandbox"] = self._files.sandbox(
                scratch, self._site.cluster.path, *sides, attempt.id.number > 1
            )
        return plan

    def _signal(self, name: str) -> int | None:
        found = self._ad.text(name) or self._ad.number(name)
        try:
            return signal_number(str(found)) if found else None
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def _machine_ad(self) -> str:
        """As of a slot, it tells what this proc was given."""
        gpus = self._devices.get(GPU, ())
        own: dict[str, Value] = {"Name": slot_name(self._attempt), "Cpus": self._cpus, "GPUs": len(gpus)}
        own |= {name: int(n) for name in ("Memory", "Disk") if (n := self._ad.number(f"Request{name}"))}
        own |= {"AssignedGPUs": ",".join(gpus)} if gpus else {}
        texts = self._machine.texts | {name: unparse(value) for name, value in own.items()}
        return "".join(f"{name} = {text}\n" for name, text in texts.items())

    def _steps(self, directory: str, scratch: str) -> dict[Step, Command]:
        grant, pe = self._attempt.grant, self._attempt.grant.parallel
        find = self._files.sandbox_name if self._is_sandboxed else self._files.own_path
        program, *paths = (os.path.join(directory, find(name)) for name in ("Cmd", *_STREAMS))

        def of_site(text: str | None) -> Command | None:
            if not text:
                return None
            variables = self._grid_engine_variables(directory, scratch)
            command = _command(procedure(text, variables, {}), [os.devnull, *paths[1:]])
            command["streams"][1]["variable"] = "SGE_STDOUT_PATH"
            command["streams"][2]["variable"] = "SGE_STDERR_PATH"
            command["environment"] = variables
            return command

        script = [pe.mpi_script] if pe and pe.mpi_script else []
        argv = under_terms(
            self._job.spec, [*script, program, *self._arguments], self._variables, self._files.iwd
        )
        wanted: dict[Step, Command | None] = {
            "prolog": of_site(grant.prolog),
            "before": of_site(pe.start if pe else None),
            "job": confined(_command(argv, paths), grant.limits),
            "after": of_site(pe.stop if pe else None),
            "epilog": of_site(grant.epilog),
        }
        steps = {step: command for step, command in wanted.items() if command}
        # What a checkpointed program has printed so far stays.
        for stream in () if self._ad.proc.runs.checkpoints else next(iter(steps.values()))["streams"]:
            stream["truncate"] = (
                os.path.basename(stream["path"]) not in SAFE_NAMES.values() or not self._is_sandboxed
            )
        return steps

    def _environment(self, directory: str, scratch: str) -> dict[str, str]:
        site, pe = self._site, self._attempt.grant.parallel
        variables = dict.fromkeys(_THREAD_COUNTS, str(self._cpus)) | dict.fromkeys(_CACHES, scratch)
        if pe and self._job.spec.gram and not self._attempt.part:
            # Its program is the MPI script, which may start all ranks from here.
            variables |= self._grid_engine_variables(directory, scratch)
        variables |= (
            self._grid_engine_variables(directory, scratch) if pe and pe.mpi_script else self._variables
        )
        variables |= {n: v for n, v in device_variables(self._devices).items() if n.startswith("CUDA_")}
        if pe:
            variables["_CONDOR_PROCNO"] = str(self._attempt.id.part)
            variables["_CONDOR_NPROCS"] = str(int(self._ad.number("MinHosts") or 1))
        if self._job.spec.grid_identity:
            variables[GRID_JOB_VARIABLE] = str(self._job.id)
        return variables | {
            **dict.fromkeys(("TEMP", "TMP", "TMPDIR"), scratch),
            "BATCH_SYSTEM": "HTCondor",
            "GRIDHERD_HOME": site.cluster.path,
            "_CONDOR_BIN": root.commands_directory(site.cluster, site.arch),
            "_CONDOR_JOB_AD": f"{scratch}/{JOB_AD}",
            "_CONDOR_JOB_IWD": directory,
            "_CONDOR_JOB_PIDS": "",
            "_CONDOR_MACHINE_AD": f"{scratch}/{MACHINE_AD}",
            "_CONDOR_SCRATCH_DIR": scratch,
            "_CONDOR_SLOT": slot_name(self._attempt).partition("@")[0],
        }

    def _grid_engine_variables(self, directory: str, scratch: str) -> dict[str, str]:
        """For the site's procedures and its MPI script, which serve jobs of both kinds."""
        job = replace(self._job, spec=replace(self._job.spec, environment=self._variables))
        return job_environment(job, self._attempt, self._site, directory, scratch)


def _command(argv: list[str], paths: list[str]) -> Command:
    return {
        "argv": argv,
        "streams": [{"path": path, "name": "", "variable": ""} for path in paths],
        "merge": False,
    }
