"""The kinds of value that an attribute can have. `NONE` is an empty one."""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher, get_close_matches
from enum import StrEnum
from typing import Any, NamedTuple

from gridherd.dialects.gridengine.script import Place, clean
from gridherd.model.patterns import is_number

NONE = "NONE"
# What `qconf` says in place of an empty list.
NOTHING_DEFINED = re.compile(r"no [a-z ]+ (defined|found|element)", re.IGNORECASE)
_PAIR = re.compile(r"(?:[^\s,()]++|\([^()]*+\))++|[()]")


class BadFile(ValueError):
    """The message says what is wrong, and where."""


class ValueKind(NamedTuple):
    # Raises ValueError.
    parse: Callable[[str], Any]
    show: Callable[[Any], str] = str


def is_none(text: str) -> bool:
    return text.upper() in (NONE, "")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The end of a message, which is empty if no choice is near."""
    spellings = {choice.lower(): choice for choice in choices}
    word = word[:50].lower()
    if not (near := get_close_matches(word, spellings)):
        return ""
    # Of two that are equally near, the one that starts alike: `mpl` is `mpi`, not `smp`.
    best = max(near, key=lambda guess: (SequenceMatcher(None, guess, word).ratio(), guess[:1] == word[:1]))
    return f'; did you mean "{spellings[best]}"?'


def _number(text: str) -> int:
    if not is_number(text) or int(text) >= 2**31:
        raise ValueError(f'error parsing unsigned long value from string "{text}"')
    return int(text)


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(f'"{text}" is neither TRUE nor FALSE{did_you_mean(text, ("true", "false"))}')
    return text.lower() in ("true", "1")


def _names(text: str) -> tuple[str, ...]:
    return () if is_none(text) else tuple(dict.fromkeys(text.replace(",", " ").split()))


def _pairs(text: str) -> dict[str, str]:
    items = [] if is_none(text) else _PAIR.findall(text)
    if "(" in items or ")" in items:
        raise ValueError(f'"{text}" has an unmatched bracket')
    return {name: value for name, _, value in (item.partition("=") for item in items)}


def optional(check: Callable[[str], str] = str, none: str = NONE) -> ValueKind:
    return ValueKind(lambda text: None if is_none(text) else check(text), lambda value: value or none)


def one_of(*choices: str) -> ValueKind:
    def parse(text: str) -> str:
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        raise ValueError(f'"{text}" is not one of {", ".join(choices)}{did_you_mean(text, choices)}')

    return ValueKind(parse)


def member_of(choices: type[StrEnum]) -> ValueKind:
    return one_of(*choices)


def user_name(text: str) -> str:
    if not (text.isprintable() and re.fullmatch(r"[^\s,@][^\s,]{0,199}", text)):
        raise ValueError(f"{text!r} is not a user's name")
    return text


TEXT = ValueKind(str)
NUMBER = ValueKind(_number)
SIGNED_NUMBER = ValueKind(lambda text: -_number(text[1:]) if text.startswith("-") else _number(text))
BOOLEAN = ValueKind(_boolean, lambda value: str(value).upper())
NAMES = ValueKind(_names, lambda names: " ".join(names) or NONE)
COMMA_NAMES = ValueKind(_names, lambda names: ",".join(names) or NONE)
PAIRS = ValueKind(_pairs, lambda pairs: ",".join(map("=".join, pairs.items())) or NONE)


def logical_lines(text: str, path: str) -> Iterator[tuple[Place, str]]:
    """Join lines that end in a backslash, and leave out comments and blank lines."""
    try:
        lines = clean(text).split("\n")
    except ValueError as error:
        raise BadFile(f"{path}: {error}") from None
    parts: list[str] = []
    for number, raw in enumerate([*map(str.strip, lines), ""], 1):
        if raw.startswith("#"):
            continue
        if odd := next((char for char in raw if not char.isprintable() and not char.isspace()), None):
            raise BadFile(
                f"the line holds {odd!a}, which is a control character or not UTF-8 ({Place(path, number)})"
            )
        # Text that was pasted from a web page may have no-break spaces.
        line = re.sub(r"\s", " ", raw)
        parts.append(line.removesuffix("\\").strip())
        if not line.endswith("\\"):
            if joined := " ".join(parts).strip():
                yield Place(path, number - len(parts) + 1), joined
            parts = []
