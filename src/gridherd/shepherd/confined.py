"""Starting a process by a fork, for what `posix_spawn` cannot do: above all, setting resource limits."""

from __future__ import annotations

import os
import resource
import signal
import subprocess
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Command

_UNLIMITED = 2**63 - 1


def spawn_confined(
    command: Command,
    program: str,
    argv: list[str],
    environment: dict[str, str],
    streams: list[int],
    signals: list[int],
) -> int:
    def confine() -> None:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        if niceness := command.get("niceness"):
            # Only root may be less nice than the cluster itself.
            with suppress(PermissionError):
                os.setpriority(os.PRIO_PROCESS, 0, niceness)
        for name, (soft, hard) in command.get("rlimits", {}).items():
            _lower(getattr(resource, name), soft, hard)

    stdin, stdout, stderr = streams
    process = subprocess.Popen(
        argv,
        executable=program,
        env=environment,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
        preexec_fn=confine,  # noqa: PLW1509 (a shepherd has one thread)
    )
    # Or else `subprocess` would reap it, and take its status.
    process.returncode = 0
    return process.pid


def _lower(kind: int, soft: float | None, hard: float | None) -> None:
    ceiling = resource.getrlimit(kind)[1] & _UNLIMITED
    hard = int(min(ceiling, ceiling if hard is None else hard))
    soft = int(min(hard, hard if soft is None else soft))
    resource.setrlimit(
        kind,
        (
            resource.RLIM_INFINITY if soft == _UNLIMITED else soft,
            resource.RLIM_INFINITY if hard == _UNLIMITED else hard,
        ),
    )
