"""Running a transfer in a copy of the shepherd, which thus stays free to obey and to keep its limits."""

from __future__ import annotations

import json
import mmap
import os
import signal
import time
import traceback

from gridherd.shepherd.spawn import CannotStart, say_status
from gridherd.transfer.channel import Failure
from gridherd.transfer.porter import Porter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from gridherd.shepherd.protocol import Moved
    from gridherd.transfer.errands import Sandbox

_LONGEST_TEXT = 2000
# JSON takes up to 12 bytes for a character.
_REPORT_BYTES = 16 * _LONGEST_TEXT


class Trip:
    """One porter's process. Raises `CannotStart`."""

    def __init__(self, sandbox: Sandbox, attempt: str, work: Callable[[Porter], None]) -> None:
        self._started_at = time.time()
        self.failure: Failure | None = None
        self.disk = 0
        try:
            self._report = mmap.mmap(-1, _REPORT_BYTES)
            self.pid = os.fork()
        except OSError as error:
            raise CannotStart("porter", "", error) from None
        if self.pid == 0:
            self._work(Porter(sandbox, attempt), work)
        os.setpgid(self.pid, self.pid)

    def conclude(self, status: int) -> Moved:
        with self._report as report:
            size, self.disk, text, code = (0, 0, "", 0) if status else json.loads(report.readline())
        if status or text:
            self.failure = Failure(text or f"Transfer failure: its process {say_status(status)}", code)
        return {"started_at": self._started_at, "ended_at": time.time(), "bytes": size}

    def _work(self, porter: Porter, work: Callable[[Porter], None]) -> None:
        status, text, code = 1, "", 0
        try:
            signal.set_wakeup_fd(-1)
            # The warning of a soft time limit is for the program.
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            # An execd takes a shepherd for alive as long as anything holds its sockets.
            os.closerange(3, os.sysconf("SC_OPEN_MAX"))
            try:
                work(porter)
            except Failure as failure:
                text, code = failure.text[:_LONGEST_TEXT], failure.code
            self._report.write(json.dumps([porter.bytes, porter.disk, text, code]).encode() + b"\n")
            status = 0
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)
