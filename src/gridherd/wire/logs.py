"""What a daemon's log looks like. Each line has its time and level, and one about a job begins `job 7:`."""

import logging
import os
import time
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from gridherd.wire.log_files import follow_log, is_open_as


def start_logging(path: str) -> None:
    """`path` is the log that the starter has made standard error. If that is something else, it stays so."""
    logging.basicConfig(handlers=[_Log(path if is_open_as(path, 2) else None)], level=logging.INFO)
    # Its report would go to the log, with a user's text as it is.
    logging.raiseExceptions = False


def log_lines(lines: Sequence[str]) -> None:
    """For the lines that every job has, as a `LogRecord` costs several times its write."""
    for handler in logging.root.handlers if lines else ():
        if isinstance(handler, _Log):
            handler.write("INFO", lines)


def printable(text: str) -> str:
    """On one line, so that a user's text cannot pass for an entry of the log, nor steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class _Log(logging.Handler):
    def __init__(self, rotated_path: str | None) -> None:
        super().__init__()
        self._rotated_path = rotated_path

    def emit(self, record: logging.LogRecord) -> None:
        try:
            trace = logging.Formatter().formatException(record.exc_info) if record.exc_info else ""
            self.write(record.levelname, [record.getMessage()], trace.split("\n") if trace else ())
        except Exception:
            self.handleError(record)

    def write(self, level: str, messages: Sequence[str], trace: Sequence[str] = ()) -> None:
        second, millisecond = divmod(time.time_ns() // 10**6, 1000)
        moment, zone = _stamp(second)
        text = ""
        for message in messages:
            text += f"{moment}.{millisecond:03}{zone} {level} {printable(message)}\n"
        for line in trace:
            text += f"  {printable(line)}\n"
        if self._rotated_path:
            follow_log(self._rotated_path)
        rest = text.encode()
        try:
            while rest:
                rest = rest[os.write(2, rest) :]
        except OSError:
            # A full disk must not stop the daemon.
            pass


@lru_cache(1)
def _stamp(second: int) -> tuple[str, str]:
    """What comes before the milliseconds, and what after."""
    stamp = datetime.fromtimestamp(second).astimezone().isoformat()
    return stamp[:19], stamp[19:]
