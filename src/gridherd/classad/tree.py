"""The syntax tree. A run of like operators is one node, so a long chain makes a wide tree, not a deep one.

These are plain classes because importing `dataclasses` would slow the start of each command.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from gridherd.classad.scope import Scope
    from gridherd.classad.values import Value

Code: TypeAlias = Callable[["Scope"], "Value"]

# Names that stand for a whole ad, unless an attribute is so named.
OWN_AD = frozenset(["my", "self"])
OUTERMOST_AD = frozenset(["root", "toplevel"])
AD_NAMES = OWN_AD | OUTERMOST_AD | {"target", "other", "parent"}
SCOPES = {"": "", ".": "root", "my.": "my", "target.": "target", "other.": "target"}


class Node:
    __slots__ = ("code", "parts")

    def __init__(self, parts: Sequence[Node] = ()) -> None:
        self.parts = parts
        self.code: Code | None = None


class Literal(Node):
    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        super().__init__()
        self.value = value


class Name(Node):
    """`name`, `MY.name`, `TARGET.name` or `.name`. `prefix` is as written, with its dot."""

    __slots__ = ("key", "name", "prefix", "scope")

    def __init__(self, name: str, prefix: str = "") -> None:
        super().__init__()
        self.name = name
        self.prefix = prefix
        self.key = name.lower()
        self.scope = SCOPES[prefix.lower()]


class Brackets(Node):
    __slots__ = ()


class Unary(Node):
    __slots__ = ("operator",)

    def __init__(self, operator: str, operand: Node) -> None:
        super().__init__((operand,))
        self.operator = operator


class Chain(Node):
    """Operands with operators of one precedence between them."""

    __slots__ = ("operators",)

    def __init__(self, operands: Sequence[Node], operators: Sequence[str]) -> None:
        super().__init__(operands)
        self.operators = operators


class Choice(Node):
    """`a ? b : c ? d : e`. The parts are conditions and their results by turns, then the last resort."""

    __slots__ = ()


class Call(Node):
    __slots__ = ("key", "name")

    def __init__(self, name: str, arguments: Sequence[Node]) -> None:
        super().__init__(arguments)
        self.name = name
        self.key = name.lower()


class Select(Node):
    __slots__ = ("name",)

    def __init__(self, ad: Node, name: str) -> None:
        super().__init__((ad,))
        self.name = name


class Subscript(Node):
    __slots__ = ()


class List(Node):
    __slots__ = ()


class Record(Node):
    __slots__ = ("names",)

    def __init__(self, names: Sequence[str], values: Sequence[Node]) -> None:
        super().__init__(values)
        self.names = names


def bare(node: Node) -> Node:
    while type(node) is Brackets:
        node = node.parts[0]
    return node


def is_choice(node: Node) -> bool:
    return type(node) is Choice or (type(node) is Call and node.key == "ifthenelse" and len(node.parts) == 3)
