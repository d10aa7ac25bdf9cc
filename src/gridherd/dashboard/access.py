"""Who may use the dashboard: only a browser that was given a link, and only through the dashboard's page.

Any user of the machine can connect to a loopback port, and any web site can make a browser do so.
A link's key is in its fragment, which a browser never sends. The page trades it for a token, which it
sends as a header. A cookie would not do: it goes to every port of 127.0.0.1, and so to other users' servers.
"""

import re
import secrets
import time
from collections.abc import Callable
from hashlib import sha256

from aiohttp import hdrs, web

from gridherd.model.api.problems import Problem

KEY_SECONDS = 15 * 60
# Any port, as ssh may forward another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_NEW_LINK = "for a new link, press Enter where `gridherd dashboard` runs"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Jobs' output stays off the browser's disk, and an upgrade never mixes old modules with new.
    "Cache-Control": "no-store",
}


class Sessions:
    """Secrets are looked up by their hashes, so that the time of a refusal tells nothing of them."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._key_expiries: dict[bytes, float] = {}
        self._tokens: set[bytes] = set()

    def new_key(self) -> str:
        key = secrets.token_urlsafe()
        self._key_expiries[_digest(key)] = self._clock() + KEY_SECONDS
        return key

    def trade(self, key: str) -> str:
        """A token, which lasts as long as this process."""
        expiry = self._key_expiries.pop(_digest(key), None)
        if expiry is None or expiry < self._clock():
            raise Problem(401, "bad_key", f"this link has been used, or is too old; {_NEW_LINK}")
        token = secrets.token_urlsafe()
        self._tokens.add(_digest(token))
        return token

    def require(self, request: web.Request) -> None:
        scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        if scheme.lower() != "bearer" or _digest(token) not in self._tokens:
            raise Problem(401, "signed_out", f"you are not signed in; {_NEW_LINK}")


def refuse_other_sites(request: web.Request) -> None:
    # A site can point its own name at 127.0.0.1, and would then count as the page's origin.
    if not _LOOPBACK.fullmatch(host := request.headers.get(hdrs.HOST, "")):
        raise Problem(403, "forbidden", "the dashboard answers only as 127.0.0.1 or localhost")
    if request.headers.get(hdrs.ORIGIN) not in (None, f"http://{host}"):
        raise Problem(403, "forbidden", "the dashboard answers only its own page")


def _digest(secret: str) -> bytes:
    return sha256(secret.encode(errors="backslashreplace")).digest()
