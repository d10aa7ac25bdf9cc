"""The accounts of the master's machine. They may be in a directory across the network, so threads ask."""

import asyncio
import grp
import os
import pwd
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

from aiohttp import web

from gridherd.model.api.problems import Problem
from gridherd.model.spec import Identity
from gridherd.wire.privileges import name_of_user

# In seconds. After that an account is still used once, while it is looked up again.
FRESH = 60.0
PATIENCE = 20.0
MOST_KEPT = 50_000


class Account(NamedTuple):
    identity: Identity
    home: str = "/"
    # Names by gid, the primary group among them.
    groups: dict[int, str] = {}

    def in_group(self, gid: int) -> Identity:
        """As after `newgrp`. A group that is not theirs does not count."""
        who = self.identity
        return Identity(who.uid, who.user, gid, self.groups[gid]) if gid in self.groups else who


class Accounts:
    def __init__(self) -> None:
        self._known: dict[int | str, tuple[float, Account | None]] = {}
        self._asking: dict[int | str, asyncio.Future[Account | None]] = {}
        # Its own, so that a directory that hangs holds up no other work.
        self._threads = ThreadPoolExecutor(8, "accounts")

    async def find(self, user: int | str) -> Account | None:
        """By uid or by name. Raises `Problem`."""
        asked_at, account = self._known.get(user, (0, None))
        if account and time.monotonic() < asked_at + FRESH:
            return account
        if user not in self._asking:
            self._asking[user] = asyncio.get_running_loop().run_in_executor(self._threads, look_up, user)
            self._asking[user].add_done_callback(lambda asked: self._note(user, asked))
        if account:
            return account
        try:
            return await asyncio.wait_for(asyncio.shield(self._asking[user]), PATIENCE)
        except TimeoutError:
            raise Problem(
                503, "accounts_unavailable", "the master's host is slow to look up your account"
            ) from None

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def _note(self, user: int | str, asked: asyncio.Future[Account | None]) -> None:
        del self._asking[user]
        if len(self._known) >= MOST_KEPT:
            self._known.clear()
        if not asked.cancelled() and not asked.exception():
            self._known[user] = time.monotonic(), asked.result()


def look_up(user: int | str) -> Account | None:
    """It blocks."""
    try:
        found = pwd.getpwuid(user) if isinstance(user, int) else pwd.getpwnam(user)
    except (KeyError, ValueError, OverflowError):
        return None
    groups = {gid: _group_name(gid) for gid in os.getgrouplist(found.pw_name, found.pw_gid)}
    return Account(
        Identity(found.pw_uid, found.pw_name, found.pw_gid, groups[found.pw_gid]), found.pw_dir, groups
    )


def stranger(user: str) -> Identity:
    """Someone without an account here gets a negative uid, which no process has."""
    uid = -2 - int.from_bytes(blake2b(user.encode(errors="replace"), digest_size=7).digest())
    return Identity(uid, user, uid, user)


def identify_name(user: str) -> Identity:
    """It blocks."""
    return account.identity if (account := look_up(user)) else stranger(user)


@cache
def identify(uid: int, gid: int) -> Identity:
    """A container may run under ids that have no names."""
    return Identity(uid, name_of_user(uid), gid, _group_name(gid))


@cache
def home_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_dir
    except (KeyError, OverflowError):
        return "/"


def cluster_owner() -> str:
    """Always a manager, with no record that says so."""
    return identify(os.geteuid(), os.getegid()).user


def _group_name(gid: int) -> str:
    with suppress(KeyError):
        return grp.getgrgid(gid).gr_name
    return f"gid{gid}"


ACCOUNTS = web.AppKey("accounts", Accounts)
