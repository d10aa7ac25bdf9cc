"""A running HTCondor proc: a job that is asked to stop before it is killed, and that is held if it fails."""

from __future__ import annotations

import os
import time

from gridherd.shepherd import memory, processes
from gridherd.shepherd.checkpoints import add_event, new_log
from gridherd.shepherd.job import RunningJob

TYPE_CHECKING = False
if TYPE_CHECKING:
    import resource

    from gridherd.shepherd.protocol import Order, Record, Step, Wishes
    from gridherd.shepherd.spawn import CannotStart

_NOT_SUMMED = "wall_s", "peak_memory"
# For each thing that can keep a program from starting: the code of the hold, and its reason.
_HOLDS = {
    "directory": (14, "Cannot access initial working directory {path}: {error}"),
    "input": (8, "Failed to open '{path}' as standard input: {error} (errno {errno})"),
    "output": (7, "Failed to open '{path}' as standard output: {error} (errno {errno})"),
    "error": (7, "Failed to open '{path}' as standard error: {error} (errno {errno})"),
    "program": (6, "Failed to execute '{path}'{arguments}: (errno={errno}: '{error}')"),
}


def hold_for(failure: CannotStart, arguments: str) -> tuple[int, str]:
    code, reason = _HOLDS[failure.subject]
    arguments = arguments and f" with arguments {arguments}"
    return code, reason.format(
        path=failure.path, error=failure.error, errno=failure.errno, arguments=arguments
    )


class RunningProc(RunningJob):
    def __init__(self, order: Order, record: Record) -> None:
        self._plan = order["proc"]
        self._held = False
        # Whether the program last ended with the code of a checkpoint.
        self._is_checkpoint = False
        record["scratch"] = order["scratch"]
        super().__init__(order, record)

    def obey(self, wishes: Wishes) -> None:
        self._held = wishes["held"]
        super().obey(wishes)

    def _warn(self) -> None:
        """As in HTCondor, only the first process is told. It may pass the signal on."""
        occasion = "remove" if self._stopped_for["cause"] == "deleted" else "hold" if self._held else "vacate"
        if self._pid:
            processes.signal_child(self._pid, self._plan["signals"][occasion])
        self._kill_at = min(self._kill_at, time.monotonic() + self.order["grace"])

    def _start(self, step: Step) -> int:
        pid = super()._start(step)
        if step == "job":
            self.record.pop("exit_code", None)
            self.record["paths"] = self._plan["paths"]
            self.has_news = self._is_checkpoint
        return pid

    def _note_result(self, status: int, usage: resource.struct_rusage) -> None:
        earlier = self.record.get("usage", {})
        super()._note_result(status, usage)
        for name, amount in earlier.items():
            latest = self.record["usage"][name]
            self.record["usage"][name] = max(latest, amount) if name in _NOT_SUMMED else latest + amount
        self._is_checkpoint = os.WIFEXITED(status) and os.WEXITSTATUS(status) == self._plan["checkpoint_code"]
        self._after_program()

    def _after_program(self) -> None:
        if self._is_checkpoint:
            self._note_checkpoint(None)
            if not self._stopped_for:
                self._end_leftovers()
                self._steps.insert(0, "job")

    def _note_checkpoint(self, error: str | None) -> None:
        add_event(self.record.setdefault("checkpoints", new_log()), error)

    def _cannot_start(self, step: str, failure: CannotStart) -> None:
        if step != "job" or failure.cause == "host_unfit":
            super()._cannot_start(step, failure)
            return
        code, reason = hold_for(failure, " ".join(self.order["commands"]["job"]["argv"][1:])[:500])
        self.record.update({"hold_code": code, "hold_subcode": failure.errno})
        self._fail(failure.cause, reason)

    def _peak_memory(self, usage: resource.struct_rusage) -> int:
        """The kernel's figure starts from the size of the shepherd, so below that only samples count."""
        largest = usage.ru_maxrss * 1024
        return max(largest if largest > memory.own_peak() else 0, self.limits.peak_memory)

    def _end(self) -> None:
        super()._end()
        # An empty directory is removed without starting `rm`.
        for name in self._plan["ads"]:
            try:
                os.unlink(f"{self.order['scratch']}/{name}")
            except OSError:
                return
