"""Durations and sizes, as users write and read them."""

import math
import re
from functools import lru_cache

from gridherd.shepherd.memory import say_size

__all__ = ["parse_duration", "parse_size", "say_clock", "say_duration", "say_size"]

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_DURATION = re.compile(rf"(?:({_NUMBER}?):({_NUMBER}?):)?({_NUMBER}?)")

_SIZE = re.compile(rf"({_NUMBER}(?:[eE]\+?[0-9]{{1,2}})?)(?:([kmgtKMGT])(?:i?[bB])?|[bB])?")


def parse_size(text: str) -> float:
    """As in Grid Engine, `K`, `M`, `G` and `T` are powers of 1024, and small letters of 1000."""
    if text.lower() == "infinity":
        return math.inf
    if len(text) > 40 or not (match := _SIZE.fullmatch(text)):
        raise ValueError(f'"{text}" is not a size such as 512M or 4G')
    unit = match[2] or " "
    size = float(match[1]) * (1024 if unit.isupper() else 1000) ** " KMGT".index(unit.upper())
    # Sums of sizes are exact up to here, which is 8 PiB.
    return float(min(round(size), 2**53))


@lru_cache(1024)
def parse_duration(text: str) -> float:
    """Read seconds, `hours:minutes:seconds` or `infinity`."""
    if text.lower() == "infinity":
        return math.inf
    if not 0 < len(text) <= 40 or not (match := _DURATION.fullmatch(text)):
        raise ValueError(f'"{text}" is not seconds or hours:minutes:seconds')
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    total = hours * 3600 + minutes * 60 + seconds
    # Thirty years is a way of saying "no limit", and dates far beyond cannot be printed.
    return total if total < 1e9 else math.inf


def say_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.3g} s" if seconds >= 0.01 else f"{seconds:.3f} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"


def say_clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
