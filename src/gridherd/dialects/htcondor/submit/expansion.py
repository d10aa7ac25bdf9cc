"""Running the rules over the procs of each `queue` statement.

A rule runs for a statement's first proc. Only if it has read something that varies, such as
`$(Process)`, does it run for the others. The rules that look at files run twice: first to learn all
their questions, so that the user is asked once, and then with the answers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gridherd.classad import quote
from gridherd.dialects.htcondor.submit import files, plain, policy, program, resources
from gridherd.dialects.htcondor.submit.commands import Attributes, Commands, Rule
from gridherd.dialects.htcondor.submit.errors import SubmitError
from gridherd.dialects.htcondor.submit.macros import SHORT, Scope
from gridherd.dialects.htcondor.submit.reader import Description, Reader
from gridherd.dialects.htcondor.submit.surroundings import Answer, Surroundings
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.columns import from_columns
from gridherd.wire import frames

_RULES: tuple[Rule, ...] = (
    *program.RULES,
    *files.ASKING_RULES,
    *files.RULES,
    *resources.RULES,
    *policy.RULES,
)
_CELL_BYTES = 8


class Expansion(NamedTuple):
    # Perhaps of no procs at all.
    ads: ProcAds
    warnings: list[str]


def expand(description: Description, surroundings: Surroundings) -> Expansion:
    """Raises SubmitError, and whatever `surroundings.ask` does."""
    reader = Reader(description, surroundings)
    reader.read()
    variables = {name.lower() for statement in reader.statements for name in statement.variables}
    refusals, plain_rules = plain.rules_among(variables | reader.macros.meaningful)
    # Refusals go first, or a container's job would be told that its executable is missing.
    first: list[Rule] = [program.universe, *refusals, *files.ASKING_RULES]
    facts = _learn_facts(reader, first, description.spool)
    rules = [*plain_rules, *_RULES]
    table = _Table(reader)
    for run in _runs(reader, facts.__getitem__, description.spool):
        table.add(run.results([*rules, *run.chosen_rules()]), run.statement.procs)
    if description.path != frames.STDIN:
        table.fill("JobSubmitFile", quote(description.path))
    if reader.procs and description.warn_of_unused:
        _warn_of_unused(reader)
    return Expansion(table.ads(), list(reader.warnings))


class _Run:
    """One `queue` statement."""

    def __init__(
        self, reader: Reader, number: int, first_proc: int, fact: Callable[[str], Answer], spool: bool
    ):
        self.statement = reader.statements[number]
        self._first_proc = first_proc
        is_plain = all(len(item) <= SHORT and "$" not in item for item in self.statement.items)
        self._scope = Scope(reader.macros, number, self.statement.variables, plain_items=is_plain)
        self._names = reader.macros.attribute_names(number)
        self._commands = Commands(self._scope, fact, reader.warnings.add, spool=spool)

    def chosen_rules(self) -> list[Rule]:
        return resources.chosen_rules([*self._names, *self.statement.variables])

    def results(self, rules: Sequence[Rule]) -> Iterator[tuple[int | None, Attributes]]:
        """Attributes for all its procs (None), or for the one with that number. Later ones win."""
        scope, commands = self._scope, self._commands
        try:
            if self.statement.procs == 1:
                for _ in self._each_proc():
                    yield from ((None, found) for rule in rules if (found := rule(commands)))
                return
            for rule in rules:
                scope.varied = False
                for number in self._each_proc():
                    found = rule(commands)
                    if not scope.varied:
                        yield None, found
                        break
                    yield number, found
        except SubmitError as error:
            error.place, error.proc = error.place or self.statement.place, scope.proc
            raise

    def _each_proc(self) -> Iterator[int]:
        scope, statement, number = self._scope, self.statement, 0
        for scope.index in statement.chosen:
            scope.row = statement.fields(scope.index)
            for scope.step in range(statement.count):
                scope.proc = self._first_proc + number
                yield number
                number += 1


def _runs(reader: Reader, fact: Callable[[str], Answer], spool: bool) -> Iterator[_Run]:
    first_proc = 0
    for number, statement in enumerate(reader.statements):
        if statement.procs:
            yield _Run(reader, number, first_proc, fact, spool)
        first_proc += statement.procs


def _learn_facts(reader: Reader, rules: Sequence[Rule], spool: bool) -> dict[str, Answer]:
    facts: dict[str, Answer] = {}
    all_is_well = Answer(0, "")

    def note(question: str) -> Answer:
        if question not in facts:
            reader.macros.budget.spend(len(question))
        return facts.setdefault(question, all_is_well)

    for run in _runs(reader, note, spool):
        for _ in run.results(rules):
            pass
    answers = reader.macros.surroundings.ask(list(facts)) if facts else []
    shared = {answer: Answer.of(answer) for answer in set(answers)}
    return {question: shared[answer] for question, answer in zip(facts, answers, strict=True)}


@dataclass(slots=True)
class _Column:
    name: str
    # While all procs so far agree, only that one value.
    cells: str | list[str | None] | None = None


class _Table:
    """The attributes of the procs so far."""

    def __init__(self, reader: Reader) -> None:
        self._budget = reader.macros.budget
        self._count = 0
        self._columns: dict[str, _Column] = {}
        self._texts: dict[str, str] = {}

    def add(self, results: Iterator[tuple[int | None, Attributes]], procs: int) -> None:
        added: dict[str, _Column] = {}
        for number, attributes in results:
            for name, text in attributes.items():
                if (column := added.get(key := name.lower())) is None:
                    column = added[key] = _Column(name)
                if (shared := self._texts.get(text)) is None:
                    self._budget.spend(len(text))
                    shared = self._texts[text] = text
                if number is None:
                    column.cells = shared
                    continue
                if not isinstance(column.cells, list):
                    column.cells = self._spread(column.cells, procs)
                column.cells[number] = shared
        if not self._count:
            self._columns = added
        else:
            for key, column in added.items():
                self._columns.setdefault(key, _Column(column.name))
            for key, column in self._columns.items():
                self._extend(column, added[key].cells if key in added else None, procs)
        self._count += procs

    def fill(self, name: str, text: str) -> None:
        self._columns.setdefault(name.lower(), _Column(name, text))

    def ads(self) -> ProcAds:
        return from_columns(self._count, {column.name: column.cells for column in self._columns.values()})

    def _extend(self, column: _Column, more: str | list[str | None] | None, procs: int) -> None:
        if isinstance(more, list) or column.cells != more:
            if not isinstance(column.cells, list):
                column.cells = self._spread(column.cells, self._count)
            column.cells += more if isinstance(more, list) else self._spread(more, procs)

    def _spread(self, text: str | None, procs: int) -> list[str | None]:
        self._budget.spend(procs * _CELL_BYTES)
        return [text] * procs


def _warn_of_unused(reader: Reader) -> None:
    for definition in reader.macros.unused():
        line = f"{definition.name} = {definition.text}"
        reader.warnings.add(f"the line '{line}' was unused by condor_submit. Is it a typo?")
    for name in dict.fromkeys(name for statement in reader.statements for name in statement.variables):
        if name.lower() not in reader.macros.used and name != "Item":
            reader.warnings.add(f"the Queue variable '{name}' was unused by condor_submit. Is it a typo?")
