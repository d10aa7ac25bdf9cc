"""An attempt in a shepherd's hands, as the execd watches it.

The shepherd is the user's process, and acts first: it gives warnings and runs epilogs. The execd
steps in when it has not, and corrects its record by what the kernel says.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from gridherd.execd.cgroups import SHEPHERDS_MEMORY
from gridherd.execd.charge import Bounds
from gridherd.execd.records import ShepherdRecord
from gridherd.execd.shepherd import Shepherd
from gridherd.model.attempts import NO_WISHES, Cause, Wishes
from gridherd.shepherd import memory
from gridherd.shepherd.limits import NEVER
from gridherd.shepherd.processes import Census

# A shepherd that is this late with an answer or a kill has been stopped, or hangs.
PATIENCE = 20.0
# The same for a lease. With a round of the watch, it must stay below the master's margin of 3 s.
LEASE_PATIENCE = 1.0
_SIGKILL = 9


@dataclass(slots=True)
class Assignment:
    shepherd: Shepherd
    # Set while the attempt may go to another shepherd, should this one turn out to have retired.
    start_elsewhere: Callable[[], None] | None = None
    wishes: Wishes = NO_WISHES
    migrates_at_shutdown: bool = False
    killed: bool = False
    orphaned: bool = False
    is_over: bool = False
    # Whether the shepherd may have another job.
    is_spotless: bool = True
    # Why the execd has ended it.
    verdict: tuple[Cause, str] | None = None
    _is_winding_up: bool = False
    _was_over_memory: bool = False
    _hold_at: float = NEVER
    _deadline: tuple[float, Cause, str] = field(default=(NEVER, Cause.LOST, ""))

    def __post_init__(self) -> None:
        if (limit_at := self.bounds.time_limit_at) is not None:
            detail = "it outlasted its time limit, and its shepherd did not end it"
            self._expect_end(limit_at + self.bounds.grace, Cause.TIME_LIMIT, detail)

    @property
    def bounds(self) -> Bounds:
        return self.shepherd.charge.bounds

    def kill(self, *, at_once: bool) -> None:
        self.killed = True
        self._let_go()
        self._expect_end(time.monotonic() + (0 if at_once else self.bounds.grace), Cause.DELETED, "")
        self.shepherd.send({"kill": self.bounds.attempt, "at_once": at_once})

    def steer(self, wishes: Wishes) -> None:
        self.wishes = wishes
        if not wishes.suspended or wishes.evict or self.killed:
            self._let_go()
        elif self._hold_at == NEVER:
            self._hold_at = time.monotonic() + self.bounds.suspension_delay
        self.shepherd.send({"steer": self.bounds.attempt, "wishes": wishes})

    def retire(self) -> None:
        if self.migrates_at_shutdown:
            self._let_go()
        self.shepherd.retire()

    def hear(self, record: ShepherdRecord) -> None:
        self.migrates_at_shutdown = record.migrates_at_shutdown
        if record.is_winding_up and not self._is_winding_up:
            # This spares it the lease and suspension, so it is believed only for as long as epilogs take.
            self._is_winding_up = True
            self._let_go()
            self._expect_end(time.monotonic(), Cause.TIME_LIMIT, "its epilog did not end")

    @property
    def needs_census(self) -> bool:
        return self._samples_memory or (self._must_hold_still and not self.shepherd.custody.is_frozen)

    def memory_used(self, census: Census) -> int:
        """Blocks."""
        if not self._samples_memory:
            return 0
        return memory.resident(list(self.shepherd.custody.members(census)), self.bounds.memory or NEVER)

    def enforce(self, lease_left: float) -> None:
        now, bounds = time.monotonic(), self.bounds
        if now >= self._deadline[0]:
            self._end(*self._deadline[1:])
        elif bounds.leased and lease_left < -LEASE_PATIENCE and not self._is_winding_up:
            self._end(Cause.LEASE_EXPIRED, "its host had lost touch with the master")
        elif not self.killed and self._memory_kill():
            # The kernel kills one process. The shepherd ends the others, and `corrected` names the cause.
            self.kill(at_once=True)
        elif now >= (bounds.time_limit_at or NEVER):
            self._let_go()

    def enforce_by(self, census: Census, used: int) -> None:
        was_over, limit = self._was_over_memory, self.bounds.memory or NEVER
        self._was_over_memory = used > limit + SHEPHERDS_MEMORY
        if was_over and self._was_over_memory:
            self._end(Cause.MEMORY_LIMIT, f"it used {memory.say_size(used)}, and {self._allowance}")
        elif self._must_hold_still and not self.shepherd.custody.is_frozen:
            self.is_spotless = False
            self.shepherd.custody.hold_still(census)

    def completed(self, record: ShepherdRecord) -> ShepherdRecord | None:
        """The end that a dead shepherd could not record, unless nobody knows why it died."""
        if (verdict := self._memory_kill() or self.verdict) is None:
            return None
        usage = replace(record.usage, wall_s=time.monotonic() - self.bounds.started)
        record = replace(record, ended_at=time.time(), exit_code=None, signal=_SIGKILL, usage=usage)
        return replace(record, cause=verdict[0], detail=verdict[1])

    def corrected(self, record: ShepherdRecord) -> ShepherdRecord:
        """A finished job's record, with what the kernel has counted."""
        if record.queue_fault and not self.bounds.has_queue_steps:
            record = replace(record, queue_fault=None)
        if (cgroup := self.shepherd.custody.cgroup) is None:
            return record
        before, usage = self.bounds.counters, record.usage
        after = self.shepherd.counters = cgroup.count()
        usage = replace(
            usage,
            user_s=max(usage.user_s, after.user_s - before.user_s),
            system_s=max(usage.system_s, after.system_s - before.system_s),
            # A peak that has not risen is an earlier job's.
            peak_memory=after.peak_memory if after.peak_memory > before.peak_memory else usage.peak_memory,
        )
        if after.memory_kills > before.memory_kills and (verdict := self._memory_kill()):
            record = replace(record, cause=verdict[0], detail=verdict[1])
        return replace(record, usage=usage)

    @property
    def _must_hold_still(self) -> bool:
        has_own_means = self.shepherd.charge.user or self.shepherd.custody.cgroup
        return bool(has_own_means) and time.monotonic() >= self._hold_at and not self._is_winding_up

    @property
    def _samples_memory(self) -> bool:
        cgroup = self.shepherd.custody.cgroup
        is_kernels_task = cgroup and cgroup.limits_memory
        return bool(self.bounds.memory and self.shepherd.charge.user and not is_kernels_task)

    @property
    def _allowance(self) -> str:
        return f"{self.bounds.memory_name} allows {memory.say_size(self.bounds.memory or 0)}"

    def _memory_kill(self) -> tuple[Cause, str] | None:
        cgroup, before = self.shepherd.custody.cgroup, self.bounds.counters
        if not (
            cgroup and cgroup.limits_memory and (now := cgroup.count()).memory_kills > before.memory_kills
        ):
            return None
        why = (
            self._allowance if self.bounds.memory and now.shortages > before.shortages else "its host ran out"
        )
        return Cause.MEMORY_LIMIT, f"the kernel killed it for want of memory, as {why}"

    def _expect_end(self, due: float, cause: Cause, detail: str) -> None:
        self._deadline = min(self._deadline, (due + self.bounds.epilogues + PATIENCE, cause, detail))

    def _let_go(self) -> None:
        self._hold_at = NEVER
        self.shepherd.custody.let_go()

    def _end(self, cause: Cause, detail: str) -> None:
        self.verdict = self.verdict or (cause, detail)
        self.shepherd.dismiss()
