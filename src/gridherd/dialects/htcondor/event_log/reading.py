"""Finding the events in a log that is still being written. Standard library only, for a quick start."""

import re
from collections.abc import Iterator
from enum import IntEnum


class Code(IntEnum):
    SUBMIT = 0
    EXECUTE = 1
    EVICTED = 4
    TERMINATED = 5
    IMAGE_SIZE = 6
    ABORTED = 9
    SUSPENDED = 10
    UNSUSPENDED = 11
    HELD = 12
    RELEASED = 13
    NODE_EXECUTE = 14
    NODE_TERMINATED = 15
    REMOTE_ERROR = 21
    FILE_TRANSFER = 40


# Anything longer is no event, and is not kept while its end is looked for.
LONGEST_EVENT = 2**20

_END = re.compile(rb"^(?:\.\.\.|</c>)\r?\n", re.MULTILINE)
_HEAD = re.compile(r"^(\d{3}) \((\d{1,18})\.(\d{1,18})\.(\d{1,18})\) ", re.MULTILINE | re.ASCII)
_NUMBER = re.compile(r'<a n="(EventTypeNumber|Cluster|Proc|Subproc)"><i>(\d{1,18})</i>', re.ASCII)
_HOST = re.compile(r'executing on host: (.*)|<a n="ExecuteHost"><s>([^<]*)')
_STATUS = re.compile(
    r"^\t\(\d\) (?:Normal|Abnormal) termination \((return value|signal) (\d{1,18})\)", re.MULTILINE | re.ASCII
)


class LoggedEvent:
    __slots__ = ("code", "id", "text")

    def __init__(self, code: int, id: tuple[int, ...], text: str) -> None:
        # The id has a cluster, a proc and a node.
        self.code, self.id, self.text = code, id, text

    @property
    def host(self) -> str:
        if not (found := _HOST.search(self.text)):
            return ""
        return (found[1] or "").strip() or (found[2] or "").replace("&lt;", "<").replace("&gt;", ">").replace(
            "&amp;", "&"
        )

    @property
    def status(self) -> int | None:
        """Of an event in text: the exit code, or the signal as a negative number."""
        found = _STATUS.search(self.text)
        return None if found is None else int(found[2]) * (-1 if found[1] == "signal" else 1)


class EventReader:
    def __init__(self) -> None:
        self._unread = b""

    def feed(self, more: bytes) -> Iterator[LoggedEvent]:
        """Yield the events that are now whole. What is no event is passed over."""
        text, start = self._unread + more, 0
        ends = [found.end() for found in _END.finditer(text)]
        self._unread = text[ends[-1] if ends else 0 :][-LONGEST_EVENT:]
        for end in ends:
            if event := _event_in(text[start:end].decode("utf-8-sig", "surrogateescape")):
                yield event
            start = end


def _event_in(text: str) -> LoggedEvent | None:
    # Of several heads, all but the last were left by a writer that died.
    if heads := list(_HEAD.finditer(text)):
        code, *id = map(int, heads[-1].groups())
        return LoggedEvent(code, tuple(id), text[heads[-1].start() :])
    numbers = {name: int(number) for name, number in _NUMBER.findall(text)}
    if not numbers.keys() >= {"EventTypeNumber", "Cluster", "Proc"}:
        return None
    return LoggedEvent(
        numbers["EventTypeNumber"], (numbers["Cluster"], numbers["Proc"], numbers.get("Subproc", 0)), text
    )
