"""A master's right to act. On SQLite the home's lock gives it for good; `standby` has the other kind."""

from collections.abc import Iterator
from contextlib import contextmanager

from gridherd.model.api.views import Standby
from gridherd.spool.location import read_location, require_driver
from gridherd.spool.store import Spool
from gridherd.wire.home import Home
from gridherd.wire.locks import Lock


class Office:
    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        # The URL, if the spool is on a server.
        self.database: str | None = None

    async def confirm(self) -> None:
        """Return at a moment when no other master can have served since this one began."""

    def confirm_at_start(self) -> None:
        """The same, but it blocks."""

    async def keep(self) -> None:
        """Runs beside the master's other work."""

    @contextmanager
    def at_stake(self) -> Iterator[None]:
        """Around each use of the spool."""
        yield

    def standbys(self) -> list[Standby]:
        """Call it as a method of the spool."""
        return []

    def is_durable(self) -> bool:
        """Whether commits reach the disk. Call it as a method of the spool."""
        return True


def take_office(home: Home, lock: Lock) -> Office:
    """A standby stays in here."""
    if (server := read_location(home)) is None:
        return Office(Spool(home.spool))
    require_driver()
    from gridherd.master.standby import win_election

    return win_election(home, lock, server)
