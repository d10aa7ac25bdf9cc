"""A job that runs: its steps, the signals sent to it, and its end.

The steps are the queue's prolog, a parallel environment's start procedure, the job itself, the stop
procedure and the epilog, or else only a `clean_command`. What one leaves running lives until all are over.
"""

from __future__ import annotations

import os
import signal
import time

from gridherd.shepherd import processes
from gridherd.shepherd.checkpoints import Checkpointer
from gridherd.shepherd.limits import LOST_TOUCH, NEVER, Limits
from gridherd.shepherd.spawn import CannotStart, make_directories, say_status, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    import resource

    from gridherd.shepherd.protocol import Cause, Order, Record, Step, Wishes

# Memory is reported again once it has grown by this factor.
GROWTH = 1.05
EPILOGUES = {"after": "its stop procedure", "epilog": "the epilog", "clean": "clean_command"}
# A prolog or epilog speaks of the job with these exit codes. Any other failure is the queue's.
_VERDICTS: dict[int, tuple[Cause, str]] = {
    99: ("asked_for_rerun", "to run the job again"),
    100: ("asked_for_error", "for the error state"),
}


class RunningJob:
    """Its `record` is complete once `is_over`."""

    def __init__(self, order: Order, record: Record) -> None:
        self.order = order
        self.record = record
        self.is_over = False
        # Whether the record has changed in a way that the master should hear of.
        self.has_news = False
        self.limits = Limits(order)
        self.checkpointer = Checkpointer(order, plan, record) if (plan := order["checkpointing"]) else None
        self._steps = self._all_steps()
        self._step: Step | None = None
        # 0 between a step's end and the next one's start.
        self._pid = 0
        self._kill_at = self._suspend_at = NEVER
        self._suspended = False
        self._stopped_for: Record = {}
        self._warned_for: Record = {}
        self._orphan_cpu = 0.0
        self.limits.renew_lease(order["lease_ends"])
        try:
            make_directories(order)
        except CannotStart as failure:
            self._fail(failure.cause, str(failure))
        # A launch that was held up on its way may be of an attempt that the master has replaced.
        if self.limits.lease_left <= 0:
            self._fail("lease_expired", LOST_TOUCH)
        self._take_next_step()

    @property
    def next_deadline(self) -> float:
        own = min(self._kill_at, self._next_suspension, self.limits.next_deadline)
        return min(own, self.checkpointer.next_deadline(paused=self._is_paused)) if self.checkpointer else own

    def attend(self) -> None:
        """Collect the processes that have ended, and do what is due."""
        self._reap()
        if self.is_over:
            return
        self._enforce_limits()
        if self.limits.peak_memory > self.record.get("peak_memory", 0) * GROWTH:
            self.record["peak_memory"], self.has_news = self.limits.peak_memory, True
        job = self._pid if self._step == "job" and not self._stopped_for else None
        if self.checkpointer and self.checkpointer.advance(job, paused=self._is_paused):
            self.stop("migrated", at_once=True)
        if self.checkpointer and self.checkpointer.has_news:
            self.checkpointer.has_news, self.has_news = False, True
        if time.monotonic() >= self._next_suspension:
            self._suspend_at = NEVER
            processes.stop_descendants()
        if time.monotonic() >= self._kill_at:
            self._kill_at = NEVER
            self._stopped_for = self._stopped_for or self._warned_for
            self._signal(signal.SIGKILL)

    def obey(self, wishes: Wishes) -> None:
        self._suspend(wishes["suspended"])
        if self.checkpointer:
            self.checkpointer.requested = wishes["checkpoints"]
        if wishes["evict"] == "migrated":
            self.migrate()
        elif wishes["evict"]:
            self.stop(wishes["evict"])

    def migrate(self) -> None:
        if self.checkpointer and self._step == "job":
            self._suspend(False)
            self.checkpointer.migrate()
        else:
            self.stop("migrated")

    def stop(self, cause: Cause, detail: str = "", *, at_once: bool = False) -> None:
        if self._step in EPILOGUES:
            return
        # The first cause is the one reported, and a repeated order must not restart the grace.
        if first := not self._stopped_for:
            self._stopped_for = {"cause": cause, "detail": detail}
        if self.checkpointer:
            self.checkpointer.abort()
        self._suspend(False)
        if at_once or not self.order["warn_before_kill"]:
            self._signal(signal.SIGKILL)
        elif first:
            self._warn()

    def _warn(self) -> None:
        self._signal(signal.SIGUSR2)
        self._kill_at = min(self._kill_at, time.monotonic() + self.order["grace"])

    @property
    def _next_suspension(self) -> float:
        """A checkpoint that is under way finishes first, or it would run out of time."""
        return NEVER if self.checkpointer and self.checkpointer.pid else self._suspend_at

    @property
    def _is_paused(self) -> bool:
        return self._suspended or self._step != "job" or not self._pid or bool(self._stopped_for)

    def _enforce_limits(self) -> None:
        for breach, detail in self.limits.breaches():
            if breach == "soft_time":
                self._warned_for = {"cause": "time_limit", "detail": detail}
                self._signal(signal.SIGUSR1)
                self._kill_at = min(self._kill_at, time.monotonic() + self.order["grace"])
            elif breach == "hard_time":
                self.stop("time_limit", detail)
            else:
                # No grace and no survivor: the memory is another job's, or the task may start elsewhere.
                self.stop("memory_limit" if breach == "memory" else "lease_expired", detail, at_once=True)
                processes.send(processes.descendants(), signal.SIGKILL)

    def _suspend(self, wanted: bool) -> None:
        if wanted == self._suspended or (wanted and (self._stopped_for or self._step in EPILOGUES)):
            return
        self._suspended, self._suspend_at = wanted, NEVER
        if not wanted:
            processes.send(processes.descendants(), signal.SIGCONT)
        elif self.order["warn_before_kill"] and "proc" not in self.order:
            self._signal(signal.SIGUSR1)
            self._suspend_at = time.monotonic() + self.order["grace"]
        else:
            self._suspend_at = 0

    def _reap(self) -> None:
        checkpointer = self.checkpointer
        while not self.is_over:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if not pid:
                return
            if pid == self._pid:
                self._pid = 0
                self._suspend(False)
                self._note_end_of_step(status, usage)
            elif checkpointer and pid == checkpointer.pid:
                checkpointer.on_exit(status)
            else:
                self._note_stray(pid, usage)
            # A `migr_command` ends the job first and exits later, and its exit code matters.
            if not self._pid and not (checkpointer and checkpointer.pid):
                self._take_next_step()

    def _note_stray(self, pid: int, usage: resource.struct_rusage) -> None:
        self._orphan_cpu += usage.ru_utime + usage.ru_stime

    def _note_end_of_step(self, status: int, usage: resource.struct_rusage) -> None:
        if self._step == "job":
            self._note_result(status, usage)
        elif self._step == "before" and (status or self._stopped_for):
            self._fail("bad_procedure", f"the start procedure {say_status(status)}")
        elif self._step == "prolog" and (status or self._stopped_for):
            self._steps = []
            self.record.update(self._stopped_for or verdict_of("prolog", status))
        elif self._step == "epilog" and status:
            verdict = verdict_of("epilog", status)
            # The job has run, and would do its work twice if the queue's fault sent it back.
            if "queue_fault" in verdict or self._stopped_for:
                verdict.pop("cause", None)
                verdict["detail"] = self.record.get("detail") or verdict["detail"]
            self.record.update(verdict)
        elif status and not self.record.get("detail"):
            self.record["detail"] = f"{EPILOGUES[str(self._step)]} {say_status(status)}"

    def _all_steps(self) -> list[Step]:
        return list(self.order["commands"])

    def _start(self, step: Step) -> int:
        pid, paths = spawn(self.order, self.order["commands"][step], self.record.get("pid", 0))
        if step == "job":
            self.record.update({"pid": pid, "paths": paths})
        return pid

    def _take_next_step(self) -> None:
        while self._steps:
            step = self._steps.pop(0)
            try:
                self._pid = self._start(step)
            except CannotStart as failure:
                self._cannot_start(step, failure)
                continue
            self._step = step
            if step in EPILOGUES:
                self.record["is_winding_up"] = self.has_news = True
                self.limits.keep_only_the_lease()
                self._kill_at = time.monotonic() + self.order["epilogue_limit"]
            return
        self._end()

    def _cannot_start(self, step: str, failure: CannotStart) -> None:
        if step in EPILOGUES:
            self.record["detail"] = self.record.get("detail") or f"{EPILOGUES[step]}: {failure}"[:2000]
        else:
            self._fail(failure.cause, str(failure))

    def _end_leftovers(self) -> None:
        self._orphan_cpu += processes.end_descendants()

    def _end(self) -> None:
        self._end_leftovers()
        if usage := self.record.get("usage"):
            usage["user_s"] += self._orphan_cpu
        self.is_over = True

    def _fail(self, cause: Cause, detail: str) -> None:
        """The job will not run. What has been set up is taken down."""
        self.record.update(self._stopped_for or {"cause": cause, "detail": detail[:2000]})
        undoing = {None: [], "prolog": ["epilog"]}.get(self._step, ["after", "epilog"])
        self._steps = [step for step in self._steps if step in undoing]

    def _note_result(self, status: int, usage: resource.struct_rusage) -> None:
        self.record["usage"] = {
            "wall_s": self.limits.elapsed,
            "user_s": usage.ru_utime,
            "system_s": usage.ru_stime,
            "peak_memory": self._peak_memory(usage),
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
        if self.checkpointer and self.checkpointer.caused(status):
            self.record["cause"] = "migrated"
        self.record.update(self._stopped_for)

    def _peak_memory(self, usage: resource.struct_rusage) -> int:
        return max(usage.ru_maxrss * 1024, self.limits.peak_memory)

    def _signal(self, number: int) -> None:
        # The group's id cannot have been reused, as its leader is not yet reaped.
        if self._pid:
            processes.signal_child(-self._pid, number)


def verdict_of(step: str, status: int) -> Record:
    said = f"the {step} {say_status(status)}"
    if verdict := _VERDICTS.get(os.waitstatus_to_exitcode(status)):
        return {"cause": verdict[0], "detail": f"{said}, which asks {verdict[1]}"}
    return {"cause": "bad_prolog", "detail": said, "queue_fault": said}
