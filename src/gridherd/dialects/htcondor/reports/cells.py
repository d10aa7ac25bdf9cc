"""One value of an ad as text: plain, quoted, as written, or through a user's `printf` format."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Protocol

from gridherd.classad import ERROR, UNDEFINED, BadExpression, Expr, Value, is_name, parse, unparse
from gridherd.classad.values import truncated
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.text import Clock

MOST_WIDTH = 1000
LAST_DATE = 253_402_000_000

_ESCAPE = re.compile(r"\\([abfnrtv\\'\"?]|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{1,2})")
_ESCAPED = dict(zip("abfnrtv\\'\"?", "\a\b\f\n\r\t\v\\'\"?", strict=True))
_CONVERSION = re.compile(r"%([-+ #0]*+)([0-9]*+)(?:\.([0-9]*+))?[hlLqjz]*+(.?)", re.DOTALL)


class Listed(Protocol):
    def get(self, name: str, /) -> Expr | Value | None: ...

    def names(self) -> Iterable[str]: ...


Cell = Callable[[Listed], str]


def value_of(ad: Listed, name: str, now: float) -> Value:
    """The name is in lower case."""
    found = ad.get(name)
    if isinstance(found, Expr):
        return found.evaluate(ad, now=now)
    return UNDEFINED if found is None else found


def number_of(ad: Listed, name: str, now: float) -> float:
    """0 if it is none."""
    value = value_of(ad, name, now)
    return value if isinstance(value, int | float) and abs(value) < 2**63 else 0


def plain(value: Value) -> str:
    return str(value) if type(value) in (str, int) else unparse(value, old=True)


def duration(seconds: float) -> str:
    minutes, second = divmod(max(int(seconds), 0), 60)
    return f"{minutes // 1440:3}+{minutes // 60 % 24:02}:{minutes % 60:02}:{second:02}"


def date_writer(clock: Clock) -> Callable[[float], str]:
    @lru_cache
    def of_minute(minute: int) -> str:
        local = clock.local(minute * 60)
        return f"{local.month:2}/{local.day:<2} {local:%H:%M}"

    return lambda instant: of_minute(int(instant) // 60) if 0 <= instant < LAST_DATE else "    ???    "


class Field:
    """An attribute or an expression that a user has asked for."""

    def __init__(self, text: str, now: float) -> None:
        try:
            self._expression = parse(text, old=True)
        except BadExpression as error:
            raise CommandError(f"Error: invalid expression ({text}): {error}") from None
        self._name = text.lower() if is_name(text) and self._expression.constant is None else None
        self._now = now

    def value(self, ad: Listed) -> Value:
        # Most fields are names of plain values, and that way is several times as quick.
        found = ad.get(self._name) if self._name else None
        if isinstance(found, Expr):
            found = found.constant
        return self._expression.evaluate(ad, now=self._now) if found is None else found

    def plain(self, ad: Listed) -> str:
        return plain(self.value(ad))

    def quoted(self, ad: Listed) -> str:
        return unparse(self.value(ad), old=True)

    def raw(self, ad: Listed) -> str:
        found = ad.get(self._name) if self._name else self._expression
        return unparse(UNDEFINED if found is None else found, old=True)

    def string(self, ad: Listed) -> str | None:
        """An attribute that is no string is given as it is written."""
        if isinstance(value := self.value(ad), str):
            return value
        if self._name and ad.get(self._name) is not None:
            return self.raw(ad)
        return None if value is UNDEFINED or value is ERROR else plain(value)

    def number(self, ad: Listed) -> float | None:
        return value if isinstance(value := self.value(ad), int | float) else None


def formatted(template: str, field: Field, clock: Clock) -> Cell:
    """A value that does not suit the conversion leaves out the text around it too."""
    text = _ESCAPE.sub(_unescaped, template)
    conversions = [match for match in _CONVERSION.finditer(text) if match[0] != "%%"]
    if not conversions:
        return lambda ad: text.replace("%%", "%")
    if len(conversions) > 1:
        raise CommandError(f"Error: -format takes one conversion for each attribute: {template}")
    match = conversions[0]
    flags, width, precision, letter = match.groups()
    if any(len(digits) > 9 or int(digits) > MOST_WIDTH for digits in (width, precision) if digits):
        raise CommandError(f"Error: the limit for a width or a precision is {MOST_WIDTH}: {template}")
    if (conversion := _conversion(letter, field, clock)) is None:
        raise CommandError(f"Error: {match[0]} is not a conversion that -format supports")
    read, kind = conversion
    pattern = f"%{flags}{width}{'' if precision is None else '.' + precision}{kind}"
    whole, blank = text[: match.start()] + pattern + text[match.end() :], " " * int(width or 0)
    return lambda ad: blank if (value := read(ad)) is None else whole % value


def _conversion(letter: str, field: Field, clock: Clock) -> tuple[Callable[[Listed], object], str] | None:
    """How to get the value, and Python's letter for it."""

    def whole(convert: Callable[[int], object]) -> Callable[[Listed], object]:
        return lambda ad: None if (number := field.number(ad)) is None else convert(truncated(number))

    return {
        **dict.fromkeys("di", (whole(int), "d")),
        **{kind: (whole(lambda number: number % 2**64), kind) for kind in "ouxX"},
        **{kind: (field.number, kind) for kind in "eEfFgG"},
        "c": (whole(lambda number: _character(number % 256)), "s"),
        "T": (whole(duration), "s"),
        "Y": (whole(date_writer(clock)), "s"),
        "s": (field.string, "s"),
        "v": (field.plain, "s"),
        "V": (field.quoted, "s"),
        **dict.fromkeys("rR", (field.raw, "s")),
    }.get(letter)


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return _ESCAPED.get(code) or _character(int(code[1:], 16) if code[0] == "x" else int(code, 8))


def _character(byte: int) -> str:
    return bytes([byte]).decode(errors="surrogateescape")
