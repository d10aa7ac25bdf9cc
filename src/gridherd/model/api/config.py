"""What the `/v1/config` routes take and return."""

from enum import StrEnum
from typing import Any

from gridherd.model.api.operations import Answer, Body


class ConfigText(Answer, frozen=True):
    text: str


class TomlFile(Body, frozen=True):
    # Only for messages.
    path: str
    text: str
    dry_run: bool = False


class GridEngineDump(Body, frozen=True):
    # The text of each, by its path.
    files: dict[str, str]
    dry_run: bool = False


class Action(StrEnum):
    ADD = "add"
    CHANGE = "change"
    REMOVE = "remove"


class TableChange(Answer, frozen=True):
    # As in its TOML header.
    table: str
    action: Action
    # The keys that differ. Of a new table, those that do not have their defaults.
    before: dict[str, Any]
    after: dict[str, Any]


class NotHonoured(Answer, frozen=True):
    path: str
    line: int
    reason: str


class ConfigReport(Answer, frozen=True):
    changes: list[TableChange]
    not_honoured: list[NotHonoured]
    notes: list[str]
    dry_run: bool
