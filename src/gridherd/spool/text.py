"""Users' text as values for the database."""

import hashlib
import re

_GLOB_PART = re.compile(r"\[(\^?+)(.[^]]*)\]|.", re.DOTALL)
_CLASS_PART = re.compile(r"([^]])-(.)|.", re.DOTALL)
_NO_MATCH = "(?!)"


def storable(text: str) -> str:
    """Databases take only valid Unicode, and a command line may hold any bytes."""
    return text.encode(errors="backslashreplace").decode()


def indexable(key: str) -> str:
    """PostgreSQL cannot index more than some 2700 bytes."""
    return storable(key) if len(key) < 400 else hashlib.sha256(storable(key).encode()).hexdigest()


class Glob(str):
    """A pattern as SQLite reads it."""

    def as_regex(self) -> str:
        """For PostgreSQL."""
        return f"^{''.join(map(_regex_part, _GLOB_PART.finditer(self)))}$"


def glob(pattern: str) -> Glob:
    """SQLite negates a class with `^`."""
    return Glob(storable(pattern).replace("[!", "[^"))


def _regex_part(part: re.Match[str]) -> str:
    if part[2] is None:
        return {"*": ".*", "?": ".", "[": _NO_MATCH}.get(part[0]) or _escaped(part[0])
    # A range that runs backwards holds only its first character.
    ranges = ((each[0][0], max(each[0][0], each[0][-1])) for each in _CLASS_PART.finditer(part[2]))
    return f"[{part[1]}{''.join(f'{_escaped(low)}-{_escaped(high)}' for low, high in ranges)}]"


def _escaped(character: str) -> str:
    return f"\\U{ord(character):08x}"
