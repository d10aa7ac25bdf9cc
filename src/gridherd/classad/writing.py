"""From trees and values to text, spaced as HTCondor spaces it."""

from __future__ import annotations

import math
import time
from enum import Enum, auto
from typing import TYPE_CHECKING

from gridherd.classad import tree
from gridherd.classad.text import escape, is_name, quote
from gridherd.classad.tree import Node
from gridherd.classad.values import AbsTime, Ad, RelTime, Special, Value, truncated

if TYPE_CHECKING:
    from gridherd.classad.expr import Expr

_OLD_OPERATORS = {"is": "=?=", "isnt": "=!="}


class Style(Enum):
    # Is read back without loss.
    NEW = auto()
    # As `condor_q -l` prints.
    OLD = auto()
    # HTCondor's new syntax, with reals such as 1.500000000000000E+00: in JSON, XML and `string()`.
    SCIENTIFIC = auto()


def unparse(value: Expr | Value, *, old: bool = False) -> str:
    return write_value(value, Style.OLD if old else Style.NEW)


def write_value(value: Expr | Value, style: Style) -> str:
    if isinstance(value, str):
        return '"' + value.replace('"', '\\"') + '"' if style is Style.OLD else quote(value)
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, float):
        return _real(value, style)
    if isinstance(value, Special):
        return value.value
    if isinstance(value, (AbsTime, RelTime)):
        return _time(value, style)
    if isinstance(value, tuple):
        return _list([write_value(item, style) for item in value])
    if isinstance(value, Ad):
        return _record([(name, write_value(item, style)) for name, item in value.items()])
    return write(value.root, style)


def write(node: Node, style: Style) -> str:
    brackets = 0
    while type(node) is tree.Brackets:
        node = node.parts[0]
        brackets += 1
    text = _joined(node, [write(part, style) for part in node.parts], style)
    return "(" * brackets + text + ")" * brackets


def _joined(node: Node, parts: list[str], style: Style) -> str:
    match node:
        case tree.Literal():
            return write_value(node.value, style)
        case tree.Name():
            return node.prefix + _name(node.name)
        case tree.Chain():
            signs = (
                [_OLD_OPERATORS.get(s, s) for s in node.operators] if style is Style.OLD else node.operators
            )
            return parts[0] + "".join(f" {sign} {part}" for sign, part in zip(signs, parts[1:], strict=True))
        case tree.Unary():
            return f" {node.operator}{parts[0]}"
        case tree.Call():
            return f"{_name(node.name)}({','.join(parts)})"
        case tree.Choice():
            pairs = zip(parts[:-1:2], parts[1::2], strict=True)
            return "".join(f"{condition} ? {result} : " for condition, result in pairs) + parts[-1]
        case tree.Select():
            return f"{parts[0]}.{_name(node.name)}"
        case tree.Subscript():
            return f"{parts[0]}[{parts[1]}]"
        case tree.Record():
            return _record(list(zip(node.names, parts, strict=True)))
    return _list(parts)


def _name(name: str) -> str:
    return name if is_name(name) else "'" + escape(name, "'") + "'"


def _list(items: list[str]) -> str:
    return f"{{ {','.join(items)} }}"


def _record(attributes: list[tuple[str, str]]) -> str:
    return f"[ {'; '.join(f'{_name(name)} = {text}' for name, text in attributes)} ]"


def _real(number: float, style: Style) -> str:
    if math.isnan(number):
        return 'real("NaN")'
    if math.isinf(number):
        return 'real("INF")' if number > 0 else 'real("-INF")'
    if style is Style.NEW or number == 0:
        return repr(number).upper()
    if style is Style.SCIENTIFIC:
        return f"{number:.15E}"
    text = f"{number:.16G}"
    return text if "." in text or "E" in text else text + ".0"


def _time(value: AbsTime | RelTime, style: Style) -> str:
    if isinstance(value, AbsTime):
        return f'absTime("{time_text(value)}")'
    # HTCondor writes a string, which it then reads back as a real, without the fraction.
    return (
        f"relTime({_real(value.seconds, style)})" if style is Style.NEW else f'relTime("{time_text(value)}")'
    )


def time_text(value: AbsTime | RelTime) -> str:
    if isinstance(value, AbsTime):
        hours, minutes = divmod(abs(value.offset) // 60, 60)
        zone = f"{'+' if value.offset > 0 else '-'}{hours:02}:{minutes:02}"
        return "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*calendar_time(value)[:6]) + zone
    days, hours, minutes, seconds = split_duration(abs(truncated(value.seconds)))
    clock = [hours, minutes, seconds][0 if days or hours else 1 if minutes else 2 :]
    return "-" * (value.seconds <= -1) + f"{days}+" * bool(days) + ":".join(f"{part:02}" for part in clock)


def calendar_time(value: AbsTime) -> time.struct_time:
    """Times beyond the years 1 to 9999 are shown as the nearest within them."""
    return time.gmtime(min(max(value.seconds + value.offset, -62_135_596_800), 253_402_300_799))


def split_duration(seconds: int) -> tuple[int, int, int, int]:
    """Days, hours, minutes and seconds."""
    return seconds // 86400, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60
