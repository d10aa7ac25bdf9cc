"""A master on PostgreSQL: waiting for its turn, and stepping down. `spool/election.py` has the rules."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NoReturn

from gridherd.master.office import Office
from gridherd.model.api.views import Standby
from gridherd.spool.database import Deposed
from gridherd.spool.election import BEAT, Election, standbys_of
from gridherd.spool.location import Server
from gridherd.spool.postgres import Postgres
from gridherd.spool.store import Spool
from gridherd.wire import daemon
from gridherd.wire.home import Home
from gridherd.wire.locks import STANDING_BY, Lock, boot_id, host_name

# In the environment of a master that has stepped down.
AGAIN = "GRIDHERD_STEPPED_DOWN"
# So that a restart of the server does not move the master for nothing.
HEAD_START = 2.0
POLL = 0.1

log = logging.getLogger(__name__)


class ElectedOffice(Office):
    def __init__(self, spool: Spool, election: Election, home: Home, lock: Lock) -> None:
        super().__init__(spool)
        self._election, self._home, self._lock = election, home, lock
        self.database = spool.database.name

    async def confirm(self) -> None:
        while not self._election.may_act():
            self._step_down_if_lost()
            await asyncio.sleep(POLL)

    def confirm_at_start(self) -> None:
        while not self._election.may_act():
            self._step_down_if_lost()
            time.sleep(POLL)

    async def keep(self) -> None:
        while True:
            self._step_down_if_lost()
            await asyncio.sleep(BEAT)

    @contextmanager
    def at_stake(self) -> Iterator[None]:
        try:
            yield
        except Deposed as reason:
            _step_down(self._home, self._lock, str(reason))

    def standbys(self) -> list[Standby]:
        return [Standby(pid, host) for pid, host in standbys_of(self.spool.database)]

    def is_durable(self) -> bool:
        return self.spool.fetch("SHOW fsync") == [("on",)]

    def _step_down_if_lost(self) -> None:
        if reason := self._election.why_lost():
            _step_down(self._home, self._lock, reason)


def win_election(home: Home, lock: Lock, server: Server) -> Office:
    return _Candidate(home, lock, server).win()


class _Candidate:
    def __init__(self, home: Home, lock: Lock, server: Server) -> None:
        self._home, self._lock, self._server = home, lock, server
        # Whoever started it has had an answer, so nobody would hear of a failure.
        self._is_announced = bool(os.environ.pop(AGAIN, None))
        self._has_stood_by = False
        self._waits_for: str | None = None
        file = os.stat(home.master_lock)
        self._seat = f"{boot_id()} {file.st_dev} {file.st_ino}"

    def win(self) -> Office:
        while True:
            try:
                return self._stand()
            except Deposed as trouble:
                if not self._is_announced:
                    raise
                self._note(f"waits for PostgreSQL: {trouble}")
                time.sleep(HEAD_START if self._has_stood_by else BEAT / 2)

    def _stand(self) -> Office:
        with ExitStack() as unless_won:
            election = unless_won.enter_context(closing(Election(self._server, host_name())))
            if self._has_stood_by:
                time.sleep(HEAD_START)
            # The server may not yet have noticed that this home's last master is dead.
            patience = time.monotonic() + BEAT
            while not election.stand():
                if time.monotonic() > patience:
                    self._has_stood_by = True
                    self._note(STANDING_BY)
                time.sleep(BEAT if self._has_stood_by else POLL)
            database = unless_won.enter_context(closing(Postgres(self._server)))
            database.oust_writer()
            spool = Spool(self._home.spool, database, self._seat)
            # We hold the lock that a former master of this seat held for as long as it lived.
            if spool.last_seat() not in (None, self._seat):
                election.outwait_predecessor()
            self._lock.note("")
            unless_won.pop_all()
        return ElectedOffice(spool, election, self._home, self._lock)

    def _note(self, reason: str) -> None:
        if reason != self._waits_for:
            self._waits_for = reason
            log.info("the master %s", reason)
            self._lock.note(reason)
        if not self._is_announced:
            self._is_announced = True
            daemon.announce_ready()
        # The announcement that it serves must not end up in the log.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)


def _step_down(home: Home, lock: Lock, reason: str) -> NoReturn:
    """To all others it is a crash: nothing more is sent, and callers repeat their requests elsewhere."""
    log.warning("stepping down: %s", reason)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    command = daemon.daemon_command("gridherd.master", home.path)
    os.execve(sys.executable, command, os.environ | lock.hand_on() | {AGAIN: "1"})
