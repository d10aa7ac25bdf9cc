"""Job ads as a program sends them: typed values, in which macros are still to be expanded."""

import math
import re
from collections.abc import Mapping, Sequence

from gridherd.classad import UNDEFINED, BadExpression, Expr, Value, is_name, parse, tree, unparse
from gridherd.dialects.htcondor.submit.errors import MAX_CHARACTERS, Budget, SubmitError
from gridherd.model.api.operations import AttributeValue, Expression, JobAds
from gridherd.model.api.problems import Problem, pointer
from gridherd.model.condor.ads import Column, ProcAds
from gridherd.model.condor.procs import NODE

MAX_MACRO_DEPTH = 20
# Procs times the attributes that differ between them.
MAX_VALUES = 5_000_000
_MACRO = re.compile(r"(?<!\$)\$\(([\w.]+)(?::([^()]*))?\)")
_PROC_NUMBERS = ("process", "procid", "step")


def expression_of(name: str, value: AttributeValue, field: str) -> str:
    """In canonical text. Raises `Problem`."""
    if not is_name(name):
        raise Problem(422, "bad_attribute", f'"{name}" is not a valid name for an attribute', field)
    try:
        if isinstance(value, Expression):
            text = parse(value.expression, old=True).text
        elif isinstance(value, list):
            text = parse(unparse(tuple(UNDEFINED if item is None else item for item in value))).text
        else:
            text = unparse(UNDEFINED if value is None else value)
        # Written out, it may be past a limit.
        parse(text)
    except BadExpression as error:
        raise Problem(422, "bad_expression", f"{name} is not an expression: {error}", field) from None
    return text


def to_sent(value: Expr | Value) -> object:
    """As a program would send it. Unlike in `condor_q -json`, no string can be taken for an expression."""
    plain: object = value.constant if isinstance(value, Expr) else value
    if isinstance(value, Expr) and isinstance(value.root, tree.List):
        plain = tuple(Expr(part).constant for part in value.root.parts)
    if isinstance(plain, tuple) and all(map(_is_scalar, plain)):
        return [None if item is UNDEFINED else item for item in plain]
    if _is_scalar(plain):
        return None if plain is UNDEFINED else plain
    return Expression(unparse(value, old=True))


def _is_scalar(value: object) -> bool:
    return (
        value is UNDEFINED
        or isinstance(value, str | int)
        or (isinstance(value, float) and math.isfinite(value))
    )


def ads_of(job: JobAds, cluster: int) -> ProcAds:
    """Raises `Problem`."""
    own, count = ((), job.procs) if isinstance(job.procs, int) else (job.procs, len(job.procs))
    if not count:
        raise Problem(422, "no_procs", "a cluster needs at least one proc", "/procs")
    macros, common, varying = _Macros(job.macros, cluster), dict[str, str](), dict[str, Column]()
    spellings = {name.lower(): name for attributes in (*own, job.attributes) for name in attributes}
    shared, by_proc = _lowered(job.attributes), list(map(_lowered, own))
    differing = {name for attributes in by_proc for name in attributes}
    for key, name in spellings.items():
        if key not in differing:
            text = macros.expression(name, shared[key], 0, pointer("attributes", name))
            if not macros.read_proc:
                common[name] = text
                continue
        if (len(varying) + 1) * count > MAX_VALUES:
            raise Problem(413, "too_large", f"its procs differ in more than {MAX_VALUES:,} values", "/procs")
        column = tuple(macros.of_proc(name, shared, by_proc, proc) for proc in range(count))
        if len(set(column)) > 1:
            varying[name] = column
        elif column[0] is not None:
            common[name] = column[0]
    return ProcAds(count, common, varying)


def _lowered(attributes: Mapping[str, AttributeValue]) -> dict[str, AttributeValue]:
    return {name.lower(): value for name, value in attributes.items()}


class _Macros:
    def __init__(self, given: Mapping[str, str], cluster: int) -> None:
        self._values = {name.lower(): text for name, text in given.items()}
        self._values |= {"cluster": str(cluster), "clusterid": str(cluster), "node": NODE}
        self._budget = Budget()
        # Whether the last expression depended on its proc.
        self.read_proc = False

    def of_proc(
        self,
        name: str,
        shared: Mapping[str, AttributeValue],
        own: Sequence[Mapping[str, AttributeValue]],
        proc: int,
    ) -> str | None:
        if own and (key := name.lower()) in own[proc]:
            return self.expression(name, own[proc][key], proc, pointer("procs", proc, name))
        if name.lower() in shared:
            return self.expression(name, shared[name.lower()], proc, pointer("attributes", name))
        return None

    def expression(self, name: str, value: AttributeValue, proc: int, field: str) -> str:
        self.read_proc = False
        try:
            if isinstance(value, str):
                value = self._expanded(value, proc, 0)
            elif isinstance(value, Expression):
                value = Expression(expression=self._expanded(value.expression, proc, 0))
            text = expression_of(name, value, field)
            self._budget.spend(len(text))
        except SubmitError as error:
            raise Problem(422, "bad_macro", error, field) from None
        return text

    def _expanded(self, text: str, proc: int, depth: int) -> str:
        size = len(text)

        def value(macro: re.Match[str]) -> str:
            nonlocal size
            if (name := macro[1].lower()) in _PROC_NUMBERS:
                self.read_proc = True
                return str(proc)
            if name == "dollar":
                return "$"
            if depth == MAX_MACRO_DEPTH:
                raise SubmitError(
                    f"$({macro[1]}) refers to itself, or macros nest more than {MAX_MACRO_DEPTH} deep"
                )
            # A submit file would make it empty, but here it is more likely a shell's $(command).
            if (found := self._values.get(name, macro[2])) is None:
                return macro[0]
            self._budget.spend(0, 20)
            size += len(found := self._expanded(found, proc, depth + 1))
            if size > MAX_CHARACTERS:
                raise SubmitError(f"the value grows beyond {MAX_CHARACTERS:,} characters")
            return found

        return _MACRO.sub(value, text)
