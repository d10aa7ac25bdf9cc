"""The `queue` statement: `queue [count] [variables] [in|from|matching [slice] items]`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gridherd.dialects.htcondor.submit.errors import BadLine, Place
from gridherd.dialects.htcondor.submit.functions import whole_number
from gridherd.dialects.htcondor.submit.surroundings import Sources, lines_of

_KEYWORD = re.compile(r"(?<![^\s,)])(in|from|matching)(?![^\s(\[])", re.IGNORECASE)
_VARIABLE = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)
_QUALIFIER = {
    "matching": re.compile(r"(files?|dirs?|any)(?=[\s(\[])\s*", re.IGNORECASE),
    "from": re.compile(r"(table)(?=[\s(\[])\s*", re.IGNORECASE),
}
_BOUND = r" *+(-?\d{1,18})? *+"
_SLICE = re.compile(rf"\[{_BOUND}(?::{_BOUND}(?::{_BOUND})?)?\](?![^\s(])\s*", re.ASCII)
_BETWEEN_ITEMS = re.compile(r"[ \t,]+")
_BETWEEN_FIELDS = re.compile(r"[ \t]++(?:,[ \t]*+)?|,[ \t]*+")
# Programs that write item files part the fields with this, so that these may hold anything.
_UNIT_SEPARATOR = "\x1f"


@dataclass(frozen=True, slots=True)
class Queue:
    place: Place
    # How many procs each item makes.
    count: int
    variables: Sequence[str] = ()
    items: Sequence[str] = ("",)
    # The indexes of the items that the slice leaves.
    chosen: range = range(1)
    separator: str | None = None

    @property
    def procs(self) -> int:
        return self.count * len(self.chosen)

    def fields(self, index: int) -> list[str]:
        """An item's value for each variable. The last takes the rest of the line."""
        item, wanted = self.items[index], len(self.variables)
        if wanted < 2:
            return [item]
        if separator := _UNIT_SEPARATOR if _UNIT_SEPARATOR in item else self.separator:
            fields = [field.strip() for field in item.split(separator, wanted - 1)]
        else:
            fields = _BETWEEN_FIELDS.split(item, wanted - 1)
        return fields + [""] * (wanted - len(fields))


@dataclass(frozen=True, slots=True)
class QueueReader:
    sources: Sources
    warn: Callable[[str], None]
    now: int
    place: Place
    # The lines after the statement, for a list in brackets.
    following: Iterator[str]

    def read(self, text: str) -> Queue:
        """The text is what follows `queue`, with its macros expanded."""
        if not (keyword := _KEYWORD.search(text)):
            return Queue(self.place, self._count(text))
        count, variables = _count_and_variables(text[: keyword.start()])
        form, rest = keyword[1].lower(), text[keyword.end() :].strip()
        qualifier = ""
        if form in _QUALIFIER and (match := _QUALIFIER[form].match(rest)):
            qualifier, rest = match[1].lower(), rest[match.end() :]
        part = slice(None)
        if match := _SLICE.match(rest):
            part, rest = slice(*(bound and int(bound) for bound in match.groups())), rest[match.end() :]
            if part.step is not None and part.step < 1:
                raise BadLine("Invalid [::] statement: the step must be 1 or more")
        items = self._items(form, qualifier, rest)
        if qualifier == "table" and items:
            variables = [name.strip() for name in items.pop(0).split(",")]
            if not all(map(_VARIABLE.fullmatch, variables)):
                raise BadLine(
                    f"a table's first line must be names with commas between: {','.join(variables)}"
                )
        chosen, separator = range(len(items))[part], "," if qualifier == "table" else None
        return Queue(self.place, self._count(count), variables or ["Item"], items, chosen, separator)

    def _count(self, text: str) -> int:
        if (count := whole_number(text.strip() or "1", self.now)) is None:
            raise BadLine("invalid Queue statement")
        if count < 0:
            raise BadLine("Queue count out of range")
        return count

    def _items(self, form: str, qualifier: str, rest: str) -> list[str]:
        if rest.startswith("("):
            lines = self._bracketed(rest[1:].strip())
        elif form == "from":
            return self._rows(rest)
        else:
            lines = [rest]
        if form == "from":
            return lines
        words = [word for line in lines for word in _BETWEEN_ITEMS.split(line) if word]
        return words if form == "in" else self._matching(words, qualifier)

    def _bracketed(self, first: str) -> list[str]:
        lines = [first.removesuffix(")").strip()]
        if not first.endswith(")"):
            for line in self.following:
                if line.startswith(")"):
                    break
                lines.append(line)
            else:
                raise BadLine("Reached end of file without finding closing brace ')' for Queue command")
        return [line for line in lines if line]

    def _rows(self, source: str) -> list[str]:
        if not source:
            raise BadLine("invalid Queue statement: nothing follows from")
        if source.endswith("|"):
            answer = self.sources.output(source := source[:-1].strip())
            if answer.code:
                self.warn(f"{self.place}: the items may be incomplete. {source}: {answer.problem}")
        elif (answer := self.sources.file(source)).code:
            raise BadLine(f"can't open file {source}: {answer.problem}")
        rows = [line.strip(" \t\r") for line in lines_of(answer.text, source)]
        while rows and not rows[-1]:
            rows.pop()
        if "" in rows:
            self.warn(f"{Place(source, rows.index('') + 1)}: a blank line is an item too, with empty values")
        return rows

    def _matching(self, patterns: list[str], qualifier: str) -> list[str]:
        indexes: dict[str, int] = {}
        for pattern, paths in zip(patterns, self.sources.matches(patterns), strict=True):
            for path in paths:
                if qualifier.startswith("file" if path.endswith("/") else "dir"):
                    continue
                if path in indexes:
                    match = f"'{path}' matching pattern '{pattern}'"
                    self.warn(f"{match} is a duplicate of item {indexes[path]}, skipping")
                indexes.setdefault(path, len(indexes))
        return list(indexes)


def _count_and_variables(text: str) -> tuple[str, list[str]]:
    pieces = re.split(r"([\s,]+)", text.strip())
    variables = []
    while pieces and (not pieces[-1].strip(" \t,") or _VARIABLE.fullmatch(pieces[-1])):
        if name := pieces.pop().strip(" \t,"):
            variables.append(name)
    return "".join(pieces), variables[::-1]
