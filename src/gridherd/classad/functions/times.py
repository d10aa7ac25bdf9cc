"""Functions of the clock and the calendar. The local zone is that of this process."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime

from gridherd.classad.functions.numbers import as_integer
from gridherd.classad.functions.registry import builtin
from gridherd.classad.scope import Scope
from gridherd.classad.values import ERROR, UNDEFINED, AbsTime, Ad, RelTime, Value, is_number, truncated
from gridherd.classad.writing import calendar_time, split_duration

_DATE = r"""(?ax) \s*+ (\d{4}) \D?(\d\d) \D?(\d\d) (?: \D?(\d\d) (?: :?(\d\d) (?: :?(\d\d) )? )? )?
    \s*+ (?: ([zZ]) | ([-+])(\d\d):?(\d\d) )? \s*+"""
_DURATION = r"""(?aix) \s*+ (-)? \s*+ (?: (\d++)\s*+[d+]\s*+ )?
    (?: (\d++)\s*+(?:h|:(?=\s*+\d++\s*+[:m]))\s*+ )?
    (?: (\d++)\s*+[m:]\s*+ )? (?: (\d++(?:\.\d*+)?)\s*+s?\s*+ )?"""


def _local(seconds: int) -> AbsTime:
    try:
        return AbsTime(seconds, time.localtime(seconds).tm_gmtoff)
    except (OverflowError, OSError):
        return AbsTime(seconds)


@builtin("time")
def _time(scope: Scope) -> Value:
    return scope.read_clock()


@builtin("currentTime")
def _current_time(scope: Scope) -> AbsTime:
    return _local(scope.read_clock())


@builtin("timeZoneOffset")
def _time_zone_offset(scope: Scope) -> Value:
    return RelTime(_current_time(scope).offset)


@builtin("dayTime")
def _day_time(scope: Scope) -> Value:
    now = _current_time(scope)
    return RelTime((now.seconds + now.offset) % 86400)


def _seconds(value: Value) -> float | None:
    if isinstance(value, (AbsTime, RelTime)):
        return value.seconds
    return value if is_number(value) else None


@builtin("absTime", if_undefined=UNDEFINED)
def _abs_time(scope: Scope, value: Value | None = None, zone: Value | None = None) -> Value:
    if value is None:
        return _current_time(scope)
    if isinstance(value, str):
        value = _read_date(value)
    if (seconds := _seconds(value)) is None:
        return ERROR
    if zone is None:
        return value if isinstance(value, AbsTime) else _local(truncated(seconds))
    offset = _seconds(zone)
    return ERROR if offset is None else AbsTime(truncated(seconds), truncated(offset))


def _read_date(text: str) -> Value:
    if not (match := re.fullmatch(_DATE, text)):
        return ERROR
    year, month, day, hour, minute, second = (int(field or 0) for field in match.groups()[:6])
    is_utc, sign, hours, minutes = match.groups()[6:]
    try:
        moment = datetime(year, month, day, hour, minute, second)
        if not (is_utc or sign):
            return _local(int(moment.timestamp()))
    except (ValueError, OverflowError):
        return ERROR
    offset = int(sign + "1") * (int(hours) * 3600 + int(minutes) * 60) if sign else 0
    return AbsTime(int(moment.replace(tzinfo=UTC).timestamp()) - offset, offset)


@builtin("relTime", if_undefined=UNDEFINED)
def _rel_time(value: Value) -> Value:
    if not isinstance(value, str):
        seconds = _seconds(value)
        return ERROR if seconds is None else RelTime(seconds)
    if not (match := re.fullmatch(_DURATION, value)):
        return ERROR
    sign, *fields = match.groups()
    total = sum(float(field or 0) * unit for field, unit in zip(fields, (86400, 3600, 60, 1), strict=True))
    # A real, as in HTCondor 25, where `time() - QDate > relTime("1:00:00")` therefore works.
    return -total if sign else total


def _calendar_fields(value: AbsTime) -> dict[str, Value]:
    names = ["Year", "Month", "Day", "Hours", "Minutes", "Seconds"]
    return dict(zip(names, calendar_time(value), strict=False))


def _duration_fields(value: RelTime) -> dict[str, Value]:
    sign, whole = -1 if value.seconds < 0 else 1, truncated(value.seconds)
    days, hours, minutes, seconds = (sign * field for field in split_duration(abs(whole)))
    return {"Days": days, "Hours": hours, "Minutes": minutes, "Seconds": seconds + (value.seconds - whole)}


def _instant(value: Value) -> AbsTime | None:
    if isinstance(value, AbsTime):
        return value
    return _local(truncated(value)) if is_number(value) else None


@builtin("splitTime")
def _split_time(value: Value) -> Value:
    if isinstance(value, RelTime):
        return Ad({"Type": "RelativeTime", **_duration_fields(value)})
    if (instant := _instant(value)) is None:
        return ERROR
    return Ad({"Type": "AbsoluteTime", **_calendar_fields(instant), "Offset": instant.offset})


@builtin("formatTime")
def _format_time(scope: Scope, value: Value | None = None, layout: Value = "%c") -> Value:
    instant = _current_time(scope) if value is None else _instant(value)
    if instant is None or not isinstance(layout, str) or "\0" in layout:
        return ERROR
    # A width such as `%200Y` makes much of little.
    scope.spend(8 * len(layout))
    fields = calendar_time(instant)
    if instant == _local(instant.seconds) and 1 < fields.tm_year < 9999:
        fields = time.localtime(instant.seconds)
    return time.strftime(layout, fields)


@builtin("interval")
def _interval(value: Value) -> Value:
    if (total := as_integer(value)) is None:
        return ERROR
    days, hours, minutes, seconds = split_duration(abs(total))
    text = f"{days}+{hours:02}:{minutes:02}:{seconds:02}".lstrip("0+:") or "0"
    return "-" + text if total < 0 else text


def _field(
    of_date: Callable[[time.struct_time], int] | None, of_duration: str = ""
) -> Callable[[Value], Value]:
    def field(value: Value) -> Value:
        if isinstance(value, AbsTime) and of_date:
            return of_date(calendar_time(_local(value.seconds)))
        if isinstance(value, RelTime) and of_duration:
            return as_integer(_duration_fields(value)[of_duration]) or 0
        return ERROR

    return field


builtin("getYear")(_field(lambda date: date.tm_year))
builtin("getMonth")(_field(lambda date: date.tm_mon))
builtin("getDayOfYear")(_field(lambda date: date.tm_yday - 1))
builtin("getDayOfMonth")(_field(lambda date: date.tm_mday))
builtin("getDayOfWeek")(_field(lambda date: (date.tm_wday + 1) % 7))
builtin("getDays")(_field(None, "Days"))
builtin("getHours")(_field(lambda date: date.tm_hour, "Hours"))
builtin("getMinutes")(_field(lambda date: date.tm_min, "Minutes"))
builtin("getSeconds")(_field(lambda date: date.tm_sec, "Seconds"))
