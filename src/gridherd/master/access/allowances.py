"""What each user of a system cluster may hold of the master at once, apart from requests over TCP."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from gridherd.core.roles import ROOT, Tenancy
from gridherd.model.api.problems import Problem

SWEEP_EVERY = 16


class Allowances:
    def __init__(self, tenancy: Tenancy, connections: int, body_bytes: int) -> None:
        self._tenancy, self._most_connections, self._most_bytes = tenancy, connections, body_bytes
        self._open: dict[int, set[web.RequestHandler]] = {}
        self._bytes: Counter[int] = Counter()

    def count(self, uid: int, handler: web.RequestHandler) -> None:
        """Count a connection that has just been made. If it is one too many, it is told so and closed."""
        own = self._open.setdefault(uid, set())
        # Nothing tells of a connection's end, so they are swept now and then.
        if len(own) >= self._most_connections or len(own) % SWEEP_EVERY == 0:
            own -= {each for each in own if not each.transport}
        if len(own) < self._most_connections:
            own.add(handler)
        elif transport := handler.transport:
            text = f"a user may have {self._most_connections} connections to the master"
            head = f"HTTP/1.0 429 Too Many Requests\r\nContent-Length: {len(text)}\r\n\r\n"
            transport.write((head + text).encode())
            transport.close()

    def applies_to(self, uid: int) -> bool:
        """The master's own daemons have many links, and root must always get in."""
        return self._tenancy.is_system and uid not in (ROOT, self._tenancy.uid)

    @contextmanager
    def holding(self, uid: int, size: int) -> Iterator[None]:
        """For a body that is read whole. Raises `Problem`."""
        if self._bytes[uid] + size > self._most_bytes:
            detail = f"the bodies of a user's requests under way may have {self._most_bytes >> 20} MiB"
            raise Problem(429, "too_many_requests", detail)
        self._bytes[uid] += size
        try:
            yield
        finally:
            self._bytes[uid] -= size
