"""Reading runs from the history, and how far the usage records have got in it.

The SQL is standard. Commits share the spool's one thread, so a call looks at a bounded range of positions.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gridherd.model.api.series import Spell
from gridherd.model.api.usage import RunsWanted, accounting_group
from gridherd.model.attempts import PastAttempt
from gridherd.model.codec import decode
from gridherd.model.jobs import Submission
from gridherd.model.settings import GLOBAL, Edits, SitePolicy
from gridherd.spool.database import Batch, Fetch
from gridherd.spool.text import storable

ROWS_SEARCHED = 5000
RUNS_READ = 500
SPELLS_SEARCHED = 2000
_LAST = "SELECT coalesce(max(position), 0) FROM history"

# By user and group: jobs, runs, successful runs, and wall, slot and CPU seconds.
Sums = list[tuple[str, str, Sequence[float]]]


class Mark(NamedTuple):
    """Positions in the history. Those after `written` and up to `staged` have hidden files in `directory`."""

    written: int
    staged: int
    directory: str = ""


class Runs(NamedTuple):
    """As stored, so that decoding does not hold up the spool's thread."""

    attempts: list[tuple[int, int, str]]
    jobs: dict[int, str]

    def decoded(self) -> Iterator[tuple[int, Submission, PastAttempt]]:
        jobs = {id: decode(record, Submission) for id, record in self.jobs.items()}
        return ((position, jobs[id], decode(record, PastAttempt)) for position, id, record in self.attempts)


def marking_batch(edits: Edits) -> Batch:
    """Records begin and end in the commit that sets or unsets their directory."""
    if (SitePolicy, GLOBAL) not in edits:
        return []
    if isinstance(site := edits[SitePolicy, GLOBAL], SitePolicy) and site.usage_records:
        absent = "NOT EXISTS (SELECT 1 FROM usage_mark)"
        return [(f"INSERT INTO usage_mark SELECT ({_LAST}), ({_LAST}), '' WHERE {absent}", [()])]
    return [("DELETE FROM usage_mark", [()])]


def moving_batch(old: Mark, new: Mark) -> Batch:
    """It does nothing if the records were turned off meanwhile."""
    update = "UPDATE usage_mark SET written = ?, staged = ?, directory = ? WHERE written = ? AND staged = ?"
    return [(update, [(*new, old.written, old.staged)])]


class Usage:
    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch

    def cluster_id(self) -> str:
        return str(self._fetch("SELECT id FROM cluster", [])[0][0])

    def mark(self) -> Mark | None:
        return next(
            map(Mark._make, self._fetch("SELECT written, staged, directory FROM usage_mark", [])), None
        )

    def backlog(self) -> tuple[int, float | None]:
        """How many attempts the records are behind, and when the first of them ended."""
        written = mark.written if (mark := self.mark()) else self.last()
        query = "SELECT ended_at FROM history WHERE position > ? ORDER BY position LIMIT 1"
        return self.last() - written, next((at for (at,) in self._fetch(query, [written])), None)

    def last(self) -> int:
        return int(self._fetch(_LAST, [])[0][0])

    def sums(self, wanted: RunsWanted, last: int, after: int) -> tuple[Sums, int | None]:
        end = min(after + ROWS_SEARCHED, last)
        condition, values = _chosen(wanted, after, end)
        rows = self._fetch(
            "SELECT owner, account, project, sum(CASE WHEN run = 1 THEN 1 ELSE 0 END), count(*),"
            " count(*) FILTER (WHERE succeeded), sum(wall_s), sum(wall_s * slots), sum(user_s + system_s)"
            f" FROM history WHERE {condition} GROUP BY owner, account, project",
            values,
        )
        sums: Sums = [(row[0], accounting_group(*row[:3]), row[3:]) for row in rows]
        return [found for found in sums if wanted.group in (None, found[1])], end if end < last else None

    def runs(self, wanted: RunsWanted, last: int, after: int) -> tuple[Runs, int | None]:
        end = min(after + ROWS_SEARCHED, last)
        condition, values = _chosen(wanted, after, end)
        rows = self._fetch(
            f"SELECT position, job, record, owner, account, project FROM history WHERE {condition}"
            f" ORDER BY position LIMIT {RUNS_READ}",
            values,
        )
        if len(rows) == RUNS_READ:
            end = rows[-1][0]
        attempts = [row[:3] for row in rows if wanted.group in (None, accounting_group(*row[3:]))]
        ids = list({id for _, id, _ in attempts})
        query = f"SELECT id, record FROM jobs WHERE id IN ({', '.join('?' * len(ids))})"
        return Runs(attempts, dict(self._fetch(query, ids)) if ids else {}), end if end < last else None

    def spells(self, since: float, last: int, after: int) -> tuple[list[Spell], int]:
        """Of the next runs, those that ended at `since` or later, and the position to go on after."""
        end = min(after + SPELLS_SEARCHED, last)
        condition, values = _chosen(RunsWanted(since=int(since)), after, end)
        columns = "owner, account, project, slots, run, submitted_at, started_at, ended_at"
        return self._fetch(f"SELECT {columns} FROM history WHERE {condition}", values), end


def _chosen(wanted: RunsWanted, after: int, end: int) -> tuple[str, list[object]]:
    condition = "position > ? AND position <= ? AND run > 0 AND ended_at >= ? AND ended_at < ?"
    values: list[object] = [after, end, wanted.since, wanted.until]
    if wanted.user is None:
        return condition, values
    return f"{condition} AND owner = ?", [*values, storable(wanted.user)]
