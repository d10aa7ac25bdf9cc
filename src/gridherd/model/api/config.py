"""What the `/v1/config` routes take and return."""

from enum import StrEnum
from typing import Any

from gridherd.model.codec import Record


class TomlFile(Record, frozen=True):
    # Only for messages.
    path: str
    text: str
    dry_run: bool = False


class Dump(Record, frozen=True):
    # The text of each, by its path.
    files: dict[str, str]
    dry_run: bool = False


class Action(StrEnum):
    ADD = "add"
    CHANGE = "change"
    REMOVE = "remove"


class TableChange(Record, frozen=True):
    # As in its TOML header.
    table: str
    action: Action
    # The keys that differ. Of a new table, those that do not have their defaults.
    before: dict[str, Any]
    after: dict[str, Any]


class NotHonoured(Record, frozen=True):
    path: str
    line: int
    reason: str


class ConfigReport(Record, frozen=True):
    changes: list[TableChange]
    not_honoured: list[NotHonoured]
    notes: list[str]
    dry_run: bool
