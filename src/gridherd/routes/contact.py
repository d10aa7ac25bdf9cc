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
from gridherd.wire.listening import is_loopback, public_address, read_listening

# A job keeps the token that it started with, so an old one is left to expire.
_RENEWAL_SECONDS = DEFAULT_DAYS * 86400 / 3

log = logging.getLogger(__name__)


def renew_contact(home: Home, route: str) -> None:
    """The file's lines are the URL, the token and the authority's file."""
    path, listening = Path(home.route_contact(route)), read_listening(home)
    try:
        if listening is None or listening.plain or is_loopback(listening.host):
            path.unlink(missing_ok=True)
            return
        if path.exists() and time.time() - path.stat().st_mtime < _RENEWAL_SECONDS:
            token = os.fsdecode(path.read_bytes()).split("\n")[1]
        else:
            token = Connection(home).create_token(label=f"jobs of route {route}")["token"]
        url, authority = public_address(home)
        replace_file(str(path), os.fsencode(f"{url}\n{token}\n{authority or ''}\n"))
    except (OSError, IndexError, ApiError, Unreachable) as error:
        log.warning("can't give jobs a token for the master in %s: %s", path, error)
