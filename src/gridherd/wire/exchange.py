"""One HTTP exchange with the master, written by hand.

Importing `json`, `socket` and `http.client` takes longer than all the rest of a `qsub`.
The C modules beneath the first two cost nothing.
"""

import _socket
import os
from _json import encode_basestring_ascii

from gridherd import __version__
from gridherd.wire.frames import HEADER_BYTES
from gridherd.wire.home import Home, ShortPath
from gridherd.wire.versions import PROTOCOL, VERSION_HEADER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.wire.remote import Remote

# The execd's status when it has passed nothing on.
NO_MASTER = 503, "No Master"


class ProtocolError(Exception):
    """The master turned the request down before it reached a command."""


class NoMaster(ConnectionRefusedError):
    """This machine's execd cannot reach a master just now."""


def connect_here(home: Home) -> _socket.socket:
    """The execd comes first even on the master's machine, as only it knows of a failover."""
    if not home.is_system or _is_masters_account(home):
        return _connect(home.socket)
    try:
        return _connect(home.vouching_socket)
    except (FileNotFoundError, ConnectionRefusedError):
        return _connect(home.socket)


def _is_masters_account(home: Home) -> bool:
    """No host can vouch for it."""
    return os.path.exists(home.private) and os.stat(home.private).st_uid == os.geteuid() != 0


def _connect(path: str) -> _socket.socket:
    link = _socket.socket(_socket.AF_UNIX)
    try:
        with ShortPath(path) as address:
            link.connect(address)
    except OSError:
        link.close()
        raise
    return link


def to_json(value: object) -> str:
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{to_json(key)}:{to_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(to_json, value)) + "]"
    return "null" if value is None else str(value).lower()


class Exchange:
    def __init__(self, master: "Home | Remote") -> None:
        self._unread, self._headers = bytearray(), ""
        if isinstance(master, Home):
            self._socket = connect_here(master)
        else:
            self._socket = master.connect()
            self._headers = "".join(f"{name}: {value}\r\n" for name, value in master.headers.items())

    def post(self, route: str, request: dict[str, object]) -> None:
        body = to_json(request)
        self._begin(route, len(body), body)

    def open_stream(self, route: str) -> tuple[int, bytearray]:
        """Start a request whose body has no end. Return the descriptor, and the reply so far."""
        link, unread = self.open_link(route)
        return link.detach(), unread

    def open_link(self, route: str) -> tuple[_socket.socket, bytearray]:
        """The same with the socket, which TLS needs."""
        self._begin(route, 2**62, "")
        return self._socket, self._unread

    def next_frame(self) -> tuple[bytes, bytes]:
        header = self._take(HEADER_BYTES)
        return header[:1], self._take(int.from_bytes(header[1:]))

    def close(self) -> None:
        self._socket.close()

    def _begin(self, route: str, length: int, body: str) -> None:
        # With HTTP/1.0 the reply is never chunked.
        version = f"{VERSION_HEADER}: {PROTOCOL} {__version__}\r\n"
        asked = f"POST {route} HTTP/1.0\r\n{version}{self._headers}Content-Length: {length}\r\n\r\n"
        try:  # noqa: SIM105
            self._socket.sendall((asked + body).encode())
        except OSError:
            # The master may refuse a body that it has not read, and then its answer says why.
            pass
        while (end := self._unread.find(b"\r\n\r\n")) < 0:
            self._receive()
        head = self._take(end + 4)
        if not (status := head.split(b"\r\n")[0].partition(b" ")[2]).startswith(b"200"):
            # The master would not hang up while it waits for the rest of a body.
            size = head.lower().partition(b"\ncontent-length:")[2].partition(b"\r")[0].strip()
            while not (size.isdigit() and len(self._unread) >= int(size)) and (more := self._read()):
                self._unread += more
            kind = NoMaster if status.endswith(NO_MASTER[1].encode()) else ProtocolError
            raise kind((self._unread or status).decode(errors="replace").strip())

    def _take(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._receive()
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken

    def _receive(self) -> None:
        if not (more := self._read()):
            raise ConnectionResetError("the master closed the connection")
        self._unread += more

    def _read(self) -> bytes:
        try:
            return self._socket.recv(2**18)
        except OSError:
            # A network and TLS have many ways to fail, and all mean the same here.
            return b""
