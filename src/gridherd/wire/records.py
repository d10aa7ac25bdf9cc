"""The small JSON files of a cluster's directory. They have no version, so each new field needs a default."""

from __future__ import annotations

import json
from dataclasses import fields

TYPE_CHECKING = False  # Spares commands and shepherds the import of `typing`.
if TYPE_CHECKING:
    from typing import TypeVar

    from _typeshed import DataclassInstance

    R = TypeVar("R", bound=DataclassInstance)


def parse_record(kind: type[R], text: bytes) -> R:
    """Keys that a later version has added are skipped. Raises ValueError if the text is no such record."""
    if not isinstance(found := json.loads(text), dict):
        raise ValueError("it is not a JSON object")
    try:
        return kind(**{each.name: found[each.name] for each in fields(kind) if each.name in found})
    except TypeError:
        raise ValueError("a key is missing") from None
