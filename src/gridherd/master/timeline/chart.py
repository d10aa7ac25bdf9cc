"""Turns any number of runs and reservations into a bounded number of bars.

Tasks of a job that begin and end in the same steps of time share a bar. The largest bars are kept, and the
others are summed step by step, so the picture of how full a row is stays true.
"""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gridherd.master.timeline.rows import Rows
from gridherd.model.api.timeline import Bar, BarKind, Layer, Row
from gridherd.model.attempts import Share
from gridherd.scheduler.catalog import Mask

MOST_BARS = 1200
STEPS = 160
# In a row of several hosts, a bar with less than this part of it is thinner than a pixel. A few such can be
# drawn a pixel high, but many would make the row look fuller than it is.
HAIRLINE, MOST_HAIRLINES = 1 / 16, 200
_LAYERS = list(Layer)
_OVER = BarKind.ENDED, BarKind.FAILED
_RUNNING = BarKind.RUNNING, BarKind.SUSPENDED
_RUNS = *_OVER, *_RUNNING
# A bar's size is at most 1, so these put it before all without them.
_IS_PLANNED, _IS_IN_THE_WAY = 4, 2


class Holder(NamedTuple):
    kind: BarKind
    job: int | None
    exclusive: bool
    reservation: int | None = None
    ahead_of: int | None = None


class _Stretch(msgspec.Struct, gc=False):
    holder: Holder
    row: int
    task: int | None
    tasks: int
    slots: int
    start: float
    end: float


class Chart:
    def __init__(
        self, rows: Rows, since: float, until: float, now: float, in_the_way: Collection[int]
    ) -> None:
        """`in_the_way` are jobs that get bars however small they are."""
        self._rows, self._in_the_way = rows, in_the_way
        self._since, self._until, self._now = since, until, now
        self._step = (until - since) / STEPS
        self._in_use = [0] * len(rows.rows)
        self._stretches: list[_Stretch] = []
        self._joinable: dict[tuple[Holder, int, float, float], _Stretch] = {}
        # For each stretch, its layer and how much it matters.
        self._layers: list[int] = []
        self._ranks: list[int] = []

    def add(
        self, holder: Holder, shares: Iterable[Share], start: float, end: float, task: int | None = None
    ) -> None:
        """The end is infinite if there is no limit."""
        slots_by_row = self._slots_by_row(shares, holder.exclusive)
        if holder.kind in _RUNNING:
            for row, slots in slots_by_row.items():
                self._in_use[row] += slots
        # A job that is past its limit still holds its slots.
        held_until = end if holder.kind in _OVER else max(end, self._now)
        if start > self._until or held_until < self._since:
            return
        first = (start - self._since) // self._step
        last = end if end == math.inf else (end - self._since) // self._step
        is_in_the_way = holder.job in self._in_the_way and holder.kind in _RUNNING
        # One of its bars must end at the reservation's date, and not with a task that ends a little sooner.
        ending = end if is_in_the_way else last
        for row, slots in slots_by_row.items():
            if joined := self._joinable.get(key := (holder, row, first, ending)):
                joined.tasks += 1
                joined.slots += slots
                # The time that all have in common, so that it never overlaps what ran before or after.
                joined.start, joined.end = max(joined.start, start), min(joined.end, end)
                continue
            self._stretches.append(stretch := _Stretch(holder, row, task, 1, slots, start, end))
            self._layers.append(_LAYERS.index(_layer_of(holder, end)))
            self._ranks.append(_IS_IN_THE_WAY * is_in_the_way if holder.kind in _RUNS else _IS_PLANNED)
            # Within one step, tasks may as well have followed each other.
            if first != last:
                self._joinable[key] = stretch

    def _slots_by_row(self, shares: Iterable[Share], exclusive: bool) -> dict[int, int]:
        by_row: dict[int, int] = {}
        taken: set[str] = set()
        for share in shares:
            if share.slots and share.host not in taken and (place := self._rows.places.get(share.host)):
                row, slots = place[0], share.slots
                if exclusive and place[1]:
                    slots = place[1]
                    taken.add(share.host)
                by_row[row] = by_row.get(row, 0) + slots
        return by_row

    def finish(self) -> list[Row]:
        stretches = self._stretches
        empty = [
            replace(row, used_slots=used) for row, used in zip(self._rows.rows, self._in_use, strict=True)
        ]
        rows = np.array([stretch.row for stretch in stretches], np.intp)
        slots = np.array([stretch.slots for stretch in stretches], float)
        layers = np.array(self._layers, np.intp)
        starts = self._in_steps([stretch.start for stretch in stretches])
        ends = self._in_steps([stretch.end for stretch in stretches]).clip(starts)
        height = (slots / np.array([row.slots or row.used_slots or 1 for row in empty], float)[rows]).clip(
            max=1
        )
        is_shared = np.array([row.count > 1 for row in empty], bool)[rows]
        kept = self._worth_a_bar(height * (ends - starts) / STEPS, is_shared & (height < HAIRLINE))
        rest = ~kept

        bars: list[list[Bar]] = [[] for _ in empty]
        for number in kept.nonzero()[0].tolist():
            bars[stretches[number].row].append(_bar_of(stretches[number]))
        # Where each mean differs from the one before. A stretch may cover its first and last steps in part.
        changes = np.zeros((len(empty), len(_LAYERS), STEPS + 2))
        for times, amounts in (starts[rest], slots[rest]), (ends[rest], -slots[rest]):
            steps, fractions = times.astype(np.intp), times % 1
            np.add.at(changes, (rows[rest], layers[rest], steps), amounts * (1 - fractions))
            np.add.at(changes, (rows[rest], layers[rest], steps + 1), amounts * fractions)
        means = abs(changes.cumsum(axis=2)[:, :, :STEPS].round(2))
        return [
            replace(
                row,
                bars=sorted(its_bars, key=lambda bar: bar.start),
                rest={
                    name.value: mean.tolist() for name, mean in zip(Layer, sums, strict=True) if mean.any()
                },
            )
            for row, its_bars, sums in zip(empty, bars, means, strict=True)
        ]

    def _worth_a_bar(self, sizes: NDArray[np.float64], is_hairline: Mask) -> Mask:
        ranks = np.array(self._ranks, float)
        order = np.argsort(-(sizes + ranks), kind="stable")
        if is_hairline.sum() > MOST_HAIRLINES:
            order = order[~(is_hairline & (ranks == 0))[order]]
        kept = np.zeros(len(sizes), bool)
        kept[order[:MOST_BARS]] = True
        return kept

    def _in_steps(self, times: list[float]) -> NDArray[np.float64]:
        steps: NDArray[np.float64] = (np.array(times, float) - self._since) / self._step
        return steps.clip(0, STEPS)


def _layer_of(holder: Holder, end: float) -> Layer:
    if holder.kind not in _RUNS:
        return Layer.RESERVED
    if holder.ahead_of:
        return Layer.BACKFILLED
    if holder.kind in _OVER:
        return Layer.ENDED
    return Layer.ENDLESS if end == math.inf else Layer.RUNNING


def _bar_of(stretch: _Stretch) -> Bar:
    return Bar(
        **stretch.holder._asdict(),
        task=stretch.task if stretch.tasks == 1 else None,
        tasks=stretch.tasks,
        slots=stretch.slots,
        start=round(stretch.start, 3),
        end=None if stretch.end == math.inf else round(stretch.end, 3),
    )
