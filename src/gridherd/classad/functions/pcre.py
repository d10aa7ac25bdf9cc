"""PCRE's patterns, run by the `regex` package, which can stop a match that takes too long."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from gridherd.classad.functions.pcre_syntax import translate
from gridherd.classad.limits import MAX_PATTERN_LENGTH, OverLimit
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
            pattern, size = _compile(to_bytes(source), options.lower())
            if self.size > _MAX_CACHED_SIZE:
                self.patterns.clear()
                self.size = 0
            self.patterns[key] = pattern
            self.size += _STEPS_TO_COMPILE + size + len(options)
            scope.spend(size // 2)
        return self.patterns[key]


compile_pattern = _Cache().get


def _compile(source: bytes, options: str) -> tuple[Pattern | None, int]:
    import regex

    flags = regex.V0
    for letter, flag in zip("ims", (regex.I, regex.M, regex.S), strict=True):
        if letter in options:
            flags |= flag
    try:
        translated, size = translate(source, extended="x" in options)
        return Pattern(regex.compile(translated, flags, cache_pattern=False)), size
    except (regex.error, ValueError, OverflowError):
        return None, len(source)
