"""How a daemon is started, and tells its starter that it is ready, or why it is not.

The daemon's standard output is a pipe to the starter, and its standard error is its log.
"""

import logging
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from gridherd.wire.logs import start_logging

READY = "ready"
_LONGEST_LAST_WORDS = 2000


def daemon_command(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments]


def detached(command: list[str]) -> list[str]:
    """The shell exits at once, so that the daemon is no child of a long `qsub -sync y`."""
    return ["/bin/sh", "-c", '"$@" &', "sh", *command]


def last_words(log: str) -> str:
    """For a daemon that has stopped without giving its starter a reason."""
    with open(log, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_LAST_WORDS, 0))
        lines = file.read().decode(errors="replace").splitlines()
    return f"{lines[-1]} (from {log})" if lines else f"nothing in {log}"


def become_daemon(log: str) -> None:
    """Drop what the first caller happened to have set."""
    os.umask(0o077)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    start_logging(log)


def raise_file_limit() -> int:
    """Allow a descriptor for each waiting command or running job. Return the former limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return soft


def announce_ready() -> None:
    _tell_starter(READY)
    if address := os.environ.pop("NOTIFY_SOCKET", ""):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1", "\0" + address[1:] if address.startswith("@") else address)


def give_up(reason: str) -> NoReturn:
    logging.error("%s", reason)
    _tell_starter(reason)
    sys.exit(1)


def _tell_starter(message: str) -> None:
    # The starter may have been interrupted, which is no reason to stop.
    with suppress(BrokenPipeError):
        os.write(1, os.fsencode(message))
    os.dup2(2, 1)
