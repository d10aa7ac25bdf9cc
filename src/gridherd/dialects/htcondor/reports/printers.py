"""Ways to print a list of ads. Each ad becomes a row of cells, and rows become text as they come."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Generic, NamedTuple, TypeVar

from gridherd.classad import Expr, Value, to_json, to_xml, unparse
from gridherd.dialects.gridengine.text import xml_attribute
from gridherd.dialects.htcondor.reports.cells import Cell, Listed

A = TypeVar("A", bound=Listed)
Row = list[str]

XML_HEAD = '<?xml version="1.0"?>\n<!DOCTYPE classads SYSTEM "classads.dtd">\n<classads>\n'

_to_json = json.JSONEncoder(ensure_ascii=False).encode
_to_indented_json = json.JSONEncoder(ensure_ascii=False, indent=2).encode
# HTCondor's readers tell an expression from a string by escapes before these two slashes.
_EXPRESSION = re.compile(r'(?<!\\)"/(Expr\((?:[^"\\]|\\.)*\))/"')


class Printer(ABC, Generic[A]):
    @abstractmethod
    def cells(self, ad: A) -> Sequence[Callable[[A], str]]: ...

    @abstractmethod
    def text(self, rows: Sequence[Row]) -> str:
        """It is called at least once. The first rows set the widths of columns."""

    def end(self) -> str:
        return ""


class Separators(NamedTuple):
    before: str = ""
    between: str = " "
    after: str = "\n"


SPACED = Separators()


class Lines(Printer[A]):
    def __init__(self, cells: Sequence[Callable[[A], str]], separators: Separators) -> None:
        self._cells = cells
        self._separators = separators

    def cells(self, ad: A) -> Sequence[Callable[[A], str]]:
        return self._cells

    def text(self, rows: Sequence[Row]) -> str:
        before, between, after = self._separators
        return "".join([before + between.join(row) + after for row in rows])


class Column(NamedTuple):
    title: str
    # The least width. As in `printf`, a negative one aligns to the left.
    width: int = -1


class Table(Lines[A]):
    def __init__(
        self,
        columns: Sequence[tuple[Column, Callable[[A], str]]],
        separators: Separators = SPACED,
        *,
        under_titles: str = "",
        cut_at: int | None = None,
    ) -> None:
        super().__init__([cell for _, cell in columns], separators)
        self._columns = [column for column, _ in columns]
        self._under_titles = under_titles
        self._cut_at = cut_at
        self._pattern: str | None = None

    def text(self, rows: Sequence[Row]) -> str:
        if self._pattern is not None:
            return self._lines(self._pattern, rows)
        self._pattern = pattern_for(self._columns, rows, self._separators.between)
        titles = [column.title for column in self._columns]
        return self._lines(self._pattern, [titles]) + self._under_titles + self.text(rows)

    def _lines(self, pattern: str, rows: Sequence[Row]) -> str:
        (before, _, after), cut_at = self._separators, self._cut_at
        return "".join([before + (pattern % tuple(row))[:cut_at] + after for row in rows])


def pattern_for(columns: Sequence[Column], rows: Sequence[Row], between: str = " ") -> str:
    """A `%` format in which the titles and these rows line up."""
    widths = [
        max(abs(width), len(title), *(len(row[place]) for row in rows)) * (-1 if width < 0 else 1)
        for place, (title, width) in enumerate(columns)
    ]
    if widths[-1] < 0:
        widths[-1] = 1
    return between.join(f"%{width}s" for width in widths)


class Form(NamedTuple):
    """A way to write whole ads."""

    attribute: Callable[[str, Expr | Value], str]
    between_attributes: str
    # A `%` format.
    ad: str
    head: str = ""
    between_ads: str = ""
    tail: str = ""


def _json_attribute(name: str, value: Expr | Value, *, indented: bool = False) -> str:
    return f"{_to_json(name)}: {_json_value(value, indented)}"


def _json_value(value: Expr | Value, indented: bool) -> str:
    data = to_json(value)
    if type(data) is int:
        return str(data)
    if isinstance(value.constant if isinstance(value, Expr) else value, str):
        return _to_json(data)
    has_lines = indented and isinstance(data, list | dict)
    text = _to_indented_json(data).replace("\n", "\n  ") if has_lines else _to_json(data)
    return _EXPRESSION.sub(r'"\\/\1\\/"', text)


FORMS = {
    "long": Form(lambda name, value: f"{name} = {unparse(value, old=True)}\n", "", "%s\n"),
    "json": Form(partial(_json_attribute, indented=True), ",\n  ", "{\n  %s\n}\n", "[\n", ",\n", "]\n"),
    "jsonl": Form(_json_attribute, ",", "{%s}\n"),
    "xml": Form(
        lambda name, value: f'    <a n="{xml_attribute(name)}">{to_xml(value)}</a>\n',
        "",
        "<c>\n%s</c>\n",
        XML_HEAD,
        tail="</classads>\n",
    ),
}


class WholeAds(Printer[A]):
    def __init__(self, form: Form, only: Sequence[str], *, silent_if_empty: bool) -> None:
        self._form = form
        self._only = {name.lower() for name in only}
        self._silent_if_empty = silent_if_empty
        self._has_begun = False
        self._cell = cache(self._cell_for)

    def cells(self, ad: A) -> Sequence[Cell]:
        names = [name for name in ad.names() if name.lower() in self._only] if self._only else ad.names()
        return [self._cell(name) for name in sorted(names, key=str.lower)]

    def text(self, rows: Sequence[Row]) -> str:
        if not rows:
            return ""
        form = self._form
        start = form.between_ads if self._has_begun else form.head
        self._has_begun = True
        ads = [form.ad % form.between_attributes.join(filter(None, row)) for row in rows]
        return start + form.between_ads.join(ads)

    def end(self) -> str:
        if self._has_begun:
            return self._form.tail
        return "" if self._silent_if_empty else self._form.head + self._form.tail

    def _cell_for(self, name: str) -> Cell:
        key, write = name.lower(), self._form.attribute
        return lambda ad: "" if (found := ad.get(key)) is None else write(name, found)
