"""Tests of type, conversions and arithmetic."""

import math
import re
from collections.abc import Callable

from gridherd.classad.draws import draw
from gridherd.classad.functions.registry import builtin
from gridherd.classad.scope import Scope
from gridherd.classad.text import lower
from gridherd.classad.values import (
    ERROR,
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

_LEADING_NUMBER = r"""(?aix) \s*+ (?: ([-+]?0x[\da-f]{1,200}(?:\.[\da-f]*+)?)
    | ([-+]?(?: (?:\d++\.?\d*+|\.\d++) (?:e[-+]?\d++)? | inf | nan )) )"""


def _of_type(kind: type) -> Callable[[Value], bool]:
    return lambda value: type(value) is kind


builtin("isUndefined")(lambda value: value is UNDEFINED)
builtin("isError")(lambda value: value is ERROR)
builtin("isClassAd")(lambda value: isinstance(value, Ad))
builtin("isBoolean")(_of_type(bool))
builtin("isInteger")(_of_type(int))
builtin("isReal")(_of_type(float))
builtin("isString")(_of_type(str))
builtin("isList")(_of_type(tuple))
builtin("isAbsTime")(_of_type(AbsTime))
builtin("isRelTime")(_of_type(RelTime))


def as_real(value: Value) -> float | None:
    """Of a string, the number that it begins with, as C's `strtod` reads it."""
    if isinstance(value, (int, float)):
        return float(value)
    if isinstance(value, (AbsTime, RelTime)):
        return float(truncated(value.seconds))
    if isinstance(value, str) and (match := re.match(_LEADING_NUMBER, value)):
        return float.fromhex(match[1]) if match[1] else float(match[2])
    return None


def as_integer(value: Value) -> int | None:
    if isinstance(value, int):
        return int(value)
    number = as_real(value)
    return None if number is None else truncated(number)


@builtin("int", if_undefined=UNDEFINED)
def _int(value: Value) -> Value:
    number = as_integer(value)
    return ERROR if number is None else number


@builtin("real", if_undefined=UNDEFINED)
def _real(value: Value) -> Value:
    number = as_real(value)
    return ERROR if number is None else number


@builtin("bool", if_undefined=UNDEFINED)
def _bool(value: Value) -> Value:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(lower(value), UNDEFINED)
    return truth(value.seconds if isinstance(value, RelTime) else value)


def _rounding(to_integer: Callable[[float], int]) -> Callable[[Value], Value]:
    def rounded(value: Value) -> Value:
        if type(value) is int:
            return value
        if (number := as_real(value)) is None:
            return ERROR
        return truncated(to_integer(number) if math.isfinite(number) else number)

    return rounded


builtin("floor")(_rounding(math.floor))
builtin("ceil")(_rounding(math.ceil))
builtin("ceiling")(_rounding(math.ceil))
builtin("round")(_rounding(round))


@builtin("pow")
def _pow(base: Value, exponent: Value) -> Value:
    if type(base) is int and type(exponent) is int and exponent >= 0:
        return wrapped(pow(base, exponent, 2**64))
    x, y = as_real(base), as_real(exponent)
    if x is None or y is None:
        return ERROR
    try:
        return math.pow(x, y)
    except (OverflowError, ValueError):
        if x < 0 and not y.is_integer():
            return math.nan
        return math.copysign(math.inf, x) if y % 2 == 1 else math.inf


@builtin("quantize")
def _quantize(value: Value, steps: Value) -> Value:
    """The first of the steps that is large enough, or else a multiple of the last."""
    if (number := as_real(value)) is None:
        return ERROR
    step: Value = 0
    for step in steps if isinstance(steps, tuple) else ():
        if (size := as_real(step)) is None or size >= number:
            return ERROR if size is None else step
    if not isinstance(steps, tuple):
        step = steps
    if (size := as_real(step)) is None:
        return ERROR
    if abs(size) < 1e-8:
        return value
    if type(value) is int and type(step) is int:
        return wrapped(-(-value // abs(step)) * abs(step))
    count = number / size
    return (math.copysign(math.ceil(count), count) if math.isfinite(count) else count) * size


@builtin("random")
def _random(scope: Scope, limit: Value = 1.0) -> Value:
    if not (is_number(limit) and limit > 0):
        return ERROR
    scope.work.varies = True
    return draw(limit)
