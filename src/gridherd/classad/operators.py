"""What the operators make of values. `error` wins over `undefined`, which wins over a clash of types."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from gridherd.classad.text import lower
from gridherd.classad.values import (
    ERROR,
    MAX_INTEGER,
    UNDEFINED,
    AbsTime,
    Ad,
    RelTime,
    Value,
    is_number,
    truncated,
    truth,
    wrapped,
)

Binary: TypeAlias = Callable[[Value, Value], Value]

ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def _failure(left: Value, right: Value) -> Value:
    if left is ERROR or right is ERROR:
        return ERROR
    return UNDEFINED if left is UNDEFINED or right is UNDEFINED else ERROR


def _comparison(test: Callable[[Any, Any], bool]) -> Binary:
    def compare(left: Value, right: Value) -> Value:
        if isinstance(left, (int, float)) and isinstance(right, (int, float)):
            return test(left, right) if type(left) is type(right) else test(float(left), float(right))
        if isinstance(left, str) and isinstance(right, str):
            return test(lower(left), lower(right))
        if isinstance(left, (AbsTime, RelTime)) and isinstance(right, type(left)):
            return test(left.seconds, right.seconds)
        return _failure(left, right)

    return compare


def identical(left: Value, right: Value) -> Value:
    if isinstance(left, (tuple, Ad)):
        return ERROR if isinstance(right, tuple if isinstance(left, tuple) else Ad) else False
    return type(left) is type(right) and left == right


def _not_identical(left: Value, right: Value) -> Value:
    same = identical(left, right)
    return same if same is ERROR else not same


def _quotient(left: int, right: int) -> int:
    size = abs(left) // abs(right)
    return min(size, MAX_INTEGER) if (left < 0) == (right < 0) else -size


def _remainder(left: int, right: int) -> int:
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


def _real_quotient(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _arithmetic(
    on_integers: Callable[[int, int], int],
    on_reals: Callable[[float, float], float] | None,
    on_times: Binary = _failure,
) -> Binary:
    def calculate(left: Value, right: Value) -> Value:
        if isinstance(left, int) and isinstance(right, int):
            try:
                return wrapped(on_integers(left, right))
            except ZeroDivisionError:
                return ERROR
        if on_reals and isinstance(left, (int, float)) and isinstance(right, (int, float)):
            result = on_reals(float(left), float(right))
            # HTCondor takes only the positive infinity for an overflow.
            return ERROR if result == math.inf else result
        return on_times(left, right)

    return calculate


def _add_times(left: Value, right: Value) -> Value:
    if isinstance(left, RelTime) and isinstance(right, AbsTime):
        left, right = right, left
    if isinstance(left, AbsTime) and isinstance(right, RelTime):
        return AbsTime(wrapped(left.seconds + truncated(right.seconds)), left.offset)
    if isinstance(left, RelTime) and isinstance(right, RelTime):
        return RelTime(left.seconds + right.seconds)
    return _failure(left, right)


def _subtract_times(left: Value, right: Value) -> Value:
    if isinstance(left, AbsTime) and isinstance(right, AbsTime):
        return RelTime(left.seconds - right.seconds)
    return _add_times(left, RelTime(-right.seconds)) if isinstance(right, RelTime) else _failure(left, right)


def _multiply_times(left: Value, right: Value) -> Value:
    if isinstance(right, RelTime):
        left, right = right, left
    if isinstance(left, RelTime) and is_number(right):
        return RelTime(left.seconds * right)
    return _failure(left, right)


def _divide_times(left: Value, right: Value) -> Value:
    if isinstance(left, RelTime) and is_number(right):
        return RelTime(_real_quotient(left.seconds, right))
    return _failure(left, right)


def _bitwise(on_integers: Callable[[int, int], int]) -> Binary:
    def calculate(left: Value, right: Value) -> Value:
        if type(left) is int and type(right) is int:
            return wrapped(on_integers(left, right))
        return _failure(left, right)

    return calculate


def _shift_right(number: int, bits: int) -> int:
    return number >> (bits % 64 if number >= 0 else min(max(bits, 0), 63))


def _shift_in_zeros(number: int, bits: int) -> int:
    return number >> bits % 64 if number >= 0 else (number % 2**64 >> 1) >> (bits - 1) % 64


def _negative(value: Value) -> Value:
    if type(value) is int:
        return wrapped(-value)
    if isinstance(value, RelTime):
        return RelTime(-value.seconds)
    return -value if isinstance(value, float) else _failure(value, value)


def _positive(value: Value) -> Value:
    return value if type(value) in (int, float, RelTime) else _failure(value, value)


def _not(value: Value) -> Value:
    condition = truth(value)
    return not condition if isinstance(condition, bool) else condition


def _complement(value: Value) -> Value:
    return ~value if type(value) is int else _failure(value, value)


UNARY: dict[str, Callable[[Value], Value]] = {"-": _negative, "+": _positive, "!": _not, "~": _complement}
COMPARISONS: dict[str, Binary] = {
    **{sign: _comparison(test) for sign, test in ORDERINGS.items()},
    "is": identical,
    "isnt": _not_identical,
}
BINARY: dict[str, Binary] = {
    **COMPARISONS,
    "+": _arithmetic(operator.add, operator.add, _add_times),
    "-": _arithmetic(operator.sub, operator.sub, _subtract_times),
    "*": _arithmetic(operator.mul, operator.mul, _multiply_times),
    "/": _arithmetic(_quotient, _real_quotient, _divide_times),
    "%": _arithmetic(_remainder, None),
    "&": _bitwise(operator.and_),
    "|": _bitwise(operator.or_),
    "^": _bitwise(operator.xor),
    "<<": _bitwise(lambda number, bits: number << bits % 64),
    ">>": _bitwise(_shift_right),
    ">>>": _bitwise(_shift_in_zeros),
}
