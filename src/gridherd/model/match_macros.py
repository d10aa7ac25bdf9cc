"""`$$(Name)`, `$$(Name:default)` and `$$([expression])`, which are expanded when a proc has its host."""

import re

from gridherd.classad import ERROR, UNDEFINED, Attributes, Expr, parse, quote, unparse

_MACRO = re.compile(r"\$\$\((?:\[(.*?)\]|(\w+)(?::([^)]*))?)\)")


def expand(text: str, job: Attributes, machine: Attributes, now: float) -> str:
    """Take an attribute's expression and return it expanded. Raises ValueError."""

    def value(macro: re.Match[str]) -> str:
        if macro[1] is not None:
            found = parse(macro[1]).evaluate(job, machine, now=now)
        else:
            held = machine.get(macro[2].lower())
            found = held.evaluate(machine, job, now=now) if isinstance(held, Expr) else UNDEFINED
        if found is not UNDEFINED and found is not ERROR:
            return found if isinstance(found, str) else unparse(found)
        if macro[3] is None:
            raise ValueError(f"Cannot expand $$ expression {macro[0][2:]}.")
        return macro[3]

    return quote(_MACRO.sub(value, constant)) if isinstance(constant := parse(text).constant, str) else text
