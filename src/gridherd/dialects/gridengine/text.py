"""Users' text and times, made fit for Grid Engine's reports."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone, tzinfo
from html import escape
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from gridherd.model.invocation import Invocation

RULE = "=" * 62
XML_HEAD = "<?xml version='1.0'?>\n"
# Clients that validate look for Grid Engine's own schema addresses.
SCHEMAS = "http://arc.liv.ac.uk/repos/darcs/sge/source/dist/util/resources/schemas"

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_PLAIN = re.compile("[^ !#-%(-;=?-~]")

# An element's name, and its text or its children.
Element = tuple[str, "object | list[Element]"]


def one_line(text: str) -> str:
    """Show control characters as escapes, so that no value can pass for a line of the report."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def xml_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not _NOT_PLAIN.search(text := str(value)):
        return text
    return _NOT_XML.sub("\ufffd", escape(text, quote=False)).replace("\r", "&#13;")


def xml_attribute(value: object) -> str:
    """Fit for either kind of quotes."""
    return xml_text(value).replace('"', "&quot;").replace("'", "&apos;")


def xml_lines(elements: Iterable[Element], depth: int) -> Iterator[str]:
    """One element a line, as clients that read XML with `grep` expect. None is left out."""
    indent = "  " * depth
    for tag, content in elements:
        name = tag.partition(" ")[0]
        if isinstance(content, list):
            yield f"{indent}<{tag}>\n"
            yield from xml_lines(content, depth + 1)
            yield f"{indent}</{name}>\n"
        elif content is not None:
            yield f"{indent}<{tag}>{xml_text(content)}</{name}>\n"


class Clock:
    """Formats times as the user's own machine would."""

    def __init__(self, invocation: Invocation) -> None:
        self.zone: tzinfo | None = None
        self._minutes: dict[tuple[int, str], str] = {}
        if (name := invocation.environment.get("TZ")) is not None:
            try:
                self.zone = ZoneInfo(name.removeprefix(":"))
            except (ZoneInfoNotFoundError, ValueError, OSError):
                # TZ may also be a rule or a path, which only the user's C library can read.
                self.zone = timezone(timedelta(seconds=invocation.utc_offset))

    def local(self, instant: float) -> datetime:
        return datetime.fromtimestamp(int(instant), self.zone)

    def long(self, instant: float) -> str:
        return self.local(instant).ctime()

    def short(self, instant: float) -> str:
        return self._to_the_second(instant, "%m/%d/%Y %H:%M:")

    def iso(self, instant: float) -> str:
        return self._to_the_second(instant, "%Y-%m-%dT%H:%M:")

    def _to_the_second(self, instant: float, up_to_the_minute: str) -> str:
        """`strftime` costs as much as the rest of a row, and the rows of a listing share their minutes."""
        minute, second = divmod(int(instant), 60)
        if (start := self._minutes.get(key := (minute, up_to_the_minute))) is None:
            start = self._minutes[key] = self.local(instant).strftime(up_to_the_minute)
        return start + str(second).zfill(2)
