"""Dates as options take them."""

import re
from datetime import datetime

from gridherd.dialects.gridengine.text import Clock

DATE_FORMAT = "[[CC]YY]MMDDhhmm[.SS]"
_DATE = re.compile(r"([0-9]{4}|[0-9]{2})?([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})(?:\.([0-9]{2}))?")


def parse_date(text: str, flag: str, clock: Clock, now: float) -> float:
    try:
        if not (match := _DATE.fullmatch(text)):
            raise ValueError(f"the format is {DATE_FORMAT}")
        year = int(match[1] or clock.local(now).year)
        if len(match[1] or "") == 2:
            year += 2000 if year < 70 else 1900
        month, day, hour, minute, second = (int(part or 0) for part in match.groups()[1:])
        if not 1970 <= year <= 9000:
            raise ValueError(f"year {year} is out of range")
        return datetime(year, month, day, hour, minute, second, 0, clock.zone).timestamp()
    except ValueError as error:
        raise ValueError(f'Wrong date/time format "{text}" specified to {flag} option: {error}') from None
