"""When an expression can first come true, if nothing changes but the time.

One pass over the tree gives each part a `Trend`: its value now, and what is sure of its future. That tells
for how long the whole cannot hold. The clock jumps that far, and the pass is repeated until it does hold.
So a pass may answer too early, which costs another pass, but never too late.
"""

import math
from collections.abc import Sequence

from gridherd.classad import tree, trends
from gridherd.classad.expr import Expr
from gridherd.classad.limits import IS_STRICT, MAX_STEPS, OverLimit
from gridherd.classad.operators import BINARY, UNARY
from gridherd.classad.scope import FAILURES, NOTHING, Scope, Work
from gridherd.classad.tree import Node
from gridherd.classad.trends import Trend, steady
from gridherd.classad.values import UNDEFINED, Attributes, Value, truth

POLL_SECONDS = 60
_MAX_PASSES = 40
# Trends are sound while integers do not overflow, which takes longer than this.
_NEVER = 2**40


def next_check(expr: Expr, my: Attributes, *, now: float) -> float:
    """`now` if it holds; else the first instant at which it may hold while `my` stays, or infinity."""
    if expr.constant is not None:
        return now if truth(expr.constant) is True else math.inf
    forecast = _Forecast(my)
    instant = now
    for _ in range(_MAX_PASSES):
        try:
            wait = forecast.wait(expr, instant)
        except FAILURES:
            if IS_STRICT.get():
                raise OverLimit from None
            return instant if instant > now else now + POLL_SECONDS if forecast.varies else math.inf
        if wait == 0:
            break
        if wait > _NEVER:
            return math.inf
        if forecast.guessed and wait <= POLL_SECONDS:
            if instant > now:
                break
            return now + wait if wait == POLL_SECONDS else float(int(now) + wait)
        instant = float(int(instant) + wait)
    return instant


class _Forecast:
    def __init__(self, my: Attributes) -> None:
        self.scope = Scope(my, NOTHING, 0)
        self.known: dict[str, Trend] = {}
        # All passes share one allowance.
        self.steps = 2 * MAX_STEPS
        self.varies = False
        # Whether this pass met a use of time that it cannot solve, and took it to last for POLL_SECONDS.
        self.guessed = False

    def wait(self, expr: Expr, instant: float) -> float:
        """For how many seconds from this instant the expression does not hold."""
        scope, work = self.scope, Work()
        scope.now, scope.started = instant, work
        try:
            if truth(expr.code(scope)) is True:
                return 0
        finally:
            self.varies = work.varies
        if not work.varies:
            return math.inf
        self.known.clear()
        self.guessed = False
        work.steps = self.steps
        scope.spend(expr.survey.steps)
        trend = self.condition(expr.root)
        self.steps = work.steps
        # Only a random number can make this pass disagree with the evaluation above.
        return trend.untrue or POLL_SECONDS

    def trend(self, node: Node) -> Trend:
        node = tree.bare(node)
        if isinstance(node, tree.Literal):
            return steady(node.value)
        if isinstance(node, tree.Name):
            return self.attribute(node)
        if isinstance(node, tree.Chain):
            return self.chain(node)
        if isinstance(node, tree.Unary):
            operand = self.trend(node.parts[0])
            return trends.unary(node.operator, operand) or self.guess(
                UNARY[node.operator](operand.value), operand
            )
        if tree.is_choice(node):
            return self.choice(node.parts)
        return self.call(node) if isinstance(node, tree.Call) else self.unsolved(node)

    def condition(self, node: Node) -> Trend:
        return trends.as_condition(self.trend(node))

    def attribute(self, node: tree.Name) -> Trend:
        found = None if node.scope == "target" else self.scope.my.get(node.key)
        if found is None:
            return trends.clock(self.scope.now) if node.key == "currenttime" else self.unsolved(node)
        if not isinstance(found, Expr):
            return steady(found)
        if found.constant is not None:
            return steady(found.constant)
        if node.key not in self.known:
            self.known[node.key] = steady(UNDEFINED)
            self.scope.spend(found.survey.steps)
            self.known[node.key] = self.trend(found.root)
        return self.known[node.key]

    def chain(self, node: tree.Chain) -> Trend:
        sign = node.operators[0]
        if sign in ("&&", "||"):
            return trends.logic(map(self.condition, node.parts), decisive=sign == "||")
        if sign == "?:":
            return trends.first_defined(map(self.trend, node.parts))
        left = self.trend(node.parts[0])
        for sign, part in zip(node.operators, node.parts[1:], strict=True):
            right = self.trend(part)
            if isinstance(left.value, str) and isinstance(right.value, str):
                self.scope.pay_for((left.value, right.value))
            left = trends.binary(sign, left, right) or self.guess(
                BINARY[sign](left.value, right.value), left, right
            )
        return left

    def choice(self, parts: Sequence[Node]) -> Trend:
        lasts = math.inf
        for index in range(0, len(parts) - 1, 2):
            condition = self.condition(parts[index])
            lasts = min(lasts, condition.still)
            if condition.value is not False:
                return (self.trend(parts[index + 1]) if condition.value is True else condition).cut(lasts)
        return self.trend(parts[-1]).cut(lasts)

    def call(self, node: tree.Call) -> Trend:
        if node.key == "time" and not node.parts:
            return trends.clock(self.scope.now)
        if node.key in trends.FOLLOWED_FUNCTIONS and len(node.parts) == 1:
            argument = self.trend(node.parts[0])
            value = Expr(tree.Call(node.name, [tree.Literal(argument.value)])).code(self.scope)
            return trends.function(node.key, value, argument) or self.guess(value, argument)
        return self.unsolved(node)

    def unsolved(self, node: Node) -> Trend:
        work = self.scope.work
        work.varies = False
        # An attribute that is already known would not show that it reads the clock.
        work.known.clear()
        value = (node.code or Expr(node).code)(self.scope)
        return self.guess(value) if work.varies else steady(value)

    def guess(self, value: Value, *operands: Trend) -> Trend:
        self.guessed = True
        return steady(value, min([POLL_SECONDS, *(operand.lasts for operand in operands)]))
