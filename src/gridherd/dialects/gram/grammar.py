"""RSL's grammar, as Globus's parser takes it. docs/compatibility.md lists the differences."""

import re
from collections.abc import Iterator
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from gridherd.dialects.gram.errors import MAX_CHARACTERS, MAX_DEPTH, Code, GramError, Place
from gridherd.dialects.gram.syntax import Boolean, Joined, Literal, Relation, Sequence, Spec, Value, Variable
from gridherd.dialects.gridengine.script import clean

_GRAMMAR = r"""
?start: spec
?spec: boolean | relation
boolean: COMBINER (OPEN spec _CLOSE)+
relation: literal OPERATOR value+
?value: sequence | simple
sequence: OPEN value+ _CLOSE
simple: part (_JOIN part)*
?part: literal | variable
variable: DOLLAR OPEN value+ _CLOSE
literal: BARE | QUOTED

COMBINER: /[&|+]/
OPERATOR: /[<>!]=|[=<>]/
BARE: /[^ \t\n=!<>()"'^*$#?~&|+][^ \t\n=!<>()"'^*$#?~]*/
QUOTED: /"(?:[^"]|"")*+"|'(?:[^']|'')*+'|\^(?P<mark>.)(?:(?!(?P=mark)).|(?P=mark){2})*+(?P=mark)/s
OPEN: /\((?!\*)/
_CLOSE: ")"
_JOIN: "#"
DOLLAR: "$"
%ignore /[ \t\n]+/
%ignore /\(\*.*?\*\)/s
"""
_NOT_TEXT = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_UNCLOSED = {"(": "comment", **dict.fromkeys("\"'^", "quotation")}


def parse(text: str) -> Spec:
    """Raises GramError."""
    if len(text) > MAX_CHARACTERS:
        raise GramError(Code.BAD_RSL, f"it is longer than {MAX_CHARACTERS:,} characters")
    try:
        text = clean(text).replace("\r\n", "\n")
    except ValueError as error:
        raise GramError(Code.BAD_RSL, str(error)) from None
    if found := _NOT_TEXT.search(text):
        raise GramError(Code.BAD_RSL, f"{found[0]!a} is not text", _place_after(text[: found.start()]))
    if not text.strip():
        raise GramError(Code.ZERO_LENGTH_RSL)
    try:
        spec = _parser().parse(text)
    except UnexpectedCharacters as error:
        problem = (
            f"this {unclosed} is not closed"
            if (unclosed := _UNCLOSED.get(error.char))
            else f"{error.char!r} must be quoted"
        )
        raise GramError(Code.BAD_RSL, problem, Place(error.line, error.column)) from None
    except UnexpectedToken as error:
        if error.token.type == "$END":
            problem = "a ')' is missing" if "_CLOSE" in error.expected else "it ends too soon"
            raise GramError(Code.BAD_RSL, problem, _place_after(text.rstrip())) from None
        hint = (
            "; a request starts with '&'" if error.token.start_pos == len(text) - len(text.lstrip()) else ""
        )
        raise GramError(Code.BAD_RSL, f"unexpected {error.token.value!r}{hint}", _at(error.token)) from None
    assert isinstance(spec, Spec)
    return spec


def _place_after(text: str) -> Place:
    return Place(text.count("\n") + 1, len(text) - text.rfind("\n"))


def _at(token: Token) -> Place:
    return Place(token.line or 1, token.column or 1)


class _Brackets(PostLex):
    """Limits the depth, and supplies the `#` where a variable touches a bare word or another variable."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        of_variable: list[bool] = []
        last, follows_variable = Token("START", ""), False
        for token in stream:
            if token.start_pos == last.end_pos and (
                (follows_variable and token.type in ("BARE", "DOLLAR"))
                or (last.type, token.type) == ("BARE", "DOLLAR")
            ):
                yield Token.new_borrow_pos("_JOIN", "#", token)
            if token.type == "OPEN":
                of_variable.append(last.type == "DOLLAR")
                if len(of_variable) > MAX_DEPTH:
                    raise GramError(Code.BAD_RSL, f"brackets nest more than {MAX_DEPTH} deep", _at(token))
            follows_variable = token.type == "_CLOSE" and bool(of_variable) and of_variable.pop()
            yield (last := token)


class _Nodes(Transformer[Token, Spec]):
    def literal(self, children: tuple[Token]) -> Literal:
        (token,) = children
        if token.type == "BARE":
            return Literal(token.value, _at(token))
        quoted = token.value.removeprefix("^")
        return Literal(quoted[1:-1].replace(quoted[0] * 2, quoted[0]), _at(token))

    def variable(self, children: tuple[Token, Token, *tuple[Value, ...]]) -> Variable:
        return Variable(tuple(children[2:]), _at(children[0]))

    def simple(self, parts: list[Literal | Variable]) -> Joined:
        return Joined(tuple(parts), parts[0].place)

    def sequence(self, children: tuple[Token, *tuple[Value, ...]]) -> Sequence:
        return Sequence(tuple(children[1:]), _at(children[0]))

    def relation(self, children: tuple[Literal, Token, *tuple[Value, ...]]) -> Relation:
        return Relation(children[0].text, children[1].value, tuple(children[2:]), children[0].place)

    def boolean(self, children: tuple[Token, *tuple[Token | Spec, ...]]) -> Boolean:
        operands = tuple(child for child in children if not isinstance(child, Token))
        return Boolean(children[0].value, operands, _at(children[0]))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", postlex=_Brackets(), transformer=_Nodes())
