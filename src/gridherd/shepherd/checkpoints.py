"""A job's checkpoints, and its migration. One command runs at a time, beside the job."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress

from gridherd.shepherd import processes
from gridherd.shepherd.limits import NEVER
from gridherd.shepherd.spawn import CannotStart, say_status, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from gridherd.shepherd.protocol import Checkpointing, Log, Order, Record

    Hook = Literal["save", "migrate"]

EVENTS_KEPT = 5
ERROR_BYTES = 500


def new_log() -> Log:
    return {"succeeded": 0, "failed": 0, "served": 0, "served_error": None, "events": []}


def add_event(log: Log, error: str | None) -> None:
    log["failed" if error else "succeeded"] += 1
    alike = [event for event in log["events"] if bool(event["error"]) == bool(error)]
    if len(alike) >= EVENTS_KEPT:
        log["events"].remove(alike[0])
    log["events"].append({"at": time.time(), "error": error})


class Checkpointer:
    def __init__(self, order: Order, plan: Checkpointing, record: Record) -> None:
        self._order = order
        self._plan = plan
        self._record = record
        self._log: Log = new_log()
        self.has_news = False
        self.requested = 0
        self._serving = 0
        self._due_at = time.monotonic() + (plan["interval"] or NEVER)
        # What is left of a migration, once one is wanted.
        self._to_migrate: list[Hook] | None = None
        self.pid = 0
        self._hook: Hook = "save"
        self._give_up_at = NEVER
        self._timed_out = False

    def next_deadline(self, *, paused: bool) -> float:
        return self._give_up_at if self.pid or paused else self._due_at

    def migrate(self) -> None:
        if self._to_migrate is None:
            self._to_migrate = list(self._plan["commands"])

    def caused(self, status: int) -> bool:
        """Whether the job ended because it migrates. A clean exit before `migr_command` is its own."""
        return self._to_migrate is not None and (status != 0 or self._hook == "migrate")

    def advance(self, job: int | None, *, paused: bool) -> bool:
        """Do what is due, to a job that may have ended. Return whether to kill it for a migration."""
        if self.pid and time.monotonic() >= self._give_up_at:
            self._timed_out, self._give_up_at = True, NEVER
            self.abort()
        while job and not self.pid and self._to_migrate:
            self._start(self._to_migrate.pop(0), job)
        if not job or self.pid or paused or self._to_migrate is not None:
            return bool(job) and not self.pid and self._to_migrate == []
        if self.requested > self._log["served"] or time.monotonic() >= self._due_at:
            self._due_at = time.monotonic() + (self._plan["interval"] or NEVER)
            if "save" in self._plan["commands"]:
                self._start("save", job)
            elif self._plan["signal"]:
                processes.signal_child(-job, self._plan["signal"])
                self._log["served"] = self.requested
                self._publish()
        return False

    def abort(self) -> None:
        if self.pid:
            processes.signal_child(-self.pid, signal.SIGKILL)

    def on_exit(self, status: int) -> None:
        self.pid = 0
        error = None
        if status:
            error = f"was killed after {self._plan['timeout']:g} s" if self._timed_out else say_status(status)
            error = f"{error}: {self._error_output()}".removesuffix(": ")
        self._conclude(error)

    def _start(self, hook: Hook, job: int) -> None:
        self._hook, self._serving, self._timed_out = hook, self.requested, False
        with suppress(OSError):
            os.unlink(self._error_file)
        try:
            self.pid = spawn(self._order, self._plan["commands"][hook], job)[0]
            self._give_up_at = time.monotonic() + self._plan["timeout"]
        except CannotStart as failure:
            self._conclude(f"did not start: {failure}"[:ERROR_BYTES])

    def _conclude(self, error: str | None) -> None:
        log = self._log
        self._give_up_at, self._due_at = NEVER, time.monotonic() + (self._plan["interval"] or NEVER)
        if error:
            error = f"{'ckpt' if self._hook == 'save' else 'migr'}_command {error}"
        elif self._hook == "migrate" and "save" in self._plan["commands"]:
            return
        add_event(log, error)
        if self._serving > log["served"]:
            log["served"], log["served_error"] = self._serving, error
        self._publish()

    def _publish(self) -> None:
        self._record["checkpoints"] = self._log
        self.has_news = True

    @property
    def _error_file(self) -> str:
        return self._plan["commands"][self._hook]["streams"][2]["path"]

    def _error_output(self) -> str:
        with suppress(OSError), open(self._error_file, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - ERROR_BYTES, 0))
            return file.read(ERROR_BYTES).decode(errors="replace").strip()
        return ""
