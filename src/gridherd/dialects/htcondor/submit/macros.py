"""Macros expand late: a value is text until a proc needs it, and may use what is defined further down."""

import hashlib
import re
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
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
from gridherd.model.condor.procs import NODE

_SIMPLE_REFERENCE = re.compile(r"\$\$|\$\(([\w.]+)[:)]")
_TOO_LONG = f"a value is longer than {MAX_CHARACTERS // 2**20} MiB"

# As patterns for `str.format`, which is given the scope.
_COUNTERS = {
    **dict.fromkeys(("process", "procid"), "{0.proc}"),
    **dict.fromkeys(("row", "itemindex"), "{0.index}"),
    "step": "{0.step}",
    "jobid": "{0.surroundings.cluster}.{0.proc}",
}
# With patterns and items no longer than this, a value stays within its limit unchecked.
SHORT = 2000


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
        # The names that may have a value, but for a `queue` statement's variables.
        self.meaningful = {*self.built_in, *_COUNTERS, "node"}
        # The names that make an attribute of the user's choice: `MY.x` and `request_x`.
        self.attributes: list[str] = []

    def define(self, name: str, text: str, place: Place | None) -> None:
        if (key := name.lower()) not in self._history and key.startswith(("my.", "request_")):
            self.attributes.append(key)
        self.meaningful.add(key)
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

    def unused(self) -> list[Definition]:
        return [history[-1] for key, history in self._history.items() if key not in self.used]


class Scope:
    """The macros as one proc of a `queue` statement sees them. It moves on from proc to proc.

    What it learns of a name at the first proc spares it work at the others: the value if that is the
    same for all, or else a pattern, if the value only joins text, counters and items.
    """

    def __init__(
        self, macros: Macros, statement: int, variables: Sequence[str] = (), *, plain_items: bool = False
    ) -> None:
        """Plain items are `SHORT`, and have no macros in them."""
        self.macros = macros
        self.surroundings = macros.surroundings
        # The index is that of the item, before any slice.
        self.proc = self.step = self.index = 0
        self.row: Sequence[str] = ()
        # Set by reading anything that another proc may see otherwise.
        self.varied = False
        self._statement = statement
        self._columns = {name.lower(): column for column, name in enumerate(variables)}
        self._plain_items = plain_items
        self._constants: dict[str, str | None] = {}
        self._patterns: dict[str, str | None] = {}
        self._open: list[str] = []
        self._depth = self._uses = self._draws = 0

    def value(self, key: str) -> str | None:
        """The expanded value of a command or a macro, by its name in lower case."""
        if key in self._constants:
            return self._constants[key]
        if pattern := self._patterns.get(key):
            self.varied = True
            return pattern.format(self)
        # Most commands are not given.
        if key not in self.macros.meaningful and key not in self._columns:
            self.macros.used.add(key)
            return None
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
        if pattern := self._patterns.get(name):
            self.varied = True
            return pattern.format(self)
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
            self._patterns[key] = f"{{0.row[{column}]}}" if self._plain_items else None
            item = self.row[column]
            return self._inside(key, parse_template(item)) if "$" in item else item
        if definition := self.macros.find(key, self._statement):
            if "$" not in definition.text:
                return definition.text
            value = self._inside(key, definition.template)
            if self.varied and key not in self._patterns:
                self._patterns[key] = self._pattern_of(definition.template)
            return value
        if key in _COUNTERS:
            self._patterns[key] = _COUNTERS[key]
            return self.lookup(key)
        if key == "node" and (self.lookup("universe") or "").lower() in ("parallel", "11"):
            # Each node's launch puts its number here.
            return NODE
        return self.macros.built_in.get(key)

    def _pattern_of(self, template: Template) -> str | None:
        pattern = ""
        for part in template:
            if isinstance(part, str):
                pattern += _escaped(part)
            elif isinstance(part, Function) or part.default or not isinstance(part.name, str):
                return None
            elif part.name in self._constants:
                pattern += _escaped(self._constants[part.name] or "")
            elif inner := self._patterns.get(part.name):
                pattern += inner
            else:
                return None
        return pattern if len(pattern) <= SHORT else None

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


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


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
