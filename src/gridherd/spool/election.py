"""Which of the masters on one PostgreSQL database serves.

An advisory lock elects. Its holder asks the server something every `BEAT`, and the server ends a session
that has been silent for `SILENCE`, so a master that is frozen or cut off loses the lock. Each answer lets
the master act for `TERM` from when it *asked*. Whoever gets the lock waits that long, as the lock may
also have come free with its holder unaware, when the server restarted. So two never serve at once.

That rests on clocks' rates. The data does not: each commit checks the epoch, which a takeover raises.
"""

import os
import threading
import time
from typing import Any

from gridherd.spool.database import Database, UnusableSpool
from gridherd.spool.location import Server
from gridherd.spool.postgres import CANDIDATE, LOCKS, OFFICE, connect, holders_of, worded
from gridherd.wire.clock import uptime

BEAT = 0.5
TERM = 2.5
SILENCE = 4.0
# For the two clocks' drift.
MARGIN = 0.1


class Election:
    def __init__(self, server: Server, host: str) -> None:
        self._connection = connect(server, f"gridherd {os.getpid()} {host}")
        self._confirmed_at = self._won_at = 0.0
        self._loss: str | None = None
        self._resigned = threading.Event()
        self._ask(f"SET idle_session_timeout = {SILENCE * 1000:.0f}")
        self._ask(f"SELECT pg_advisory_lock_shared({LOCKS}, {CANDIDATE})")

    def stand(self) -> bool:
        """Try for the lock, and keep it if it is free. Until then, call this every `BEAT`."""
        asked_at = uptime()
        if not self._ask(f"SELECT pg_try_advisory_lock({LOCKS}, {OFFICE})")[0][0]:
            return False
        self._confirmed_at, self._won_at = asked_at, uptime()
        threading.Thread(target=self._hold, name="election", daemon=True).start()
        return True

    def outwait_predecessor(self) -> None:
        time.sleep(max(self._won_at + TERM + MARGIN - uptime(), 0))

    def may_act(self) -> bool:
        return self._loss is None and uptime() < self._confirmed_at + TERM

    def why_lost(self) -> str | None:
        if self._loss is None and uptime() > self._confirmed_at + SILENCE + BEAT:
            self._loss = f"PostgreSQL has not confirmed its lock for {SILENCE:g} s"
        return self._loss

    def close(self) -> None:
        self._resigned.set()
        with self._connection.lock:
            self._connection.close()

    def _hold(self) -> None:
        while not self._resigned.wait(BEAT):
            asked_at = uptime()
            try:
                self._ask("SELECT 1")
            except UnusableSpool as error:
                self._loss = str(error)
                return
            self._confirmed_at = asked_at

    def _ask(self, query: str) -> list[Any]:
        # One message, without parameters: the server does not time a client that stops between two.
        with worded(self._connection):
            answer = self._connection.execute(query, prepare=False)
            return answer.fetchall() if answer.description else []


def standbys_of(database: Database) -> list[tuple[int, str]]:
    """Their processes and hosts."""
    rows = database.fetch(
        f"SELECT application_name FROM pg_stat_activity WHERE pid IN ({holders_of(CANDIDATE)})"
        f" AND pid NOT IN ({holders_of(OFFICE)}) ORDER BY backend_start"
    )
    return [(int(pid), host) for _, pid, host in (name.split(" ", 2) for (name,) in rows)]
