"""The command lines of the commands that report on jobs or act on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gridherd.dialects.gridengine import BANNER
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import split_list


class Flag(NamedTuple):
    # What follows it: nothing, `VALUE`, or `[VALUE]` if that may be left out.
    value: str
    purpose: str


class HelpWanted(Exception):
    """The message is the usage text."""


def usage(synopsis: str, flags: Mapping[str, Flag]) -> str:
    rows = [
        f"   {'[' + f'{name} {flag.value}'.strip() + ']':<32} {flag.purpose}" for name, flag in flags.items()
    ]
    return "\n".join([BANNER, f"usage: {synopsis}", *rows])


@dataclass(frozen=True, slots=True)
class Arguments:
    flags: dict[str, list[str]]
    operands: list[str]

    def __contains__(self, flag: str) -> bool:
        return flag in self.flags

    def last(self, flag: str) -> str | None:
        """The value that was given with it last, if any was."""
        return values[-1] if (values := self.flags.get(flag)) else None

    def items(self, flag: str) -> list[str]:
        """The items of all the lists given with the flag."""
        return [item for value in self.flags.get(flag, ()) for item in split_list(value)]


@dataclass(frozen=True, slots=True)
class Syntax:
    synopsis: str
    flags: Mapping[str, Flag]
    # Grid Engine has these too. They are refused by name.
    unsupported: str = ""
    takes_jobs: bool = False

    def parse(self, words: Sequence[str]) -> Arguments:
        parsed = Arguments({}, [])
        remaining = list(reversed(words))
        while remaining:
            word = remaining.pop()
            if word in ("-help", "--help"):
                raise HelpWanted(usage(self.synopsis, self.flags))
            if word in self.unsupported.split():
                raise CommandError(f"error: gridherd does not support {self.synopsis.split()[0]} {word}")
            if self.takes_jobs and (word == "-t" or not word.startswith("-")):
                parsed.operands.append(word)
                continue
            if word not in self.flags:
                raise self.error(f'invalid option argument "{word}"')
            values, expected = parsed.flags.setdefault(word, []), self.flags[word].value
            if expected and remaining and not (expected[0] == "[" and remaining[-1].startswith("-")):
                values.append(remaining.pop())
            elif expected and expected[0] != "[":
                raise self.error(f"ERROR! {word} option must have argument")
        return parsed

    def error(self, message: str) -> CommandError:
        return CommandError(f"{usage(self.synopsis, self.flags)}\n{message}")
