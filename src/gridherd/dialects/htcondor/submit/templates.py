"""Finding the macros in a value. Whatever is no macro stays text, as do `$$(...)` and `$(date +%s)`."""

import re
from typing import NamedTuple

from gridherd.dialects.htcondor.submit.errors import MAX_MACRO_DEPTH, BadMacro

_START = re.compile(
    r"\$\$|\$(ENV|INT|REAL|STRING|EVAL|CHOICE|SUBSTR|RANDOM_CHOICE|RANDOM_INTEGER|BASENAME|DIRNAME"
    r"|F[fpduwnxbqaFPDUWNXBQA]*+|)\("
)
_BRACKET = re.compile(r"[()]")
_NAME_CHARACTERS = re.compile(r"[A-Za-z0-9_./]*")


class Reference(NamedTuple):
    # In lower case, unless other macros make it up.
    name: "str | Template"
    default: "Template"


class Function(NamedTuple):
    name: str
    body: "Template"


Template = tuple[str | Reference | Function, ...]


def parse_template(text: str) -> Template:
    return _parts(text, 0, len(text), closing_brackets(text), 0)


def closing_brackets(text: str) -> dict[int, int]:
    """For the position of each `(` that is closed, that of its `)`."""
    closing, opened = {}, []
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "(":
            opened.append(bracket.start())
        elif opened:
            closing[opened.pop()] = bracket.start()
    return closing


def _parts(text: str, start: int, end: int, closing: dict[int, int], depth: int) -> Template:
    if depth > MAX_MACRO_DEPTH:
        raise BadMacro(f"macros nest more than {MAX_MACRO_DEPTH} deep")
    parts: list[str | Reference | Function] = []
    at = start
    while found := _START.search(text, at, end):
        at = found.end()
        if found[0] == "$$" or (close := closing.get(at - 1)) is None:
            continue
        if found[1]:
            macro: Function | Reference = Function(found[1], _parts(text, at, close, closing, depth + 1))
        elif reference := _reference(text, at, close, closing, depth + 1):
            macro = reference
        else:
            continue
        parts += text[start : found.start()], macro
        start = at = close + 1
    return tuple(part for part in (*parts, text[start:end]) if part)


def _reference(text: str, start: int, end: int, closing: dict[int, int], depth: int) -> Reference | None:
    at, is_made_up = start, False
    while (name := _NAME_CHARACTERS.match(text, at, end)) and (at := name.end()) < end and text[at] != ":":
        if not (inner := _START.match(text, at, end)) or inner[0] == "$$":
            return None
        at, is_made_up = closing[inner.end() - 1] + 1, True
    return Reference(
        _parts(text, start, at, closing, depth) if is_made_up else text[start:at].lower(),
        _parts(text, at + 1, end, closing, depth) if at < end else (),
    )
