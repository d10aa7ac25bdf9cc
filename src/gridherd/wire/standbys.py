"""Several addresses, of which one has the master and the others its standbys."""

import socket
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

Address = TypeVar("Address")

WATCH_SECONDS = 2.0


class Lookout(Generic[Address]):
    """Breaks the connections to a master that has been replaced.

    The kernel of a frozen master keeps its connections open, so who waits on one would wait for ever.
    """

    def __init__(
        self,
        addresses: Sequence[Address],
        answers: Callable[[Address], bool],
        on_move: Callable[[Address], None],
    ) -> None:
        self._addresses, self._answers, self._on_move = addresses, answers, on_move
        self._links: weakref.WeakKeyDictionary[socket.socket, Address] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def watch(self, link: socket.socket, address: Address) -> None:
        with self._lock:
            self._links[link] = address
            # A fork leaves the thread behind.
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while True:
            time.sleep(WATCH_SECONDS)
            with self._lock:
                used = {address for link, address in self._links.items() if link.fileno() >= 0}
                if not used:
                    self._thread = None
                    return
            for address in used:
                if successor := self._successor_of(address):
                    self._on_move(successor)
                    self._cut(address)

    def _successor_of(self, address: Address) -> Address | None:
        # A standby refuses at once, so the master is seldom troubled. One master may have two addresses.
        other = next((other for other in self._addresses if other != address and self._answers(other)), None)
        return other if other and not self._answers(address) else None

    def _cut(self, address: Address) -> None:
        with self._lock:
            for link in [link for link, to in self._links.items() if to == address]:
                del self._links[link]
                # Beneath TLS, whose state belongs to the thread that reads.
                with suppress(OSError):
                    socket.socket.shutdown(link, socket.SHUT_RDWR)
