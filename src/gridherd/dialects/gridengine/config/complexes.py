"""The table of `qconf -sc`."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec.structs import replace

from gridherd.dialects.gridengine.config.forms import Attribute, Form, Inert
from gridherd.dialects.gridengine.config.values import (
    NONE,
    TEXT,
    BadFile,
    ValueKind,
    is_none,
    logical_lines,
    member_of,
    one_of,
)
from gridherd.dialects.gridengine.script import Place
from gridherd.model.resources import BUILT_IN, MEMORY_SPELLINGS
from gridherd.model.settings import Consumed, Requestable, Resource, ValueType

_WIDTHS = 19, 10, 9, 7, 11, 10, 8, 0
_ABBREVIATIONS = {"Y": "YES", "N": "NO", "F": "FORCED", "J": "JOB", "H": "HOST", "TRUE": "YES", "FALSE": "NO"}


def _abbreviated(choices: type[StrEnum]) -> ValueKind:
    return ValueKind(lambda text: member_of(choices).parse(_ABBREVIATIONS.get(text.upper(), text)))


COMPLEX = Form(
    Resource,
    "name",
    0,
    {
        "shortcut": Attribute(TEXT),
        "type": Attribute(member_of(ValueType)),
        "relop": Attribute(one_of("==", "!=", "<", "<=", ">", ">=", "EXCL"), "relation"),
        "requestable": Attribute(_abbreviated(Requestable)),
        "consumable": Attribute(_abbreviated(Consumed), "consumed"),
        "default": Attribute(ValueKind(lambda text: NONE if is_none(text) else text)),
        "urgency": Inert("0"),
    },
)
_COLUMNS = ["name", *COMPLEX.attributes]


def show_resources(resources: Iterable[Resource]) -> str:
    rows = [_row(COMPLEX.texts(r).values()) for r in sorted(resources, key=lambda resource: resource.name)]
    header = _row(["#name", *_COLUMNS[1:]])
    ending = "# >#< starts a comment but comments are not saved across edits --------"
    return "\n".join([header + " ", "#" + "-" * len(header), *rows, ending, ""])


def read_resources(text: str, path: str) -> list[Resource]:
    return [resource for _, resource in read_placed_resources(text, path)]


def read_placed_resources(text: str, path: str) -> list[tuple[Place, Resource]]:
    """A later line for a name replaces an earlier one, so that lines can be added to what `-sc` prints."""
    found: dict[str, tuple[Place, Resource]] = {}
    for place, line in logical_lines(text, path):
        try:
            resource = _resource(line.split())
        except ValueError as error:
            raise BadFile(f"{error} ({place})") from None
        found[resource.name] = place, resource
    owners = {name: name for name in found}
    for place, resource in found.values():
        if owners.setdefault(resource.shortcut, resource.name) != resource.name:
            raise BadFile(f'"{resource.shortcut}" is the name or shortcut of two complexes ({place})')
    if not found:
        raise BadFile(f"there is no complex in {path}")
    return list(found.values())


def with_memory_consumed(resource: Resource) -> Resource:
    """Memory is consumed whatever a file says. Clients look for exactly one name that is marked so."""
    if resource.name in MEMORY_SPELLINGS and resource.consumed in (Consumed.NEVER, Consumed.PER_SLOT):
        return replace(resource, consumed=BUILT_IN[resource.name].consumed)
    return resource


def _resource(words: list[str]) -> Resource:
    if len(words) != len(_COLUMNS):
        raise ValueError(f"a complex has the {len(_COLUMNS)} columns {' '.join(_COLUMNS)}")
    resource = COMPLEX.build(dict(zip(_COLUMNS, words, strict=True)))
    assert isinstance(resource, Resource)
    return with_memory_consumed(resource)


def _row(cells: Iterable[str]) -> str:
    return " ".join(f"{cell:{width}}" if width else cell for cell, width in zip(cells, _WIDTHS, strict=True))
