"""A host's side of heartbeats and leases. `core/leases.py` has the master's."""

from collections.abc import Callable
from dataclasses import dataclass

from gridherd.model.hosts import Heartbeat, LeaseTerms, Load


@dataclass(slots=True)
class Lease:
    # Tells the shepherds the uptime at which the lease ends, or None if there is no lease.
    renew: Callable[[float | None], None]
    _length: float | None = None
    _is_answered: bool = True

    @property
    def may_beat(self) -> bool:
        """A heartbeat that crossed new terms on their way would confirm a lease that is about to change."""
        return self._is_answered

    def beat(self, uptime: float, load: Load) -> Heartbeat:
        self._is_answered = False
        return Heartbeat(uptime, load, self._length)

    def on_terms(self, terms: LeaseTerms) -> float:
        """Return the seconds until the next heartbeat."""
        if terms.lease or self._length != 0:
            self.renew(terms.since + terms.lease if terms.lease else None)
        # The master relies on a lease only once it has heard that the host keeps to it.
        pause = terms.interval if self._length == terms.lease else 0
        self._length, self._is_answered = terms.lease, True
        return pause
