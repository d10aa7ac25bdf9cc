"""One HTTP exchange on the master's socket, written by hand.

Importing `json`, `socket` and `http.client` takes longer than all the rest of a `qsub`.
The C modules beneath the first two cost nothing.
"""

import _socket
from _json import encode_basestring_ascii

from gridherd.wire.frames import HEADER_BYTES
from gridherd.wire.home import ShortPath


class ProtocolError(Exception):
    """The master turned the request down before it reached a command."""


def to_json(value: object) -> str:
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{to_json(key)}:{to_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(to_json, value)) + "]"
    return "null" if value is None else str(value).lower()


class Exchange:
    def __init__(self, socket_path: str) -> None:
        self._socket = _socket.socket(_socket.AF_UNIX)
        self._unread = bytearray()
        try:
            with ShortPath(socket_path) as address:
                self._socket.connect(address)
        except OSError:
            self.close()
            raise

    def post(self, route: str, request: dict[str, object]) -> None:
        body = to_json(request)
        self._begin(route, len(body), body)

    def open_stream(self, route: str) -> tuple[int, bytearray]:
        """Start a request whose body has no end. Return the descriptor, and the reply so far."""
        self._begin(route, 2**62, "")
        return self._socket.detach(), self._unread

    def next_frame(self) -> tuple[bytes, bytes]:
        header = self._take(HEADER_BYTES)
        return header[:1], self._take(int.from_bytes(header[1:]))

    def close(self) -> None:
        self._socket.close()

    def _begin(self, route: str, length: int, body: str) -> None:
        # With HTTP/1.0 the reply is never chunked.
        self._socket.sendall(f"POST {route} HTTP/1.0\r\nContent-Length: {length}\r\n\r\n{body}".encode())
        while (end := self._unread.find(b"\r\n\r\n")) < 0:
            self._receive()
        status = self._take(end + 4).split(b"\r\n")[0].split(None, 1)[1]
        if not status.startswith(b"200"):
            while more := self._socket.recv(2**16):
                self._unread += more
            raise ProtocolError((self._unread or status).decode(errors="replace").strip())

    def _take(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._receive()
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken

    def _receive(self) -> None:
        if not (more := self._socket.recv(2**18)):
            raise ConnectionResetError("the master closed the connection")
        self._unread += more
