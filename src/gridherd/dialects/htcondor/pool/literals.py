"""Expressions for `condor_submit`, in which a user's text stays text.

A submit file has no escape for a line break, none for a backslash before a quote, and only a partial one
for `$`. A string with any of those travels as `eval` of its literal in the new syntax, in octal.
"""

import re

from gridherd.classad import parse
from gridherd.classad.text import to_bytes
from gridherd.model.condor.match_macros import LITERAL

_UNWRITABLE = re.compile(r'[\x00-\x1f\x7f\udc80-\udcff]|\\"|\\\Z|\$\$\$|\$\$\w+\(')
_MACRO = re.compile(r"(?<!\$)\$(?=\w*\()")
_IN_OCTAL = re.compile(r'(\$\$\([\w.:]++\))|[\x00-\x1f\x7f\udc80-\udcff"\\$]', re.ASCII)


def expression(text: str) -> str:
    """From canonical text. `$$(Name)` is left for the pool to fill in."""

    def rewritten(literal: re.Match[str]) -> str:
        if literal[0].startswith("'"):
            return _MACRO.sub("$(DOLLAR)", literal[0])
        return _string(str(parse(literal[0]).constant))

    return LITERAL.sub(rewritten, text)


def exact(text: str) -> str:
    """An expression for this very string, in which even `$$(Name)` means nothing."""
    return _evaluated(text, keep_match_macros=False) if "$$" in text else _string(text)


def _string(text: str) -> str:
    if _UNWRITABLE.search(text):
        return _evaluated(text, keep_match_macros=True)
    return '"' + _MACRO.sub("$(DOLLAR)", text).replace('"', '\\"') + '"'


def _evaluated(text: str, *, keep_match_macros: bool) -> str:
    def in_octal(found: re.Match[str]) -> str:
        if found[1] and keep_match_macros:
            return found[1]
        return "".join(f"\\{byte:03o}" for byte in to_bytes(found[0]))

    return f'eval("\\"{_IN_OCTAL.sub(in_octal, text)}\\"")'
