"""The way from a system cluster's execd to whichever master is in office, by mutual TLS."""

import asyncio
import logging
import os
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from gridherd.client import credentials, enrolment
from gridherd.client.errors import Error, Unreachable
from gridherd.client.host_link import CONNECT_SECONDS
from gridherd.wire.contact import Contact, read_contact, write_contact
from gridherd.wire.home import Home
from gridherd.wire.system import System, read_system, split_address

RENEWAL_CHECK_SECONDS = 600.0
PROBE_SECONDS = 0.25
# A link costs the master about half of this, most of it for the handshake.
SPREAD_A_HOST = 0.008
LONGEST_SPREAD = 8.0

log = logging.getLogger(__name__)


def uplink_of(home: Home) -> "Uplink | None":
    return Uplink(home, system) if (system := read_system(home)) else None


class Uplink:
    def __init__(self, home: Home, system: System) -> None:
        self._home, self._system = home, system
        self._contact = read_contact(home, system.name)
        self.load_certificate()
        self._renewal_failure = ""
        # The master that the execd is linked to, or tries now.
        self.address = self._candidates[0]
        # Set while that master has welcomed it.
        self.is_linked = asyncio.Event()
        # Set from when a user waits for the link until it is back.
        self.is_wanted = asyncio.Event()
        # It calls once in so many seconds, and always at the same point, so that the calls come evenly.
        self._spread, self._point = 0.0, random.random()
        self.on_change: Callable[[], None] = lambda: None

    @property
    def epoch(self) -> int:
        return self._contact.epoch

    @property
    def trouble(self) -> str | None:
        return self._contact.trouble

    async def open(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """One more connection to the master of the moment. Raises OSError."""
        async with asyncio.timeout(CONNECT_SECONDS):
            return await asyncio.open_connection(*split_address(self.address), ssl=self.tls)

    async def await_turn(self) -> None:
        """If all hosts called a new master at once, its first users would wait behind their handshakes."""
        if self._spread and not self._system.runs_master:
            pause = (self._point * self._spread - time.monotonic()) % self._spread
            with suppress(TimeoutError):
                await asyncio.wait_for(self.is_wanted.wait(), pause)

    def on_welcome(self, epoch: int, hosts: int) -> None:
        self._spread = min(hosts * SPREAD_A_HOST, LONGEST_SPREAD)
        self.is_wanted.clear()
        self._note(replace(self._contact, epoch=epoch, linked_pid=os.getpid(), trouble=None))
        self.is_linked.set()
        self.on_change()

    def on_masters(self, addresses: tuple[str, ...]) -> None:
        self._note(replace(self._contact, masters=list(addresses)))

    def on_trouble(self, trouble: str) -> None:
        if trouble != self._contact.trouble:
            self._note(replace(self._contact, trouble=trouble))

    def try_next(self) -> None:
        if self.is_linked.is_set():
            self._note(replace(self._contact, linked_pid=None))
            self.is_linked.clear()
            self.on_change()
        known = self._candidates
        self.address = known[(known.index(self.address) + 1) % len(known) if self.address in known else 0]

    async def pass_over_silent(self) -> None:
        """Try all addresses at once. In turn, each of a frozen or unplugged master's would cost its time-out.

        If none gives a good handshake, the next in turn is tried, and so its trouble is reported.
        """
        if len(self._candidates) == 1:
            return
        # The head start spares a master with many addresses all but one handshake.
        probes = [
            asyncio.create_task(self._probe(address, PROBE_SECONDS * (address != self.address)))
            for address in self._candidates
        ]
        try:
            done, _ = await asyncio.wait(probes, timeout=CONNECT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for probe in probes:
                probe.cancel()
        if done:
            self.address = done.pop().result()

    async def _probe(self, address: str, delay: float) -> str:
        while True:
            await asyncio.sleep(delay)
            with suppress(OSError):
                _, writer = await asyncio.open_connection(*split_address(address), ssl=self.tls)
                writer.transport.abort()
                return address
            delay = PROBE_SECONDS

    async def renew_if_due(self) -> None:
        if datetime.now(UTC) < self._renewal_date:
            return
        try:
            await asyncio.to_thread(enrolment.renew, self._home, self._system, self.address)
            self.load_certificate()
            log.info("renewed this host's certificate")
        except Unreachable:
            pass
        except (Error, OSError) as error:
            if str(error) != self._renewal_failure:
                log.warning("cannot renew this host's certificate: %s", error)
            self._renewal_failure = str(error)

    async def keep_renewing(self) -> None:
        while True:
            left = (self._renewal_date - datetime.now(UTC)).total_seconds()
            # The clock may step, so no sleep is long.
            await asyncio.sleep(
                min(left + 0.01, RENEWAL_CHECK_SECONDS) if left > 0 else RENEWAL_CHECK_SECONDS
            )
            await self.renew_if_due()

    @property
    def _candidates(self) -> list[str]:
        """Those that it joined with stay, as they may be the only ones that work from here."""
        return list(dict.fromkeys(self._system.masters + self._contact.masters))

    def load_certificate(self) -> None:
        self.tls = credentials.mutual(self._home)
        self._renewal_date = credentials.renewal_date(credentials.own_certificate(self._home))

    def _note(self, contact: Contact) -> None:
        self._contact = contact
        # A full disk must not cost the link.
        with suppress(OSError):
            write_contact(self._home, self._system.name, contact)
