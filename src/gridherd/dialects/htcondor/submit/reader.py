"""The lines of a submit description, read into macros and `queue` statements."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gridherd.dialects.htcondor.submit.conditions import Conditions
from gridherd.dialects.htcondor.submit.errors import (
    MAX_INCLUDE_DEPTH,
    MAX_NAMED_ATTRIBUTES,
    MAX_PROCS,
    MAX_QUEUE_STATEMENTS,
    BadLine,
    NoDescription,
    Place,
    SubmitError,
)
from gridherd.dialects.htcondor.submit.macros import Macros, Scope
from gridherd.dialects.htcondor.submit.queueing import Queue, QueueReader
from gridherd.dialects.htcondor.submit.surroundings import Sources, Surroundings, lines_of
from gridherd.wire import frames

MAX_WARNINGS = 100

_ASSIGNMENT = re.compile(r"([^\s=:@]++)\s*+(@?)=\s*(.*)", re.DOTALL)
_KEYWORD = re.compile(r"([A-Za-z]++)(?![\w.])\s*(.*)", re.DOTALL)
_NAME = re.compile(r"\+?[\w.]+", re.ASCII)
_DAG_LINE = re.compile(r"(?:job|parent|subdag|splice)\s", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Description:
    """A submit file, and what a command line or a DAG adds to it."""

    path: str = frames.STDIN
    # If this is given, the path is only its name.
    text: str | None = None
    # Defined first, so the file's own definitions win.
    variables: Mapping[str, str] = field(default_factory=dict)
    # Read before each `queue` statement, so these win.
    appended: Sequence[str] = ()
    # What follows `queue`, for a file that has no such statement.
    queue: str | None = None
    spool: bool = False
    warn_of_unused: bool = True

    @property
    def name(self) -> str:
        return "submit file" if self.path == frames.STDIN else self.path


class Warnings(dict[str, None]):
    """Each once, in the order in which they arose."""

    def add(self, message: str) -> None:
        if len(self) < MAX_WARNINGS:
            self[message] = None


class _Lines(Iterator[str]):
    """The lines of one file, joined where they are continued, without comments and blank lines."""

    def __init__(self, name: str, lines: Sequence[str]) -> None:
        self.place = Place(name, 0)
        self._numbered = enumerate(lines, 1)

    def __next__(self) -> str:
        pieces: list[str] = []
        for number, raw in self._numbered:
            line = raw.strip()
            if not pieces:
                if not line or line[0] == "#":
                    continue
                self.place = Place(self.place.path, number)
            if not line.startswith("#"):
                pieces.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                break
        if not pieces:
            raise StopIteration
        return "".join(pieces).strip()

    def until(self, mark: str) -> str:
        block: list[str] = []
        for _, raw in self._numbered:
            if (line := raw.strip()) == mark:
                return "\n".join(block)
            if not line.startswith("#"):
                block.append(line)
        raise BadLine(f"Found end-of-file while scanning for '{mark}'")


class Reader:
    def __init__(self, description: Description, surroundings: Surroundings) -> None:
        self.macros = Macros(surroundings, "" if description.path == frames.STDIN else description.path)
        self.statements: list[Queue] = []
        self.warnings = Warnings()
        self.procs = 0
        self._description = description
        self._sources = Sources(surroundings)
        self._is_appending = False
        self._named_attributes = 0

    def read(self) -> None:
        description, text = self._description, self._description.text
        for name, value in description.variables.items():
            self._define(name, value.strip(), None)
        if text is None:
            if (answer := self._sources.file(description.path)).code:
                raise NoDescription(f"Failed to open command file ({description.path}) ({answer.problem})")
            text = answer.text
        lines = lines_of(text, description.name)
        self._read(_Lines(description.name, lines), 0)
        if not self.statements:
            last = _Lines(description.name, [])
            last.place = (
                Place(description.name, len(lines) or 1) if description.queue is None else Place("-queue", 1)
            )
            try:
                self._queue(description.queue or "", last)
            except SubmitError as error:
                error.place = error.place or last.place
                raise

    def _scope(self) -> Scope:
        scope = Scope(self.macros, self.macros.statement)
        scope.proc = self.procs
        return scope

    def _read(self, lines: _Lines, depth: int) -> None:
        conditions = Conditions()
        try:
            for line in lines:
                if line:
                    self._take(line, lines, conditions, depth)
        except SubmitError as error:
            error.place = error.place or lines.place
            raise
        if conditions.are_open:
            self.warnings.add(f"{lines.place.path} ends inside an if block: an endif is missing")

    def _take(self, line: str, lines: _Lines, conditions: Conditions, depth: int) -> None:
        if assignment := _ASSIGNMENT.fullmatch(line):
            name, is_block, value = assignment.groups()
            value = lines.until("@" + value) if is_block else value
            if conditions.hold:
                self._define(name, value, lines.place)
            return
        keyword, rest = (match[1].lower(), match[2]) if (match := _KEYWORD.fullmatch(line)) else ("", line)
        if keyword in ("if", "elif", "else", "endif"):
            conditions.follow(keyword, rest, self._scope())
        elif not conditions.hold:
            return
        elif keyword in ("queue", "iterate") and not self._is_appending:
            if self._description.queue is not None:
                raise BadLine("-queue argument conflicts with queue statement in submit file")
            self._queue(rest, lines)
        elif keyword in ("include", "error", "warning", "use") and ":" in rest:
            options, _, subject = rest.partition(":")
            self._directive(
                keyword, options.split(), self._scope().expand(subject).strip(), lines.place, depth
            )
        elif _DAG_LINE.match(line):
            raise BadLine("This is a DAG file; submit it with condor_submit_dag")
        else:
            raise BadLine(f"expected name = value, or a queue statement: {line}")

    def _define(self, name: str, value: str, place: Place | None) -> None:
        if "$" in name:
            name = self._scope().expand(name)
        if not _NAME.fullmatch(name):
            raise BadLine(f"Illegal Identifier: <{ascii(name)[1:-1]}>")
        self.macros.define("MY." + name[1:] if name[0] == "+" else name, value, place)

    def _directive(self, keyword: str, options: list[str], subject: str, place: Place, depth: int) -> None:
        if keyword == "include":
            self._include(options, subject, depth)
        elif keyword == "warning":
            self.warnings.add(f"{place}: {subject}")
        elif keyword == "use":
            raise BadLine(f"gridherd has no submit templates: use {' '.join(options)} : {subject}")
        else:
            raise BadLine(subject)

    def _include(self, options: list[str], source: str, depth: int) -> None:
        if depth >= MAX_INCLUDE_DEPTH:
            raise BadLine(f"includes nest more than {MAX_INCLUDE_DEPTH} deep")
        words = [option.lower() for option in options]
        if "into" in words:
            raise BadLine("gridherd does not support include into; leave out the name of the cache file")
        if unknown := set(words) - {"ifexist", "ifexists", "command", "output"}:
            raise BadLine(f"unexpected keyword '{min(unknown)}' after include")
        if source.endswith("|") or not {"command", "output"}.isdisjoint(words):
            if (answer := self._sources.output(source := source.removesuffix("|").strip())).code:
                raise BadLine(f"cannot include the output of {source}: {answer.problem}")
        elif (answer := self._sources.file(source)).code and not (words and answer.is_missing):
            raise BadLine(f"can't open file {source}: {answer.problem}")
        self._read(_Lines(source, lines_of(answer.text, source)), depth + 1)

    def _queue(self, text: str, lines: _Lines) -> None:
        self._is_appending = True
        self._read(_Lines("-append", "\n".join(self._description.appended).split("\n")), 0)
        self._is_appending = False
        reader = QueueReader(
            self._sources, self.warnings.add, self.macros.surroundings.now, lines.place, lines
        )
        try:
            self.statements.append(statement := reader.read(self._scope().expand(text)))
        except SubmitError as error:
            error.place = error.place or reader.place
            raise
        self.macros.statement += 1
        self.procs += statement.procs
        if self.procs > MAX_PROCS:
            raise BadLine(f"a cluster may have at most {MAX_PROCS:,} jobs", reader.place)
        self._named_attributes += len(self.macros.attributes) + len(statement.variables)
        if self._named_attributes > MAX_NAMED_ATTRIBUTES:
            raise BadLine(f"the queue statements have more than {MAX_NAMED_ATTRIBUTES:,} attributes in all")
        if len(self.statements) > MAX_QUEUE_STATEMENTS:
            raise BadLine(f"there are more than {MAX_QUEUE_STATEMENTS:,} queue statements")
