"""How one machine of a system cluster stands with its master. Any user can ask."""

import socket
import time

from gridherd.wire.contact import read_contact
from gridherd.wire.home import Home, ShortPath
from gridherd.wire.locks import holder_of
from gridherd.wire.system import System

LINK_SECONDS = 10.0


def why_no_master(home: Home, system: System) -> str:
    if not _has_execd(home):
        return "this machine's execd is not running; as root, `gridherd up` starts it"
    contact = read_contact(home, system.name)
    addresses = ", ".join(dict.fromkeys(system.masters + contact.masters))
    return contact.trouble or f"none answers at {addresses}; this machine's execd keeps trying"


def await_link(home: Home, system: System, seconds: float = LINK_SECONDS) -> str | None:
    """Return once the master has this host, or with the reason why it has not. It needs root."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if not (execd := holder_of(home.execd_lock(system.name))):
            return f"the execd has stopped; see {home.execd_log(system.name)}"
        if read_contact(home, system.name).linked_pid == execd.pid:
            return None
        time.sleep(0.02)
    return why_no_master(home, system)


def _has_execd(home: Home) -> bool:
    with ShortPath(home.vouching_socket) as address, socket.socket(socket.AF_UNIX) as link:
        return link.connect_ex(address) == 0
