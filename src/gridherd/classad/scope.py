"""The state of one evaluation: the ads in view, the time, and the work done so far."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gridherd.classad.limits import (
    CHARACTERS_PER_STEP,
    MAX_NESTING,
    MAX_NESTING_THROUGH_REFERENCES,
    MAX_PATTERN_SECONDS,
    MAX_STEPS,
    OverLimit,
)
from gridherd.classad.values import UNDEFINED, AbsTime, Ad, Attributes, RelTime, Special, Value

if TYPE_CHECKING:
    from gridherd.classad.expr import Expr

NOTHING: Attributes = Ad({})
# The limits keep within Python's stack, unless the caller has already used much of it.
FAILURES = (OverLimit, RecursionError)


class Work:
    __slots__ = ("depth", "known", "pattern_seconds", "steps", "varies")

    def __init__(self) -> None:
        self.depth = 0
        self.steps = MAX_STEPS
        self.pattern_seconds = MAX_PATTERN_SECONDS
        # Whether the clock was read or a random number drawn.
        self.varies = False
        # Each attribute is evaluated once. The ad is kept too, so that no other can get its id.
        self.known: dict[tuple[int, str], tuple[Value, Attributes]] = {}


class Scope:
    """`outer` is the scope around a nested ad."""

    __slots__ = ("my", "now", "outer", "started", "target")

    def __init__(
        self,
        my: Attributes,
        target: Attributes,
        now: float,
        outer: Scope | None = None,
        work: Work | None = None,
    ) -> None:
        self.my = my
        self.target = target
        self.now = now
        self.outer = outer
        self.started = work

    @property
    def work(self) -> Work:
        """Made on demand, as a plain match needs none."""
        if self.started is None:
            self.started = Work()
        return self.started

    def outermost(self) -> Scope:
        scope = self
        while scope.outer is not None:
            scope = scope.outer
        return scope

    def other_side(self) -> Scope:
        return Scope(self.target, self.outermost().my, self.now, None, self.work)

    def around(self, ad: Attributes) -> Scope:
        return Scope(ad, self.target, self.now, self, self.work)

    def read_clock(self) -> int:
        self.work.varies = True
        return int(self.now)

    def follow(self, name: str, expr: Expr) -> Value:
        """The value of an attribute of `my`. One that refers to itself sees `undefined`."""
        known, key = self.work.known, (id(self.my), name)
        if entry := known.get(key):
            return entry[0]
        known[key] = UNDEFINED, self.my
        value = self.run(expr)
        known[key] = value, self.my
        return value

    def run(self, expr: Expr) -> Value:
        work, survey = self.work, expr.survey
        work.steps -= survey.steps
        work.depth += survey.depth + 1
        if work.steps < 0 or work.depth > MAX_NESTING_THROUGH_REFERENCES:
            raise OverLimit
        value = expr.code(self)
        work.depth -= survey.depth + 1
        return value

    def spend(self, steps: int) -> None:
        work = self.work
        work.steps -= steps
        if work.steps < 0:
            raise OverLimit

    def pay_for(self, value: Expr | Value, depth: int = 0) -> None:
        """Spend in proportion to the value as written out, which can be far more than its memory."""
        if isinstance(value, str):
            self.spend(1 + len(value) // CHARACTERS_PER_STEP)
        elif isinstance(value, (int, float, Special, AbsTime, RelTime)):
            self.spend(1)
        elif isinstance(value, (tuple, Ad)):
            if depth > MAX_NESTING:
                raise OverLimit
            items = value if isinstance(value, tuple) else [part for pair in value.items() for part in pair]
            characters = 0
            for item in items:
                if type(item) is str:
                    characters += len(item)
                elif type(item) is not int:
                    self.pay_for(item, depth + 1)
            self.spend(1 + len(items) + characters // CHARACTERS_PER_STEP)
        else:
            self.spend(value.survey.steps)
