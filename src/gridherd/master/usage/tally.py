"""Slots in use and waiting times, summed in steps of time over a window that slides up to now.

A run is entered as its two edges, so a long one costs no more than a short one. The slots in use are
then found by going backwards from now, where no run that was entered is left. So an edge before the
window does not matter, and the window can slide without a second look at any run.
"""

import copy
import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from gridherd.model.api.series import SPANS, By, Consumer, Span, Spell, UsageSeries, Waits
from gridherd.model.api.usage import accounting_group
from gridherd.model.reasons import say_time

Numbers = NDArray[np.float64]

# Waits are counted in bins, each so much wider than the last. The first is for none, the last for a year.
SHORTEST_WAIT, BIN_GROWTH = 0.01, 1.05
BINS = 450
# Users name their groups freely. Beyond so many pairs of a user and a group, a new one is nameless.
MOST_PAIRS = 5000


class Sum(IntEnum):
    # The slots of the runs that end in a step less those that begin in it, and those times the seconds
    # from the step's start.
    EDGES = 0
    EDGE_SECONDS = 1
    STARTS = 2
    WAITED = 3
    LONGEST_WAIT = 4


class Tally:
    def __init__(self, span: Span) -> None:
        self._steps, self._step_s = SPANS[span]
        self.since = self._now = 0.0
        # By user and group.
        self._rows: dict[tuple[str, str | None], int] = {}
        self._sums = np.zeros((len(Sum), 0, self._steps))
        self._bins = np.zeros((self._steps, BINS))
        self._running: dict[int, int] = {}

    def slide_to(self, now: float) -> None:
        since = (now // self._step_s - self._steps + 1) * self._step_s
        passed = min(round((since - self.since) / self._step_s), self._steps)
        assert passed >= 0, "it cannot slide back"
        if passed:
            self._sums = np.pad(self._sums[:, :, passed:], [(0, 0), (0, 0), (0, passed)])
            self._bins = np.pad(self._bins[passed:], [(0, passed), (0, 0)])
            pairs, remain = list(self._rows), np.flatnonzero(self._sums.any(axis=(0, 2)))
            self._sums = self._sums[:, remain]
            self._rows = {pairs[old]: new for new, old in enumerate(remain)}
        self.since, self._now = since, now

    def is_ahead_of(self, now: float) -> bool:
        """As after the clock was set back."""
        return now < self.since + (self._steps - 1) * self._step_s

    def copy(self) -> "Tally":
        other = copy.copy(self)
        other._rows, other._running = dict(self._rows), dict(self._running)
        other._sums, other._bins = self._sums.copy(), self._bins.copy()
        return other

    def add(self, spells: Sequence[Spell]) -> None:
        """One that still runs ends at infinity."""
        if not spells:
            return
        rows = self._rows_of(spells)
        slots, run, submitted, started, ended = np.array([spell[3:] for spell in spells], float).T
        for row, count in zip(
            rows[ended == math.inf].tolist(), slots[ended == math.inf].tolist(), strict=True
        ):
            self._running[row] = self._running.get(row, 0) + int(count)
        # Hosts' clocks may be ahead.
        ended = ended.clip(max=self._now)
        started = started.clip(max=ended)
        for times, change in (ended, slots), (started, -slots):
            within, steps, seconds = self._place(times)
            np.add.at(self._sums[Sum.EDGES], (rows[within], steps), change[within])
            np.add.at(self._sums[Sum.EDGE_SECONDS], (rows[within], steps), change[within] * seconds)
        first = run == 1
        self._add_waits(rows[first], started[first], (started - submitted)[first].clip(0))

    def series(self, by: By, most: int) -> UsageSeries:
        edges = self._sums[Sum.EDGES]
        at_ends = edges[:, ::-1].cumsum(axis=1)[:, ::-1] - edges
        slot_s = (at_ends * self._step_s + self._sums[Sum.EDGE_SECONDS]).clip(0)
        rows_of: dict[str | None, list[int]] = {}
        totals: dict[str | None, float] = {}
        for (user, group), total in zip(self._rows, slot_s.sum(axis=1).tolist(), strict=True):
            row, name = self._rows[user, group], user if by == "user" else group
            if total > 1e-4 or row in self._running or self._sums[Sum.STARTS, row].any():
                rows_of.setdefault(name, []).append(row)
                totals[name] = totals.get(name, 0) + total
        nameless = rows_of.pop(None, [])
        names = sorted(rows_of, key=lambda name: (-totals[name], name))
        consumers = [self._consumer(name, rows_of[name], slot_s) for name in names[:most]]
        if others := nameless + [row for name in names[most:] for row in rows_of[name]]:
            consumers.append(self._consumer(None, others, slot_s))
        waits = list(map(_waits, self._bins))
        return UsageSeries(
            say_time(self.since), self._step_s, consumers, waits, _waits(self._bins.sum(axis=0))
        )

    def _rows_of(self, spells: Sequence[Spell]) -> NDArray[np.intp]:
        found = {who: self._row_of(*who) for who in dict.fromkeys(spell[:3] for spell in spells)}
        if lacking := len(self._rows) - self._sums.shape[1]:
            self._sums = np.pad(self._sums, [(0, 0), (0, lacking), (0, 0)])
        return np.array([found[spell[:3]] for spell in spells])

    def _row_of(self, user: str, account: str, project: str) -> int:
        pair = user, accounting_group(user, account, project)
        has_room = pair in self._rows or len(self._rows) < MOST_PAIRS
        return self._rows.setdefault(pair if has_room else (user, None), len(self._rows))

    def _place(self, times: Numbers) -> tuple[NDArray[np.bool_], NDArray[np.intp], Numbers]:
        """Which are in the window, and for those their steps and how far into them."""
        within = times >= self.since
        steps, seconds = np.divmod(times[within] - self.since, self._step_s)
        return within, steps.astype(np.intp), seconds

    def _add_waits(self, rows: NDArray[np.intp], started: Numbers, waited: Numbers) -> None:
        within, steps, _ = self._place(started)
        cells, waited = (rows[within], steps), waited[within]
        np.add.at(self._sums[Sum.STARTS], cells, 1)
        np.add.at(self._sums[Sum.WAITED], cells, waited)
        np.maximum.at(self._sums[Sum.LONGEST_WAIT], cells, waited)
        bins = np.ceil(np.log(waited.clip(SHORTEST_WAIT) / SHORTEST_WAIT) / math.log(BIN_GROWTH))
        np.add.at(self._bins, (steps, bins.clip(max=BINS - 1).astype(np.intp)), 1)

    def _consumer(self, name: str | None, rows: list[int], slot_s: Numbers) -> Consumer:
        own, starts = slot_s[rows].sum(axis=0), int(self._sums[Sum.STARTS, rows].sum())
        lengths = np.full(self._steps, float(self._step_s))
        lengths[-1] = self._now % self._step_s or self._step_s
        return Consumer(
            name=name,
            slots=(own / lengths).round(4).tolist(),
            slot_s=round(own.sum().item(), 3),
            used_slots=sum(self._running.get(row, 0) for row in rows),
            starts=starts,
            mean_wait_s=round(self._sums[Sum.WAITED, rows].sum().item() / starts, 3) if starts else None,
            longest_wait_s=round(self._sums[Sum.LONGEST_WAIT, rows].max().item(), 3) if starts else None,
        )


def _waits(bins: Numbers) -> Waits:
    counted = bins.cumsum()
    if not (starts := int(counted[-1])):
        return Waits(0, None, None)

    def quantile(fraction: float) -> float:
        at = int(counted.searchsorted(fraction * starts))
        return round(SHORTEST_WAIT * math.pow(BIN_GROWTH, at - 0.5), 3) if at else 0

    return Waits(starts, quantile(0.5), quantile(0.95))
