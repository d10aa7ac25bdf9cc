"""The shape of each record that is stored, or that daemons of different versions exchange."""

import re
from typing import Any

import msgspec
from msgspec import inspect

from gridherd.cli.dagman.journal import Start
from gridherd.dialects.htcondor.dag.run import Fact
from gridherd.execd.charge import Charge
from gridherd.execd.records import ShepherdRecord
from gridherd.host.flights import Progress as RoutedProgress
from gridherd.model.api.operations import Committed
from gridherd.model.attempts import Attempt, PastAttempt
from gridherd.model.changes import PastUsage
from gridherd.model.codec import encode
from gridherd.model.condor.events import Posting
from gridherd.model.condor.procs import Proc
from gridherd.model.courses import Course
from gridherd.model.hosts import KnownHost, Message
from gridherd.model.jobs import Intervention, Progress, Submission
from gridherd.model.journal import Entry
from gridherd.model.settings import AnySetting
from gridherd.model.tokens import Token
from gridherd.routes.store import Memory, StoredBatch
from gridherd.spool.location import Server
from gridherd.wire.contact import Contact
from gridherd.wire.listening import Listening
from gridherd.wire.locks import Holder
from gridherd.wire.plan import Plan
from gridherd.wire.system import System

# What the column `record` holds in each table.
IN_SPOOL: dict[str, Any] = {
    "courses": Course,
    "grid_events": Entry,
    "history": PastAttempt,
    "hosts": KnownHost,
    "interventions": Intervention,
    "jobs": Submission,
    "journal": list[Entry],
    "outbox": Posting,
    "procs": Proc,
    "progress": Progress,
    "receipts": Committed,
    "running": Attempt,
    "settings": AnySetting,
    "tokens": Token,
    "usage": PastUsage,
}
JSON_FILES = Contact, Holder, Listening, Plan, Server, System
_ELSEWHERE = *JSON_FILES, Start, Fact, Charge, ShepherdRecord, Memory, StoredBatch, RoutedProgress


def describe():
    """A default counts, as it is left out of what is stored. So does the order of an array's items."""
    found = {}
    for root in inspect.multi_type_info([*IN_SPOOL.values(), *_ELSEWHERE, *Message.__subclasses__()]):
        _collect(root, found)
    return "".join(sorted(map(_described, found.values())))


def field_text(field):
    if field.required:
        return f"{field.encode_name}: {_type_text(field.type)}"
    default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    return f"{field.encode_name}: {_type_text(field.type)} = {encode(default)}"


def _parts(kind):
    single = (getattr(kind, name, None) for name in ("type", "item_type", "key_type", "value_type"))
    return [*filter(None, single), *getattr(kind, "types", ()), *getattr(kind, "item_types", ())]


def _collect(kind, found):
    if hasattr(kind, "cls"):
        if kind.cls in found:
            return
        found[kind.cls] = kind
    for part in (*_parts(kind), *(field.type for field in getattr(kind, "fields", ()))):
        _collect(part, found)


def _described(kind):
    if isinstance(kind, inspect.EnumType):
        heading, lines = "", sorted(repr(member.value) for member in kind.cls)
    else:
        is_array = isinstance(kind, inspect.NamedTupleType) or getattr(kind, "array_like", False)
        tagged = f", with {kind.tag_field} = {kind.tag}" if getattr(kind, "tag", None) else ""
        heading, lines = ", an array" * is_array + tagged, [*map(field_text, kind.fields)]
        lines = lines if is_array else sorted(lines)
    return f"{kind.cls.__name__}{heading}\n" + "".join(f"    {line}\n" for line in lines)


def _type_text(kind):
    parts = list(map(_type_text, _parts(kind)))
    if hasattr(kind, "cls"):
        return kind.cls.__name__
    if isinstance(kind, inspect.Metadata | inspect.UnionType):
        return " | ".join(sorted(parts))
    name = re.sub("Type$", "", type(kind).__name__).lower()
    return f"{name}[{', '.join(parts)}]" if parts else name
