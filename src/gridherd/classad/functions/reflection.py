"""Functions that take expressions, not values."""

from collections.abc import Sequence

from gridherd.classad import tree
from gridherd.classad.expr import Expr, parse
from gridherd.classad.functions.registry import FORMS, builtin, fails
from gridherd.classad.functions.strings import as_string
from gridherd.classad.lookup import find, inside
from gridherd.classad.parser import BadExpression
from gridherd.classad.scope import Scope
from gridherd.classad.tree import Code
from gridherd.classad.values import ERROR, UNDEFINED, Ad, Value, truth
from gridherd.classad.writing import Style, write_value

_STEPS_TO_PARSE_A_CHARACTER = 8

builtin("debug")(lambda value: value)


@builtin("eval")
def _eval(scope: Scope, value: Value) -> Value:
    text = as_string(value)
    if not isinstance(text, str):
        return ERROR
    scope.spend(_STEPS_TO_PARSE_A_CHARACTER * len(text))
    try:
        return scope.run(parse(text))
    except BadExpression:
        return ERROR


def _as_written(scope: Scope, name: tree.Name) -> Expr | Value | None:
    place = find(scope, name.scope, name.key)
    if place is None:
        return None
    scope.pay_for(place[1])
    return place[1]


def _only_name(node: tree.Call) -> tree.Name | None:
    return node.parts[0] if len(node.parts) == 1 and isinstance(node.parts[0], tree.Name) else None


def _unparse(node: tree.Call, _: Sequence[Code]) -> Code:
    if (name := _only_name(node)) is None:
        return fails

    def unparse(scope: Scope) -> Value:
        found = _as_written(scope, name)
        return "" if found is None else write_value(found, Style.SCIENTIFIC)

    return unparse


def _unresolved(node: tree.Call, _: Sequence[Code]) -> Code:
    """The names, in lower case, that an attribute needs from another ad."""
    if (name := _only_name(node)) is None:
        return fails

    def unresolved(scope: Scope) -> Value:
        if scope.my.get(name.key) is None:
            return UNDEFINED
        seen, missing, pending = {name.key}, set(), [name.key]
        while pending:
            found = scope.my.get(pending.pop())
            if isinstance(found, Expr):
                scope.pay_for(found)
                for where, key in found.references:
                    if where == "target" or (not where and scope.my.get(key) is None):
                        missing.add(key)
                    elif key not in seen:
                        seen.add(key)
                        pending.append(key)
        return ",".join(sorted(missing))

    return unresolved


def _in_each_ad(node: tree.Call, arguments: Sequence[Code]) -> Code:
    """`evalInEachContext` and `countMatches`. A name stands for the expression that it has here."""
    if len(arguments) != 2:
        return fails
    first, given, counts = node.parts[0], Expr(node.parts[0]), node.key == "countmatches"

    def in_each_ad(scope: Scope) -> Value:
        ads = arguments[1](scope)
        if not isinstance(ads, tuple):
            return ERROR if ads is not UNDEFINED else 0 if counts else UNDEFINED
        found = _as_written(scope, first) if isinstance(first, tree.Name) else None
        expr = given if found is None else found if isinstance(found, Expr) else Expr(None, found)
        results = tuple(
            inside(scope, ad).run(expr) if isinstance(ad, Ad) else UNDEFINED if ad is UNDEFINED else ERROR
            for ad in ads
        )
        scope.pay_for(results)
        return sum(truth(result) is True for result in results) if counts else results

    return in_each_ad


FORMS.update(
    unparse=_unparse, unresolved=_unresolved, evalineachcontext=_in_each_ad, countmatches=_in_each_ad
)
