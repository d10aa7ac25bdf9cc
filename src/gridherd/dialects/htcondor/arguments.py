"""HTCondor's command lines: options by their beginnings, and jobs by number, owner or constraint."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from gridherd.classad import BadExpression, Expr, parse
from gridherd.dialects.gridengine.arguments import HelpWanted
from gridherd.dialects.gridengine.errors import CommandError

_JOB = re.compile(r"([0-9]{1,18})(?:\.([0-9]{1,18}))?")
# They name another daemon, and a gridherd cluster has one queue.
ELSEWHERE = ("name", "pool", "addr")


class Option(NamedTuple):
    name: str
    help: str
    # The names of its arguments. One that ends in "..." stands for all up to the next option.
    takes: str = ""
    # The fewest letters that stand for it.
    least: int = 1
    # The name of what may follow a colon. That is then the first of its values, or else "" is.
    suffix: str = ""

    @property
    def synopsis(self) -> str:
        return f"-{self.name}{f'[:{self.suffix}]' if self.suffix else ''} {self.takes}"


class Word(NamedTuple):
    # The option's full name, or "" for an operand.
    option: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Syntax:
    synopsis: str
    options: Sequence[Option]
    unsupported: Sequence[str] = ELSEWHERE

    @property
    def usage(self) -> str:
        lines = (f"  {option.synopsis:26} {option.help}" for option in self.options)
        return "\n".join([f"Usage: {self.synopsis}", *lines])

    def error(self, message: str) -> CommandError:
        return CommandError(f"{message}\n{self.usage}")

    def refuse_all_with_named(self, selection: "Selection") -> None:
        """For `-all`. Neither reading is safe: one ignores the option, and the other hits too many jobs."""
        if selection.names_jobs:
            raise self.error("-all cannot be used with a job or a user")

    def find(self, word: str) -> Option:
        """The first that the word is the beginning of, after one dash or two."""
        given = word[1:].removeprefix("-")
        for option in self.options:
            if option.name.startswith(given) and len(given) >= option.least:
                return option
        if given and "help".startswith(given):
            raise HelpWanted(self.usage)
        if name := next((name for name in self.unsupported if given and name.startswith(given)), None):
            raise CommandError(f"{self.synopsis.split()[0]}: -{name} is not supported")
        raise self.error(f"Unrecognized option: {word}")

    def words(self, arguments: Sequence[str]) -> Iterator[Word]:
        """A negative number is an operand."""
        rest = deque(arguments)
        while rest:
            word = rest.popleft()
            if not word.startswith("-") or word[1:2].isdigit():
                yield Word("", (word,))
                continue
            name, colon, suffix = word.partition(":")
            option = self.find(name)
            if colon and not option.suffix:
                raise CommandError(f"{self.synopsis.split()[0]}: -{option.name}:{suffix} is not supported")
            count = least = len(option.takes.split())
            if option.takes.endswith("..."):
                count = sum(1 for _ in takewhile(lambda word: not word.startswith("-"), rest))
            if min(count, len(rest)) < least:
                raise self.error(f"{self.synopsis.split()[0]}: -{option.name} requires another argument")
            values = tuple(rest.popleft() for _ in range(count))
            yield Word(option.name, (suffix, *values) if option.suffix else values)


@dataclass
class Selection:
    """Any of the procs, clusters and owners, or every job if none is named, that meets all constraints."""

    procs: list[tuple[int, int]] = field(default_factory=list)
    clusters: list[int] = field(default_factory=list)
    owners: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)

    @property
    def names_jobs(self) -> bool:
        return bool(self.procs or self.clusters or self.owners)

    def add(self, word: str) -> None:
        if (job := _JOB.fullmatch(word)) is None:
            self.owners.append(word.partition("@")[0])
        elif job[2] is None:
            self.clusters.append(int(job[1]))
        else:
            self.procs.append((int(job[1]), int(job[2])))

    def constraint(self, complaint: str = "Error: invalid constraint ({text}): {error}") -> Expr | None:
        """Raises `CommandError`."""
        parsed = []
        try:
            for text in self.constraints:
                parsed.append(f"({parse(text, old=True).text})")
            return parse(text := " && ".join(parsed)) if parsed else None
        except BadExpression as error:
            raise CommandError(complaint.format(text=text, error=error)) from None


def is_job(word: str) -> bool:
    return bool(_JOB.fullmatch(word))


def number_in(word: Word) -> int:
    """The option's last value, which must be a whole number."""
    if not re.fullmatch("-?[0-9]{1,18}", text := word.values[-1]):
        raise CommandError(f"Error: Unable to convert ({text}) to a number for -{word.option}.")
    return int(text)
