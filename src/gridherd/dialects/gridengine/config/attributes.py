"""Changing one attribute: `qconf -aattr`, `-mattr`, `-dattr` and `-rattr`, and `-purge`."""

from typing import Any

from gridherd.dialects.gridengine.config.forms import Attribute, Form, by_place, join_places, varies_by_host
from gridherd.dialects.gridengine.config.values import NONE, PAIRS, TEXT, ValueKind
from gridherd.model.settings import Queue

_SUBORDINATES = ValueKind(
    PAIRS.parse,
    lambda pairs: " ".join(f"{queue}={slots}" if slots else queue for queue, slots in pairs.items()) or NONE,
)


def edit_attribute(
    form: Form, texts: dict[str, str], action: str, name: str, value: str, place: str, called: str
) -> list[str]:
    """Change `texts`, and return remarks on the object that is `called` so. Raises ValueError.

    `place` is the host or group of a queue, or empty.
    """
    notes: list[str] = []
    form.check(name, value)
    if name == form.name_attribute:
        raise ValueError(f'"{name}" is the name, and cannot be changed')
    attribute = form.attributes[name]
    kind = attribute.kind if isinstance(attribute, Attribute) else TEXT
    by_host = varies_by_host(form.kind, name) or (form.kind is Queue and kind is TEXT and name != "hostlist")
    if place and not by_host:
        raise ValueError(f'"{name}" cannot differ from host to host')
    current = by_place(texts.get(name, "")) if by_host else {"": texts.get(name, "")}
    given = by_place(value) if by_host and not place else {place: value}
    for where, text in given.items():
        if name == "subordinate_list":
            # The slotwise form is one value, and the other a list.
            kind = TEXT if "(" in text + current.get(where, "") else _SUBORDINATES
        change = kind.parse(text)
        if action != "r" and isinstance(change, tuple | dict):
            former = kind.parse(current.get(where, ""))
            current[where] = kind.show(_merged(former, change, action, f'"{name}" of "{called}"', notes))
        elif action != "d":
            current[where] = text
        elif not where or current.pop(where, None) is None:
            raise ValueError(f'"{name}" is no list, so only a host\'s own value can be deleted from it')
    texts[name] = join_places(current)
    return notes


def purge(texts: dict[str, str], names: list[str], place: str) -> None:
    """Remove a host's or group's own values from a queue."""
    for name in names:
        if name != "*" and name not in texts:
            raise ValueError(f'unknown attribute name "{name}"')
    for name in texts if "*" in names else names:
        texts[name] = join_places(
            {where: text for where, text in by_place(texts[name]).items() if where != place}
        )


def _merged(former: Any, change: Any, action: str, label: str, notes: list[str]) -> Any:
    items, given = (
        value if isinstance(value, dict) else dict.fromkeys(value, "") for value in (former, change)
    )
    if action == "m" and given and not items:
        notes.append(f"{label} is empty - Adding new element(s).")
    elif action == "m":
        notes += [
            f'Unable to find "{item}" in {label} - Adding new element.' for item in given if item not in items
        ]
    for item, value in given.items():
        if action == "d" and items.pop(item, None) is None:
            notes.append(f'"{item}" does not exist in {label}')
        elif action == "a" and item in items:
            notes.append(f'No modification because "{item}" already exists in {label}')
        elif action != "d":
            items[item] = value
    return items if isinstance(former, dict) else tuple(items)
