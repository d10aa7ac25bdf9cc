"""`if`, `elif`, `else` and `endif`."""

import operator
import re
from enum import Enum, auto

from gridherd.dialects.htcondor.submit.errors import BadLine
from gridherd.dialects.htcondor.submit.macros import Scope

# The HTCondor whose submit language this is.
LANGUAGE_VERSION = (25, 7, 2)

_DEFINED = re.compile(r"defined(?:\s+(.*))?", re.IGNORECASE)
_VERSION = re.compile(r"version\s*([<>=!]=|[<>])\s*(\d{1,9}(?:\.\d{1,9}){1,2})", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)", re.ASCII)
_WORDS = {"": False, "false": False, "no": False, "true": True, "yes": True}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class _Block(Enum):
    TAKEN = auto()
    # No branch has been taken yet.
    LOOKING = auto()
    PASSED = auto()


class Conditions:
    """The `if` blocks that are open in one file."""

    def __init__(self) -> None:
        self._blocks: list[tuple[_Block, bool]] = []

    @property
    def hold(self) -> bool:
        return not self._blocks or self._blocks[-1][0] is _Block.TAKEN

    @property
    def are_open(self) -> bool:
        return bool(self._blocks)

    def follow(self, keyword: str, condition: str, scope: Scope) -> None:
        if keyword == "else" and (chained := re.match(r"if\s+", condition, re.IGNORECASE)):
            keyword, condition = "elif", condition[chained.end() :]
        if keyword == "if":
            self._blocks.append((_Block.LOOKING if self.hold else _Block.PASSED, False))
        elif not self._blocks:
            raise BadLine(f"{keyword} without matching if")
        block, after_else = self._blocks.pop()
        if keyword == "endif":
            return
        if after_else:
            raise BadLine(f"{keyword} is not allowed after else")
        if block is not _Block.LOOKING:
            block = _Block.PASSED
        elif keyword == "else" or _is_true(condition, scope):
            block = _Block.TAKEN
        self._blocks.append((block, keyword == "else"))


def _is_true(condition: str, scope: Scope) -> bool:
    text = scope.expand(condition).strip()
    negated, text = text.startswith("!"), text.removeprefix("!").strip()
    if text.lower() in _WORDS:
        truth = _WORDS[text.lower()]
    elif _NUMBER.fullmatch(text):
        truth = float(text) != 0
    elif defined := _DEFINED.fullmatch(text):
        subject = (defined[1] or "").lower()
        is_name = re.fullmatch(r"[a-z_][\w.]*", subject) and subject not in _WORDS
        truth = scope.is_defined(subject) if is_name else bool(subject)
    elif version := _VERSION.fullmatch(text):
        wanted = tuple(map(int, version[2].split(".")))
        truth = _COMPARISONS[version[1]](LANGUAGE_VERSION[: len(wanted)], wanted)
    else:
        reason = (
            "the version literal is invalid"
            if text.lower().startswith("version")
            else "expression is not a conditional"
            if text.isidentifier()
            else "complex conditionals are not supported"
        )
        raise BadLine(f"{condition} is not a valid if condition because {reason}")
    return truth != negated
