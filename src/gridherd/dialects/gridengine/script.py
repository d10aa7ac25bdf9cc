"""Job scripts and option files, as editors really save them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_WORD = re.compile(r"""\s*((?:[^\s"']++|"[^"]*+"|'[^']*+')++|\S)""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_UTF16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")


class NotText(ValueError):
    pass


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Word(NamedTuple):
    text: str
    # None on the command line.
    place: Place | None = None


def clean(text: str) -> str:
    """Undo what a Windows editor adds. Raises ValueError if the file is not text."""
    if text.startswith(_UTF16_MARKS):
        raise ValueError("it is saved as UTF-16; save it as UTF-8")
    if "\0" in text[:80]:
        raise NotText("it is a binary file")
    text = text.removeprefix("\ufeff")
    first, newline, _ = text.partition("\n")
    if not newline:
        return text.replace("\r", "\n")
    # Only the first line decides, as a script may carry data or a here-document that needs its CRs.
    return text.replace("\r\n", "\n") if first.endswith("\r") else text


def stray_carriage_return(text: str) -> int | None:
    """The first line of a cleaned script that still ends in CRLF, unless the script carries binary data."""
    at = text.find("\r\n")
    return None if at < 0 or "\0" in text else text.count("\n", 0, at) + 1


def interpreter(script: str) -> list[str]:
    """The program and the one optional argument of the `#!` line, split as Linux does."""
    line = script[:4096].lstrip().partition("\n")[0]
    return line[2:].strip().split(None, 1) if line.startswith("#!") else []


def lines_with(prefix: str, text: str, path: str) -> Iterator[Iterator[Word]]:
    """The words of each line that starts with the prefix. Raises ValueError at an open quote."""
    line, counted_to = 1, 0
    for match in re.finditer(f"^{re.escape(prefix)}(.*)", text, re.MULTILINE):
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        yield _words(match[1].strip(), Place(path, line))


def _words(line: str, place: Place) -> Iterator[Word]:
    for match in _WORD.finditer(line):
        word = match[1]
        if word.startswith("#"):
            return
        if word in ("'", '"'):
            raise ValueError(f"unmatched quote {word} ({place})")
        yield Word(_QUOTED.sub(lambda quoted: quoted[0][1:-1], word), place)
