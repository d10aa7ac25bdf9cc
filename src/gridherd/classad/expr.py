"""Expressions, as the rest of the program sees them."""

from __future__ import annotations

from typing import NamedTuple

from gridherd.classad import tree
from gridherd.classad.limits import IS_STRICT, MAX_LENGTH, MAX_NESTING, OverLimit
from gridherd.classad.parser import CONSTANTS, TOO_DEEP, BadExpression, parse_tree
from gridherd.classad.scope import FAILURES, NOTHING, Scope
from gridherd.classad.survey import Reference, Survey
from gridherd.classad.tree import Code, Node
from gridherd.classad.values import ERROR, Ad, Attributes, Value, truth
from gridherd.classad.writing import Style, write


class Expr:
    """Never changes, and equals any other with the same `text`. What it derives, it derives on demand.

    `constant` is the value of a plain literal, and otherwise None.
    """

    __slots__ = ("_clauses", "_code", "_survey", "_text", "_tree", "constant")

    def __init__(self, root: Node | None, constant: Value | None = None) -> None:
        self.constant = root.value if type(root) is tree.Literal else constant
        # A literal does without a tree: most attributes are literals, and there may be millions.
        self._tree = root
        self._code: Code | None = None
        self._survey: Survey | None = None
        self._text: str | None = None
        self._clauses: tuple[Expr, ...] | None = None

    @property
    def root(self) -> Node:
        if self._tree is not None:
            return self._tree
        assert self.constant is not None
        return tree.Literal(self.constant)

    @property
    def code(self) -> Code:
        if self._code is None:
            # Imported late: most commands parse and write expressions, but evaluate none.
            from gridherd.classad.compiler import compiled

            self._code = compiled(self.root)
        return self._code

    @property
    def survey(self) -> Survey:
        if self._survey is None:
            self._survey = Survey(self.root)
        return self._survey

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = write(self.root, Style.NEW)
        return self._text

    @property
    def old_text(self) -> str:
        return write(self.root, Style.OLD)

    @property
    def references(self) -> frozenset[Reference]:
        return self.survey.references if self.constant is None else frozenset()

    @property
    def opaque(self) -> bool:
        """Whether it may refer to names beyond `references`."""
        return self.constant is None and self.survey.opaque

    @property
    def reads_clock(self) -> bool:
        return self.constant is None and self.survey.reads_clock

    @property
    def is_random(self) -> bool:
        return self.constant is None and self.survey.is_random

    @property
    def clauses(self) -> tuple[Expr, ...]:
        """The terms joined by `&&`, each without its outer brackets."""
        if self._clauses is None:
            found, pending = [], [self.root]
            while pending:
                node = tree.bare(pending.pop())
                if type(node) is tree.Chain and node.operators[0] == "&&":
                    pending.extend(reversed(node.parts))
                else:
                    found.append(Expr(node))
            self._clauses = tuple(found)
        return self._clauses

    def evaluate(
        self, my: Attributes | None = None, target: Attributes | None = None, *, now: float
    ) -> Value:
        if self.constant is not None:
            return self.constant
        scope = Scope(NOTHING if my is None else my, NOTHING if target is None else target, now)
        try:
            return (self._code or self.code)(scope)
        except FAILURES:
            if IS_STRICT.get():
                raise OverLimit from None
            return ERROR

    def holds(self, my: Attributes | None = None, target: Attributes | None = None, *, now: float) -> bool:
        """Whether the value is true, or a number other than zero."""
        value = self.evaluate(my, target, now=now)
        return value is True or (value is not False and truth(value) is True)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Expr) and self.text == other.text)

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"parse({self.text!r})"


class _Cache:
    """Parsed expressions by their text. It starts afresh when full."""

    # Tree and closures take up to some 100 bytes a character.
    CHARACTERS = 600_000
    CHARACTERS_PER_ENTRY = 20

    def __init__(self) -> None:
        self.entries: dict[tuple[str, bool], Expr] = {}
        self.characters = 0

    def add(self, text: str, old: bool, expr: Expr) -> None:
        if self.characters > self.CHARACTERS:
            self.entries.clear()
            self.characters = 0
        self.entries[text, old] = expr
        self.characters += len(text) + self.CHARACTERS_PER_ENTRY


_cache = _Cache()
_KEYWORDS = {word: Expr(None, value) for word, value in CONSTANTS.items()}


def parse(text: str, *, old: bool = False) -> Expr:
    """With `old`, a backslash in a string is literal except before a quote, as in a submit file."""
    if (expr := _cache.entries.get((text, old)) or _KEYWORDS.get(text)) is not None:
        return expr
    if (value := _plain_literal(text)) is not None:
        return Expr(None, value)
    expr = Expr(parse_tree(text, old=old))
    if expr.constant is None:
        if expr.survey.depth > MAX_NESTING:
            raise BadExpression(TOO_DEEP)
        _cache.add(text, old, expr)
    return expr


def _plain_literal(text: str) -> Value | None:
    if text.startswith('"'):
        plain = text.find('"', 1) == len(text) - 1 and "\\" not in text and len(text) <= MAX_LENGTH
        return text[1:-1] if plain else None
    whole, point, fraction = text.removeprefix("-").partition(".")
    if not (text.isascii() and whole.isdigit() and len(whole) < 19):
        return None
    if point:
        return float(text) if fraction.isdigit() else None
    return int(text) if whole[0] != "0" or whole == "0" else None


class Reach(NamedTuple):
    own: frozenset[str]
    target: frozenset[str]
    reads_clock: bool
    is_random: bool
    opaque: bool


def reach(expr: Expr, my: Attributes) -> Reach:
    """All that the value can depend on, following references through `my`.

    `own` holds the names that are looked up in `my`, found or not; `target` those that fall to the other ad.
    """
    own: set[str] = set()
    target: set[str] = set()
    reads_clock = is_random = opaque = False
    pending = [expr] if expr.constant is None else []
    while pending:
        survey = pending.pop().survey
        reads_clock |= survey.reads_clock
        is_random |= survey.is_random
        opaque |= survey.opaque
        target.update(survey.selected)
        for scope, name in (*survey.references, *(("my", name) for name in survey.selected)):
            found = None if scope == "target" else my.get(name)
            if found is None and scope != "my":
                target.add(name)
            if scope != "target" and name not in own:
                own.add(name)
                pending.extend(_expressions_in(found))
    return Reach(frozenset(own), frozenset(target), reads_clock, is_random, opaque)


def _expressions_in(found: Expr | Value | None) -> list[Expr]:
    if isinstance(found, Expr):
        return [found] if found.constant is None else []
    if isinstance(found, Ad):
        return [expr for _, item in found.items() for expr in _expressions_in(item)]
    return [expr for item in found for expr in _expressions_in(item)] if isinstance(found, tuple) else []
