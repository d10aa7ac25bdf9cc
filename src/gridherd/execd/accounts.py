"""The accounts of jobs' owners. A slow name service holds up only the launches that wait for it."""

import asyncio
import time

from gridherd.model.spec import Identity
from gridherd.wire.home import Home
from gridherd.wire.privileges import Account, CannotBecome, find_account
from gridherd.wire.system import read_system

# So a change to a user's groups reaches new jobs within this time.
KEPT_SECONDS = 30.0


def find_user(home: Home, name: str, uid: int, gid: int) -> Account:
    """As `find_account`. A master bars only its own account, and a standby may have another."""
    if uid and (system := read_system(home)) and system.runs_master and name == system.account:
        raise CannotBecome(f"{name} is the account of this host's master")
    return find_account(name, uid, gid)


class Accounts:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._lookups: dict[tuple[str, int, int], tuple[float, asyncio.Future[Account]]] = {}

    def find(self, owner: Identity) -> asyncio.Future[Account]:
        """It may be done already, and may raise `CannotBecome`. A failure is not kept."""
        key, now = (owner.user, owner.uid, owner.gid), time.monotonic()
        expires, lookup = self._lookups.get(key, (0, None))
        if lookup is None or (lookup.done() and (now > expires or lookup.exception())):
            lookup = asyncio.get_running_loop().run_in_executor(None, find_user, self._home, *key)
            self._lookups[key] = now + KEPT_SECONDS, lookup
        return lookup
