"""What the spool has on grid jobs."""

from gridherd.model.codec import decode
from gridherd.model.condor.procs import Proc
from gridherd.model.courses import Course
from gridherd.model.journal import Entry
from gridherd.spool.store import Spool


def course_of(spool: Spool, job: int) -> Course | None:
    rows = spool.fetch("SELECT record FROM courses WHERE job = ?", [job])
    return decode(rows[0][0], Course) if rows else None


def unexpired_courses(spool: Spool) -> list[Course]:
    return [decode(row[0], Course) for row in spool.fetch("SELECT record FROM courses WHERE NOT expired", [])]


def unlike_procs(spool: Spool, job: int) -> list[Proc]:
    rows = spool.fetch("SELECT DISTINCT record FROM procs WHERE job = ?", [job])
    return [decode(row[0], Proc) for row in rows]


def latest_events(spool: Spool, job: int, most: int) -> list[Entry]:
    """Oldest first."""
    rows = spool.fetch(
        "SELECT record FROM grid_events WHERE job = ? ORDER BY position DESC LIMIT ?", [job, most]
    )
    return [decode(row[0], Entry) for row in reversed(rows)]
