"""The table of functions, and the checks that they share.

A function's Python signature tells how many arguments it takes. If the first parameter is named `scope`,
it is given the scope. An unknown function, or a wrong number of arguments, gives `error`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from gridherd.classad import tree
from gridherd.classad.scope import Scope
from gridherd.classad.tree import Code
from gridherd.classad.values import ERROR, UNDEFINED, Value

Function = TypeVar("Function", bound=Callable[..., Value])
# Compiles a call whose arguments must not simply be evaluated first.
Form: TypeAlias = Callable[[tree.Call, Sequence[Code]], Code]

_TAKES_ANY_NUMBER = 0x04  # inspect.CO_VARARGS, without the time that importing `inspect` takes.


class Builtin(NamedTuple):
    function: Callable[..., Value]
    least: int
    most: float
    takes_scope: bool
    types: Sequence[type]
    if_undefined: Value | None


BUILTINS: dict[str, Builtin] = {}
FORMS: dict[str, Form] = {}


def builtin(name: str, *types: type, if_undefined: Value | None = None) -> Callable[[Function], Function]:
    """With `if_undefined`, that is the result if an argument is undefined and none is an error.

    Otherwise an argument that is not of its type gives `error`.
    """

    def register(function: Function) -> Function:
        code = function.__code__
        takes_scope = code.co_varnames[:1] == ("scope",)
        count = code.co_argcount - takes_scope
        least = count - len(function.__defaults__ or ())
        most = float("inf") if code.co_flags & _TAKES_ANY_NUMBER else count
        BUILTINS[name.lower()] = Builtin(function, least, most, takes_scope, types, if_undefined)
        return function

    return register


def fails(_: Scope) -> Value:
    return ERROR


def compile_call(node: tree.Call, arguments: Sequence[Code]) -> Code:
    if form := FORMS.get(node.key):
        return form(node, arguments)
    found = BUILTINS.get(node.key)
    if found is None or not found.least <= len(arguments) <= found.most:
        return fails
    function, _, _, takes_scope, types, if_undefined = found

    def call(scope: Scope) -> Value:
        values = [argument(scope) for argument in arguments]
        for value in values:
            if value is UNDEFINED and if_undefined is not None:
                return ERROR if ERROR in values else if_undefined
            if not isinstance(value, (int, float)):
                scope.pay_for(value)
        if types and not all(map(isinstance, values, types)):
            return ERROR
        try:
            result = function(scope, *values) if takes_scope else function(*values)
        except UnicodeEncodeError:
            # Half a surrogate pair, which stands for no bytes.
            return ERROR
        if isinstance(result, tuple):
            scope.pay_for(result)
        return result

    return call
