"""A request as its operation and plain values: a record is a dict, an array a list, and nil is None."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from gridherd.dialects.soap import schema
from gridherd.dialects.soap.schema import ENVELOPE, NAMESPACE, OPERATIONS, RECORDS, WORDS, Field, Operation

MOST_BYTES = 2**25
MOST_ELEMENTS = 50_000
MOST_DEPTH = 32
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_INT = re.compile(r"[+-]?[0-9]{1,20}")


class Fault(Exception):
    """The request is no call of an operation. `code` is one of SOAP 1.1's."""

    def __init__(self, reason: str, code: str = "Client") -> None:
        super().__init__(reason)
        self.code = code


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: Mapping[str, str]
    children: list["_Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tag.rpartition("}")[2]

    def says(self, attribute: str) -> bool:
        return _BOOLEANS.get(self.attributes.get(attribute, ""), False)


class _Builder:
    """The parser's target. It stops at a DTD before any of that is read, and at a limit as it is passed."""

    def __init__(self) -> None:
        self._open = [_Element("", {})]
        self._count = 0

    def doctype(self, *_: str | None) -> None:
        raise Fault("a SOAP message may not have a DOCTYPE")

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._count += 1
        if self._count > MOST_ELEMENTS or len(self._open) > MOST_DEPTH:
            raise Fault(f"a request may have {MOST_ELEMENTS:,} elements, nested {MOST_DEPTH} deep")
        self._open[-1].children.append(element := _Element(tag, attributes))
        self._open.append(element)

    def data(self, text: str) -> None:
        self._open[-1].pieces.append(text)

    def end(self, tag: str) -> None:
        self._open.pop()

    def close(self) -> list[_Element]:
        return self._open[0].children


def read_request(data: bytes, charset: str | None = None) -> tuple[Operation, dict[str, Any]]:
    """Raises `Fault`."""
    envelope = _parsed(data, charset)
    if envelope.tag != f"{{{ENVELOPE}}}Envelope":
        code = "VersionMismatch" if envelope.name == "Envelope" else "Client"
        raise Fault("the request is not a SOAP 1.1 envelope", code)
    parts = {part.tag: part.children for part in envelope.children}
    for header in parts.get(f"{{{ENVELOPE}}}Header", ()):
        if header.says(f"{{{ENVELOPE}}}mustUnderstand"):
            raise Fault(f"the header {header.name} is not supported", "MustUnderstand")
    if len(calls := parts.get(f"{{{ENVELOPE}}}Body", [])) != 1:
        raise Fault("the Body must hold one element, named after the operation")
    call = calls[0]
    if call.name not in OPERATIONS or call.tag != f"{{{NAMESPACE}}}{call.name}":
        raise Fault(f"{call.tag} is no operation of {NAMESPACE}")
    return OPERATIONS[call.name], _record(call, OPERATIONS[call.name].arguments, call.name)


def _parsed(data: bytes, charset: str | None) -> _Element:
    target: Any = _Builder()
    try:
        parser = etree.XMLParser(
            target=target, encoding=charset, resolve_entities=False, load_dtd=False, no_network=True
        )
        roots: Any = etree.fromstring(data, parser)
    except (etree.XMLSyntaxError, LookupError, ValueError) as error:
        raise Fault(f"the request is not XML: {error}") from None
    root: _Element = roots[0]
    return root


def _record(element: _Element, fields: Iterable[Field], path: str) -> dict[str, Any]:
    found: dict[str, list[_Element]] = {}
    for child in element.children:
        found.setdefault(child.name, []).append(child)
    record = {}
    for wanted in fields:
        place = f"{path}/{wanted.name}"
        given = [child for child in found.pop(wanted.name, ()) if not child.says(_NIL)]
        if not (given or wanted.optional):
            raise Fault(f"{place} is missing")
        if len(given) > 1 and not wanted.repeated:
            raise Fault(f"{place} is given more than once")
        values = [_value(child, wanted.type, place) for child in given]
        record[wanted.name] = values if wanted.repeated else next(iter(values), None)
    if found:
        raise Fault(f"{path} has no part named {next(iter(found))}")
    return record


def _value(element: _Element, type: str, path: str) -> Any:
    text = "".join(element.pieces)
    if type in RECORDS:
        if text.strip():
            raise Fault(f"{path} must hold elements, not text")
        record = _record(element, RECORDS[type], path)
        return record.get("item", record)
    if element.children:
        raise Fault(f"{path} must hold text, not elements")
    try:
        return text if type == schema.STRING else _simple(text.strip(), type)
    except ValueError as error:
        raise Fault(f"{path} must be {error}") from None


def _simple(text: str, type: str) -> int | str | bytes:
    if type == schema.BYTES:
        try:
            return base64.b64decode(text.encode().translate(None, b" \t\r\n"), validate=True)
        except ValueError:
            raise ValueError("in base64") from None
    if type == schema.INT:
        if not (_INT.fullmatch(text) and -(2**31) <= int(text) < 2**31):
            raise ValueError("an integer of 32 bits")
        return int(text)
    if text not in (words := _BOOLEANS if type == schema.BOOLEAN else WORDS[type]):
        raise ValueError(f"one of {', '.join(words)}")
    return _BOOLEANS.get(text, text)
