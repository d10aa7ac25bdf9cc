"""One end of a session: the streams of an interactive job, carried between the user and the job.

Both ends call the master, which passes each one's frames to the other and remembers nothing. The ends
number their frames and keep them until they are acknowledged. Whenever both are connected the master
says so, and they send those again. So a session pauses while the master is down, and loses no byte.
"""

import _socket
import os
import select
import signal
import time
from collections import deque
from contextlib import suppress

from gridherd.wire.exchange import Exchange
from gridherd.wire.frames import HEADER_BYTES, frame
from gridherd.wire.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.wire.remote import Remote

USER, JOB = "user", "job"
# From end to end. An empty frame of a stream is its end, and the first `RESIZE` starts the command.
INPUT, OUTPUT, ERRORS, RESIZE, SIGNAL, STATUS, ACKNOWLEDGE = (bytes([letter]) for letter in b"012wsxa")
# From the master. The second has an exit code and a message.
PAIRED, OVER = b"p", b"g"
# Not frames, but events of this end: a signal has come, a stream cannot be written, or the master has gone.
# The first has the signal's number, and the second the error's.
SIGNALLED, BROKEN, UNLINKED = b"!", b"|", b"-"

CHUNK_BYTES = 2**16
# No more is read while so much is unacknowledged, so a slow reader holds up the writer.
WINDOW_BYTES = 2**18
RETRY_SECONDS = 0.2
_NUMBER_BYTES = 8

Event = tuple[bytes, bytes]


class Relay:
    def __init__(self, home: Home, session: str, side: str, remote: "Remote | None" = None) -> None:
        self._home, self._remote = home, remote
        self._not_yet = (BlockingIOError, *(remote.NOT_YET if remote else ()))
        self._route = f"/internal/sessions/{session}/{side}"
        # The stream that each descriptor is read into, and the descriptor that each stream is written to.
        self.sources: dict[int, bytes] = {}
        self.sinks: dict[bytes, int] = {}
        self._link: _socket.socket | None = None
        self._unread, self._unsent = bytearray(), bytearray()
        self._kept: deque[bytes] = deque()
        self._kept_bytes = self._sent = self._received = self._acknowledged = 0
        self._unwritten: deque[Event] = deque()
        self._events: list[Event] = []
        self._signals, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)

    @property
    def is_linked(self) -> bool:
        return self._link is not None

    @property
    def has_delivered_all(self) -> bool:
        return not self._kept

    @property
    def has_written_all(self) -> bool:
        return not self._unwritten

    def catch(self, *numbers: int) -> None:
        for number in numbers:
            signal.signal(number, lambda *_: None)

    def send(self, kind: bytes, payload: bytes) -> None:
        self._kept.append(numbered := frame(kind, self._sent.to_bytes(_NUMBER_BYTES) + payload))
        self._sent += 1
        self._kept_bytes += len(numbered)
        self._unsent += numbered

    def write(self, kind: bytes, data: bytes) -> None:
        """Add to a stream of this end, after what has arrived for it."""
        self._unwritten.append((kind, data))

    def read_source(self, source: int) -> bool:
        """Return whether it had something."""
        try:
            data = os.read(source, CHUNK_BYTES)
        except BlockingIOError:
            return False
        except OSError:
            # This is how a terminal ends.
            data = b""
        self.send(self.sources[source] if data else self.sources.pop(source), data)
        return bool(data)

    def step(self) -> list[Event]:
        """Wait, and move what can be moved. Return all but the streams' data, their ends included."""
        if self._link is None:
            self.connect()
        readable = [self._signals, *(self.sources if self._kept_bytes < WINDOW_BYTES else ())]
        writable = [self.sinks[self._unwritten[0][0]]] if self._unwritten else []
        if self._link is not None:
            readable.append(self._link.fileno())
            writable += [self._link.fileno()] if self._unsent else []
        timeout = 0 if self._events else RETRY_SECONDS if self._link is None else None
        # Unlike `poll`, `select` takes any file, and these descriptors are all low.
        readable, writable, _ = select.select(readable, writable, [], timeout)
        if self._signals in readable:
            self._events += [(SIGNALLED, bytes([number])) for number in os.read(self._signals, 256)]
        for source in self.sources.keys() & readable:
            self.read_source(source)
        if self._link is not None:
            self._use_link(self._link, self._link.fileno() in readable)
        self._write_sinks()
        events, self._events = self._events, []
        return events

    def connect(self) -> None:
        if not self._remote and not os.path.isdir(self._home.path):
            self._events.append((OVER, b"1 the cluster's directory is gone"))
            time.sleep(RETRY_SECONDS)
        with suppress(*((OSError,) if self._remote else (FileNotFoundError, ConnectionError))):
            self._link, self._unread = Exchange(self._remote or self._home).open_link(self._route)
            self._link.setblocking(False)
            self._unsent.clear()
            self._take_frames()

    def _use_link(self, link: _socket.socket, readable: bool) -> None:
        # A write that fails is noticed by the next read, after which no frame is left unread.
        with suppress(OSError):
            del self._unsent[: link.send(self._unsent) if self._unsent else 0]
        if not readable:
            return
        try:
            received = link.recv(WINDOW_BYTES)
        except self._not_yet:
            return
        except OSError:
            received = b""
        self._unread += received
        self._take_frames()
        if not received:
            link.close()
            self._link = None
            self._events.append((UNLINKED, b""))

    def _take_frames(self) -> None:
        unread = self._unread
        while len(unread) >= (end := HEADER_BYTES + int.from_bytes(unread[1:HEADER_BYTES])):
            kind, payload = bytes(unread[:1]), bytes(unread[HEADER_BYTES:end])
            del unread[:end]
            self._on_frame(kind, payload)

    def _on_frame(self, kind: bytes, payload: bytes) -> None:
        number = int.from_bytes(payload[:_NUMBER_BYTES])
        if kind == PAIRED:
            self._unsent += b"".join(self._kept)
            self._acknowledged = 0
        if kind in (PAIRED, OVER):
            self._events.append((kind, payload))
        elif kind == ACKNOWLEDGE:
            while self._sent - len(self._kept) < number:
                self._kept_bytes -= len(self._kept.popleft())
        elif number == self._received:
            self._received += 1
            (self._unwritten if kind in self.sinks else self._events).append((kind, payload[_NUMBER_BYTES:]))

    def _write_sinks(self) -> None:
        while self._unwritten:
            kind, data = self._unwritten.popleft()
            try:
                written = os.write(self.sinks[kind], data) if data else 0
            except BlockingIOError:
                written = 0
            except OSError as error:
                self._events.append((BROKEN, bytes([error.errno or 0])))
                continue
            if not data:
                self._events.append((kind, data))
            elif written < len(data):
                self._unwritten.appendleft((kind, data[written:]))
                return
        if self._acknowledged < self._received:
            self._acknowledged = self._received
            self._unsent += frame(ACKNOWLEDGE, self._received.to_bytes(_NUMBER_BYTES))
