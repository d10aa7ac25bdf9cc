"""Starting a job's first process."""

from __future__ import annotations

import errno
import os
import signal
from contextlib import suppress

from gridherd.shepherd import scratch
from gridherd.shepherd.protocol import JOB_PID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Cause, Command, Order, Stream

_SIGNALS = [int(number) for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}]
_SHORTAGES = (errno.EAGAIN, errno.ENOMEM, errno.ENFILE)
_FAILURES: dict[str, tuple[Cause, str]] = {
    "scratch": ("host_unfit", "can't make a job directory in {}, the queue's tmpdir"),
    "porter": ("host_unfit", "can't start a process for its files"),
    "directory": ("bad_directory", "can't chdir to {}"),
    "input": ("bad_file", 'can\'t open input file "{}"'),
    "output": ("bad_file", 'can\'t open output file "{}"'),
    "error": ("bad_file", 'can\'t open output file "{}"'),
    "program": ("bad_command", "can't run {}"),
}


class CannotStart(Exception):
    def __init__(self, subject: str, path: str, error: OSError | ValueError) -> None:
        cause, action = _FAILURES[subject]
        self.subject, self.path = subject, path
        self.errno: int = getattr(error, "errno", None) or errno.EINVAL
        self.error: str = getattr(error, "strerror", None) or str(error)
        self.cause: Cause = "host_unfit" if self.errno in _SHORTAGES else cause
        super().__init__(f"{action.format(path)}: {self.error}")


def spawn(order: Order, command: Command, job_pid: int) -> tuple[int, list[str]]:
    """Start a command in a session of its own. Return its pid and the paths of its streams."""
    try:
        os.chdir(order["directory"])
    except (OSError, ValueError) as error:
        raise CannotStart("directory", order["directory"], error) from None
    descriptors: list[int] = []
    try:
        stdin, stdout, stderr = command["streams"]
        paths = [_path_of(stdin), path := _path_of(stdout), path if command["merge"] else _path_of(stderr)]
        descriptors.append(_open("input", paths[0], os.O_RDONLY))
        descriptors.append(_open("output", paths[1], _writing(stdout)))
        descriptors.append(_open("error", paths[2], _writing(stderr)))
        environment = command.get("environment", order["environment"])
        for stream, path in zip(command["streams"], paths, strict=True):
            if stream["variable"]:
                environment[stream["variable"]] = path
        argv = [str(job_pid) if word == JOB_PID else word for word in command["argv"]]
        return _execute(command, argv, environment, descriptors), paths
    finally:
        # A shepherd that stayed in the job's directory would keep its file system busy.
        os.chdir("/")
        for descriptor in descriptors:
            os.close(descriptor)


def say_status(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"


def make_directories(order: Order) -> None:
    try:
        scratch.make_root(root := order["scratch"].rpartition("/")[0])
        os.mkdir(order["scratch"], 0o700)
        _write_files(root, order["files"], 0o700)
        if "proc" in order:
            _write_files(order["scratch"], order["proc"]["ads"], 0o644)
    except OSError as error:
        raise CannotStart("scratch", order["tmp"], error) from None


def _write_files(directory: str, files: dict[str, str], mode: int) -> None:
    for name, text in files.items():
        with open(f"{directory}/{name}", "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(os.fsencode(text))


def _path_of(stream: Stream) -> str:
    path = stream["path"]
    return os.path.join(path, stream["name"]) if stream["name"] and os.path.isdir(path) else path


def _writing(stream: Stream) -> int:
    """A program that is started again in place goes on with the same file."""
    return os.O_WRONLY | os.O_CREAT | os.O_APPEND | (os.O_TRUNC if stream.pop("truncate", False) else 0)


def _open(subject: str, path: str, flags: int) -> int:
    try:
        # A blocking open of a named pipe could leave the shepherd deaf to `qdel` for good.
        descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY, 0o666)
    except (OSError, ValueError) as error:
        raise CannotStart(subject, path, error) from None
    os.set_blocking(descriptor, True)
    return descriptor


def _execute(command: Command, argv: list[str], environment: dict[str, str], descriptors: list[int]) -> int:
    program = argv[0]
    if "/" not in program:
        candidates = (os.path.join(directory, program) for directory in os.get_exec_path(environment))
        program = next((c for c in candidates if os.access(c, os.X_OK) and os.path.isfile(c)), program)
    try:
        if "rlimits" not in command:
            # A Python that was built for glibc before 2.26, as conda's is, refuses `setsid`.
            with suppress(NotImplementedError):
                return os.posix_spawn(
                    program,
                    argv,
                    environment,
                    file_actions=[(os.POSIX_SPAWN_DUP2, file, to) for to, file in enumerate(descriptors)],
                    setsid=True,
                    setsigmask=(),
                    setsigdef=_SIGNALS,
                )
        # Few jobs need this, and it takes a while to import.
        from gridherd.shepherd.confined import spawn_confined

        return spawn_confined(command, program, argv, environment, descriptors, _SIGNALS)
    except (OSError, ValueError) as error:
        raise CannotStart("program", argv[0], error) from None
