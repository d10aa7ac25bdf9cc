"""The history as the timeline reads it: from the latest entry back, a little at a time."""

from typing import NamedTuple

from gridherd.spool.store import Spool

ROWS_SEARCHED = 1000


class Page(NamedTuple):
    # As stored, so that decoding does not hold up the spool's thread.
    records: list[str]
    # Of all the rows that it has searched.
    position: int
    earliest_end: float
    latest_end: float


def page_before(spool: Spool, position: int, since: float, until: float) -> Page | None:
    """The runs that reach into that time, among the rows before the position, latest first."""
    rows = "SELECT position, ended_at FROM history WHERE position < ? ORDER BY position DESC LIMIT ?"
    ((first, earliest, latest),) = spool.fetch(
        f"SELECT min(position), min(ended_at), max(ended_at) FROM ({rows}) AS page", [position, ROWS_SEARCHED]
    )
    if first is None:
        return None
    found = spool.fetch(
        "SELECT record FROM history"
        " WHERE position >= ? AND position < ? AND run > 0 AND ended_at >= ? AND started_at <= ?"
        " ORDER BY position DESC",
        [first, position, since, until],
    )
    return Page([record for (record,) in found], first, earliest, latest)


def latest_starts(spool: Spool, count: int) -> list[float]:
    rows = spool.fetch("SELECT started_at FROM history ORDER BY position DESC LIMIT ?", [count])
    return [start for (start,) in rows]


def names_and_owners(spool: Spool, jobs: list[int]) -> list[tuple[int, str, str]]:
    return spool.fetch("SELECT id, name, owner FROM jobs WHERE id = ANY(?) ORDER BY id", [jobs])
