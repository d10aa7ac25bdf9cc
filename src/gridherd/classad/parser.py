"""From text to a tree, by precedence climbing."""

import re
from itertools import islice
from typing import NoReturn

from gridherd.classad import tree
from gridherd.classad.limits import MAX_LENGTH, MAX_NESTING, MAX_TOKENS
from gridherd.classad.text import KEYWORDS, is_name, unescape
from gridherd.classad.tree import Node
from gridherd.classad.values import ERROR, MAX_INTEGER, MIN_INTEGER, UNDEFINED, Value

TOO_DEEP = f"the expression is nested more than {MAX_NESTING} deep"
CONSTANTS: dict[str, Value] = {"true": True, "false": False, "undefined": UNDEFINED, "error": ERROR}

_LEVELS = ["||", "&&", "|", "^", "&", "== != is isnt", "< <= > >=", "<< >> >>>", "+ -", "* / %"]
_PRECEDENCE = {operator: level for level, row in enumerate(_LEVELS, 1) for operator in row.split()}
_SYNONYMS = {"=?=": "is", "=!=": "isnt"}
_UNARY = frozenset("-+!~")
_DIGITS = frozenset("0123456789")

_NEW_STRING = r'"(?:[^"\\]++|\\.)*+"'
# A backslash before the last quote of all is a backslash, so that a Windows path can end with one.
_OLD_STRING = r'"(?:[^"\\]++|\\"(?!\s*+\Z)|\\)*+"'
_TOKEN = r"""(?asx) (?: \s++ | //[^\n]*+ | /\*.*?\*/ )*+
    ( [A-Za-z_]\w*+ | (?:\d++(?:\.\d++)?|\.\d++) (?:[eE][-+]?\d++)? | %s | '(?:[^'\\]++|\\.)*+'
    | =\?= | =!= | >>> | [=!<>]= | << | >> | && | \|\| | /\* | . | \Z )"""
# What is left of a string, name or comment that does not end.
_UNCLOSED = {'"': "the string", "'": "the quoted name", "/*": "the comment"}


class BadExpression(ValueError):
    def __init__(self, cause: str, text: str = "", position: int | None = None) -> None:
        place = ""
        if position is not None:
            rest = text[position : position + 20]
            place = f" at character {position + 1} ({rest!r})" if rest else " at the end"
        super().__init__(cause + place)
        self.cause = cause
        self.position = position


def parse_tree(text: str, *, old: bool = False) -> Node:
    if len(text) > MAX_LENGTH:
        raise BadExpression(f"the expression is longer than {MAX_LENGTH:,} characters")
    return _Parser(text, old).whole()


class _Parser:
    def __init__(self, text: str, old: bool) -> None:
        self.text = text
        self.old = old
        self.pattern = re.compile(_TOKEN % (_OLD_STRING if old else _NEW_STRING))
        self.tokens: list[str] = []
        self.at = 0
        self.nesting = 0
        for match in islice(self.pattern.finditer(text), MAX_TOKENS + 1):
            token = match[1]
            if token in _UNCLOSED:
                raise BadExpression(f"nothing closes {_UNCLOSED[token]}", text, match.start(1))
            self.tokens.append(token)
        if self.tokens[-1]:
            raise BadExpression(f"the expression has more than {MAX_TOKENS:,} words and signs")
        self.tokens.append("")

    def fail(self, cause: str) -> NoReturn:
        match = next(islice(self.pattern.finditer(self.text), self.at, None))
        raise BadExpression(cause, self.text, match.start(1))

    def take(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.fail(f"expected {token!r}")

    def descend(self) -> None:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.fail(TOO_DEEP)

    def whole(self) -> Node:
        if not self.tokens[0]:
            raise BadExpression("the expression is empty")
        node = self.expression()
        self.take(";")
        if token := self.tokens[self.at]:
            self.fail("expected '==', not '='," if token == "=" else "expected an operator")
        return node

    def expression(self) -> Node:
        self.descend()
        parts = [self.operations()]
        while self.take("?"):
            parts.append(self.expression())
            self.expect(":")
            parts.append(self.operations())
        self.nesting -= 1
        return parts[0] if len(parts) == 1 else tree.Choice(parts)

    def operations(self) -> Node:
        """Chains that still wait for an operand lie on a stack, the tightest on top."""
        waiting: list[tuple[int, list[Node], list[str]]] = []
        while True:
            node = self.operand()
            token = self.tokens[self.at]
            operator = _SYNONYMS.get(token) or token.lower()
            level = _PRECEDENCE.get(operator, 0)
            while waiting and waiting[-1][0] > level:
                _, operands, operators = waiting.pop()
                node = tree.Chain([*operands, node], operators)
            if not level:
                return node
            self.at += 1
            if not waiting or waiting[-1][0] < level:
                waiting.append((level, [], []))
            waiting[-1][1].append(node)
            waiting[-1][2].append(operator)

    def operand(self) -> Node:
        """`a ?: b` binds tighter than any other operator, the unary ones included."""
        signs = self.signs() if self.tokens[self.at] in _UNARY else []
        node = self.primary()
        if not signs and self.tokens[self.at] not in ("[", ".", "?"):
            return node
        fallbacks = [self.suffixed(node)]
        while self.tokens[self.at] == "?" and self.tokens[self.at + 1] == ":":
            self.at += 2
            fallbacks.append(_signed(self.signs(), self.suffixed(self.primary())))
        node = tree.Chain(fallbacks, ["?:"] * (len(fallbacks) - 1)) if fallbacks[1:] else fallbacks[0]
        return _signed(signs, node)

    def signs(self) -> list[str]:
        start = self.at
        while (token := self.tokens[self.at]) in _UNARY:
            if token == "-" and _is_number(self.tokens[self.at + 1]):
                break
            self.at += 1
        return self.tokens[start : self.at]

    def suffixed(self, node: Node) -> Node:
        while True:
            if self.take("["):
                node = tree.Subscript((node, self.expression()))
                self.expect("]")
            elif _is_number(self.tokens[self.at - 1]) or not self.take("."):
                return node
            elif type(node) is tree.Name and not node.prefix and node.key in ("my", "target", "other"):
                node = tree.Name(self.name(), f"{node.name}.")
            else:
                node = tree.Select(node, self.name())

    def primary(self) -> Node:
        token = self.tokens[self.at]
        if is_name(token) and self.tokens[self.at + 1] != "(":
            self.at += 1
            return tree.Name(token)
        if token == "-" or _is_number(token):
            return tree.Literal(self.number())
        if token.startswith('"'):
            return tree.Literal(self.string())
        if token.lower() in CONSTANTS:
            self.at += 1
            return tree.Literal(CONSTANTS[token.lower()])
        if self.take("("):
            node = tree.Brackets((self.expression(),))
            self.expect(")")
            return node
        if self.take("["):
            return self.record()
        if self.take("."):
            return tree.Name(self.name(), ".")
        name = None if self.take("{") else self.name("a value")
        if name is not None and not self.take("("):
            return tree.Name(name)
        # In line, not a method, to take fewer frames for each level of nesting.
        items: list[Node] = []
        closer = "}" if name is None else ")"
        while not self.take(closer):
            if items and not (self.take(",") or (name is not None and self.take(";"))):
                self.fail(f"expected ',' or {closer!r}")
            items.append(self.expression())
        return tree.List(items) if name is None else tree.Call(name, items)

    def record(self) -> Node:
        names: dict[str, str] = {}
        values: dict[str, Node] = {}
        self.descend()
        while not self.take("]"):
            if self.take(";"):
                continue
            name = self.name("a name or ']'")
            self.expect("=")
            names.setdefault(name.lower(), name)
            values[name.lower()] = self.expression()
            if self.tokens[self.at] not in (";", "]"):
                self.fail("expected ';' or ']'")
        self.nesting -= 1
        return tree.Record(list(names.values()), list(values.values()))

    def name(self, wanted: str = "a name") -> str:
        token = self.tokens[self.at]
        if token.startswith("'"):
            token = unescape(token[1:-1])
        elif not is_name(token):
            self.fail(f"expected {wanted}" + (", not a keyword," if token.lower() in KEYWORDS else ""))
        self.at += 1
        return token

    def number(self) -> int | float:
        sign = -1 if self.take("-") else 1
        token = self.tokens[self.at]
        if not token.isdigit():
            self.at += 1
            return sign * float(token)
        if token[0] == "0" and token != "0":
            self.fail("an integer cannot begin with 0")
        if len(token) > 19 or not MIN_INTEGER <= sign * int(token) <= MAX_INTEGER:
            self.fail("the integer does not fit in 64 bits")
        self.at += 1
        return sign * int(token)

    def string(self) -> str:
        pieces = []
        while (token := self.tokens[self.at]).startswith('"'):
            pieces.append(token[1:-1].replace('\\"', '"') if self.old else unescape(token[1:-1]))
            self.at += 1
        return "".join(pieces)


def _is_number(token: str) -> bool:
    return token[:1] in _DIGITS or (token[:1] == "." and len(token) > 1)


def _signed(signs: list[str], node: Node) -> Node:
    for sign in reversed(signs):
        node = tree.Unary(sign, node)
    return node
