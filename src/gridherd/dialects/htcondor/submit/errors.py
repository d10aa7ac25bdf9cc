"""Mistakes in a submit description, and the limits on its size. docs/htcondor.md states these."""

from typing import NamedTuple

MAX_PROCS = 1_000_000
MAX_QUEUE_STATEMENTS = 100_000
# `+Name` and `request_name`, each counted once for every `queue` statement after it.
MAX_NAMED_ATTRIBUTES = 500_000
# Includes, item files, commands and `matching` statements together. Each is a round trip to the user.
MAX_SOURCES = 200
MAX_INCLUDE_DEPTH = 20
MAX_MACRO_DEPTH = 50
# In one value, and in a whole description.
MAX_CHARACTERS, MAX_TOTAL_CHARACTERS = 2**20, 2**28
MAX_MACRO_USES, MAX_TOTAL_MACRO_USES = 100_000, 20_000_000

_SHOWN_CHARACTERS = 2000


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"on Line {self.line} of {self.path}"


class SubmitError(ValueError):
    """A mistake in the value of a command."""

    exit_code = 1

    def __init__(self, message: str, place: Place | None = None) -> None:
        self.message = message if len(message) <= _SHOWN_CHARACTERS else message[:_SHOWN_CHARACTERS] + "..."
        self.place = place
        # How many procs were in order.
        self.proc = 0

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class BadLine(SubmitError):
    """A line that cannot be read, or a source that it names."""


class NoDescription(SubmitError):
    """The submit file itself cannot be opened."""


class BadMacro(SubmitError):
    exit_code = 4


class Budget:
    """What is left of the limits on a whole description."""

    def __init__(self) -> None:
        self._characters = MAX_TOTAL_CHARACTERS
        self._macro_uses = MAX_TOTAL_MACRO_USES

    def spend(self, characters: int, macro_uses: int = 0) -> None:
        self._characters -= characters
        self._macro_uses -= macro_uses
        if self._characters < 0:
            raise SubmitError(f"the jobs take more than {MAX_TOTAL_CHARACTERS // 2**20} MiB to describe")
        if self._macro_uses < 0:
            raise SubmitError(f"the jobs use macros more than {MAX_TOTAL_MACRO_USES:,} times")
