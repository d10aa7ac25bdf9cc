"""A job that runs: its time limits, the signals sent to it, and its end."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress

from gridherd.shepherd import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    import resource

    from gridherd.shepherd.protocol import Cause, Order, Record

NEVER = float("inf")


class RunningJob:
    def __init__(self, order: Order, pid: int) -> None:
        self.order = order
        self._pid = pid
        # The monotonic clock leaves out a laptop's sleep, and never steps.
        self._started = time.monotonic()
        self._soft_at = self._after(order["soft_limit"])
        self._hard_at = self._after(order["hard_limit"])
        self._kill_at = NEVER
        self._stopped_for: Record = {}
        self._warned_for: Record = {}
        self._orphan_cpu = 0.0

    @property
    def next_deadline(self) -> float:
        return min(self._soft_at, self._hard_at, self._kill_at)

    def enforce(self) -> None:
        now = time.monotonic()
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
        if self._stopped_for:
            return
        self._stopped_for = {"cause": cause, "detail": detail}
        if self.order["warn_before_kill"]:
            self._signal(signal.SIGUSR2)
            self._kill_at = min(self._kill_at, time.monotonic() + self.order["grace"])
        else:
            self._signal(signal.SIGKILL)

    def reap(self) -> Record | None:
        """Collect the processes that have ended. Once the first has, end the rest and report."""
        while True:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if pid == self._pid:
                self._orphan_cpu += processes.end_descendants()
                return self._result(status, usage)
            if not pid:
                return None
            self._orphan_cpu += usage.ru_utime + usage.ru_stime

    def _result(self, status: int, usage: resource.struct_rusage) -> Record:
        result: Record = {
            "usage": {
                "wall_s": time.monotonic() - self._started,
                "user_s": usage.ru_utime + self._orphan_cpu,
                "system_s": usage.ru_stime,
                "peak_memory": usage.ru_maxrss * 1024,
                "minor_faults": usage.ru_minflt,
                "major_faults": usage.ru_majflt,
                "blocks_in": usage.ru_inblock,
                "blocks_out": usage.ru_oublock,
                "voluntary_switches": usage.ru_nvcsw,
                "forced_switches": usage.ru_nivcsw,
            }
        }
        if os.WIFSIGNALED(status):
            result["signal"] = os.WTERMSIG(status)
            # A job that heeds the soft limit's warning and exits has ended by itself.
            result.update(self._warned_for)
        else:
            result["exit_code"] = os.WEXITSTATUS(status)
        result.update(self._stopped_for)
        return result

    def _signal(self, number: int) -> None:
        # The group's id cannot have been reused, as its leader is not yet reaped.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, number)

    def _after(self, seconds: float | None) -> float:
        return NEVER if seconds is None else self._started + seconds

    def _overran(self, name: str, limit: float | None) -> str:
        return f"it ran for {time.monotonic() - self._started:.1f} s, and {name} allows {limit:g} s"
