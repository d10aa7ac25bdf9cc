"""The courses of RSL jobs."""

from gridherd.model.codec import decode
from gridherd.model.courses import Course
from gridherd.spool.store import Spool


def course_of(spool: Spool, job: int) -> Course | None:
    rows = spool.fetch("SELECT record FROM courses WHERE job = ?", [job])
    return decode(rows[0][0], Course) if rows else None


def unexpired_courses(spool: Spool) -> list[Course]:
    return [decode(row[0], Course) for row in spool.fetch("SELECT record FROM courses WHERE NOT expired", [])]
