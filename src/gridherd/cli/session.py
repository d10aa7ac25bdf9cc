"""The user's end of a session: `qrsh` and `qlogin` once their job is accepted.

The master deletes the job if this process goes away, so nothing needs doing at a fatal signal.
"""

import fcntl
import os
import signal
import termios
import tty
from contextlib import ExitStack, suppress

from gridherd.wire import relay as frames
from gridherd.wire.home import Home
from gridherd.wire.relay import Relay

_NO_SIZE = bytes(8)
_PASSED_ON = signal.SIGINT, signal.SIGQUIT
_FATAL = signal.SIGHUP, signal.SIGTERM


def attend(home: Home, session: str, *features: str) -> int:
    """Return the exit code."""
    relay = Relay(home, session, frames.USER)
    relay.sinks = {frames.OUTPUT: 1, frames.ERRORS: 2}
    heeded = [number for number in (*_PASSED_ON, *_FATAL) if signal.getsignal(number) != signal.SIG_IGN]
    relay.catch(signal.SIGWINCH, *heeded)
    with ExitStack() as undo:
        code, message = _Attendant(relay, features, undo).run()
    if message:
        os.write(2, b"qrsh: " + message + b"\n")
    return code


class _Attendant:
    def __init__(self, relay: Relay, features: tuple[str, ...], undo: ExitStack) -> None:
        self._relay, self._features, self._undo = relay, features, undo
        self._has_begun = False
        self._status: int | None = None
        self._end: tuple[int, bytes] | None = None

    def run(self) -> tuple[int, bytes]:
        while self._end is None or not self._relay.has_written_all:
            for kind, payload in self._relay.step():
                if kind == frames.BROKEN:
                    return 128 + signal.SIGPIPE, b""
                if kind == frames.SIGNALLED and not self._pass_on(payload[0]):
                    return 128 + payload[0], b""
                self._note(kind, payload)
        return self._end

    def _note(self, kind: bytes, payload: bytes) -> None:
        if kind == frames.PAIRED and not self._has_begun:
            self._begin()
        elif kind == frames.STATUS:
            self._status = payload[0]
        elif kind == frames.OVER:
            code, _, message = payload.partition(b" ")
            # A master that has restarted does not know how a part of a job ended.
            self._end = (int(code), message) if self._status is None else (self._status, b"")

    def _begin(self) -> None:
        self._has_begun = True
        if {"terminal", "input"} <= set(self._features) and os.isatty(0):
            self._undo.callback(_restore, termios.tcgetattr(0))
            tty.setraw(0, termios.TCSADRAIN)
        self._send_size()
        if "input" in self._features:
            self._relay.sources[0] = frames.INPUT
        else:
            self._relay.send(frames.INPUT, b"")

    def _pass_on(self, number: int) -> bool:
        """Return whether to carry on."""
        if number == signal.SIGWINCH:
            if self._has_begun:
                self._send_size()
            return True
        if self._has_begun and number in _PASSED_ON and self._relay.is_linked:
            self._relay.send(frames.SIGNAL, bytes([number]))
            return True
        return False

    def _send_size(self) -> None:
        terminal = next(filter(os.isatty, (0, 1, 2)), None)
        size = _NO_SIZE if terminal is None else fcntl.ioctl(terminal, termios.TIOCGWINSZ, _NO_SIZE)
        self._relay.send(frames.RESIZE, size)


def _restore(modes: list[int | list[bytes | int]]) -> None:
    # The terminal may have hung up.
    with suppress(termios.error):
        termios.tcsetattr(0, termios.TCSADRAIN, modes)
