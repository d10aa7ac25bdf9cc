"""Wildcard patterns for the names of jobs, queues and hosts, and for the values of resources."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache, partial

from gridherd.model.settings import HostGroup, Settings

MAX_NESTING = 20
# `fnmatch` takes 10 µs for a character, and a time that grows with the square of the brackets left open.
MAX_PATTERN = 255
# Of the patterns in one request.
MAX_CHARACTERS = 65_536
Matcher = Callable[[str], bool]


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def fits_pattern(name: str, pattern: str) -> bool:
    """A pattern that is too long stands for itself."""
    return (
        fnmatchcase(name, pattern) if len(pattern) <= MAX_PATTERN and is_pattern(pattern) else name == pattern
    )


def check_patterns(words: Iterable[str]) -> None:
    """Raises ValueError. Plain names may be many, and long."""
    lengths = [len(word) for word in words if is_pattern(word)]
    if max(lengths, default=0) > MAX_PATTERN:
        raise ValueError(f"a pattern is longer than {MAX_PATTERN} characters")
    if sum(lengths) > MAX_CHARACTERS:
        raise ValueError(f"the patterns have more than {MAX_CHARACTERS:,} characters")


def is_literal(expression: str) -> bool:
    """Whether `compile_expression` would match only this text itself."""
    return set(expression).isdisjoint("*?[|&!()")


def is_number(text: str) -> bool:
    """Whether the text is a whole number that the spool can hold."""
    return text.isascii() and text.isdigit() and len(text) <= 18


def matches_host(pattern: str, host: str, settings: Settings) -> bool:
    """Match a pattern for hosts, or with `@` for their groups."""
    if not pattern.startswith("@"):
        return compile_expression(pattern.lower())(host.lower())
    if not is_pattern(pattern):
        return pattern in settings.all(HostGroup) and host in settings.members(pattern)
    return any(
        host in settings.members(name) for name in settings.all(HostGroup) if fits_pattern(name, pattern)
    )


def matches_instance(pattern: str, queue: str, host: str, settings: Settings) -> bool:
    """Match `QUEUE`, `QUEUE@HOST` or `QUEUE@@GROUP`. Raises ValueError."""
    queue_pattern, _, host_pattern = pattern.partition("@")
    return compile_expression(queue_pattern or "*")(queue) and matches_host(
        host_pattern or "*", host, settings
    )


@lru_cache(1024)
def compile_expression(text: str) -> Matcher:
    """Read wildcard patterns joined by `|`, `&`, `!` and brackets. Raises ValueError."""
    tokens = re.findall(r"(?:\[[^][]*\]|[^|&!()])+|.", text, re.DOTALL)[::-1]
    # In lower case, in which it may be compiled again, a letter can be two.
    check_patterns(map(str.lower, tokens))
    matcher = _joined(tokens, "|", 0)
    if tokens:
        raise ValueError(f'unexpected "{tokens[-1]}"')
    return matcher


def _joined(tokens: list[str], joint: str, depth: int) -> Matcher:
    operand = partial(_joined, tokens, "&", depth) if joint == "|" else partial(_operand, tokens, depth)
    parts = [operand()]
    while tokens and tokens[-1] == joint:
        tokens.pop()
        parts.append(operand())
    combine = any if joint == "|" else all
    return parts[0] if len(parts) == 1 else lambda value: combine(part(value) for part in parts)


def _operand(tokens: list[str], depth: int) -> Matcher:
    if depth > MAX_NESTING:
        raise ValueError(f"it nests more than {MAX_NESTING} deep")
    if not tokens or tokens[-1] in "|&)":
        raise ValueError("a pattern is missing")
    token = tokens.pop()
    if token == "!":
        negated = _operand(tokens, depth + 1)
        return lambda value: not negated(value)
    if token != "(":
        return lambda value: fits_pattern(value, token)
    inner = _joined(tokens, "|", depth + 1)
    if not tokens or tokens.pop() != ")":
        raise ValueError('")" is missing')
    return inner
