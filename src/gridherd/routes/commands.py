"""Running an engine's commands."""

import asyncio
import fcntl
import logging
import os
import shlex
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from gridherd.dialects.slurm import site
from gridherd.model.naming import name_jobs
from gridherd.model.routing import EngineKind
from gridherd.model.settings import Route
from gridherd.routes.engine import Answer, Outage
from gridherd.wire.frames import to_text
from gridherd.wire.home import NAMESAKE_STATUS, NAMESAKE_VARIABLE
from gridherd.wire.logs import printable
from gridherd.wire.route_environment import engine_variables

TIMEOUT = 120.0
_LOGGED = 400
# Besides what finds the engine. SBATCH_*, SQUEUE_* and the like would change the question.
_KEPT = "HOME", "USER", "LOGNAME", "TZ", "XDG_RUNTIME_DIR"
_CONFIG_VARIABLES = {EngineKind.SLURM: "SLURM_CONF", EngineKind.HTCONDOR: "CONDOR_CONFIG"}

log = logging.getLogger(__name__)


class EngineCommands:
    """Commands that are given a directory are submissions. One holds `lock` for as long as it lives."""

    def __init__(
        self, route: Route, environment: Mapping[str, str], lock: Path, timeout: float = TIMEOUT
    ) -> None:
        self._lock, self._timeout, self._bin = lock, timeout, route.bin
        self._environment = {name: environment[name] for name in _KEPT if name in environment}
        self._environment |= engine_variables(environment) | {"LC_ALL": "C"}
        if route.engine is EngineKind.SLURM:
            self._environment |= site.ENVIRONMENT
        if route.config:
            self._environment[_CONFIG_VARIABLES[route.engine]] = route.config
        path = environment.get("PATH", os.defpath).split(":")
        self._directories = [route.bin] if route.bin else [entry for entry in path if os.path.isabs(entry)]
        self._namesakes: set[str] = set()

    async def __call__(
        self, argv: Sequence[str], jobs: Sequence[int] = (), cwd: Path | None = None
    ) -> Answer:
        about = f"{name_jobs(jobs)}: " if jobs else ""
        began = time.monotonic()
        try:
            answer = await self._run_genuine(argv, cwd)
        except Outage as outage:
            log.warning("%s%s: %s", about, _brief(shlex.join(argv)), outage)
            raise
        said, took = _brief(answer.stderr + answer.stdout), time.monotonic() - began
        # An idle route's check-ups would fill the log.
        level = logging.INFO if jobs or answer.code else logging.DEBUG
        log.log(
            level, "%s%s: status %d in %.2f s: %s", about, _brief(shlex.join(argv)), answer.code, took, said
        )
        return answer

    async def outlast_stray(self) -> None:
        """A killed route's submission may still be under way, and a search would not find it yet."""
        with suppress(FileNotFoundError, ProcessLookupError, ValueError), self._lock.open() as file:
            deadline = time.monotonic() + self._timeout
            while not _try_lock(file.fileno()):
                if time.monotonic() > deadline:
                    os.killpg(int(file.read()), signal.SIGKILL)
                    break
                await asyncio.sleep(0.05)

    async def _run_genuine(self, argv: Sequence[str], cwd: Path | None) -> Answer:
        name = argv[0]
        # A link, a copy or a version manager's shim may lead to ours, so ours are asked to say so.
        marker = {NAMESAKE_VARIABLE: "1"} if name.startswith("condor_") else {}
        paths = [os.path.join(directory, name) for directory in self._directories]
        for path in paths:
            if path not in self._namesakes and os.path.isfile(path) and os.access(path, os.X_OK):
                answer = await self._run([path, *argv[1:]], self._environment | marker, cwd)
                if not (marker and answer.code == NAMESAKE_STATUS):
                    return answer
                self._namesakes.add(path)
        where = f"in {self._bin}" if self._bin else "on PATH"
        if self._namesakes.intersection(paths):
            # The real one may yet be installed in its place.
            self._namesakes.clear()
            raise Outage(f"the only {name} {where} is gridherd's own; set the route's `bin` to the engine's")
        raise Outage(f"{name} is not {where}")

    async def _run(self, argv: list[str], environment: dict[str, str], cwd: Path | None) -> Answer:
        name = os.path.basename(argv[0])
        try:
            with self._held_if(cwd is not None) as locks:
                process = await asyncio.create_subprocess_exec(
                    *argv,
                    stdin=DEVNULL,
                    stdout=PIPE,
                    stderr=PIPE,
                    env=environment,
                    cwd=cwd or "/",
                    pass_fds=locks,
                    start_new_session=True,
                )
                try:
                    for lock in locks:
                        os.write(lock, b"%d" % process.pid)
                    stdout, stderr = await asyncio.wait_for(process.communicate(), self._timeout)
                except BaseException:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    # It may be stuck on a dead mount.
                    with suppress(TimeoutError):
                        await asyncio.wait_for(process.communicate(), 1)
                    raise
        except TimeoutError:
            raise Outage(f"{name} gave no answer in {self._timeout:g} s") from None
        except OSError as error:
            raise Outage(f"can't run {name}: {error}") from None
        if (code := await process.wait()) < 0:
            raise Outage(f"{name} was killed by signal {-code}")
        return Answer(code, to_text(stdout), to_text(stderr))

    @contextmanager
    def _held_if(self, wanted: bool) -> Iterator[tuple[int, ...]]:
        if not wanted:
            yield ()
            return
        # A new file each time, as a helper that the last command left behind may hold the old one.
        self._lock.unlink(missing_ok=True)
        with self._lock.open("xb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                yield (file.fileno(),)
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _brief(text: str) -> str:
    text = text.strip()
    shown = printable(text[:_LOGGED])
    return f"{shown}..." if len(text) > _LOGGED else shown
