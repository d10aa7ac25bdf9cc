"""HTTP exchanges with one master, on connections that are kept alive."""

import http.client
import json
import os
import select
import socket
import ssl
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from gridherd.client.errors import ApiError, Error, NotSent, Unreachable
from gridherd.wire.exchange import NO_MASTER, connect_here
from gridherd.wire.home import Home
from gridherd.wire.remote import BadRemote, Remote

# A request must not cross the master's closing of an idle connection, which comes later than this.
IDLE_SECONDS = 20
# With these the text is a whole message.
_REFUSALS = 403, 409
# A proxy's answers while the master is away.
_NO_MASTER = (502, 503, 504)
_Idle = list[tuple[http.client.HTTPConnection, int, float]]


class Transport:
    """Threads may share it: each exchange takes a connection for itself."""

    def __init__(self, home: Home, remote: Remote | None = None) -> None:
        """With `remote`, the master is that one and not the home's."""
        self.home, self.remote = home, remote
        # Whether silence more likely means a restart or a failover than a wrong address.
        self.expects_master = remote.has_standbys if remote else os.path.lexists(home.vouching_socket)
        # Each with the process that it belongs to, and the time of its last use.
        self._idle: _Idle = []
        weakref.finalize(self, _close_all, self._idle)

    def close(self) -> None:
        _close_all(self._idle)

    @contextmanager
    def exchange(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Iterator[http.client.HTTPResponse]:
        """A successful answer, whose body is still to be read. The time-out is for each wait."""
        connection, response = self._reuse() or self.open(), None
        try:
            connection.sock.settimeout(timeout)
            response = self._request(connection, method, path, body, headers or {})
            yield self._successful(response)
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(self.silence) from error
        finally:
            if response and response.isclosed() and connection.sock:
                self._idle.append((connection, os.getpid(), time.monotonic()))
            else:
                connection.close()

    def send(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None,
        headers: Mapping[str, str],
    ) -> http.client.HTTPResponse:
        """The heart of `exchange`, for a caller that keeps its own connection."""
        return self._successful(self._request(connection, method, path, body, headers))

    def _request(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None,
        headers: Mapping[str, str],
    ) -> http.client.HTTPResponse:
        # The master may refuse a body that it has not read to the end, and its answer says why.
        with suppress(ConnectionError, ssl.SSLEOFError):
            connection.request(
                method, path, body, {**headers, **(self.remote.headers if self.remote else {})}
            )
        return connection.getresponse()

    def _successful(self, response: http.client.HTTPResponse) -> http.client.HTTPResponse:
        if response.status >= 300:
            raise self._failure(response)
        return response

    @property
    def silence(self) -> str:
        return f"the master of {self.remote.url if self.remote else self.home.path} does not answer"

    def _reuse(self) -> http.client.HTTPConnection | None:
        with suppress(IndexError):
            while True:
                connection, pid, since = self._idle.pop()
                (poll := select.poll()).register(connection.sock, select.POLLIN)
                # An idle connection has nothing to read but its end.
                if pid == os.getpid() and time.monotonic() < since + IDLE_SECONDS and not poll.poll(0):
                    return connection
                connection.close()
        return None

    def open(self) -> http.client.HTTPConnection:
        try:
            connection = self.remote.connection() if self.remote else _local_connection(self.home)
        except BadRemote as error:
            raise Error(error) from None
        except OSError as error:
            is_away = isinstance(error, ConnectionError | FileNotFoundError | TimeoutError)
            if not is_away and not self.remote:
                raise Error(f"cannot connect to {self.home.socket}: {error.strerror}") from None
            raise NotSent(self.silence if is_away else f"{self.silence}: {error.strerror}") from error
        self.expects_master = True
        return connection

    def _failure(self, response: http.client.HTTPResponse) -> Exception:
        text = response.read()
        if response.getheader("Content-Type", "").startswith("application/problem+json"):
            problem = json.loads(text)
            return ApiError(problem["detail"], problem["code"], problem["field"], response.status)
        if (response.status, response.reason) == NO_MASTER:
            return NotSent(f"{self.silence}: {text.decode(errors='replace')}")
        if response.status in _NO_MASTER:
            return Unreachable(self.silence)
        # From a proxy, or from the master's HTTP parser, as for a constraint that is too long for a URL.
        is_plain = response.getheader("Content-Type", "").startswith("text/plain")
        reason = text[:200].decode(errors="replace") if is_plain and text else response.reason
        if not (is_plain and response.status in _REFUSALS):
            reason = f"{response.status} {reason}"
        return ApiError(reason, "failed", None, response.status)


def documents(response: http.client.HTTPResponse) -> Iterator[Any]:
    """The JSON of each line. Iterating over the response would take a stream that was cut off for whole."""
    if not response.chunked:
        yield from map(json.loads, response.read().splitlines())
        return
    rest = b""
    while received := response.read1():
        *lines, rest = (rest + received).split(b"\n")
        yield from map(json.loads, lines)


def _local_connection(home: Home) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("master")
    connection.auto_open, connection.sock = False, socket.socket(fileno=connect_here(home).detach())
    return connection


def _close_all(idle: _Idle) -> None:
    while idle:
        idle.pop()[0].close()
