"""What each plot shows. Its size does not grow with the trace."""

import math
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from gridherd.simulator.report.drawing import Axis, Line, draw
from gridherd.simulator.schedule import Numbers, Schedule, say_wait

MINUTE, HOUR, DAY = 60, 3600, 86400
CURVE_POINTS, PERIODS, MOST_CLASSES = 200, 60, 6
_WAITS: dict[float, str] = {
    0: "0",
    MINUTE: "1 min",
    10 * MINUTE: "10 min",
    HOUR: "1 h",
    6 * HOUR: "6 h",
    DAY: "1 d",
    7 * DAY: "7 d",
    30 * DAY: "30 d",
    365 * DAY: "1 y",
}
_RUNTIMES: dict[float, str] = {wait: _WAITS[wait] for wait in (MINUTE, 10 * MINUTE, HOUR, 6 * HOUR)}
_QUARTERS = {quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)}
# The wait axis is logarithmic above this many seconds and linear below, so that it has a zero.
_LINEAR_WAIT = 10


def started_within(schedules: Sequence[Schedule]) -> Element:
    x = _wait_axis("Wait", _longest_wait(schedules))
    waits = np.geomspace(_LINEAR_WAIT, x.high + _LINEAR_WAIT, CURVE_POINTS) - _LINEAR_WAIT
    # Rounding must not leave out the jobs at either end.
    waits[0], waits[-1] = 0, x.high
    lines = []
    for schedule in schedules:
        shares = np.sort(schedule.waits).searchsorted(waits, "right") / len(schedule.waits)
        lines.append(Line(schedule.policy, list(zip(waits, shares, strict=True))))
    return draw(
        "How soon jobs start",
        "The share of jobs that had started after each wait. Higher is better.",
        x,
        Axis("Jobs started", 0, 1, _QUARTERS),
        lines,
    )


def longest_waits(schedules: Sequence[Schedule]) -> Element:
    count = len(schedules[0].waits)
    ranks = np.unique(np.geomspace(1, count, CURVE_POINTS).round().astype(int))
    lines = [
        Line(schedule.policy, list(zip(ranks, np.sort(schedule.waits)[-ranks], strict=True)))
        for schedule in schedules
    ]
    return draw(
        "The longest waits",
        "Longest first. A good mean can hide a few jobs that starve.",
        Axis("Jobs that waited so long, or longer", 1, max(count, 2), _powers_of_ten(), math.log),
        _wait_axis("Wait", _longest_wait(schedules)),
        lines,
    )


def wait_by_width(schedules: Sequence[Schedule]) -> Element:
    widths = schedules[0].widths
    base = max(2, 2 ** math.ceil(math.log2(widths.max()) / (MOST_CLASSES - 1)))
    ends = (min(base**power, schedules[0].slots) for power in range(MOST_CLASSES))
    bounds = {float(bound): _say_count(bound) for bound in ends}
    caption = "Backfilling favours narrow jobs, and reservations protect wide ones."
    return _wait_by_class(schedules, widths, bounds, "Wait by width", caption, "Slots")


def wait_by_runtime(schedules: Sequence[Schedule]) -> Element:
    caption = "A wait is felt most by those whose jobs are short."
    return _wait_by_class(
        schedules, schedules[0].runtimes, _RUNTIMES, "Wait by run time", caption, "Run time"
    )


def utilisation(schedules: Sequence[Schedule]) -> Element:
    x, lines = _over_time(schedules, Schedule.utilisation_between)
    return draw(
        "Utilisation",
        f"The share of slots in use, as a mean over each {_say_period(x)}.",
        x,
        # What a trace has recorded can exceed the size that it declares.
        Axis("Slots in use", 0, max(1, _highest(lines)), _QUARTERS),
        lines,
    )


def backlog(schedules: Sequence[Schedule]) -> Element:
    x, lines = _over_time(schedules, Schedule.waiting_between)
    top = 10 ** math.ceil(math.log10(max(1, _highest(lines))))
    return draw(
        "Backlog",
        f"The number of waiting jobs, as a mean over each {_say_period(x)}.",
        x,
        Axis("Jobs waiting", 0, top, {0: "0"} | _powers_of_ten(), math.log1p),
        lines,
    )


def _wait_by_class(
    schedules: Sequence[Schedule],
    sizes: Numbers,
    bounds: dict[float, str],
    title: str,
    caption: str,
    unit: str,
) -> Element:
    """A job is in the class of the first bound that its size does not exceed. Empty classes are left out."""
    names = [*(f"≤{name}" for name in bounds.values()), f">{bounds[max(bounds)]}"]
    present, classes, counts = np.unique(
        np.searchsorted(list(bounds), sizes), return_inverse=True, return_counts=True
    )
    labels = [names[index] for index in present]
    lines = []
    for schedule in schedules:
        means = np.bincount(classes, schedule.waits) / counts
        notes = [
            f"{schedule.policy}, {label}: {say_wait(mean)} (jobs: {count:,})"
            for label, mean, count in zip(labels, means, counts, strict=True)
        ]
        lines.append(Line(schedule.policy, list(enumerate(means)), notes))
    x = Axis(unit, -0.4, len(labels) - 0.6, dict(enumerate(labels)))
    least = min(mean for line in lines for _, mean in line.points)
    return draw(title, caption, x, _wait_axis("Mean wait", _highest(lines), least), lines)


def _over_time(
    schedules: Sequence[Schedule], measure: Callable[[Schedule, Numbers], Numbers]
) -> tuple[Axis, list[Line]]:
    length = max(schedule.length for schedule in schedules)
    edges = np.linspace(0, length, PERIODS + 1)
    middles = (edges[:-1] + edges[1:]) / 2
    lines = [
        Line(schedule.policy, list(zip(middles, measure(schedule, edges), strict=True)))
        for schedule in schedules
    ]
    unit, name = _unit_for(length)
    step = _round_step(length / unit / 8)
    ticks = {count * step * unit: f"{count * step:,g}" for count in range(9)}
    return Axis(f"{name.capitalize()} since the first submission", 0, length, ticks), lines


def _wait_axis(title: str, longest: float, shortest: float = 0) -> Axis:
    """From one tick to another, so that each value can be read off."""
    low = max(tick for tick in _WAITS if tick <= shortest)
    high = next((tick for tick in _WAITS if tick > longest), 2 * longest)
    return Axis(title, low, high, _WAITS, lambda wait: math.log1p(wait / _LINEAR_WAIT))


def _longest_wait(schedules: Sequence[Schedule]) -> float:
    return max(float(schedule.waits.max()) for schedule in schedules)


def _highest(lines: Sequence[Line]) -> float:
    return max(value for line in lines for _, value in line.points)


def _powers_of_ten() -> dict[float, str]:
    return {10**power: _say_count(10**power) for power in range(8)}


def _say_count(count: int) -> str:
    return (
        f"{count:,}" if count < 10_000 else f"{count / 1000:.0f}k" if count < 10**6 else f"{count / 1e6:.0f}M"
    )


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _unit_for(seconds: float) -> tuple[int, str]:
    units = (DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")
    return next((unit for unit in units if seconds >= 3 * unit[0]), (1, "seconds"))


def say_span(seconds: float) -> str:
    unit, name = _unit_for(seconds)
    return f"{round(seconds / unit, 1 if seconds >= 1 else 3):,g} {name}"


def _say_period(time: Axis) -> str:
    return say_span(time.high / PERIODS)
