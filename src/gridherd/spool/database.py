"""What the spool asks of a database.

Statements are in the SQL that SQLite and PostgreSQL share, with `?` or `?1` for parameters. Each driver
translates the two things for which they share none: `= ANY(?)` with a list, and `GLOB ?` with a `Glob`.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Batch = list[tuple[str, Sequence[Sequence[object]]]]
Fetch = Callable[[str, Sequence[object]], list[Any]]


class UnusableSpool(Exception):
    pass


class Deposed(UnusableSpool):
    """Another master may be serving, so this one must do nothing more."""


class CommitFailed(Exception):
    """The change may or may not be on the disk. Only `reload` can tell."""


class Database(Protocol):
    # For people. It holds no password.
    name: str

    def fetch(self, query: str, values: Sequence[object] = ()) -> list[Any]: ...

    def change(self, statement: str, rows: Sequence[Sequence[object]]) -> None: ...

    def fill(self, table: str, rows: Iterable[Sequence[object]]) -> None: ...

    def transaction(self) -> AbstractContextManager[None]:
        """Synced once it has ended. Raises `CommitFailed`."""

    def locked_epoch(self) -> int:
        """Nobody else can change it until the transaction ends."""

    def migrate(self, steps: Sequence[str]) -> None:
        """Bring the tables up to date, in one transaction, or leave them untouched."""

    def snapshot(self, path: str) -> None:
        """Copy one moment's state into a new SQLite file. Any thread may call it, and commits go on."""

    def has_masters(self) -> bool:
        """Whether any other process serves from it, or waits to."""

    def make_room(self) -> None:
        """After a failed commit."""

    def reconnect(self) -> None: ...

    def close(self) -> None: ...


def next_position(table: str) -> str:
    """Pruning leaves a table's last row, so none is used twice. A sequence would leave gaps."""
    return f"(SELECT coalesce(max(position), 0) + 1 FROM {table})"


def upsert(table: str, values: str, key: str, *columns: str) -> str:
    changed = ", ".join(f"{column} = excluded.{column}" for column in columns)
    return f"INSERT INTO {table} VALUES ({values}) ON CONFLICT ({key}) DO UPDATE SET {changed}"
