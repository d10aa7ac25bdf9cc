"""Connecting to a cluster over TCP: its URL, the certificates to trust, and the bearer header.

This is slow to import, so a command does that only if `GRIDHERD_URL` is set.
"""

import http.client
import os
import re
import socket
import ssl
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from gridherd.wire.bearer import find_token
from gridherd.wire.exchange import ProtocolError
from gridherd.wire.home import CA_VARIABLE, TOKEN_VARIABLE, URL_VARIABLE
from gridherd.wire.listening import is_loopback
from gridherd.wire.standbys import Lookout

CONNECT_SECONDS = 30.0
# When there is another address to try.
TURN_SECONDS = 3.0
# OpenSSL's codes for a host's name and for its address.
_WRONG_NAME = 62, 64
_ADD_NAME = "`gridherd up --tls-name` adds a name to it"
_COPY_AUTHORITY = f"set {CA_VARIABLE} to a copy of the file that `gridherd status` names there"
_NO_TLS = "WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"
# RFC 6750's b64token.
_TOKEN = re.compile(r"[A-Za-z0-9._~+/-]+=*")


class BadRemote(ProtocolError):
    """Trying again will not help. The message is for the user."""


class _Address(NamedTuple):
    url: str
    host: str
    port: int
    is_tls: bool


class Remote:
    # What a link that does not block raises in place of `BlockingIOError`.
    NOT_YET = ssl.SSLWantReadError, ssl.SSLWantWriteError

    def __init__(self, url: str, token: str | None, ca_file: str | os.PathLike[str] | None = None) -> None:
        """`url` may list a master's and its standbys', with commas or spaces between them.

        Without `token`, the user's is looked for. Without `ca_file`, the system's authorities count.
        """
        self._addresses = [_parse(part.rstrip("/")) for part in url.replace(",", " ").split() or [url]]
        self._current = self._addresses[0]
        self.url = ",".join(address.url for address in self._addresses)
        self.has_standbys = len(self._addresses) > 1
        self._lookout = Lookout(self._addresses, self._answers, self._prefer)
        self._is_found = not token
        try:
            token = (token or find_token()).strip()
        except OSError as error:
            raise BadRemote(f"cannot read a token from {error.filename}: {error.strerror}") from None
        if not _TOKEN.fullmatch(token):
            raise BadRemote(
                f"{self.url} needs a token in {TOKEN_VARIABLE}, as `gridherd token create` prints it, "
                "or a grid token in BEARER_TOKEN, BEARER_TOKEN_FILE or the file bt_u$UID"
            )
        self._token, is_tls = token, any(address.is_tls for address in self._addresses)
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if is_tls else None
        except OSError as error:
            raise BadRemote(f"cannot read certificates from {ca_file}: {error.strerror}") from None

    @property
    def headers(self) -> dict[str, str]:
        """A job outlasts a grid token, so the file is read again, which the user's agent keeps fresh."""
        with suppress(OSError):
            if self._is_found and _TOKEN.fullmatch(token := find_token()):
                self._token = token
        return {"Host": urlsplit(self._current.url).netloc, "Authorization": f"Bearer {self._token}"}

    def connect(self, timeout: float | None = None) -> socket.socket:
        """Raises OSError if the cluster does not answer. `timeout` is for what follows."""
        link = self._find_master() if self.has_standbys else self._open(self._current, CONNECT_SECONDS)
        link.settimeout(timeout)
        return link

    def _find_master(self) -> socket.socket:
        for address in sorted(self._addresses, key=lambda address: address != self._current):
            with suppress(OSError):
                link, self._current = self._open(address, TURN_SECONDS), address
                self._lookout.watch(link, address)
                return link
        raise ConnectionRefusedError("none of them answers")

    def _prefer(self, address: _Address) -> None:
        self._current = address

    def _answers(self, address: _Address) -> bool:
        """A frozen master's kernel still takes connections, but nothing comes back."""
        with suppress(OSError, BadRemote), self._open(address, TURN_SECONDS) as link:
            link.sendall(b"HEAD / HTTP/1.0\r\n\r\n")
            return bool(link.recv(1))
        return False

    def _open(self, address: _Address, patience: float) -> socket.socket:
        link = socket.create_connection((address.host, address.port), patience)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A stream may be quiet for days, and a master's host that has lost power says nothing.
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        if not (self._tls and address.is_tls):
            return link
        try:
            return self._tls.wrap_socket(link, server_hostname=address.host)
        except ssl.SSLCertVerificationError as error:
            advice = _ADD_NAME if error.verify_code in _WRONG_NAME else _COPY_AUTHORITY
            raise BadRemote(
                f"cannot trust {address.url}: {error.verify_message.rstrip('.')}. "
                f"If the cluster made its own certificate, {advice}"
            ) from None
        except ssl.SSLError as error:
            if error.reason not in _NO_TLS:
                raise
            raise BadRemote(
                f"{address.url} does not speak TLS; for plain HTTP on loopback, use http://"
            ) from None

    def connection(self, timeout: float | None = None) -> http.client.HTTPConnection:
        """Each request on it needs `headers`."""
        connection = http.client.HTTPConnection(self._current.host, self._current.port)
        # By itself it would open one without TLS.
        connection.auto_open = False
        connection.sock = self.connect(timeout)
        return connection


def find_remote() -> Remote | None:
    """The cluster that the environment names, if any."""
    if not (url := os.environ.get(URL_VARIABLE)):
        return None
    return Remote(url, None, os.environ.get(CA_VARIABLE) or None)


def _parse(url: str) -> _Address:
    try:
        parts = urlsplit(url)
        is_tls, host = parts.scheme == "https", (parts.hostname or "").encode("idna").decode()
        is_plain = re.fullmatch(r"(?i)https?://[][0-9a-z._:-]+", url)
        if host and is_plain:
            if not is_tls and not is_loopback(host):
                raise BadRemote(f"{url} would show the token to the network; use https://")
            return _Address(url, host, parts.port or (443 if is_tls else 80), is_tls)
    except ValueError:
        pass
    raise BadRemote(f"{url!r} is not a cluster's URL, such as https://host:8443")
