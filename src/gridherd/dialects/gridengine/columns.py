"""The columns of `qstat`'s rows, as its flags choose them.

gridherd has no tickets, urgencies, deadlines or departments, and measures a task only when it ends.
Those columns print what Grid Engine prints where these are not in use.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gridherd.dialects.gridengine.rows import FINISHED, Row, priority_of
from gridherd.dialects.gridengine.text import Clock, Element

DEPARTMENT = "defaultdepartment"
_TICKETS = "tickets JB_override_tickets JB_jobshare otickets ftickets stickets".split()


@dataclass(frozen=True, slots=True)
class Columns:
    clock: Clock
    # `-g t`: a row for each slot of a parallel job. `-t` adds headings for its processes.
    roles: bool = False
    processes: bool = False
    # `-ext`, `-pri` and `-urg`.
    extended: bool = False
    priorities: bool = False
    urgencies: bool = False

    @property
    def is_wide(self) -> bool:
        return self.extended or self.priorities or self.urgencies

    @property
    def has_time(self) -> bool:
        return not self.extended or self.processes or self.priorities or self.urgencies

    def header(self) -> str:
        titles = {
            "job-ID  prior   ": True,
            "nurg    ": self.priorities or self.urgencies,
            "npprior ": self.priorities,
            "ntckts  ": self.priorities or self.extended,
            "urg      rrcontr  wtcontr  dlcontr  ": self.urgencies,
            " ppri ": self.priorities,
            "name       user         ": True,
            "project          department ": self.extended,
            "state ": True,
            "submit/start at     ": self.has_time,
            " deadline           ": self.urgencies,
            "cpu        mem     io      tckts ovrts otckt ftckt stckt share ": self.extended,
            f"{'queue':31}{'master' if self.roles else 'slots'} ja-task-ID ": True,
            "task-ID state cpu        mem     io      stat failed ": self.processes,
        }
        # Each flag lengthens the rule by a fixed amount, even where two flags share a column.
        rule = 113 + self.roles + 53 * self.processes
        rule += 79 * self.extended + 35 * self.priorities + 64 * self.urgencies
        return f"{''.join(title for title, shown in titles.items() if shown)}\n{'-' * rule}\n"

    def line(self, row: Row, queue: str) -> str:
        """`queue` is the whole of that column, or empty for none."""
        job = row.job.submission
        if self.is_wide:
            start, usage = self._wide_start(row), _usage(row) if self.extended else ""
        else:
            # Twice as fast as an f-string with widths, which tells in a long listing.
            cells = job.id, row.priority, job.spec.name, job.owner.user, row.state, self.clock.short(row.time)
            start, usage = "%7d %7.5f %-10.10s %-12.12s %-5.5s %s " % cells, ""  # noqa: UP031
        size = row.role.ljust(6) if self.roles else str(row.slots).rjust(5)
        return (
            f"{' ' * len(start) if row.continued else start}{usage}{queue}{size} {row.tasks or '       '}\n"
        )

    def _wide_start(self, row: Row) -> str:
        job, spec, neutral = row.job, row.job.spec, _neutral(row)
        cells = (
            (f"{job.id:7} {row.priority:7.5f} ", True),
            (f"{neutral} ", self.priorities or self.urgencies),
            (f"{priority_of(job):.5f} ", self.priorities),
            (f"{neutral} ", self.priorities or self.extended),
            (f"{0:8} " * 4, self.urgencies),
            (f"{spec.priority:5} ", self.priorities),
            (f"{spec.name:10.10} {job.owner.user:12.12} ", True),
            (f"{spec.project or 'NA':16.16} {DEPARTMENT:10.10} ", self.extended),
            (f"{row.state:5.5} ", True),
            (f"{self.clock.short(row.time)} ", self.has_time),
            (" " * 20, self.urgencies),
        )
        return "".join(cell for cell, shown in cells if shown)

    def priority_elements(self, row: Row) -> Iterator[Element]:
        """Those that follow `JAT_prio`."""
        if self.priorities or self.extended:
            yield "JAT_ntix", _neutral(row)
        if self.priorities:
            yield "JB_nppri", f"{priority_of(row.job):.5f}"
        if self.priorities or self.urgencies:
            yield "JB_nurg", _neutral(row)
        if self.urgencies:
            yield from ((f"JB_{part}contr", 0) for part in ("rr", "wt", "dl"))
        if self.priorities:
            yield "JB_priority", row.job.spec.priority

    def project_elements(self, row: Row) -> Iterator[Element]:
        if self.extended:
            yield "JB_project", row.job.spec.project or ""
            yield "JB_department", DEPARTMENT

    def ticket_elements(self, row: Row) -> Iterator[Element]:
        if self.extended and row.state != FINISHED:
            yield from ((name, 0) for name in _TICKETS)
            yield "JAT_share", "0.00000"


def _neutral(row: Row) -> str:
    """A measure from 0 to 1 in which all jobs are equal. Those that are not in line have none."""
    return "0.50000" if row.priority else "0.00000"


def _usage(row: Row) -> str:
    used = f"{'NA':11}{'NA':8}{'NA':8}" if row.attempt else " " * 27
    return used + (f"{'NA':>5} " * 6 if row.state == FINISHED else f"{0:5} " * 5 + "0.00  ")
