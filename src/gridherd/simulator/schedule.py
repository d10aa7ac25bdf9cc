"""When each job of a trace started under one policy, and what can be measured from that."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridherd.model.quantities import say_duration
from gridherd.simulator.traces import TraceJob

Numbers = NDArray[np.float64]

# Jobs shorter than this would swamp the mean of the slowdowns.
SHORT_JOB = 10
# In place of a policy: the starts that the trace itself tells of.
RECORDED = "recorded"


@dataclass(frozen=True, slots=True)
class Figures:
    policy: str
    slots: int
    jobs: int
    mean_wait_s: float
    median_wait_s: float
    p95_wait_s: float
    max_wait_s: float
    mean_bounded_slowdown: float
    utilisation: float


def say_wait(seconds: float) -> str:
    return say_duration(seconds) if seconds else "0 s"


class Measure(NamedTuple):
    label: str
    of: Callable[[Figures], float]
    say: Callable[[float], str] = say_wait
    best: Callable[[Iterable[float]], float] = min


MEASURES = (
    Measure("Mean wait", attrgetter("mean_wait_s")),
    Measure("Median wait", attrgetter("median_wait_s")),
    Measure("95% start within", attrgetter("p95_wait_s")),
    Measure("Longest wait", attrgetter("max_wait_s")),
    Measure("Mean bounded slowdown", attrgetter("mean_bounded_slowdown"), "{:,.2f}".format),
    Measure("Utilisation", attrgetter("utilisation"), "{:.1%}".format, max),
)


class Schedule:
    """Each array has an element for each job. Times count from the first submission."""

    def __init__(self, policy: str, slots: int, jobs: Sequence[TraceJob], starts: Sequence[float]) -> None:
        self.policy, self.slots = policy, slots
        origin = jobs[0].submitted
        self.submissions: Numbers = np.array([job.submitted for job in jobs], float) - origin
        self.starts: Numbers = np.array(starts, float) - origin
        self.runtimes: Numbers = np.array([job.runtime for job in jobs], float)
        self.widths: Numbers = np.array([job.slots for job in jobs], float)
        self.waits, self.ends = self.starts - self.submissions, self.starts + self.runtimes

    @property
    def length(self) -> float:
        return float(self.ends.max())

    def figures(self) -> Figures:
        slowdowns = np.maximum(1, (self.waits + self.runtimes) / np.maximum(SHORT_JOB, self.runtimes))
        # Each is then a wait that some job had.
        median, p95 = np.quantile(self.waits, [0.5, 0.95], method="inverted_cdf")
        return Figures(
            self.policy,
            self.slots,
            len(self.waits),
            float(self.waits.mean()),
            float(median),
            float(p95),
            float(self.waits.max()),
            float(slowdowns.mean()),
            float(self.runtimes @ self.widths) / (self.slots * self.length),
        )

    def utilisation_between(self, edges: Numbers) -> Numbers:
        return _mean_level(self.starts, self.ends, self.widths, edges) / self.slots

    def waiting_between(self, edges: Numbers) -> Numbers:
        return _mean_level(self.submissions, self.starts, np.ones_like(self.starts), edges)


def as_recorded(jobs: Sequence[TraceJob], slots: int) -> Schedule | None:
    """None unless the trace gives each job's start."""
    # On a real cluster, a host's clock may be behind the master's.
    starts = [max(job.started, job.submitted) for job in jobs if job.started is not None]
    return Schedule(RECORDED, slots, jobs, starts) if len(starts) == len(jobs) else None


def _mean_level(begins: Numbers, ends: Numbers, amounts: Numbers, edges: Numbers) -> Numbers:
    """The sum of the amounts that have begun and not ended, averaged from each edge to the next."""
    times, steps = np.concatenate([begins, ends]), np.concatenate([amounts, -amounts])
    order = times.argsort()
    areas = steps[order].cumsum()[:-1] * np.diff(times[order])
    area_so_far = np.interp(edges, times[order], np.concatenate([[0], areas.cumsum()]))
    levels: Numbers = np.diff(area_so_far) / np.diff(edges)
    return levels
