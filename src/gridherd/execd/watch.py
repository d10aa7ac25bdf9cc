"""The execd's rounds of its running attempts. They pause while there is none."""

import asyncio
from collections.abc import Collection

from gridherd.execd.assignment import Assignment
from gridherd.shepherd.limits import NEVER
from gridherd.shepherd.processes import Census
from gridherd.wire.clock import uptime

ROUND_SECONDS = 0.5
CENSUS_SECONDS = 1.0


class Watch:
    def __init__(self, assignments: Collection[Assignment]) -> None:
        """`assignments` is a live view."""
        self._assignments = assignments
        self.lease_ends: float | None = None
        self._next_round: asyncio.TimerHandle | None = None
        self._counting: asyncio.Task[None] | None = None

    def wake(self) -> None:
        if self._next_round is None:
            self._next_round = asyncio.get_running_loop().call_later(ROUND_SECONDS, self._make_round)

    def _make_round(self) -> None:
        self._next_round = None
        if running := [assignment for assignment in self._assignments if not assignment.is_over]:
            self.wake()
        for assignment in running:
            assignment.enforce((self.lease_ends or NEVER) - uptime())
        # Apart from the round, as reading a job's memory can hang, and a lease must not wait for that.
        needy = [assignment for assignment in running if assignment.needs_census]
        if needy and (self._counting is None or self._counting.done()):
            self._counting = asyncio.create_task(self._take_census(needy))

    async def _take_census(self, assignments: list[Assignment]) -> None:
        began = uptime()
        census = await asyncio.to_thread(Census)
        amounts = await asyncio.to_thread(lambda: [each.memory_used(census) for each in assignments])
        for assignment, used in zip(assignments, amounts, strict=True):
            if not assignment.is_over:
                assignment.enforce_by(census, used)
        # On a host with very many processes, looking takes no more than a twentieth of the time.
        await asyncio.sleep(max(CENSUS_SECONDS, 20 * (uptime() - began)))
