"""The journal's entries, numbered from 1. One row holds a commit's, under the number of its last."""

from collections.abc import Sequence
from typing import NamedTuple

from gridherd.model.codec import decode, encode_finite
from gridherd.model.journal import ENTRIES_KEPT, Entry
from gridherd.spool.database import Batch, Fetch

ENTRIES_A_ROW = 250
_LAST = "(SELECT coalesce(max(position), 0) FROM journal)"


class Extent(NamedTuple):
    """Entries can be read after any position from `start` to `end`."""

    cluster: str
    start: int
    end: int


def journal_batch(entries: Sequence[Entry]) -> Batch:
    rows = [entries[at : at + ENTRIES_A_ROW] for at in range(0, len(entries), ENTRIES_A_ROW)]
    return [
        (
            f"INSERT INTO journal VALUES ({_LAST} + ?1, ?1, ?2)",
            [(len(row), encode_finite(row)) for row in rows],
        ),
        # In steps, so that few commits write the table's oldest page too.
        (
            f"DELETE FROM journal WHERE position <= ({_LAST} - ?) / 1000 * 1000",
            [(ENTRIES_KEPT,)] * bool(rows),
        ),
    ]


class Journal:
    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch

    def extent(self) -> Extent:
        start = "coalesce((SELECT position - count FROM journal ORDER BY position LIMIT 1), 0)"
        return Extent(*self._fetch(f"SELECT id, {start}, {_LAST} FROM cluster", [])[0])

    def after(self, position: int, most: int) -> list[Entry]:
        """The position must be within the extent."""
        rows = self._fetch(
            "SELECT position - count, record FROM journal"
            " WHERE position > ? AND position < ? ORDER BY position",
            [position, position + most + ENTRIES_A_ROW],
        )
        entries = [entry for _, record in rows for entry in decode(record, list[Entry])]
        return entries[position - rows[0][0] :][:most] if rows else []
