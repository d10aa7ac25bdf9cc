"""Sockets to listen on, and asking the kernel who calls."""

import os
import socket
import struct
from contextlib import suppress

from gridherd.wire.home import ShortPath

_CREDENTIALS = struct.Struct("iII")


def bind_for_all(path: str) -> socket.socket:
    """Any user who can enter its directory can call it."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    with ShortPath(path) as address:
        listener.bind(address)
    os.chmod(path, 0o666)
    return listener


def bind_port(host: str, port: int) -> socket.socket:
    """Raises OSError, whose text is for the user."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4096, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise OSError(f"cannot listen on {host}, port {port}: {reason}") from None


def peer_of(link: socket.socket) -> tuple[int, int]:
    """The uid and gid at the other end."""
    _, uid, gid = _CREDENTIALS.unpack(
        link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    )
    return uid, gid
