"""The table of `qconf -sc`."""

from collections.abc import Iterable

from gridherd.dialects.gridengine.config.values import BadFile, is_none, logical_lines, member_of, one_of
from gridherd.model.resources import BUILT_IN, MEMORY_SPELLINGS
from gridherd.model.settings import Consumed, Requestable, Resource, ValueType

_COLUMNS = "name shortcut type relop requestable consumable default urgency".split()
_WIDTHS = 19, 10, 9, 7, 11, 10, 8, 0
_ABBREVIATIONS = {"Y": "YES", "N": "NO", "F": "FORCED", "J": "JOB", "H": "HOST"}


def show_resources(resources: Iterable[Resource]) -> str:
    rows = [
        _row(
            (
                r.name,
                r.shortcut,
                r.type,
                r.relation,
                r.requestable,
                r.consumed,
                r.default,
                r.inert.get("urgency", "0"),
            )
        )
        for r in sorted(resources, key=lambda resource: resource.name)
    ]
    header = _row(["#name", *_COLUMNS[1:]])
    ending = "# >#< starts a comment but comments are not saved across edits --------"
    return "\n".join([header + " ", "#" + "-" * len(header), *rows, ending, ""])


def read_resources(text: str, path: str) -> list[Resource]:
    """A later line for a name replaces an earlier one, so that lines can be added to what `-sc` prints."""
    resources: dict[str, Resource] = {}
    for place, line in logical_lines(text, path):
        try:
            resource = _resource(line.split())
        except ValueError as error:
            raise BadFile(f"{error} ({place})") from None
        resources[resource.name] = resource
    owners = {name: name for name in resources}
    for resource in resources.values():
        if owners.setdefault(resource.shortcut, resource.name) != resource.name:
            raise BadFile(f'"{resource.shortcut}" is the name or shortcut of two complexes ({path})')
    if not resources:
        raise BadFile(f"there is no complex in {path}")
    return list(resources.values())


def _resource(words: list[str]) -> Resource:
    if len(words) != len(_COLUMNS):
        raise ValueError(f"a complex has the {len(_COLUMNS)} columns {' '.join(_COLUMNS)}")
    name, shortcut, kind, relation, requestable, consumed, default, urgency = words
    scope = member_of(Consumed).parse(_ABBREVIATIONS.get(consumed.upper(), consumed))
    # Memory is consumed whatever a file says. Clients look for exactly one name that is marked so.
    if name in MEMORY_SPELLINGS and scope in (Consumed.NEVER, Consumed.PER_SLOT):
        scope = BUILT_IN[name].consumed
    return Resource(
        name,
        {} if urgency == "0" else {"urgency": urgency},
        shortcut,
        member_of(ValueType).parse(kind),
        one_of("==", "!=", "<", "<=", ">", ">=", "EXCL").parse(relation),
        member_of(Requestable).parse(_ABBREVIATIONS.get(requestable.upper(), requestable)),
        scope,
        "NONE" if is_none(default) else default,
    )


def _row(cells: Iterable[str]) -> str:
    return " ".join(f"{cell:{width}}" if width else cell for cell, width in zip(cells, _WIDTHS, strict=True))
