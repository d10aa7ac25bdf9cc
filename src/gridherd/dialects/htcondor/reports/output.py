"""The options by which the three reports print what the user chooses."""

from collections.abc import Callable
from typing import Generic

from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.text import Clock
from gridherd.dialects.htcondor.arguments import Option, Word, number_in
from gridherd.dialects.htcondor.reports.cells import Cell, Field, Listed, formatted, plain, value_of
from gridherd.dialects.htcondor.reports.printers import (
    FORMS,
    A,
    Column,
    Lines,
    Printer,
    Separators,
    Table,
    WholeAds,
)

LETTERS = "jlhVro,tng"
OPTIONS = (
    Option("af", f"print these; LETTERS are any of {LETTERS}", "EXPRESSION...", 2, "LETTERS"),
    Option("autoformat", "the same as -af", "EXPRESSION...", 2, "LETTERS"),
    Option("format", "print it through a printf format", "FORMAT EXPRESSION"),
    Option("long", f"print whole ads; FORM is one of {', '.join(FORMS)}", suffix="FORM"),
    Option("json", "print whole ads as JSON"),
    Option("jsonl", "the same, with one ad a line", least=5),
    Option("xml", "print whole ads as XML"),
    Option("attributes", "print only these of a whole ad", "NAME,...", 2),
    Option("limit", "print at most so many", "NUMBER", 2),
    Option("wide", "cut no line, as is the default, or cut at WIDTH", suffix="WIDTH"),
)
JOB_ID = Column(" ID", -8)


def job_id(ad: Listed) -> str:
    return f"{plain(value_of(ad, 'clusterid', 0))}.{plain(value_of(ad, 'procid', 0))}"


def aligned_job_id(ad: Listed) -> str:
    return f"{ad.get('clusterid')!s:>4}.{ad.get('procid')!s:<3}"


class Output(Generic[A]):
    def __init__(self, clock: Clock, now: float) -> None:
        self.limit: int | None = None
        self.cut_at: int | None = None
        self._clock = clock
        self._now = now
        self._form: str | None = None
        self._attributes: list[str] = []
        self._columns: list[tuple[Column, Callable[[A], str]]] = []
        self._separators = Separators(between="", after="")
        self._has_titles = False

    def take(self, word: Word) -> bool:
        """Return whether it is one of `OPTIONS`."""
        match word:
            case Word("af" | "autoformat", (letters, *expressions)):
                self._add_automatic(letters, expressions)
            case Word("format", (template, expression)):
                cell = formatted(template, Field(expression, self._now), self._clock)
                self._columns.append((Column(expression), cell))
            case Word("long", (form,)):
                if form and form not in FORMS:
                    raise CommandError(f"Error: -long:{form} is not supported")
                self._form = form or self._form or "long"
            case Word("json" | "jsonl" | "xml" as form):
                self._form = form
            case Word("attributes", (names,)):
                self._attributes += names.replace(",", " ").split()
            case Word("limit"):
                self.limit = number if (number := number_in(word)) > 0 else None
            case Word("wide", (width,)):
                self.cut_at = max(number_in(word) - 1, 1) if width else None
            case _:
                return False
        return True

    def printer(self, *, empty_json: bool) -> Printer[A] | None:
        """None if the user has chosen no format."""
        if self._form and self._columns:
            raise CommandError("Error: -format and -af cannot be combined with -long, -json or -xml")
        if self._form:
            silent = self._form == "json" and not empty_json
            return WholeAds(FORMS[self._form], self._attributes, silent_if_empty=silent)
        if self._attributes:
            raise CommandError("Error: -attributes needs -long, -json or -xml")
        if self._has_titles:
            return Table(self._columns, self._separators)
        return Lines([cell for _, cell in self._columns], self._separators) if self._columns else None

    def _add_automatic(self, letters: str, expressions: list[str]) -> None:
        if unknown := set(letters) - set(LETTERS):
            raise CommandError(f"Error: -af:{min(unknown)} is not supported; the letters are {LETTERS}")
        self._has_titles |= "h" in letters
        labelled = "l" in letters and "h" not in letters
        if "j" in letters:
            cell: Cell = aligned_job_id if "h" in letters else job_id
            self._columns.append((JOB_ID, _labelled("ID", cell) if labelled else cell))
        for text in expressions:
            field = Field(text, self._now)
            cell = field.raw if {"r", "o"} & {*letters} else field.quoted if "V" in letters else field.plain
            self._columns.append((Column(text), _labelled(text, cell) if labelled else cell))
        after_value = "\n" if "n" in letters else "," if "," in letters else ""
        before_value = "\t" if "t" in letters else "" if "g" in letters else " "
        self._separators = Separators("\n" if "g" in letters else "", after_value + before_value)


def _labelled(label: str, cell: Cell) -> Cell:
    return lambda ad: f"{label} = {cell(ad)}"
