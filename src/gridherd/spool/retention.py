"""Forgetting jobs that ended long ago. Commits share the spool's one thread, so each step is small.

The journal, receipts, tokens and the outbox clear themselves. `masters` stays, at one row for each start,
since a host that has been away for any time must still be known.
"""

from collections.abc import Callable
from typing import NamedTuple

from gridherd.model.codec import decode
from gridherd.model.jobs import Submission
from gridherd.spool.store import Spool

JOBS_SEARCHED = 100
ROWS_DELETED = 1000
# A job may have any number of rows in these.
_LONG_TABLES = "history", "procs", "interventions", "grid_events"
_EXPIRED = """
    SELECT id, jobs.record FROM progress JOIN jobs ON id = progress.job
    WHERE progress.job = ANY(?) AND finished AND progress.ended_at < ?
    AND NOT EXISTS (SELECT 1 FROM running WHERE job = jobs.id)
    AND NOT EXISTS (SELECT 1 FROM procs WHERE job = jobs.id AND NOT in_history)
    AND NOT EXISTS (SELECT 1 FROM courses WHERE job = jobs.id AND NOT expired)
    AND NOT EXISTS (
        SELECT 1 FROM history WHERE job = jobs.id AND position > (SELECT written FROM usage_mark)
    )
    -- The next positions follow from these rows', and cursors and usage records' names rely on them.
    AND id NOT IN (SELECT job FROM history WHERE position = (SELECT max(position) FROM history))
    AND id NOT IN (SELECT job FROM procs WHERE position = (SELECT max(position) FROM procs))
"""


class Step(NamedTuple):
    forgotten: list[int]
    # The job to go on after, or None at the end.
    after: int | None


def prune(spool: Spool, after: int, ended_before: float, is_needed: Callable[[Submission], bool]) -> Step:
    rows = spool.fetch("SELECT job FROM progress WHERE job > ? ORDER BY job LIMIT ?", [after, JOBS_SEARCHED])
    if not (window := [job for (job,) in rows]):
        return Step([], None)
    expired = spool.fetch(_EXPIRED, [window, ended_before])
    if not (jobs := [id for id, record in expired if not is_needed(decode(record, Submission))]):
        return Step([], window[-1])
    for table in _LONG_TABLES:
        some = f"SELECT position FROM {table} WHERE job = ANY(?) LIMIT {ROWS_DELETED}"
        if len(positions := [position for (position,) in spool.fetch(some, [jobs])]) == ROWS_DELETED:
            spool.commit([(f"DELETE FROM {table} WHERE position = ANY(?)", [[positions]])])
            return Step([], after)
    keys = dict.fromkeys((*_LONG_TABLES, "courses", "progress"), "job") | {"jobs": "id"}
    spool.commit([(f"DELETE FROM {table} WHERE {key} = ANY(?)", [[jobs]]) for table, key in keys.items()])
    return Step(jobs, window[-1])
