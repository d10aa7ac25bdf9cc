"""The values of the language. Booleans, integers, reals, strings and lists are Python's own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import TYPE_CHECKING, Final, Protocol, TypeAlias, TypeGuard

if TYPE_CHECKING:
    from gridherd.classad.expr import Expr
    from gridherd.classad.scope import Scope

MIN_INTEGER = -(2**63)
MAX_INTEGER = 2**63 - 1


class Special(Enum):
    UNDEFINED = "undefined"
    ERROR = "error"

    def __repr__(self) -> str:
        return self.name

    def __bool__(self) -> bool:
        return False


UNDEFINED: Final = Special.UNDEFINED
ERROR: Final = Special.ERROR


class AbsTime:
    """Seconds since 1970, and the zone to show them in, as seconds east of Greenwich."""

    __slots__ = ("offset", "seconds")

    def __init__(self, seconds: int, offset: int = 0) -> None:
        self.seconds = seconds
        self.offset = offset

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AbsTime) and (self.seconds, self.offset) == (other.seconds, other.offset)

    def __hash__(self) -> int:
        return hash(self.seconds)

    def __repr__(self) -> str:
        return f"AbsTime({self.seconds}, {self.offset})"


class RelTime:
    __slots__ = ("seconds",)

    def __init__(self, seconds: float) -> None:
        self.seconds = float(seconds)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RelTime) and self.seconds == other.seconds

    def __hash__(self) -> int:
        return hash(self.seconds)

    def __repr__(self) -> str:
        return f"RelTime({self.seconds})"


class Attributes(Protocol):
    def get(self, name: str, /) -> Expr | Value | None:
        """Return the attribute of this lower-case name, or None if there is none."""


class Ad:
    """A nested ad. Its attributes stay expressions, which can see those of `home`, where it was written."""

    __slots__ = ("_entries", "home")

    def __init__(self, attributes: Mapping[str, Expr | Value], home: Scope | None = None) -> None:
        self._entries = {name.lower(): (name, value) for name, value in attributes.items()}
        self.home = home

    def get(self, name: str, /) -> Expr | Value | None:
        entry = self._entries.get(name)
        return entry[1] if entry else None

    def items(self) -> Iterable[tuple[str, Expr | Value]]:
        return self._entries.values()

    def __len__(self) -> int:
        return len(self._entries)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Ad)
            and len(self) == len(other)
            and all(other.get(name.lower()) == value for name, value in self.items())
        )

    def __hash__(self) -> int:
        return hash(frozenset(self._entries))

    def __repr__(self) -> str:
        return f"Ad({dict(self.items())})"


Value: TypeAlias = bool | int | float | str | Special | AbsTime | RelTime | Ad | tuple["Value", ...]


def wrapped(number: int) -> int:
    """Integers overflow as 64-bit ones do."""
    return number if MIN_INTEGER <= number <= MAX_INTEGER else (number - MIN_INTEGER) % 2**64 + MIN_INTEGER


def truncated(number: float) -> int:
    """What does not fit, NaN included, becomes the least integer, as in HTCondor on x86."""
    return int(number) if MIN_INTEGER <= number <= MAX_INTEGER else MIN_INTEGER


def is_number(value: Value) -> TypeGuard[int | float]:
    """Booleans count as numbers in arithmetic, but not everywhere."""
    return type(value) is int or type(value) is float


def truth(value: Value) -> bool | Special:
    """The value as a condition, for which any number will do."""
    if isinstance(value, (int, float)):
        return value != 0
    return UNDEFINED if value is UNDEFINED else ERROR
