"""PCRE's patterns, run by the `regex` package, which can stop a match that takes too long."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING

from gridherd.classad.limits import MAX_PATTERN_LENGTH, MAX_PATTERN_REPEATS, OverLimit
from gridherd.classad.scope import Scope
from gridherd.classad.text import to_bytes

if TYPE_CHECKING:
    import regex

# Once a pattern has run out of time it gets only this long, so that trying it on every host stalls nothing.
_SECONDS_AFTER_A_TIMEOUT = 0.0005
_STEPS_TO_COMPILE = 200
_STEPS_TO_COMPILE_A_BYTE = 12
_STEPS_TO_SEARCH = 5
_MAX_CACHED_SIZE = 300_000

_PIECE = rb"""(?sx) \\Q (?P<quoted>.*?) (?:\\E|\Z)
    | \\x\{ (?P<code>[0-9a-fA-F]{1,2}) \}
    | \\k[<{'] (?P<name>\w+) [>}'] | \\g\{? (?P<number>\d+) \}?
    | \[ \^?+ (?P<members> \]?+ (?: \[:\^?[a-z]+:\] | \\Q.*?\\E | \\. | [^]] )*+ ) \]?
    | \{ (?P<least>\d++) (?:,\d*+)? \} | \{,\d++\} | \\[pP]\{[^}]*+\} | \\. | . """
_MEMBER = rb"(?s)\\Q(?P<quoted>.*?)\\E|\\x\{(?P<code>[0-9a-fA-F]{1,2})\}|\\."
# Where `regex` spells a thing otherwise. To it, a brace that begins no count may ask for a fuzzy match.
_SPELLINGS = {
    rb"\Z": rb"(?=\n?\Z)",
    rb"\z": rb"\Z",
    rb"\h": rb"[ \t\xa0]",
    rb"\H": rb"[^ \t\xa0]",
    rb"\v": rb"[\n-\r\x85]",
    rb"\V": rb"[^\n-\r\x85]",
    rb"\N": rb"[^\n]",
    rb"\e": rb"\x1b",
    rb"\E": b"",
    b"{": rb"\{",
}
_SPELLINGS_IN_A_CLASS = {rb"\h": rb" \t\xa0", rb"\v": rb"\n-\r\x85", rb"\e": rb"\x1b"}


class Pattern:
    def __init__(self, compiled: regex.Pattern[bytes]) -> None:
        self.compiled = compiled
        self.timed_out = False

    def search(self, scope: Scope, subject: bytes, start: int = 0) -> regex.Match[bytes] | None:
        scope.spend(_STEPS_TO_SEARCH)
        work, began = scope.work, time.thread_time()
        if work.pattern_seconds <= 0:
            raise OverLimit
        seconds = _SECONDS_AFTER_A_TIMEOUT if self.timed_out else work.pattern_seconds
        try:
            return self.compiled.search(subject, start, concurrent=False, timeout=seconds)
        except (TimeoutError, MemoryError):
            self.timed_out = True
            raise OverLimit from None
        finally:
            work.pattern_seconds -= time.thread_time() - began


class _Cache:
    """Starts afresh when full."""

    def __init__(self) -> None:
        self.patterns: dict[tuple[str, str], Pattern | None] = {}
        self.size = 0

    def get(self, scope: Scope, source: str, options: str) -> Pattern | None:
        """None for a pattern that is wrong."""
        key = source, options
        if key not in self.patterns:
            scope.spend(_STEPS_TO_COMPILE + _STEPS_TO_COMPILE_A_BYTE * len(source))
            if len(source) > MAX_PATTERN_LENGTH:
                raise OverLimit
            translated, size = _translate(to_bytes(source))
            scope.spend(size // 4)
            if self.size > _MAX_CACHED_SIZE:
                self.patterns.clear()
                self.size = 0
            self.patterns[key] = _compile(translated, options.lower())
            self.size += _STEPS_TO_COMPILE + size + len(options)
        return self.patterns[key]


compile_pattern = _Cache().get


def _compile(source: bytes, options: str) -> Pattern | None:
    import regex

    flags = regex.V0
    for letter, flag in zip("imsx", (regex.I, regex.M, regex.S, regex.X), strict=True):
        if letter in options:
            flags |= flag
    try:
        return Pattern(regex.compile(source, flags, cache_pattern=False))
    except (regex.error, ValueError, OverflowError):
        return None


def _translate(source: bytes) -> tuple[bytes, int]:
    """Also give the size with counted repeats written out, as `regex` writes them out in memory."""
    pieces = []
    # For each open group, its size so far; and the size of what a count would repeat.
    sizes, last = [0], 0
    for match in re.finditer(_PIECE, source):
        piece = match[0]
        if piece == b"(":
            sizes.append(1)
        elif piece == b")" and len(sizes) > 1:
            last = sizes.pop()
            sizes[-1] += last
        elif match["least"]:
            count = max(int(match["least"][:10]), 1)
            sizes[-1] += last * count
            last *= count
        else:
            # Under option `x`, white space may stand between a group and its count.
            last = last if piece.isspace() and last else len(piece)
            sizes[-1] += len(piece)
        if sizes[-1] > MAX_PATTERN_REPEATS:
            raise OverLimit
        pieces.append(_respelled(match))
    return b"".join(pieces), sum(sizes)


def _respelled(match: re.Match[bytes]) -> bytes:
    if group := match["name"] or match["number"]:
        return rb"\g<%b>" % group
    if match["members"]:
        members = re.sub(_MEMBER, lambda member: _plain(member, _SPELLINGS_IN_A_CLASS), match["members"])
        return (
            match.string[match.start() : match.start("members")]
            + members
            + match.string[match.end("members") : match.end()]
        )
    return _plain(match, _SPELLINGS)


def _plain(match: re.Match[bytes], spellings: dict[bytes, bytes]) -> bytes:
    if match["quoted"] is not None:
        return re.escape(match["quoted"])
    return rb"\x%b" % match["code"].zfill(2) if match["code"] else spellings.get(match[0], match[0])
