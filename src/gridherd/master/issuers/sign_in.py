"""From a grid token to a user here."""

import asyncio
import time
from pathlib import Path

from msgspec.structs import replace

from gridherd.master.access.accounts import identify_name
from gridherd.master.engine import Engine
from gridherd.master.issuers.claims import bad_token, peek, quoted, verify
from gridherd.master.issuers.keys import IssuerKeys, source_of
from gridherd.model.api.problems import Problem
from gridherd.model.grid import GridIdentity
from gridherd.model.issuers import rule_for
from gridherd.model.settings import Issuer
from gridherd.model.tokens import GRID_SCOPES, GridToken


class Issuers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._directory = Path(engine.spool.path).with_name("issuer-keys")
        self._keys: dict[object, IssuerKeys] = {}

    async def sign_in(self, secret: str) -> GridToken:
        """Raises `Problem`."""
        claimed = peek(secret)
        if (issuer := self._issuer_at(claimed.issuer)) is None:
            raise bad_token(f"this cluster does not trust the token's issuer, {quoted(claimed.issuer)}")
        keys = await self._keys_of(issuer).find(claimed.kid)
        who, granted, expires_at = verify(secret, keys, issuer, now := time.time())
        login = _login_of(issuer, who)
        # The accounts may be in a directory across the network.
        account = await asyncio.to_thread(identify_name, login)
        if account.uid <= 0:
            why = "is root" if account.uid == 0 else "has no account here"
            raise Problem(403, "not_mapped", f'{_name(who)} is mapped to "{login}", who {why}')
        scopes = tuple(scope for scope, needs in GRID_SCOPES.items() if not granted.isdisjoint(needs))
        holder = replace(account, grid=who)
        return GridToken("", "", holder, scopes, now, expires_at, login, granted=granted)

    def is_valid(self, token: GridToken) -> bool:
        """A ban ends open streams too."""
        who = token.holder.grid
        assert who
        issuer = self._issuer_at(who.issuer)
        rule = rule_for(issuer, who) if issuer else None
        return token.expires_at > time.time() and rule is not None and rule.user == token.label

    def _issuer_at(self, url: str) -> Issuer | None:
        return next(
            (each for each in self._engine.state.settings.all(Issuer).values() if each.url == url), None
        )

    def _keys_of(self, issuer: Issuer) -> IssuerKeys:
        if (source := source_of(issuer)) not in self._keys:
            in_use = set(map(source_of, self._engine.state.settings.all(Issuer).values()))
            self._keys = {known: keys for known, keys in self._keys.items() if known in in_use}
            self._keys[source] = IssuerKeys(issuer, self._directory)
        return self._keys[source]


def _login_of(issuer: Issuer, who: GridIdentity) -> str:
    if (rule := rule_for(issuer, who)) is None:
        groups = ", ".join(who.groups) or "none"
        raise Problem(403, "not_mapped", f"this site has no login name for {_name(who)} (groups: {groups})")
    if rule.user is None:
        raise Problem(403, "banned", f"{_name(who)} is banned at this site")
    return rule.user


def _name(who: GridIdentity) -> str:
    return f'"{who.subject}" of {who.issuer}'
