"""Functions of strings, and of versions. Lengths and offsets count bytes."""

import operator
from collections.abc import Callable
from itertools import dropwhile

from gridherd.classad.functions.registry import builtin
from gridherd.classad.limits import CHARACTERS_PER_STEP
from gridherd.classad.scope import Scope
from gridherd.classad.text import from_bytes, lower, to_bytes, upper
from gridherd.classad.values import ERROR, UNDEFINED, AbsTime, Ad, RelTime, Special, Value
from gridherd.classad.writing import Style, time_text, write_value


@builtin("string")
def as_string(value: Value) -> str | Special:
    if isinstance(value, (str, Special)):
        return value
    return time_text(value) if isinstance(value, (AbsTime, RelTime)) else write_value(value, Style.SCIENTIFIC)


def _of_strings(name: str, function: Callable[..., Value]) -> None:
    """Register a function that takes any value as the string that stands for it."""

    def converted(*values: Value) -> Value:
        texts = list(map(as_string, values))
        if len(texts) != function.__code__.co_argcount:
            return ERROR
        return UNDEFINED if UNDEFINED in texts else ERROR if ERROR in texts else function(*texts)

    builtin(name)(converted)


@builtin("strcat")
def _strcat(*values: Value) -> Value:
    texts = []
    for text in map(as_string, values):
        if isinstance(text, Special):
            return text
        texts.append(text)
    return "".join(texts)


@builtin("join")
def _join(scope: Scope, *values: Value) -> Value:
    """`join(list)`, `join(separator, list)` or `join(separator, item...)`.

    Undefined items are left out, and so are empty ones at the start.
    """
    if values and isinstance(values[-1], tuple) and len(values) <= 2:
        values = (values[0] if len(values) == 2 else "", *values[-1])
    if values in ((), (UNDEFINED,)):
        return UNDEFINED if values else ""
    separator, *items = map(as_string, values)
    if separator is ERROR or ERROR in items:
        return ERROR
    texts = [item for item in items if isinstance(item, str)]
    if items and not texts:
        return UNDEFINED
    separator = separator if isinstance(separator, str) else ""
    scope.spend(len(separator) * len(texts) // CHARACTERS_PER_STEP)
    return separator.join(dropwhile(operator.not_, texts))


@builtin("size", if_undefined=UNDEFINED)
def _size(value: Value) -> Value:
    if isinstance(value, str):
        return len(to_bytes(value))
    return len(value) if isinstance(value, (tuple, Ad)) else ERROR


@builtin("substr", str, if_undefined=UNDEFINED)
def _substr(text: str, offset: Value, length: Value | None = None) -> Value:
    if type(offset) is not int or not (length is None or type(length) is int):
        return ERROR
    return from_bytes(to_bytes(text)[offset:][:length])


def _order(left: bytes, right: bytes) -> int:
    return (left > right) - (left < right)


def _version_order(left: str, right: str) -> int:
    """As C's `strverscmp`: runs of digits compare as numbers, or as fractions if they begin with zero."""
    first, second = to_bytes(left), to_bytes(right)
    if first == second:
        return 0
    shorter = min(len(first), len(second))
    same = next((index for index in range(shorter) if first[index] != second[index]), shorter)
    start = len(first[:same].rstrip(b"0123456789"))
    one, other = (_leading_digits(text[start:]) for text in (first, second))
    if one and other:
        zeros = [min(len(run) - len(run.lstrip(b"0")), len(run) - 1) for run in (one, other)]
        if zeros[0] != zeros[1]:
            return zeros[1] - zeros[0]
        if not zeros[0] and len(one) != len(other):
            return len(one) - len(other)
    return (first + b"\0")[same] - (second + b"\0")[same]


def _leading_digits(text: bytes) -> bytes:
    return text[: len(text) - len(text.lstrip(b"0123456789"))]


def _version_test(test: Callable[[int, int], bool]) -> Callable[[str, str], bool]:
    return lambda left, right: test(_version_order(left, right), 0)


_of_strings("toUpper", upper)
_of_strings("toLower", lower)
_of_strings("strcmp", lambda left, right: _order(to_bytes(left), to_bytes(right)))
_of_strings("stricmp", lambda left, right: _order(to_bytes(left).lower(), to_bytes(right).lower()))
_of_strings("versioncmp", _version_order)
_of_strings("versionLT", _version_test(operator.lt))
_of_strings("versionLE", _version_test(operator.le))
_of_strings("versionGT", _version_test(operator.gt))
_of_strings("versionGE", _version_test(operator.ge))
_of_strings("versionEQ", _version_test(operator.eq))


@builtin("version_in_range")
def _version_in_range(version: Value, least: Value, most: Value) -> Value:
    if least is UNDEFINED or most is UNDEFINED:
        return UNDEFINED
    text, low, high = map(as_string, (version, least, most))
    if isinstance(text, str) and isinstance(low, str) and isinstance(high, str):
        return _version_order(low, text) <= 0 and _version_order(text, high) <= 0
    return ERROR


@builtin("split", str, str)
def _split(text: str, separators: str = ", \t") -> Value:
    """A separator that ends no word ends an empty item if it repeats the last. White space never does."""
    items: list[str] = []
    word: list[str] = []
    marks, last = frozenset(separators), ""
    for character in text:
        if character not in marks:
            word.append(character)
            continue
        if word or (character == last and not character.isspace()):
            items.append("".join(word))
            word = []
        if not character.isspace():
            last = character
    return (*items, "".join(word)) if word else tuple(items)


@builtin("splitUserName", str)
def _split_user_name(name: str) -> Value:
    return name.partition("@")[::2]


@builtin("splitSlotName", str)
def _split_slot_name(name: str) -> Value:
    return name.partition("@")[::2] if "@" in name else ("", name)
