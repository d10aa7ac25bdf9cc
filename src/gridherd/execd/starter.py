"""The job's end of a session. It is the job's first process, so it outlives the daemons as the job does."""

import errno
import fcntl
import os
import resource
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from typing import NoReturn

from gridherd.wire import relay as frames
from gridherd.wire.environment import original_environment
from gridherd.wire.home import Home
from gridherd.wire.relay import Relay

# The shepherd's warnings, and what people send to a job.
_PASSED_ON = signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2
# A process that the command has left behind may write for ever. No pipe holds more than this many chunks.
_LAST_CHUNKS = 32
# After half a line, the first only hands that over.
_END_OF_FILE = b"\x04\x04"


class Starter:
    def __init__(self, relay: Relay, argv: list[str], *, terminal: bool) -> None:
        self._relay, self._argv, self._terminal = relay, argv, terminal
        self._command: subprocess.Popen[bytes] | None = None
        self._status: int | None = None
        if terminal:
            self._input, theirs = os.openpty()
            self._streams = [theirs] * 3
            relay.sources[self._input] = frames.OUTPUT
        else:
            (stdin, self._input), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
            self._streams = [stdin, stdout, stderr]
            relay.sources |= {output: frames.OUTPUT, errors: frames.ERRORS}
        relay.sinks[frames.INPUT] = self._input
        for descriptor in self._input, *relay.sources:
            os.set_blocking(descriptor, False)

    def run(self) -> int:
        """Return the command's exit code, or minus its signal, once the user has all its output."""
        self._relay.catch(signal.SIGCHLD, *_PASSED_ON)
        while self._status is None or not self._relay.has_delivered_all:
            for kind, payload in self._relay.step():
                if kind == frames.OVER:
                    return 1
                self._obey(kind, payload)
            if self._status is None and self._command and (status := self._command.poll()) is not None:
                self._finish(status)
        return self._status

    def _obey(self, kind: bytes, payload: bytes) -> None:
        if kind == frames.RESIZE:
            if self._terminal:
                fcntl.ioctl(self._input, termios.TIOCSWINSZ, payload)
            if self._command is None and self._status is None:
                self._start()
        elif kind == frames.INPUT and self._terminal:
            self._relay.write(frames.INPUT, _END_OF_FILE)
        elif kind == frames.INPUT:
            os.close(self._input)
        elif kind in (frames.SIGNAL, frames.SIGNALLED) and payload[0] in _PASSED_ON:
            if self._command is None:
                _end_as(-payload[0])
            with suppress(ProcessLookupError):
                os.killpg(self._command.pid, payload[0])

    def _start(self) -> None:
        stdin, stdout, stderr = self._streams
        try:
            self._command = subprocess.Popen(
                self._argv,
                env=original_environment(),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                preexec_fn=_take_terminal if self._terminal else None,  # noqa: PLW1509 (there is one thread)
            )
        except OSError as error:
            self._relay.send(frames.ERRORS, os.fsencode(f"qrsh: {self._argv[0]}: {error.strerror}\n"))
            self._finish(127 if error.errno == errno.ENOENT else 126)
        for descriptor in set(self._streams):
            os.close(descriptor)

    def _finish(self, status: int) -> None:
        for source in list(self._relay.sources):
            all(self._relay.read_source(source) for _ in range(_LAST_CHUNKS))
        self._relay.sources.clear()
        self._relay.send(frames.STATUS, bytes([status if status >= 0 else 128 - status]))
        self._status = status


def _take_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def _end_as(status: int) -> NoReturn:
    """The shepherd must see the command's own end."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


def main() -> None:
    home, session, mode, *argv = sys.argv[1:]
    _end_as(Starter(Relay(Home(home), session, frames.JOB), argv, terminal=mode == "terminal").run())
