"""When a job has run for too long, uses too much memory, or has outlived its host's lease."""

from __future__ import annotations

import time

from gridherd.shepherd import memory, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Literal

    from gridherd.shepherd.protocol import Order

    Breach = Literal["soft_time", "hard_time", "memory", "lease"]

NEVER = float("inf")
# The least and the most seconds between samples of memory, which slow as the job ages. With no limit, a proc
# is watched for its policy's sake, and any other job only to be shown, at no cost to a short one.
PAUSES_WITH_LIMIT, PAUSES_OF_PROC, PAUSES_OF_OTHERS = (0.2, 0.2), (0.2, 5.0), (3.0, 60.0)
# Timers stand still while the machine sleeps, and a lease does not.
LEASE_CHECK_SECONDS = 1.0
LOST_TOUCH = "its host had lost touch with the master"


class Limits:
    def __init__(self, order: Order) -> None:
        self._order = order
        # The monotonic clock leaves out a laptop's sleep, and never steps.
        self._started = time.monotonic()
        self._soft_at = self._started + (order["soft_limit"] or NEVER)
        self._hard_at = self._started + (order["hard_limit"] or NEVER)
        unlimited = PAUSES_OF_PROC if "proc" in order else PAUSES_OF_OTHERS
        self._least_pause, self._most_pause = PAUSES_WITH_LIMIT if order["memory_limit"] else unlimited
        self._sample_at = self._started + self._least_pause
        self._lease_ends: float | None = None
        self.peak_memory = 0
        # A process of the shepherd's own, whose memory is not the job's.
        self.unwatched = 0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def next_deadline(self) -> float:
        lease_at = (
            NEVER
            if self._lease_ends is None
            else time.monotonic() + min(self.lease_left, LEASE_CHECK_SECONDS)
        )
        return min(self._soft_at, self._hard_at, self._sample_at, lease_at)

    @property
    def lease_left(self) -> float:
        return (
            NEVER if self._lease_ends is None else self._lease_ends - time.clock_gettime(time.CLOCK_BOOTTIME)
        )

    def renew_lease(self, ends: float | None) -> None:
        if self._order["leased"]:
            self._lease_ends = ends

    def keep_only_the_lease(self) -> None:
        self._soft_at = self._hard_at = self._sample_at = NEVER

    def breaches(self) -> Iterator[tuple[Breach, str]]:
        """Each is reported once."""
        now = time.monotonic()
        if self.lease_left <= 0:
            self._lease_ends = None
            yield "lease", LOST_TOUCH
        if now >= self._sample_at and (excess := self._sample_memory()):
            yield "memory", excess
        if now >= self._soft_at:
            self._soft_at = NEVER
            yield "soft_time", self._overran("s_rt", self._order["soft_limit"])
        if now >= self._hard_at:
            self._hard_at = NEVER
            yield "hard_time", self._overran("h_rt", self._order["hard_limit"])

    def _sample_memory(self) -> str | None:
        began, limit = time.monotonic(), self._order["memory_limit"] or NEVER
        used = memory.resident([pid for pid in processes.descendants() if pid != self.unwatched], limit)
        self.peak_memory = max(self.peak_memory, used)
        pause = min(self.elapsed / 4, self._most_pause)
        # On a host with very many processes, looking takes no more than a twentieth of the time.
        self._sample_at = began + max(self._least_pause, pause, 20 * (time.monotonic() - began))
        if used <= limit:
            return None
        name = self._order["memory_name"]
        return f"it used {memory.say_size(used)}, and {name} allows {memory.say_size(limit)}"

    def _overran(self, name: str, limit: float | None) -> str:
        return f"it ran for {self.elapsed:.1f} s, and {name} allows {limit:g} s"
