"""A job that runs: its steps, its limits, the signals sent to it, and its end.

The steps are a parallel environment's start procedure, the job itself, and the stop procedure.
What the start procedure leaves running lives until all three are over.
"""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress

from gridherd.shepherd import memory, processes
from gridherd.shepherd.protocol import STOP_PROCEDURE_SECONDS
from gridherd.shepherd.spawn import CannotStart, make_directories, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    import resource

    from gridherd.shepherd.protocol import Cause, Order, Record, Step

NEVER = float("inf")
SAMPLE_SECONDS = 0.2


class RunningJob:
    """Its `record` is complete once `is_over`."""

    def __init__(self, order: Order, record: Record) -> None:
        self.order = order
        self.record = record
        self.is_over = False
        self._steps = list(order["commands"])
        self._step: Step | None = None
        self._pid = 0
        # The monotonic clock leaves out a laptop's sleep, and never steps.
        self._started = time.monotonic()
        self._soft_at = self._after(order["soft_limit"])
        self._hard_at = self._after(order["hard_limit"])
        self._sample_at = self._after(order["memory_limit"] and SAMPLE_SECONDS)
        self._kill_at = NEVER
        self._stopped_for: Record = {}
        self._warned_for: Record = {}
        self._orphan_cpu = 0.0
        self._peak_memory = 0
        try:
            make_directories(order)
        except CannotStart as failure:
            self._fail(failure.cause, str(failure))
        self._take_next_step()

    @property
    def next_deadline(self) -> float:
        return min(self._soft_at, self._hard_at, self._sample_at, self._kill_at)

    def enforce(self) -> None:
        now = time.monotonic()
        if now >= self._sample_at:
            self._check_memory()
        if now >= self._soft_at:
            self._soft_at = NEVER
            self._warned_for = {
                "cause": "time_limit",
                "detail": self._overran("s_rt", self.order["soft_limit"]),
            }
            self._signal(signal.SIGUSR1)
            self._kill_at = min(self._kill_at, now + self.order["grace"])
        if now >= self._hard_at:
            self._hard_at = NEVER
            self.stop("time_limit", self._overran("h_rt", self.order["hard_limit"]))
        if now >= self._kill_at:
            self._kill_at = NEVER
            self._stopped_for = self._stopped_for or self._warned_for
            self._signal(signal.SIGKILL)

    def stop(self, cause: Cause, detail: str = "") -> None:
        # The first cause is the one reported, and a repeated order must not restart the grace.
        if self._stopped_for or self._step == "after":
            return
        self._stopped_for = {"cause": cause, "detail": detail}
        if self.order["warn_before_kill"]:
            self._signal(signal.SIGUSR2)
            self._kill_at = min(self._kill_at, time.monotonic() + self.order["grace"])
        else:
            self._signal(signal.SIGKILL)

    def reap(self) -> None:
        """Collect the processes that have ended, and go on if the current step's has."""
        while not self.is_over:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if not pid:
                return
            if pid != self._pid:
                self._orphan_cpu += usage.ru_utime + usage.ru_stime
                continue
            if self._step == "job":
                self._note_result(status, usage)
            elif self._step == "before" and (status or self._stopped_for):
                self._fail("bad_procedure", f"the start procedure {_say_status(status)}")
            elif status and not self.record.get("detail"):
                self.record["detail"] = f"then the stop procedure {_say_status(status)}"
            self._take_next_step()

    def _take_next_step(self) -> None:
        while self._steps:
            step = self._steps.pop(0)
            try:
                self._pid, paths = spawn(self.order, self.order["commands"][step])
            except CannotStart as failure:
                if step == "after":
                    self.record.setdefault("detail", f"then its stop procedure failed: {failure}"[:2000])
                else:
                    self._fail(failure.cause, str(failure))
                continue
            self._step = step
            if step == "job":
                self.record.update({"pid": self._pid, "paths": paths})
            elif step == "after":
                self._soft_at = self._hard_at = self._sample_at = NEVER
                self._kill_at = time.monotonic() + STOP_PROCEDURE_SECONDS
            return
        self._orphan_cpu += processes.end_descendants()
        if usage := self.record.get("usage"):
            usage["user_s"] += self._orphan_cpu
        self.is_over = True

    def _fail(self, cause: Cause, detail: str) -> None:
        """The job will not run. The stop procedure does, if the start procedure has."""
        self.record.update(self._stopped_for or {"cause": cause, "detail": detail[:2000]})
        self._steps = [step for step in self._steps if step == "after" and self._step]

    def _note_result(self, status: int, usage: resource.struct_rusage) -> None:
        self.record["usage"] = {
            "wall_s": time.monotonic() - self._started,
            "user_s": usage.ru_utime,
            "system_s": usage.ru_stime,
            "peak_memory": max(usage.ru_maxrss * 1024, self._peak_memory),
            "minor_faults": usage.ru_minflt,
            "major_faults": usage.ru_majflt,
            "blocks_in": usage.ru_inblock,
            "blocks_out": usage.ru_oublock,
            "voluntary_switches": usage.ru_nvcsw,
            "forced_switches": usage.ru_nivcsw,
        }
        if os.WIFSIGNALED(status):
            self.record["signal"] = os.WTERMSIG(status)
            # A job that heeds the soft limit's warning and exits has ended by itself.
            self.record.update(self._warned_for)
        else:
            self.record["exit_code"] = os.WEXITSTATUS(status)
        self.record.update(self._stopped_for)

    def _check_memory(self) -> None:
        began, limit = time.monotonic(), self.order["memory_limit"] or NEVER
        pids = processes.descendants()
        used = memory.resident(pids, limit)
        self._peak_memory = max(self._peak_memory, used)
        # On a host with very many processes, looking takes no more than a twentieth of the time.
        self._sample_at = began + max(SAMPLE_SECONDS, 20 * (time.monotonic() - began))
        if used > limit:
            allowed = f"{self.order['memory_name']} allows {memory.say_size(limit)}"
            detail = f"it used {memory.say_size(used)}, and {allowed}"
            self._stopped_for = self._stopped_for or {"cause": "memory_limit", "detail": detail}
            # No grace, as the memory is another job's.
            processes.send(pids, signal.SIGKILL)

    def _signal(self, number: int) -> None:
        # The group's id cannot have been reused, as its leader is not yet reaped.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, number)

    def _after(self, seconds: float | None) -> float:
        return NEVER if seconds is None else self._started + seconds

    def _overran(self, name: str, limit: float | None) -> str:
        return f"it ran for {time.monotonic() - self._started:.1f} s, and {name} allows {limit:g} s"


def _say_status(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
