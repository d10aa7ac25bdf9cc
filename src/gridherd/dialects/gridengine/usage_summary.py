"""`qacct`'s flags as a selection of attempts, and its table of their sums."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gridherd.dialects.gridengine.arguments import Arguments
from gridherd.dialects.gridengine.columns import DEPARTMENT
from gridherd.dialects.gridengine.dates import parse_date
from gridherd.dialects.gridengine.ranges import parse_range
from gridherd.dialects.gridengine.text import Clock, one_line
from gridherd.model.accounting import BLOCK_BYTES, Facet, Selection, Totals, Value
from gridherd.model.patterns import is_number
from gridherd.model.settings import Settings

DAY = 86400
MOST_DAYS = 10**6
_SUMS = "{:>13} {:>13} {:>13} {:>13} {:>18} {:>18} {:>18}"


class Heading(NamedTuple):
    flag: str
    title: str
    # None for the department, which is the same for all.
    facet: Facet | None


_HEADINGS = (
    Heading("-h", "HOST", Facet.HOST),
    Heading("-q", "CLUSTER QUEUE", Facet.QUEUE),
    Heading("-g", "GROUP", Facet.GROUP),
    Heading("-o", "OWNER", Facet.OWNER),
    Heading("-P", "PROJECT", Facet.PROJECT),
    Heading("-D", "DEPARTMENT", None),
    Heading("-pe", "PE", Facet.PE),
    Heading("-slots", "SLOTS", Facet.SLOTS),
    Heading("-ar", "AR", Facet.RESERVATION),
    Heading("-A", "ACCOUNT", Facet.ACCOUNT),
)
_NUMBERS = (Facet.SLOTS, Facet.RESERVATION)


def selection_of(arguments: Arguments, settings: Settings, clock: Clock, now: float) -> Selection:
    """Raises ValueError."""
    selection = Selection(by_end="-E" in arguments)
    for flag, _, facet in _HEADINGS:
        if (text := arguments.last(flag)) is None:
            continue
        if facet is Facet.QUEUE:
            _choose_queues(selection, text, settings)
        elif facet in _NUMBERS:
            selection.equal[facet] = _number(flag, text)
        elif facet:
            selection.equal[facet] = "" if text == "NONE" and facet in (Facet.PROJECT, Facet.PE) else text
    if arguments.last("-D") not in (None, DEPARTMENT):
        # No attempt is of another department, just as none ran on no host.
        selection.hosts = []
    if (tasks := arguments.last("-t")) is not None:
        selection.tasks = parse_range(tasks)
    selection.since, selection.until = _period(arguments, clock, now)
    return selection


def _choose_queues(selection: Selection, pattern: str, settings: Settings) -> None:
    if set(pattern) & set(",|&()") or pattern.startswith("!"):
        raise ValueError(f'-q takes one QUEUE, QUEUE@HOST or QUEUE@@GROUP, with wildcards, not "{pattern}"')
    queue, _, host = pattern.partition("@")
    selection.matching[Facet.QUEUE] = queue or "*"
    if host.startswith("@"):
        selection.hosts = list(settings.members(host))
    elif host:
        selection.matching[Facet.HOST] = host


def _period(arguments: Arguments, clock: Clock, now: float) -> tuple[float | None, float | None]:
    since, until = (_date(flag, arguments.last(flag), clock, now) for flag in ("-b", "-e"))
    if (days := arguments.last("-d")) is None:
        return since, until
    length = min(_number("-d", days), MOST_DAYS) * DAY
    if since is None:
        return (now if until is None else until) - length, until
    if until is not None:
        raise ValueError("give at most two of -b, -e and -d")
    return since, since + length


def _date(flag: str, text: str | None, clock: Clock, now: float) -> float | None:
    return None if text is None else parse_date(text, flag, clock, now)


def _number(flag: str, text: str) -> int:
    if not is_number(text):
        raise ValueError(f'{flag} takes a whole number, not "{text}"')
    return int(text)


class Summary:
    def __init__(self, arguments: Arguments) -> None:
        self._arguments = arguments
        # Naming a queue lists its instances.
        self._headings = [
            heading
            for heading in _HEADINGS
            if heading.flag in arguments or (heading.facet is Facet.HOST and arguments.last("-q"))
        ]
        self.facets = [heading.facet for heading in self._headings if heading.facet]

    def lines(self, totals: Mapping[tuple[Value, ...], Totals]) -> Iterator[str]:
        rows = sorted((self._cells(key), sums) for key, sums in totals.items())
        widths = [
            self._width(heading, [cells[position] for cells, _ in rows])
            for position, heading in enumerate(self._headings)
        ]
        header = "".join(map(str.ljust, (heading.title for heading in self._headings), widths))
        header += _SUMS.format("WALLCLOCK", "UTIME", "STIME", "CPU", "MEMORY", "IO", "IOW")
        yield "Total System Usage\n" * (not widths) + f"{header}\n{'=' * len(header)}\n"
        for cells, sums in rows:
            # Memory over time and waiting for I/O are not measured.
            cpu, io = sums.user_s + sums.system_s, sums.blocks * BLOCK_BYTES / 2**30
            decimals = (f"{number:.3f}" for number in (sums.user_s, sums.system_s, cpu, 0, io, 0))
            yield f"{''.join(map(str.ljust, cells, widths))}{_SUMS.format(f'{sums.wall_s:.0f}', *decimals)}\n"

    def _cells(self, key: tuple[Value, ...]) -> list[str]:
        values = iter(key)
        cells = (next(values) if heading.facet else DEPARTMENT for heading in self._headings)
        return [f"{cell:5}" if isinstance(cell, int) else one_line(cell) or "NONE" for cell in cells]

    def _width(self, heading: Heading, cells: list[str]) -> int:
        asked = self._arguments.last(heading.flag) or ""
        if heading.facet in _NUMBERS:
            # Grid Engine leaves out the blank after a number that was asked for.
            return max([5, *map(len, cells)]) + (not asked or heading is not self._headings[-1])
        return max(map(len, [heading.title, "" if heading.facet is Facet.QUEUE else asked, *cells])) + 1
