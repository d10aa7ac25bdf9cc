"""How to hand work to each system of the comparison. A job is a script whose output is dropped."""

import importlib.metadata
import re
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import run, status, submit_many

from gridherd import QsubScript

SLOTS, SIMULATED_HOSTS = 8, 1000


def version_from(*command: str) -> str:
    return str(re.findall(r"\d+\.\d+\.\d+", run(*command))[0])


class Xargs:
    """No scheduler, but the least that starting the jobs can cost."""

    def version(self) -> str:
        return version_from("xargs", "--version")

    def run(self, script: Path, count: int) -> None:
        run("xargs", f"-P{SLOTS}", "-n1", script, stdin="x\n" * count)


class System(ABC):
    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def submit(self, script: Path, count: int = 1) -> object:
        """One job, or an array."""

    def submit_separately(self, script: Path, count: int) -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(self.submit, [script] * count))

    @abstractmethod
    def is_empty(self) -> bool:
        """Whether every job has ended, besides those that can never run."""


class Commands(System):
    """A system that is driven through its commands, each of which fails if it does not do its work."""

    version_command: tuple[str, ...]
    show_command: tuple[str, ...]
    remove_command: tuple[str, ...]
    list_command: tuple[str, ...]

    @abstractmethod
    def submit(self, script: Path, count: int = 1, *, held: bool = False) -> str: ...

    def version(self) -> str:
        return version_from(*self.version_command)

    def show(self, job: str) -> None:
        assert job in run(*self.show_command, job)

    def remove(self, job: str) -> None:
        run(*self.remove_command, job)

    def is_empty(self) -> bool:
        return not run(*self.list_command)


class GridEngine(Commands):
    show_command, remove_command, list_command = ("qstat", "-j"), ("qdel",), ("qstat",)
    version_command = "qstat", "-help"
    OPTIONS = "-cwd", "-j", "y", "-o", "/dev/null"

    def submit(self, script: Path, count: int = 1, *, held: bool = False) -> str:
        flags = ["-h"] * held + ["-t", f"1-{count}"] * (count > 1)
        return run("qsub", "-terse", *self.OPTIONS, *flags, script).partition(".")[0]


class Slurm(Commands):
    show_command, remove_command, list_command = ("scontrol", "show", "job"), ("scancel",), ("squeue", "-h")
    version_command = "sbatch", "--version"

    def submit(self, script: Path, count: int = 1, *, held: bool = False) -> str:
        flags = ["-H"] * held + ["-a", f"1-{count}"] * (count > 1)
        return run("sbatch", "--parsable", "-o", "/dev/null", *flags, script)


class HTCondor(Commands):
    show_command, remove_command = ("condor_q", "-long"), ("condor_rm",)
    list_command, version_command = ("condor_q", "-af", "ClusterId"), ("condor_version",)

    def submit(self, script: Path, count: int = 1, *, held: bool = False) -> str:
        description = f"""executable = {script}
            hold = {held}
            should_transfer_files = NO
            request_memory = 1
            queue {count}
            """
        return run("condor_submit", "-terse", stdin=description).partition(".")[0]


class Gridherd(GridEngine):
    """Grid Engine's commands, and the API where thousands of them would only prepare a measurement."""

    version_command = "gridherd", "--version"
    backlog = 0

    def submit_separately(self, script: Path, count: int) -> None:
        submit_many([QsubScript(script=script.read_text(), options=list(self.OPTIONS))] * count)

    def add_backlog(self, script: Path, count: int) -> None:
        """Separate jobs with 100 different requests, in line for a host that is not there."""
        text, requests = script.read_text(), (f"hostname=absent,h_rt={60 + n % 100}" for n in range(count))
        submit_many(QsubScript(script=text, options=["-l", request]) for request in requests)
        self.backlog += count

    def is_empty(self) -> bool:
        return bool(status()["unfinished_jobs"] == self.backlog)


class HyperQueue(System):
    """Its Python package has no commands. It runs the server and a worker as threads of this process."""

    def __init__(self) -> None:
        from hyperqueue.cluster import LocalCluster, WorkerConfig

        self.cluster = LocalCluster(str(Path.cwd()), WorkerConfig(cores=SLOTS))
        self.client = self.cluster.client()
        self.unchecked: list[int] = []

    def version(self) -> str:
        return importlib.metadata.version("hyperqueue")

    def submit(self, script: Path, count: int = 1) -> None:
        self.unchecked.append(self._submit(script, count, cpus=1))

    def submit_separately(self, script: Path, count: int) -> None:
        for _ in range(count):
            self.submit(script)

    def add_backlog(self, script: Path, count: int) -> None:
        """Tasks of one job, in line for a larger worker than there is."""
        self._submit(script, count, cpus=SLOTS + 1)

    def _submit(self, script: Path, count: int, cpus: int) -> int:
        from hyperqueue import Job
        from hyperqueue.ffi.protocol import ResourceRequest

        job, request = Job(Path.cwd()), ResourceRequest(cpus=cpus)
        for _ in range(count):
            job.program([str(script)], stdout=None, stderr=None, resources=request)
        return int(self.client.submit(job).id)

    def is_empty(self) -> bool:
        jobs, self.unchecked = self.unchecked, []
        assert not (jobs and self.client.connection.wait_for_jobs(jobs, lambda _: None)), "a task failed"
        return True
