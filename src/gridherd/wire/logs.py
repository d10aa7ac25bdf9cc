"""What a daemon's log looks like. Each line has its time and level, and one about a job begins `job 7:`."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import TextIO

from gridherd.wire.log_files import follow_log, is_open_as


def start_logging(path: str) -> None:
    """`path` is the log that the starter has made standard error. If that is something else, it stays so."""
    handler = _Rotating(path) if is_open_as(path, 2) else logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.basicConfig(handlers=[handler], level=logging.INFO)
    # A full disk must not turn each log line into a traceback.
    logging.raiseExceptions = False


def log_lines(logger: logging.Logger, lines: Sequence[str]) -> None:
    """For the price of one record and one write."""
    if lines:
        logger.info("%s", lines, extra={"lines": lines})


def printable(text: str) -> str:
    """On one line, so that a user's text cannot pass for an entry of the log, nor steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class _Rotating(logging.StreamHandler[TextIO]):
    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path

    def emit(self, record: logging.LogRecord) -> None:
        follow_log(self._path)
        super().emit(record)


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created).astimezone().isoformat(timespec="milliseconds")
        messages = getattr(record, "lines", None) or [record.getMessage()]
        lines = [f"{time} {record.levelname} {printable(message)}" for message in messages]
        if record.exc_info:
            lines += (f"  {printable(line)}" for line in self.formatException(record.exc_info).split("\n"))
        return "\n".join(lines)
