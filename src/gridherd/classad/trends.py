"""Values that move with the clock, and what operators make of them. Durations are whole seconds from now."""

from __future__ import annotations

import math
from collections.abc import Iterable

from gridherd.classad.operators import BINARY, COMPARISONS, UNARY
from gridherd.classad.values import ERROR, UNDEFINED, Value, truth

_TYPE_TESTS = frozenset(["isundefined", "iserror", "isinteger", "isreal", "isstring", "isboolean"])
# Where, relative to its result, each of these functions can step to another.
_ROUNDINGS = {"int": (-1, 0, 1), "floor": (0, 1), "ceil": (-1, 0), "ceiling": (-1, 0), "round": (-0.5, 0.5)}
FOLLOWED_FUNCTIONS = _TYPE_TESTS | {*_ROUNDINGS, "real", "debug"}

# A line beyond these might overflow.
_MAX_VALUE = 2**53
_MAX_SLOPE = 2**20
# A generous bound on the relative error of one operation on reals, and the span over which it must hold.
_ROUNDING_ERROR = 1e-15
_SPAN = 2**32


class Trend:
    """`value` stays as it is for `still` seconds, and is not true for `untrue` seconds.

    For `lasts` seconds it keeps its type, and a number is within `error` of `value + slope * seconds`.
    """

    __slots__ = ("error", "lasts", "moves", "slope", "still", "untrue", "value")

    def __init__(self, value: Value, still: float, lasts: float, slope: float = 0, error: float = 0) -> None:
        self.value = value
        self.still = still
        self.lasts = lasts
        self.slope = slope
        self.error = error
        self.moves = bool(slope or error)
        self.untrue: float = 0

    def cut(self, seconds: float) -> Trend:
        """The same, but nothing is known beyond that time."""
        trend = Trend(self.value, min(self.still, seconds), min(self.lasts, seconds), self.slope, self.error)
        trend.untrue = min(self.untrue, seconds)
        return trend


def steady(value: Value, seconds: float = math.inf) -> Trend:
    return Trend(value, seconds, seconds)


def clock(now: float) -> Trend:
    return Trend(int(now), 1, math.inf, 1)


def as_condition(trend: Trend) -> Trend:
    value = truth(trend.value)
    result = steady(value, _apart(trend, steady(0)) if trend.moves else trend.still)
    result.untrue = 0 if value is True else max(result.still, trend.untrue)
    return result


def logic(terms: Iterable[Trend], *, decisive: bool) -> Trend:
    """`&&` or `||` over conditions. Terms after the one that decides still tell when it can be true."""
    value: Value = not decisive
    still, untrue, decided = math.inf, math.inf if decisive else 0, False
    for term in terms:
        untrue = min(untrue, term.untrue) if decisive else max(untrue, term.untrue)
        if not decided:
            still = min(still, term.still)
            decided = term.value is decisive or term.value is ERROR
            if decided or term.value is UNDEFINED:
                value = term.value
        if decided and (decisive or untrue == math.inf):
            break
    result = steady(value, still)
    # An error that ends `||` hides the later terms, so `untrue` has not heard from them.
    result.untrue = 0 if decisive and decided else untrue
    return result


def first_defined(options: Iterable[Trend]) -> Trend:
    lasts = math.inf
    for option in options:
        if option.value is not UNDEFINED:
            first = option.cut(lasts)
            # What is never true may yet turn undefined, and give way to an option that is.
            first.untrue = 0
            return first
        lasts = min(lasts, option.lasts)
    return steady(UNDEFINED, lasts)


def unary(sign: str, operand: Trend) -> Trend | None:
    """None if the result is not linear in time."""
    value = UNARY[sign](operand.value)
    if sign == "!" or not operand.moves:
        return steady(value, as_condition(operand).still)
    return _line(
        value, operand.still, operand.lasts, operand.slope * (1 if sign == "+" else -1), operand.error
    )


def binary(sign: str, left: Trend, right: Trend) -> Trend | None:
    """None if the result is not linear in time."""
    value = BINARY[sign](left.value, right.value)
    still, lasts = min(left.still, right.still), min(left.lasts, right.lasts)
    if not (left.moves or right.moves):
        return steady(value, still)
    if not (isinstance(left.value, (int, float)) and isinstance(right.value, (int, float))):
        return steady(value, lasts) if value in (UNDEFINED, ERROR, True, False) else None
    if sign in COMPARISONS:
        return steady(value, _apart(left, right, sign))
    if sign in ("+", "-"):
        slope = left.slope + right.slope if sign == "+" else left.slope - right.slope
        return _line(value, still, lasts, slope, left.error + right.error)
    if sign == "*" and not left.moves:
        return binary(sign, right, left)
    if right.moves or sign not in ("*", "/"):
        return None
    if sign == "*":
        return _line(value, still, lasts, left.slope * right.value, left.error * abs(right.value))
    return _quotient(value, left.cut(lasts), right.value)


def function(name: str, value: Value, argument: Trend) -> Trend | None:
    """`value` is the result of one of FOLLOWED_FUNCTIONS."""
    if name in _TYPE_TESTS or not argument.moves:
        return steady(value, argument.lasts)
    if name not in _ROUNDINGS or isinstance(argument.value, int):
        return _line(value, argument.still, argument.lasts, argument.slope, argument.error)
    assert isinstance(value, int)
    still = min(_apart(argument, steady(value + edge)) for edge in _ROUNDINGS[name])
    return Trend(value, still, argument.lasts, argument.slope, argument.error + 2)


def _quotient(value: Value, dividend: Trend, divisor: float) -> Trend | None:
    if not divisor:
        return steady(value, dividend.lasts) if type(dividend.value) is type(divisor) is int else None
    slope, error = dividend.slope / divisor, dividend.error / abs(divisor)
    if not isinstance(value, int):
        return _line(value, dividend.still, dividend.lasts, slope, error)
    # The quotient of integers is a staircase. This stair spans the dividends from `low` to `high`.
    width, stair = abs(divisor), value if divisor > 0 else -value
    low = stair * width - (width - 1 if stair <= 0 else 0)
    high = stair * width + (width - 1 if stair >= 0 else 0)
    still = min(_apart(dividend, steady(low), ">="), _apart(dividend, steady(high), "<="))
    return _line(value, still, dividend.lasts, slope, error + 2)


def _line(value: Value, still: float, lasts: float, slope: float, error: float) -> Trend | None:
    if not (isinstance(value, (int, float)) and abs(value) < _MAX_VALUE and abs(slope) < _MAX_SLOPE):
        return None
    if isinstance(value, float) or isinstance(slope, float):
        error += (abs(value) + abs(slope) * _SPAN) * _ROUNDING_ERROR
    return Trend(value, still, lasts, slope, error) if slope or error else steady(value, lasts)


def _apart(left: Trend, right: Trend, sign: str = "==") -> float:
    """For how long comparing these two numbers gives what it gives now."""
    assert isinstance(left.value, (int, float))
    assert isinstance(right.value, (int, float))
    gap, slope, error = left.value - right.value, left.slope - right.slope, left.error + right.error
    still, lasts = min(left.still, right.still), min(left.lasts, right.lasts)
    if not math.isfinite(gap):
        return lasts
    if not error and isinstance(gap, int):
        # Among integers, `a > b` is `a > b + 0.5`, which they pass without ever being equal.
        gap += {">": -0.5, "<=": -0.5, "<": 0.5, ">=": 0.5}.get(sign, 0)
    room = abs(gap) - error
    if room <= 0:
        return still
    if gap * slope >= 0:
        return lasts
    return min(lasts, max(still, math.ceil(min(room / abs(slope) * (1 - 1e-12), _MAX_VALUE))))
