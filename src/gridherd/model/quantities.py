"""Durations and sizes, as users write and read them."""

import math
import re

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_DURATION = re.compile(rf"(?:({_NUMBER}?):({_NUMBER}?):)?({_NUMBER}?)")


def parse_duration(text: str) -> float:
    """Read seconds, `hours:minutes:seconds` or `infinity`."""
    if text.lower() == "infinity":
        return math.inf
    if not 0 < len(text) <= 40 or not (match := _DURATION.fullmatch(text)):
        raise ValueError(f'"{text}" is not seconds or hours:minutes:seconds')
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return hours * 3600 + minutes * 60 + seconds


def say_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.3g} s" if seconds >= 0.01 else f"{seconds:.3f} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"


def say_size(size: float) -> str:
    power = min(int(math.log2(size) // 10), 4) if size >= 1 else 0
    return f"{size / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"
