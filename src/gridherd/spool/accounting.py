"""Searching and summing the history.

Commits share the spool's one thread, so a call looks at a bounded number of rows. It returns what it
found and the key to go on after, which is None once no row is left.
"""

from collections.abc import Sequence

from gridherd.model.accounting import Facet, Selection, Totals, Value
from gridherd.model.attempts import PastAttempt
from gridherd.model.codec import decode
from gridherd.model.patterns import is_number, is_pattern
from gridherd.spool.database import Fetch
from gridherd.spool.text import glob, storable

ROWS_SEARCHED = 5000
RECORDS_READ = 200
# These are known of a job that has had no attempt.
_OF_JOBS = (Facet.OWNER, Facet.GROUP, Facet.ACCOUNT)

# Conditions that must all hold, each with the values of its parameters.
Conditions = dict[str, Sequence[object]]


class Accounting:
    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch

    def jobs(self, reference: str, selection: Selection, after: int) -> tuple[list[int], int | None]:
        """The jobs that have this number or a matching name, and may have attempts to show."""
        indexed: Conditions = {}
        others = _equalities(
            {facet: selection.equal[facet] for facet in _OF_JOBS if facet in selection.equal}
        )
        if is_number(reference):
            indexed["id = ?"] = [int(reference)]
        elif is_pattern(reference):
            others["(name GLOB ? OR name = ?)"] = [glob(reference), storable(reference)]
        else:
            indexed["name = ?"] = [storable(reference)]
        # Numbered jobs need no such sieve, and one large array would make it slow.
        if needs_an_attempt(selection) and not is_number(reference):
            clause, values = _joined(_conditions(selection))
            others[f"EXISTS (SELECT 1 FROM history WHERE job = id AND {clause})"] = values
        window, end = self._window("jobs", "id", indexed, after)
        clause, values = _joined(window | others)
        return [id for (id,) in self._fetch(f"SELECT id FROM jobs WHERE {clause} ORDER BY id", values)], end

    def attempts(self, job: int, selection: Selection, after: int) -> tuple[list[PastAttempt], int | None]:
        """In the order that they ended."""
        window, end = self._window("history", "position", {"job = ?": [job]}, after)
        clause, values = _joined(window | _conditions(selection))
        rows = self._fetch(
            f"SELECT position, record FROM history WHERE {clause} ORDER BY position LIMIT {RECORDS_READ}",
            values,
        )
        attempts = [decode(record, PastAttempt) for _, record in rows]
        return attempts, rows[-1][0] if len(rows) == RECORDS_READ else end

    def totals(
        self, by: Sequence[Facet], selection: Selection, after: int
    ) -> tuple[dict[tuple[Value, ...], Totals], int | None]:
        window, end = self._window("history", "position", {}, after)
        clause, values = _joined(window | _conditions(selection))
        columns = ", ".join([*by, *(f"sum(1.0 * {name})" for name in Totals._fields)])
        grouping = f"GROUP BY {', '.join(by)}" if by else ""
        rows = self._fetch(f"SELECT count(*), {columns} FROM history WHERE {clause} {grouping}", values)
        return {tuple(row[: len(by)]): Totals(*row[len(by) :]) for count, *row in rows if count}, end

    def _window(self, table: str, key: str, indexed: Conditions, after: int) -> tuple[Conditions, int | None]:
        """Narrow conditions that an index serves to their next rows. Return the last one's key too."""
        window = indexed | {f"{key} > ?": [after]}
        clause, values = _joined(window)
        last = self._fetch(
            f"SELECT {key} FROM {table} WHERE {clause} ORDER BY {key} LIMIT 1 OFFSET {ROWS_SEARCHED - 1}",
            values,
        )
        return (window | {f"{key} <= ?": last[0]}, last[0][0]) if last else (window, None)


def needs_an_attempt(selection: Selection) -> bool:
    """Whether it asks for something, such as a host or a start, that a task has only once it has run."""
    timed = selection.since is not None or selection.until is not None
    placed = bool(selection.matching) or selection.hosts is not None
    return timed or placed or any(facet not in _OF_JOBS for facet in selection.equal)


def _conditions(selection: Selection) -> Conditions:
    conditions = _equalities(selection.equal)
    conditions |= {f"{facet} GLOB ?": [glob(pattern)] for facet, pattern in selection.matching.items()}
    if selection.hosts is not None:
        conditions["host = ANY(?)"] = [list(selection.hosts)]
    if tasks := selection.tasks:
        conditions["task BETWEEN ? AND ?"] = [tasks.first, tasks.last]
        conditions["(task - ?) % ? = 0"] = [tasks.first, tasks.step]
    # Reports give whole seconds, so a bound takes in all of its second.
    moment = "ended_at" if selection.by_end else "started_at"
    if selection.since is not None:
        conditions[f"{moment} >= ?"] = [int(selection.since)]
    if selection.until is not None:
        conditions[f"{moment} < ?"] = [int(selection.until) + 1]
    return conditions


def _equalities(wanted: dict[Facet, Value]) -> Conditions:
    return {
        f"{facet} = ?": [storable(value) if isinstance(value, str) else value]
        for facet, value in wanted.items()
    }


def _joined(conditions: Conditions) -> tuple[str, list[object]]:
    return " AND ".join(conditions), [value for values in conditions.values() for value in values]
