"""The keys of one issuer. They are asked for when a token needs them, so an idle master asks for nothing."""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gridherd.master.issuers.claims import PublicKey, bad_token, quoted
from gridherd.master.issuers.fetching import Key, NoKeys, fetch, keys_in
from gridherd.model.api.problems import Problem
from gridherd.model.settings import Issuer
from gridherd.wire.files import replace_file

# The least and the most that the WLCG's profile gives a cache.
FRESH_SECONDS, KEPT_SECONDS = 3600, 4 * 86400
# Anyone can send an unknown kid, and must not make the master flood the issuer.
PAUSE_SECONDS = 10

log = logging.getLogger(__name__)


def source_of(issuer: Issuer) -> tuple[str, str | None, str | None]:
    return issuer.url, issuer.keys, issuer.ca_file


class IssuerKeys:
    def __init__(self, issuer: Issuer, directory: Path, clock: Callable[[], float] = time.time) -> None:
        """`directory` holds a copy, for a master that starts while the issuer is down."""
        self._issuer, self._clock = issuer, clock
        self._copy = directory / hashlib.sha256(ascii(source_of(issuer)).encode()).hexdigest()
        self._keys: list[Key] = []
        self._fetched_at = self._tried_at = 0.0
        self._failure: str | None = None
        self._refreshing: asyncio.Task[None] | None = None

    async def find(self, kid: str | None) -> list[PublicKey]:
        """Those that a token with this kid may be signed with. Raises `Problem`."""
        known, fresh_for = self._with(kid), PAUSE_SECONDS if self._issuer.keys else FRESH_SECONDS
        if not known or self._since(self._fetched_at) >= fresh_for:
            if not self._refreshing and self._since(self._tried_at) >= PAUSE_SECONDS:
                self._refreshing = asyncio.create_task(self._refresh())
            # Once an issuer is known to be down, nobody waits for it who has no need to.
            if self._refreshing and not (known and self._failure):
                await asyncio.shield(self._refreshing)
                known = self._with(kid)
        if known:
            return known
        if self._failure:
            detail = f"the keys of {self._issuer.url} cannot be had now; the master's log says why"
            raise Problem(401, "issuer_unavailable", detail)
        raise bad_token(f"{self._issuer.url} has no key for RS256 or ES256 with the kid {quoted(kid)}")

    def _since(self, then: float) -> float:
        """A clock that is set back must not put the next try off."""
        return abs(self._clock() - then)

    def _with(self, kid: str | None) -> list[PublicKey]:
        if self._since(self._fetched_at) >= KEPT_SECONDS:
            return []
        return [key.public for key in self._keys if key.kid in (None, kid)]

    async def _refresh(self) -> None:
        try:
            self._keys = await asyncio.to_thread(self._taken, await fetch(self._issuer))
            self._fetched_at, self._failure = self._clock(), None
        except NoKeys as error:
            if str(error) != self._failure:
                log.warning("cannot get the keys of %s: %s", self._issuer.url, error)
            self._failure = str(error)
            if not self._fetched_at and not self._issuer.keys:
                with suppress(OSError, NoKeys):
                    self._keys, self._fetched_at = await asyncio.to_thread(self._copied)
        finally:
            self._tried_at, self._refreshing = self._clock(), None

    def _taken(self, content: bytes) -> list[Key]:
        keys = keys_in(content)
        if self._issuer.keys and not keys:
            raise NoKeys(f"{self._issuer.keys} has no public key for ES256, or for RS256 with 2,048 bits")
        if not self._issuer.keys:
            # An empty set withdraws the issuer's keys, but a proxy's page about an outage must not.
            if not keys and not content.lstrip().startswith(b"{"):
                raise NoKeys("its jwks_uri did not answer with a JWKS")
            try:
                os.makedirs(self._copy.parent, 0o700, exist_ok=True)
                replace_file(str(self._copy), content)
            except OSError as error:
                log.warning("cannot keep the keys of %s: %s", self._issuer.url, error)
        return keys

    def _copied(self) -> tuple[list[Key], float]:
        return keys_in(self._copy.read_bytes()), self._copy.stat().st_mtime
