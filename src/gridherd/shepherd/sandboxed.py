"""A proc that runs in a sandbox. Its transfers are steps of their own, before and after the program.

fetch ──▶ job ──▶ deliver        An eviction lets `save` and `deliver` finish, as it would
           ▲ ╰──▶ save           lose their work. Any other reason to stop cuts them off.
           ╰───────╯
"""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress

from gridherd.shepherd.limits import NEVER
from gridherd.shepherd.porters import Trip
from gridherd.shepherd.proc import RunningProc
from gridherd.shepherd.spawn import CannotStart

TYPE_CHECKING = False
if TYPE_CHECKING:
    import resource

    from gridherd.shepherd.protocol import Cause, Order, Record, Step
    from gridherd.transfer.porter import Porter

STREAM_SECONDS = 0.5
# HTCondor's code for a hold after each.
_TRANSFERS = {"fetch": 13, "deliver": 12, "save": 36}


class SandboxedProc(RunningProc):
    def __init__(self, order: Order, record: Record) -> None:
        self._sandbox = order["proc"]["sandbox"]
        self._trip: Trip | None = None
        # What the next `save` or `deliver` sends.
        self._items = self._sandbox["outputs"]
        # The porter that runs beside the program, and the sizes of the streams when it set out.
        self._streamer: Trip | None = None
        self._streamed_sizes = [0] * len(self._sandbox["streamed"])
        self._stream_at = NEVER
        super().__init__(order, record)

    @property
    def next_deadline(self) -> float:
        return min(super().next_deadline, self._stream_at)

    def attend(self) -> None:
        super().attend()
        if time.monotonic() >= self._stream_at:
            self._stream_at = time.monotonic() + STREAM_SECONDS
            self._stream()

    def stop(self, cause: Cause, detail: str = "", *, at_once: bool = False) -> None:
        if self._step not in _TRANSFERS:
            super().stop(cause, detail, at_once=at_once)
            return
        self._stopped_for = self._stopped_for or {"cause": cause, "detail": detail}
        self._suspend(False)
        if cause != "rescheduled" or self._step == "fetch":
            self._signal(signal.SIGKILL)

    def _all_steps(self) -> list[Step]:
        steps = super()._all_steps()
        at = steps.index("job")
        return [*steps[:at], "fetch", "job", "deliver", *steps[at + 1 :]]

    def _start(self, step: Step) -> int:
        if step not in _TRANSFERS:
            pid = super()._start(step)
            if step == "job" and self._sandbox["streamed"]:
                self._stream_at = time.monotonic() + STREAM_SECONDS
            return pid

        def work(porter: Porter) -> None:
            if step == "fetch":
                porter.fetch()
            else:
                (porter.save if step == "save" else porter.deliver)(self._items)

        if step == "deliver":
            self.limits.keep_only_the_lease()
        self._trip = Trip(self._sandbox, self.order["attempt"], work)
        self.limits.unwatched = self._trip.pid
        return self._trip.pid

    def _note_end_of_step(self, status: int, usage: resource.struct_rusage) -> None:
        if self._step not in _TRANSFERS:
            super()._note_end_of_step(status, usage)
            return
        assert self._trip
        moved, failure = self._trip.conclude(status), self._trip.failure
        if self._step == "fetch":
            self.record["inputs"] = moved
        else:
            moved["bytes"] += self.record["outputs"]["bytes"] if "outputs" in self.record else 0
            self.record.update({"outputs": moved, "disk": max(self._trip.disk, self.record.get("disk", 0))})
        if self._step == "save" and self._is_checkpoint:
            self._note_checkpoint(failure.text[-500:] if failure else None)
        if failure and not self._stopped_for:
            self.record.update({"hold_code": _TRANSFERS[self._step], "hold_subcode": failure.code})
        if failure or (self._stopped_for and self._step != "deliver"):
            self._fail("bad_transfer", failure.text if failure else "")

    def _after_program(self) -> None:
        sandbox, cause = self._sandbox, self._stopped_for.get("cause")
        self._kill_at = self._stream_at = NEVER
        self._end_leftovers()
        self._streamer = None
        # A program that had to be killed has not put its files in order.
        is_evicted = cause == "rescheduled" and self.record.get("signal") != signal.SIGKILL
        if cause or "cause" in self.record:
            self._steps.remove("deliver")
        if self._is_checkpoint and cause in (None, "rescheduled"):
            self._items = sandbox["checkpoint"]
            self._steps[:0] = ["save"] if cause else ["save", "job"]
        elif is_evicted and sandbox["at_eviction"]:
            self._items = sandbox["at_eviction"]
            self._steps.insert(0, "save")
        else:
            succeeded = sandbox["success_code"] is None or sandbox["success_code"] == self.record.get(
                "exit_code"
            )
            self._items = sandbox["outputs" if succeeded else "outputs_of_failure"]

    def _stream(self) -> None:
        """A failure here waits for the last pass, after the program's end."""
        sizes = [_size_of(f"{self._sandbox['directory']}/{name}") for name in self._sandbox["streamed"]]
        if sizes != self._streamed_sizes and not self._streamer and not self._suspended:
            with suppress(CannotStart):
                self._streamer = Trip(
                    self._sandbox, self.order["attempt"], lambda porter: porter.stream("next")
                )
                self._streamed_sizes, self.limits.unwatched = sizes, self._streamer.pid

    def _note_stray(self, pid: int, usage: resource.struct_rusage) -> None:
        if self._streamer and pid == self._streamer.pid:
            self._streamer = None
        else:
            super()._note_stray(pid, usage)

    def _end(self) -> None:
        super()._end()
        with suppress(OSError):
            os.unlink(self._sandbox["manifest"])


def _size_of(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_size
    return 0
