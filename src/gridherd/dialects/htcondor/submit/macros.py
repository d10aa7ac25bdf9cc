"""Macros expand late: a value is text until a proc needs it, and may use what is defined further down."""

import hashlib
import re
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gridherd.dialects.htcondor.submit import functions
from gridherd.dialects.htcondor.submit.errors import (
    MAX_CHARACTERS,
    MAX_MACRO_DEPTH,
    MAX_MACRO_USES,
    BadMacro,
    Budget,
    Place,
)
from gridherd.dialects.htcondor.submit.surroundings import Surroundings
from gridherd.dialects.htcondor.submit.templates import (
    Function,
    Reference,
    Template,
    closing_brackets,
    parse_template,
)

_SIMPLE_REFERENCE = re.compile(r"\$\$|\$\(([\w.]+)[:)]")
_TOO_LONG = f"a value is longer than {MAX_CHARACTERS // 2**20} MiB"

_COUNTERS: dict[str, Callable[["Scope"], object]] = {
    **dict.fromkeys(("process", "procid"), lambda scope: scope.proc),
    **dict.fromkeys(("row", "itemindex"), lambda scope: scope.index),
    "step": lambda scope: scope.step,
    "jobid": lambda scope: f"{scope.surroundings.cluster}.{scope.proc}",
}


@dataclass(frozen=True)
class Definition:
    name: str
    text: str
    place: Place | None
    # How many `queue` statements came before it.
    statement: int

    @cached_property
    def template(self) -> Template:
        return parse_template(self.text)


class Macros:
    """Every definition, so that each `queue` statement can see those that held at its line."""

    def __init__(self, surroundings: Surroundings, submit_file: str) -> None:
        self.surroundings = surroundings
        self.budget = Budget()
        self.statement = 0
        self.used: set[str] = set()
        today = time.gmtime(surroundings.now + surroundings.utc_offset)
        self.built_in = {
            **dict.fromkeys(("cluster", "clusterid"), str(surroundings.cluster)),
            **{
                name: time.strftime(form, today)
                for name, form in (("year", "%Y"), ("month", "%m"), ("day", "%d"))
            },
            "submit_time": str(surroundings.now),
            "submit_file": submit_file,
            "arch": surroundings.architecture,
            "opsys": "LINUX",
            "islinux": "1",
            "iswindows": "0",
            "dollar": "$",
            "item": "",
        }
        self._history: dict[str, list[Definition]] = {}
        # The names that make an attribute of the user's choice: `MY.x` and `request_x`.
        self.attributes: list[str] = []

    def define(self, name: str, text: str, place: Place | None) -> None:
        if (key := name.lower()) not in self._history and key.startswith(("my.", "request_")):
            self.attributes.append(key)
        history = self._history.setdefault(key, [])
        if "$(" in text:
            text = _without_itself(key, text, history[-1].text if history else "")
        if len(text) > MAX_CHARACTERS:
            raise BadMacro(_TOO_LONG)
        self.budget.spend(len(text))
        if history and history[-1].statement == self.statement:
            history.pop()
        history.append(Definition(name, text, place, self.statement))

    def find(self, key: str, statement: int) -> Definition | None:
        if not (history := self._history.get(key)):
            return None
        after = bisect_right(history, statement, key=lambda definition: definition.statement)
        return history[after - 1] if after else None

    def attribute_names(self, statement: int) -> Iterator[str]:
        for key in self.attributes:
            if not (definition := self.find(key, statement)):
                return
            yield definition.name

    def is_ever_defined(self, key: str) -> bool:
        return key in self._history

    def unused(self) -> list[Definition]:
        return [history[-1] for key, history in self._history.items() if key not in self.used]


class Scope:
    """The macros as one proc of a `queue` statement sees them. It moves on from proc to proc."""

    surroundings: Surroundings
    proc: int
    step: int
    # Of the item, before any slice.
    index: int

    def __init__(self, macros: Macros, statement: int, variables: Sequence[str] = ()) -> None:
        self.macros = macros
        self.surroundings = macros.surroundings
        self.proc = self.step = self.index = 0
        self.row: Sequence[str] = ()
        # Set by reading anything that another proc may see otherwise.
        self.varied = False
        self._statement = statement
        self._columns = {name.lower(): column for column, name in enumerate(variables)}
        # What each name has turned out to be.
        self._constants: dict[str, str | None] = {}
        self._counters: dict[str, Callable[[Scope], object]] = {}
        self._definitions: dict[str, Definition] = {}
        self._open: list[str] = []
        self._depth = 0
        self._uses = self._draws = 0

    def value(self, key: str) -> str | None:
        """The expanded value of a command or a macro, by its name in lower case."""
        if key in self._constants:
            return self._constants[key]
        self._uses = self._draws = 0
        value = self.lookup(key)
        self.macros.budget.spend(len(value or ""), self._uses)
        return value

    def expand(self, text: str) -> str:
        self._uses = self._draws = 0
        text = self._join(parse_template(text))
        self.macros.budget.spend(len(text), self._uses)
        return text

    def place_of(self, key: str) -> Place | None:
        return definition.place if (definition := self.macros.find(key, self._statement)) else None

    def is_defined(self, key: str) -> bool:
        definition = self.macros.find(key, self._statement)
        return bool(definition.text if definition else key in _COUNTERS or self.macros.built_in.get(key))

    def lookup(self, name: str) -> str | None:
        if name in self._constants:
            return self._constants[name]
        if counter := self._counters.get(name):
            self.varied = True
            return str(counter(self))
        had_varied, self.varied = self.varied, False
        value = self._work_out(name)
        if not self.varied:
            self._constants[name] = value
        self.varied |= had_varied
        return value

    def random_below(self, bound: int) -> int:
        # Not drawn from a stream, so that a command has one value however often a proc's rules read it.
        self.varied = True
        self._draws += 1
        occasion = ascii((self.surroundings.seed, self.proc, self._open, self._draws))
        return int.from_bytes(hashlib.blake2b(occasion.encode(), digest_size=16).digest()) % bound

    def _work_out(self, key: str) -> str | None:
        self.macros.used.add(key)
        if (column := self._columns.get(key)) is not None:
            self.varied = True
            item = self.row[column]
            return self._inside(key, parse_template(item)) if "$" in item else item
        if definition := self._definitions.get(key) or self.macros.find(key, self._statement):
            self._definitions[key] = definition
            return self._inside(key, definition.template) if "$" in definition.text else definition.text
        if counter := _COUNTERS.get(key):
            self._counters[key] = counter
            return self.lookup(key)
        if key == "node" and (self.lookup("universe") or "").lower() in ("parallel", "11"):
            # Each node's launch puts its number here.
            return "#pArAlLeLnOdE#"
        return self.macros.built_in.get(key)

    def _inside(self, key: str, template: Template) -> str:
        if key in self._open:
            circle = " -> ".join([*self._open[self._open.index(key) :], key])
            raise BadMacro(f"macros refer to each other in a circle: {circle}", self.place_of(key))
        self._open.append(key)
        try:
            return self._join(template)
        except BadMacro as error:
            error.place = error.place or self.place_of(key)
            raise
        finally:
            self._open.pop()

    def _join(self, template: Template) -> str:
        text = ""
        for part in template:
            text += part if isinstance(part, str) else self._replace(part)
            if len(text) > MAX_CHARACTERS:
                raise BadMacro(_TOO_LONG)
        return text

    def _replace(self, macro: Reference | Function) -> str:
        self._uses += 1
        self._depth += 1
        try:
            if self._uses > MAX_MACRO_USES:
                raise BadMacro(f"a value uses macros more than {MAX_MACRO_USES:,} times")
            if self._depth > MAX_MACRO_DEPTH:
                raise BadMacro(f"macros nest more than {MAX_MACRO_DEPTH} deep")
            if isinstance(macro, Function):
                return functions.call(macro.name, self._join(macro.body), self)
            name = macro.name if isinstance(macro.name, str) else self._join(macro.name).lower()
            return self.lookup(name) or self._join(macro.default)
        finally:
            self._depth -= 1


def _without_itself(key: str, text: str, before: str) -> str:
    """In `a = $(a) b`, the reference is to the value so far."""
    closing, result, start = closing_brackets(text), "", 0
    for found in _SIMPLE_REFERENCE.finditer(text):
        close = closing.get(found.start() + 1)
        if found[1] and found[1].lower() == key and found.start() >= start and close:
            result += text[start : found.start()] + (before or text[found.end() : close])
            start = close + 1
            if len(result) > MAX_CHARACTERS:
                raise BadMacro(_TOO_LONG)
    return result + text[start:]
