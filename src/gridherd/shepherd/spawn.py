"""Starting a job's first process."""

from __future__ import annotations

import errno
import os
import signal

from gridherd.shepherd import scratch
from gridherd.shepherd.protocol import JOB_PID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Cause, Command, Order, Stream

_SIGNALS = [int(number) for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}]
_SHORTAGES = (errno.EAGAIN, errno.ENOMEM, errno.ENFILE)


class CannotStart(Exception):
    def __init__(self, cause: Cause, action: str, error: OSError | ValueError) -> None:
        super().__init__(f"{action}: {getattr(error, 'strerror', None) or error}")
        self.cause: Cause = "host_unfit" if getattr(error, "errno", None) in _SHORTAGES else cause


def spawn(order: Order, command: Command, job_pid: int) -> tuple[int, list[str]]:
    """Start a command in a session of its own. Return its pid and the paths of its streams."""
    try:
        os.chdir(order["directory"])
    except OSError as error:
        raise CannotStart("bad_directory", f"can't chdir to {order['directory']}", error) from None
    descriptors: list[int] = []
    try:
        paths = [_path_of(stream) for stream in command["streams"]]
        descriptors.append(_open(paths[0], os.O_RDONLY))
        descriptors.append(_open(paths[1], os.O_WRONLY | os.O_CREAT | os.O_APPEND))
        if command["merge"]:
            paths[2] = paths[1]
        descriptors.append(_open(paths[2], os.O_WRONLY | os.O_CREAT | os.O_APPEND))
        environment = order["environment"]
        environment.update(zip((stream["variable"] for stream in command["streams"]), paths, strict=True))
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
        for name, text in order["files"].items():
            with open(os.path.join(root, name), "w") as file:
                file.write(text)
    except OSError as error:
        raise CannotStart(
            "host_unfit", f"can't make a job directory in {order['tmp']}, the queue's tmpdir", error
        ) from None


def _path_of(stream: Stream) -> str:
    path = stream["path"]
    return os.path.join(path, stream["name"]) if stream["name"] and os.path.isdir(path) else path


def _open(path: str, flags: int) -> int:
    try:
        # A blocking open of a named pipe could leave the shepherd deaf to `qdel` for good.
        descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY, 0o666)
    except OSError as error:
        direction = "input" if flags == os.O_RDONLY else "output"
        raise CannotStart("bad_file", f'can\'t open {direction} file "{path}"', error) from None
    os.set_blocking(descriptor, True)
    return descriptor


def _execute(command: Command, argv: list[str], environment: dict[str, str], descriptors: list[int]) -> int:
    program = argv[0]
    if "/" not in program:
        candidates = (os.path.join(directory, program) for directory in os.get_exec_path(environment))
        program = next((c for c in candidates if os.access(c, os.X_OK) and os.path.isfile(c)), program)
    try:
        if "rlimits" in command:
            # Few jobs need this, and it takes a while to import.
            from gridherd.shepherd.confined import spawn_confined

            return spawn_confined(command, program, argv, environment, descriptors, _SIGNALS)
        return os.posix_spawn(
            program,
            argv,
            environment,
            file_actions=[(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(descriptors)],
            setsid=True,
            setsigmask=(),
            setsigdef=_SIGNALS,
        )
    except (OSError, ValueError) as error:
        raise CannotStart("bad_command", f"can't run {argv[0]}", error) from None
