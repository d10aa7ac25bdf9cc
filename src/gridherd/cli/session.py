"""The user's end of a session: `qrsh` and `qlogin` once their job is accepted.

The master deletes the job if this process goes away, so a fatal signal only has to restore the terminal.
"""

import errno
import fcntl
import os
import signal
import sys
import termios
import tty
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gridherd.wire import relay as frames
from gridherd.wire.home import Home
from gridherd.wire.relay import Relay

if TYPE_CHECKING:
    from gridherd.wire.remote import Remote

_NO_SIZE = bytes(8)
_PASSED_ON = signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2
_FATAL = signal.SIGHUP, signal.SIGTERM
_PAUSED = b"\nqrsh: the master is down. This goes on after `gridherd up`; Ctrl-C gives it up.\n"


def attend(home: Home, remote: "Remote | None", session: str, *features: str) -> int:
    """Return the exit code."""
    _fill_closed_streams()
    relay = Relay(home, session, frames.USER, remote)
    relay.sinks = {frames.OUTPUT: 1, frames.ERRORS: 2}
    relay.catch(signal.SIGWINCH, *filter(_is_heeded, _PASSED_ON))
    _connect_and_heed_fatal_signals(relay)
    attendant = _Attendant(relay, features)
    try:
        code, message = attendant.run()
    finally:
        attendant.restore_terminal()
    if message:
        _say(b"qrsh: " + message + b"\n")
    return code


def _connect_and_heed_fatal_signals(relay: Relay) -> None:
    """The first such signal waits for the link, without which the master would not see this process go."""
    early: list[int] = []
    connecting = True

    def leave(number: int, _: object) -> None:
        # Only an exception ends a write that waits for its reader.
        if early or not connecting:
            sys.exit(128 + number)
        early.append(number)

    for number in filter(_is_heeded, _FATAL):
        signal.signal(number, leave)
    relay.connect()
    connecting = False
    if early:
        sys.exit(128 + early[0])


class _Attendant:
    def __init__(self, relay: Relay, features: tuple[str, ...]) -> None:
        self._relay, self._features = relay, features
        self._has_begun = False
        # The terminal's own modes, while it is raw.
        self._modes: list[Any] | None = None
        self._status: int | None = None
        self._end: tuple[int, bytes] | None = None

    def run(self) -> tuple[int, bytes]:
        while self._end is None or not self._relay.has_written_all:
            for kind, payload in self._relay.step():
                if kind == frames.BROKEN and payload[0] == errno.EPIPE:
                    return 128 + signal.SIGPIPE, b""
                if kind == frames.BROKEN:
                    return 1, os.fsencode(f"cannot write the job's output: {os.strerror(payload[0])}")
                if kind == frames.SIGNALLED and not self._pass_on(payload[0]):
                    return 128 + payload[0], b""
                self._note(kind, payload)
        return self._end

    def restore_terminal(self) -> None:
        modes, self._modes = self._modes, None
        if modes:
            # The terminal may have hung up.
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSADRAIN, modes)

    def _note(self, kind: bytes, payload: bytes) -> None:
        if kind == frames.PAIRED:
            self._make_terminal_raw()
            if not self._has_begun:
                self._begin()
        elif kind == frames.UNLINKED and self._end is None:
            # In a raw terminal no key could end this.
            self.restore_terminal()
            if os.isatty(2):
                _say(_PAUSED)
        elif kind == frames.STATUS:
            self._status = payload[0]
        elif kind == frames.OVER:
            code, _, message = payload.partition(b" ")
            # A master that has restarted does not know how a part of a job ended.
            self._end = (int(code), message) if self._status is None else (self._status, b"")

    def _make_terminal_raw(self) -> None:
        if self._modes is None and {"terminal", "input"} <= set(self._features) and os.isatty(0):
            self._modes = termios.tcgetattr(0)
            tty.setraw(0, termios.TCSADRAIN)

    def _begin(self) -> None:
        self._has_begun = True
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


def _is_heeded(number: int) -> bool:
    return signal.getsignal(number) != signal.SIG_IGN


def _fill_closed_streams() -> None:
    """Else the job's output would go to whatever this process opened in their place."""
    for descriptor, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)


def _say(message: bytes) -> None:
    with suppress(OSError):
        os.write(2, message)
