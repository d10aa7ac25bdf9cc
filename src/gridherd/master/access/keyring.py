"""The tokens that are in force."""

import asyncio
import hashlib
import os
import secrets
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from aiohttp import web
from msgspec.structs import replace

from gridherd.core.roles import Role, role_of
from gridherd.master.access.accounts import identify_name
from gridherd.master.access.identity import Caller
from gridherd.master.engine import Engine
from gridherd.model.api.problems import Problem
from gridherd.model.settings import Member
from gridherd.model.spec import Identity
from gridherd.model.tokens import DEFAULT_DAYS, DEFAULT_SCOPES, GridToken, NewToken, Scope, Token
from gridherd.spool.tokens import store_tokens, stored_tokens

if TYPE_CHECKING:
    from gridherd.master.issuers.sign_in import Issuers

MOST_FOR_A_USER = 1000
# For scanners of leaked secrets.
PREFIX = "gridherd_"


class Keyring:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._by_digest = {token.digest: token for token in stored_tokens(engine.spool)}
        # Refused already, but listed until the spool has let go of them, so that one can try again.
        self._revoked: set[str] = set()
        self.on_revoking: Callable[[], None] = lambda: None
        self._changing = asyncio.Lock()

    @cached_property
    def _issuers(self) -> "Issuers":
        from gridherd.master.issuers.sign_in import Issuers

        return Issuers(self._engine)

    async def find(self, secret: str) -> Token:
        if "." in secret and not secret.startswith(PREFIX):
            return await self._issuers.sign_in(secret)
        token = self._by_digest.get(digest_of(secret))
        if token is None or token.id in self._revoked:
            raise Problem(401, "bad_token", "the token is not one of this cluster's, or it has been revoked")
        if token.expires_at <= time.time():
            raise Problem(401, "expired_token", "the token has expired")
        if not self._has_host(token):
            raise Problem(401, "bad_token", f"the token was made on {token.host}, which has left the cluster")
        return token

    def _has_host(self, token: Token) -> bool:
        joined_at = self._joined_at(token.host)
        return token.host is None or (joined_at is not None and joined_at == token.host_joined_at)

    def _joined_at(self, host: str | None) -> float | None:
        member = self._engine.state.settings.all(Member).get(host or "")
        return member.joined_at if member else None

    def is_valid(self, token: Token) -> bool:
        if isinstance(token, GridToken):
            return self._issuers.is_valid(token)
        return (
            token.expires_at > time.time()
            and token.digest in self._by_digest
            and token.id not in self._revoked
            and self._has_host(token)
        )

    def visible_to(self, caller: Caller) -> list[Token]:
        """Those of the caller and, to a manager, of all users. None that is worth more than the caller."""
        settings, tenancy, now = self._engine.state.settings, self._engine.tenancy, time.time()
        return [
            token
            for token in self._by_digest.values()
            if token.expires_at > now
            and (token.holder.uid == caller.identity.uid or caller.role >= Role.MANAGER)
            and role_of(settings, token.holder, tenancy, token.host) <= caller.role
        ]

    async def create(self, caller: Caller, wanted: NewToken) -> tuple[Token, str]:
        secret = PREFIX + secrets.token_urlsafe(32)
        holder = await _holder_for(caller, wanted.user)
        async with self._changing:
            token = _minted(caller, holder, wanted, digest_of(secret), now := time.time())
            token = replace(token, host_joined_at=self._joined_at(token.host))
            if caller.token and not self.is_valid(caller.token):
                raise Problem(401, "bad_token", "the token has been revoked")
            known = self._by_digest.values()
            if sum(t.holder.uid == token.holder.uid and t.expires_at > now for t in known) >= MOST_FOR_A_USER:
                raise Problem(
                    409, "too_many_tokens", f"a user may have {MOST_FOR_A_USER} tokens; revoke some"
                )
            await asyncio.shield(self._store([token], [t for t in known if t.expires_at <= now]))
        return token, secret

    async def revoke(self, caller: Caller, id: str) -> list[Token]:
        """What a token has made goes with it, or a thief could keep a spare."""
        async with self._changing:
            if not any(token.id == id for token in self.visible_to(caller)):
                raise Problem(
                    404, "unknown_token", "there is no token with that id; see `gridherd token list`"
                )
            doomed = [token for token in self._by_digest.values() if id in (token.id, *token.makers)]
            self._revoked.update(token.id for token in doomed)
            self.on_revoking()
            await asyncio.shield(self._store([], doomed))
        return doomed

    async def _store(self, added: list[Token], removed: list[Token]) -> None:
        """Shield it: memory must follow the disk even if the caller hangs up."""
        await self._engine.read(store_tokens, self._engine.spool, added, removed)
        self._by_digest.update((token.digest, token) for token in added)
        for token in removed:
            self._by_digest.pop(token.digest, None)


async def _holder_for(caller: Caller, user: str | None) -> Identity:
    if user is None or user == caller.identity.user:
        return caller.identity
    if not caller.may_be_anyone:
        who = "root" if caller.in_system_cluster else "the cluster's owner"
        raise Problem(403, "forbidden", f"only {who} makes tokens for others", "/user")
    holder = await asyncio.to_thread(identify_name, user)
    if holder.uid == os.geteuid():
        raise Problem(403, "forbidden", "only the master's own account makes tokens for itself", "/user")
    return holder


def _minted(caller: Caller, holder: Identity, wanted: NewToken, digest: str, now: float) -> Token:
    """It has no more than its maker has."""
    maker = caller.token
    scopes = set(wanted.scopes or filter(caller.has, DEFAULT_SCOPES))
    if not scopes or not all(map(caller.has, scopes)):
        raise Problem(403, "forbidden", "name scopes that the token in use has itself", "/scopes")
    expires_at = now + (wanted.lifetime_s or DEFAULT_DAYS * 86400)
    if maker and expires_at > maker.expires_at:
        if wanted.lifetime_s:
            raise Problem(403, "forbidden", "a token cannot outlast the one that makes it", "/lifetime_s")
        expires_at = maker.expires_at
    in_order = tuple(scope for scope in Scope if scope in scopes)
    makers = (maker.id, *maker.makers) if maker else ()
    id = secrets.token_hex(6)
    return Token(id, digest, holder, in_order, now, expires_at, wanted.label, makers, caller.host)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


KEYRING = web.AppKey("keyring", Keyring)
