"""`$$(Name)`, `$$(Name:default)` and `$$([expression])`, which wait in a job's strings for its host."""

import re

from gridherd.classad import ERROR, UNDEFINED, Attributes, BadExpression, Expr, parse, quote, unparse

MAX_CHARACTERS = 2**22

# An attribute's name in single quotes may hold a double quote.
LITERAL = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'""", re.DOTALL)
_MACRO = re.compile(r"\$\$\((?:\[((?:(?!\$\$\().)*?)\]|([\w.]++)(?::([^()]*+))?)\)", re.DOTALL | re.ASCII)


def expand(text: str, job: Attributes, machine: Attributes, now: float) -> str:
    """From the canonical text of an attribute to that with the values put in. Raises ValueError.

    Only what is inside a string changes, so a host's value can never become an expression.
    """
    size = len(text)

    def value_of(macro: re.Match[str]) -> str:
        nonlocal size
        value = (
            _of_machine(macro[2], macro[3], machine) if macro[2] else _computed(macro[1], job, machine, now)
        )
        if value is None:
            raise ValueError(f"Cannot expand $$ expression ({macro[0][3:-1]}).")
        if (size := size + len(value)) > MAX_CHARACTERS:
            raise ValueError(f"Cannot expand $$ expression ({macro[0][3:-1]}): the result is too long.")
        return value

    def filled_in(literal: re.Match[str]) -> str:
        if "$$(" in literal[0] and isinstance(string := parse(literal[0]).constant, str):
            return quote(_MACRO.sub(value_of, string))
        return literal[0]

    return LITERAL.sub(filled_in, text)


def _of_machine(name: str, default: str | None, machine: Attributes) -> str | None:
    if (key := name.lower().removeprefix("target.")) == "dollardollar":
        return "$$"
    if (found := machine.get(key)) is None:
        return default
    if isinstance(found, Expr):
        return found.constant if isinstance(found.constant, str) else found.text
    return found if isinstance(found, str) else unparse(found)


def _computed(source: str, job: Attributes, machine: Attributes, now: float) -> str | None:
    try:
        value = parse(source, old=True).evaluate(job, machine, now=now)
    except BadExpression:
        return None
    if value is UNDEFINED or value is ERROR:
        return None
    return value if isinstance(value, str) else unparse(value)
