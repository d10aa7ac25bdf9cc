"""From a tree to closures. Chains become loops, so their length costs no stack."""

from collections.abc import Callable, Sequence
from typing import Any

from gridherd.classad import tree
from gridherd.classad.expr import Expr
from gridherd.classad.functions import compile_call
from gridherd.classad.lookup import compile_name, select, subscript
from gridherd.classad.operators import BINARY, ORDERINGS, UNARY
from gridherd.classad.scope import Scope
from gridherd.classad.text import lower
from gridherd.classad.tree import Code, Node
from gridherd.classad.values import ERROR, UNDEFINED, Ad, Value, truth

# Strings up to this length are compared free of charge.
_SHORT = 100


def compiled(node: Node) -> Code:
    node = tree.bare(node)
    if node.code is None:
        if isinstance(node, tree.Record):
            node.code = _record(node)
        else:
            parts = [compiled(part) for part in node.parts]
            node.code = _choice(node, parts) if tree.is_choice(node) else _COMPILERS[type(node)](node, parts)
    return node.code


def _literal(node: tree.Literal, _: Sequence[Code]) -> Code:
    value = node.value
    return lambda _: value


def _unary(node: tree.Unary, parts: Sequence[Code]) -> Code:
    apply, operand = UNARY[node.operator], parts[0]
    return lambda scope: apply(operand(scope))


def _chain(node: tree.Chain, parts: Sequence[Code]) -> Code:
    sign = node.operators[0]
    if sign in ("&&", "||"):
        return _logic(parts, decisive=sign == "||")
    if sign == "?:":
        return _first_defined(parts)
    if len(parts) == 2 and sign in ORDERINGS:
        right = tree.bare(node.parts[1])
        if sign in ("==", "!=") and isinstance(right, tree.Literal) and isinstance(right.value, str):
            return _equality_with_string(sign, parts[0], right.value)
        return _comparison(sign, *parts)
    first = parts[0]
    rest = [(BINARY[sign], part) for sign, part in zip(node.operators, parts[1:], strict=True)]

    def fold(scope: Scope) -> Value:
        value = first(scope)
        for apply, operand in rest:
            other = operand(scope)
            if type(other) is str:
                _pay_for_strings(scope, value, other)
            value = apply(value, other)
        return value

    return fold


def _logic(terms: Sequence[Code], *, decisive: bool) -> Code:
    """`&&` or `||`: the first term that is `decisive`, or an error, ends it."""
    neutral = not decisive

    def logic(scope: Scope) -> Value:
        result: Value = neutral
        for term in terms:
            value = term(scope)
            if value is neutral:
                continue
            if value is decisive:
                return value
            value = truth(value)
            if value is UNDEFINED:
                result = value
            elif value is not neutral:
                return value
        return result

    return logic


def _first_defined(options: Sequence[Code]) -> Code:
    def first_defined(scope: Scope) -> Value:
        for option in options:
            if (value := option(scope)) is not UNDEFINED:
                return value
        return UNDEFINED

    return first_defined


def _comparison(sign: str, left: Code, right: Code) -> Code:
    test, general = ORDERINGS[sign], BINARY[sign]

    def compare(scope: Scope) -> Value:
        first, second = left(scope), right(scope)
        if type(first) is int and type(second) is int:
            return test(first, second)
        if type(second) is str:
            _pay_for_strings(scope, first, second)
        return general(first, second)

    return compare


def _equality_with_string(sign: str, left: Code, text: str) -> Code:
    if_equal, if_not, length, lowered = sign == "==", sign != "==", len(text), lower(text)

    def compare(scope: Scope) -> Value:
        value = left(scope)
        if type(value) is not str:
            return UNDEFINED if value is UNDEFINED else ERROR
        return if_equal if value == text or (len(value) == length and lower(value) == lowered) else if_not

    return compare


def _pay_for_strings(scope: Scope, left: Value, right: str) -> None:
    if isinstance(left, str) and len(left) + len(right) > _SHORT:
        scope.pay_for((left, right))


def _choice(_: Node, parts: Sequence[Code]) -> Code:
    branches, otherwise = list(zip(parts[:-1:2], parts[1::2], strict=True)), parts[-1]

    def choose(scope: Scope) -> Value:
        for condition, result in branches:
            value = condition(scope)
            if value is not True and value is not False:
                value = truth(value)
            if value is not False:
                return result(scope) if value is True else value
        return otherwise(scope)

    return choose


def _select(node: tree.Select, parts: Sequence[Code]) -> Code:
    ad, key = parts[0], node.name.lower()
    return lambda scope: select(scope, ad(scope), key)


def _subscript(_: Node, parts: Sequence[Code]) -> Code:
    container, index = parts
    return lambda scope: subscript(scope, container(scope), index(scope))


def _list(node: Node, parts: Sequence[Code]) -> Code:
    constants = tuple(part.value for part in node.parts if isinstance(part, tree.Literal))
    if len(constants) == len(parts):
        return lambda _: constants

    def build(scope: Scope) -> Value:
        items = tuple([part(scope) for part in parts])
        scope.pay_for(items)
        return items

    return build


def _record(node: tree.Record) -> Code:
    attributes = dict(zip(node.names, map(Expr, node.parts), strict=True))
    return lambda scope: Ad(attributes, scope)


_COMPILERS: dict[type[Node], Callable[[Any, Sequence[Code]], Code]] = {
    tree.Literal: _literal,
    tree.Name: lambda node, _: compile_name(node),
    tree.Unary: _unary,
    tree.Chain: _chain,
    tree.Call: compile_call,
    tree.Select: _select,
    tree.Subscript: _subscript,
    tree.List: _list,
}
