"""Replies and faults. A reply is written in pieces, as an array may be as long as the queue."""

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gridherd.dialects.soap.reading import Fault
from gridherd.dialects.soap.schema import ENVELOPE, NAMESPACE, RECORDS, Code, Operation

_OPENING = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    f'<SOAP-ENV:Envelope xmlns:SOAP-ENV="{ENVELOPE}" xmlns:condor="{NAMESPACE}"><SOAP-ENV:Body>'
)
_CLOSING = "</SOAP-ENV:Body></SOAP-ENV:Envelope>\n"
# A parser would read a bare carriage return as a line feed. XML cannot hold the others at all.
_SPECIAL = re.compile("[&<>\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


class Reply(NamedTuple):
    """A record is a tuple of its first fields, an array any iterable, and None is left out."""

    value: object = None
    message: str = ""
    code: Code = Code.SUCCESS


def write_reply(operation: Operation, reply: Reply) -> Iterator[str]:
    status = reply.code, reply.message or "Success"
    yield f"{_OPENING}<condor:{operation.name}Response>"
    response = status if operation.result == "Status" else (status, reply.value)
    yield from _element("response", operation.result, response)
    yield f"</condor:{operation.name}Response>{_CLOSING}"


def write_fault(fault: Fault) -> str:
    parts = f"<faultcode>SOAP-ENV:{fault.code}</faultcode><faultstring>{_text(fault)}</faultstring>"
    return f"{_OPENING}<SOAP-ENV:Fault>{parts}</SOAP-ENV:Fault>{_CLOSING}"


def _element(name: str, type: str, value: Any) -> Iterator[str]:
    if type not in RECORDS:
        yield f"<{name}>{_text(value)}</{name}>"
        return
    fields = RECORDS[type]
    yield f"<{name}>"
    parts = ((fields[0], item) for item in value) if fields[0].repeated else zip(fields, value, strict=False)
    for field, part in parts:
        if part is not None:
            yield from _element(field.name, field.type, part)
    yield f"</{name}>"


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return _SPECIAL.sub(lambda found: _REFERENCES.get(found[0], "\ufffd"), str(value))
