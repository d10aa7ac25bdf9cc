"""Attributes as `condor_q -json` and `condor_q -xml` print them."""

import math

from gridherd.classad import tree
from gridherd.classad.expr import Expr
from gridherd.classad.text import escape
from gridherd.classad.values import ERROR, UNDEFINED, AbsTime, Ad, RelTime, Value
from gridherd.classad.writing import Style, time_text, write_value

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# XML cannot hold these at all, and ClassAds have no escape for them.
_NOT_IN_XML = dict.fromkeys([*range(0xD800, 0xE000), 0xFFFE, 0xFFFF], "\ufffd")


def to_json(item: Expr | Value) -> object:
    """Plain data. What JSON has no type for is a string `/Expr(...)/`."""
    plain = _opened(item)
    if plain is UNDEFINED:
        return None
    if isinstance(plain, (str, int)) or (isinstance(plain, float) and math.isfinite(plain)):
        return plain
    if isinstance(plain, (tuple, list)):
        return [to_json(part) for part in plain]
    if isinstance(plain, Ad):
        return {name: to_json(part) for name, part in plain.items()}
    return f"/Expr({write_value(plain, Style.SCIENTIFIC)})/"


def to_xml(item: Expr | Value) -> str:
    plain = _opened(item)
    if plain is UNDEFINED or plain is ERROR:
        return "<un/>" if plain is UNDEFINED else "<er/>"
    if isinstance(plain, bool):
        return '<b v="t"/>' if plain else '<b v="f"/>'
    if isinstance(plain, str):
        return _element("s", escape(plain).replace('\\"', '"'))
    if isinstance(plain, (tuple, list)):
        return f"<l>{''.join([to_xml(part) for part in plain])}</l>"
    if isinstance(plain, Ad):
        attributes = [f"<a n={_xml_name(name)}>{to_xml(part)}</a>" for name, part in plain.items()]
        return f"<c>{''.join(attributes)}</c>"
    if isinstance(plain, (AbsTime, RelTime)):
        return _element("at" if isinstance(plain, AbsTime) else "rt", time_text(plain))
    tag = "i" if isinstance(plain, int) else "r" if isinstance(plain, float) and math.isfinite(plain) else "e"
    return _element(tag, write_value(plain, Style.SCIENTIFIC))


def _opened(item: Expr | Value) -> Expr | Value | list[Expr]:
    """Literals, lists and ads are written as data, even where their parts are expressions."""
    if not isinstance(item, Expr):
        return item
    if item.constant is not None:
        return item.constant
    if isinstance(item.root, tree.List):
        return [Expr(part) for part in item.root.parts]
    if isinstance(item.root, tree.Record):
        return Ad(dict(zip(item.root.names, map(Expr, item.root.parts), strict=True)))
    return item


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{_xml_text(text)}</{tag}>"


def _xml_name(name: str) -> str:
    return '"' + _xml_text(escape(name, "'")).replace('"', "&quot;") + '"'


def _xml_text(text: str) -> str:
    return (text if text.isascii() else text.translate(_NOT_IN_XML)).translate(_ENTITIES)
