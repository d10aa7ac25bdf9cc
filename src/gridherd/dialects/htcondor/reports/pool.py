"""The tables of `condor_status`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gridherd.dialects.gridengine.text import one_line
from gridherd.dialects.htcondor.reports.cells import Cell, Listed, duration, number_of, plain, value_of
from gridherd.dialects.htcondor.reports.printers import Column, pattern_for

_STATES = ("Total", "Owner", "Claimed", "Unclaimed", "Matched", "Preempting", "Drain", "Backfill", "BkIdle")
_STATE_COLUMNS = [Column(title, 6 if title == "Drain" else 1) for title in _STATES]
_NAME = Column("Name", -18)
_JOB_COUNTS = ("RunningJobs", "IdleJobs", "HeldJobs")
_SHORT_ARCHES = {"X86_64": "x64", "INTEL": "x86", "aarch64": "arm64"}

# The row of the totals that an ad counts in, and what it adds to each column.
Tally = tuple[str, Mapping[str, int]]


class View(NamedTuple):
    columns: Sequence[tuple[Column, Cell]]
    tally: Callable[[Listed], Tally]
    totalled: Sequence[Column]

    def totals(self, sums: Mapping[str, Counter[str]]) -> str:
        rows = [
            [key, *(str(counts[column.title]) for column in self.totalled)]
            for key, counts in (*sorted(sums.items()), ("Total", sum(sums.values(), Counter[str]())))
        ]
        pattern = pattern_for([Column("", 14), *self.totalled], rows) + "\n"
        titles = pattern % ("", *(column.title for column in self.totalled))
        parts = "".join(pattern % tuple(row) for row in rows[:-1] if row[0])
        return f"\n{titles}\n{parts}\n{pattern % tuple(rows[-1])}"


class Views:
    def __init__(self, now: float) -> None:
        self._now = now

    def slots(self) -> View:
        columns = [
            *self._texts(_NAME, Column("OpSys", -10), Column("Arch", -6)),
            *self._texts(Column("State", -9), Column("Activity")),
            (Column("LoadAv", 6), self._number("loadavg", ".3f")),
            (Column("Mem ", 4), self._number("memory")),
            (Column("ActvtyTime", 11), self._activity_time),
        ]
        return View(columns, self._tally_slot, _STATE_COLUMNS)

    def claimed(self) -> View:
        columns = [
            *self._texts(_NAME, Column("OpSys", -11), Column("Arch", -6)),
            (Column("LoadAv", 6), self._number("loadavg", ".3f")),
            *self._texts(Column("RemoteUser"), Column("ClientMachine")),
        ]
        return View(columns, self._tally_slot, _STATE_COLUMNS)

    def compact(self) -> View:
        gpus = self._number("totalslotgpus")
        columns: list[tuple[Column, Cell]] = [
            *self._texts(Column("Machine")),
            (Column("Platform"), self._platform),
            (Column("Slots", 5), self._number("numdynamicslots")),
            (Column("Cpus", 4), self._number("totalslotcpus")),
            (Column("Gpus", 4), lambda ad: gpus(ad).lstrip("0")),
            (Column("TotalGb", 8), self._number("totalslotmemory", ".2f", 1024)),
            (Column("FreCpu", 6), self._number("cpus")),
            (Column("FreeGb", 8), self._number("memory", ".2f", 1024)),
            (Column("CpuLoad", 7), self._load_of_a_cpu),
            (Column("ST"), self._state_letters),
            (Column("MaxSlotGb", 9), self._largest_child),
        ]
        return View(columns, self._tally_host, _STATE_COLUMNS)

    def schedd(self) -> View:
        return self._job_counts("Total", lambda ad: "", (19, 18, 18))

    def submitters(self) -> View:
        return self._job_counts("", lambda ad: self._text(ad, "name"), (11, 10, 10))

    def _job_counts(self, prefix: str, key: Cell, widths: Sequence[int]) -> View:
        names = [prefix + title for title in _JOB_COUNTS]
        columns = [
            *self._texts(Column("Name"), Column("Machine")),
            *((Column(title, 10), self._number((prefix + title).lower())) for title in _JOB_COUNTS),
        ]
        return View(
            columns,
            lambda ad: (key(ad), {name: int(number_of(ad, name.lower(), self._now)) for name in names}),
            list(map(Column, names, widths)),
        )

    def _text(self, ad: Listed, name: str) -> str:
        return one_line(plain(value_of(ad, name, self._now)))

    def _texts(self, *columns: Column) -> list[tuple[Column, Cell]]:
        def cell(name: str) -> Cell:
            return lambda ad: self._text(ad, name)

        return [(column, cell(column.title.lower())) for column in columns]

    def _number(self, name: str, layout: str = ".0f", unit: int = 1) -> Cell:
        return lambda ad: format(number_of(ad, name, self._now) / unit, layout)

    def _activity_time(self, ad: Listed) -> str:
        return duration(self._now - number_of(ad, "enteredcurrentactivity", self._now)).strip()

    def _platform(self, ad: Listed) -> str:
        arch = self._text(ad, "arch")
        return f"{_SHORT_ARCHES.get(arch, arch)}/{self._text(ad, 'opsysandver')}"

    def _load_of_a_cpu(self, ad: Listed) -> str:
        load, cpus = (number_of(ad, name, self._now) for name in ("totalloadavg", "totalcpus"))
        return f"{load / max(cpus, 1):.2f}"

    def _state_letters(self, ad: Listed) -> str:
        state, activity = self._text(ad, "state"), self._text(ad, "activity")
        if state == "Unclaimed" and number_of(ad, "numdynamicslots", self._now):
            return "**" if number_of(ad, "cpus", self._now) else "Cb"
        return state[0] + activity[0].lower()

    def _largest_child(self, ad: Listed) -> str:
        sizes = value_of(ad, "childmemory", self._now)
        known = [size for size in sizes if isinstance(size, int)] if isinstance(sizes, tuple) else []
        return f"{max(known) / 1024:.2f}" if known else "*"

    def _tally_slot(self, ad: Listed) -> Tally:
        state = self._text(ad, "state").replace("Drained", "Drain")
        return f"{self._text(ad, 'arch')}/{self._text(ad, 'opsys')}", {"Total": 1, state: 1}

    def _tally_host(self, ad: Listed) -> Tally:
        children = int(number_of(ad, "numdynamicslots", self._now))
        return self._platform(ad), {**self._tally_slot(ad)[1], "Total": 1 + children, "Claimed": children}
