"""How a routed job on another machine reaches the master: a private file, which its wrapper reads.

The token is in no wrapper, so neither the engine's records nor `gridherd route explain` hold it.
"""

import logging
import os
import time
from pathlib import Path

from gridherd.client import ApiError, Connection, Unreachable
from gridherd.model.tokens import DEFAULT_DAYS
from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.listening import address_for_jobs

# A job keeps the token that it started with, so an old one is left to expire.
_RENEWAL_SECONDS = DEFAULT_DAYS * 86400 / 3

log = logging.getLogger(__name__)


def renew_contact(home: Home, route: str) -> None:
    _write(home, route, *address_for_jobs(home))


def give_contact(home: Home, route: str, url: str | None, certificate: str) -> None:
    """For a user of a system cluster, who is told what only the master can read."""
    authority = f"{home.route(route)}/ca.crt"
    try:
        if url and certificate:
            replace_file(authority, certificate.encode())
    except OSError as error:
        log.warning("can't write %s: %s", authority, error.strerror)
    _write(home, route, url, authority if certificate else None)


def _write(home: Home, route: str, url: str | None, authority: str | None) -> None:
    """The file's lines are the URL, the token and the authority's file."""
    path = Path(home.route_contact(route))
    try:
        if url is None:
            path.unlink(missing_ok=True)
            return
        if path.exists() and time.time() - path.stat().st_mtime < _RENEWAL_SECONDS:
            token = os.fsdecode(path.read_bytes()).split("\n")[1]
        else:
            token = Connection(home).create_token(label=f"jobs of route {route}")["token"]
        replace_file(str(path), os.fsencode(f"{url}\n{token}\n{authority or ''}\n"))
    except (OSError, IndexError, ApiError, Unreachable) as error:
        log.warning("can't give jobs a token for the master in %s: %s", path, error)
