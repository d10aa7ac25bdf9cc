"""A trace, run through the real core and scheduler on a virtual clock.

The machine is one host with all the slots, as traces do not say how jobs were laid out. All events
of one instant are followed by one pass.
"""

import heapq
import math
from collections.abc import Callable
from functools import cache

from gridherd.core.admission import Submit, on_submit
from gridherd.core.configuring import on_configure
from gridherd.core.dispatch import on_tick
from gridherd.core.endings import on_reports
from gridherd.core.hosts import on_host_joined
from gridherd.core.restore import restore
from gridherd.core.state import State
from gridherd.model.attempts import AttemptId, Cause, Outcome, Result
from gridherd.model.changes import Stored
from gridherd.model.hosts import Ended, Hello, HostFacts, Launch
from gridherd.model.settings import GLOBAL, Policy, SchedulerSetting, putting
from gridherd.model.spec import Identity, JobSpec, Request
from gridherd.simulator.schedule import Schedule
from gridherd.simulator.traces import TraceJob

HOST = "machine"
_SUCCESS = Result(Outcome(Cause.FINISHED, 0))


def replay(
    jobs: list[TraceJob],
    slots: int,
    policy: Policy,
    on_progress: Callable[[int], None] = lambda count: None,
) -> Schedule:
    """The jobs must be in the order of their submission, and each must fit the machine."""
    now = jobs[0].submitted
    state = _new_cluster(slots, policy, now)
    ends: list[tuple[float, AttemptId]] = []
    starts: dict[int, float] = {}
    submitted, alarm = 0, math.inf
    while submitted < len(jobs) or ends:
        next_submission = jobs[submitted].submitted if submitted < len(jobs) else math.inf
        now = max(now, min(next_submission, ends[0][0] if ends else math.inf, alarm))
        while ends and ends[0][0] <= now:
            on_reports(state, HOST, [Ended(heapq.heappop(ends)[1], _SUCCESS)], now)
            on_progress(1)
        while submitted < len(jobs) and (job := jobs[submitted]).submitted <= now:
            submitted += 1
            on_submit(state, Submit(_spec(job.slots, job.limit), _user(job.user), str(submitted)), now)
        alarm = on_tick(state, now)
        for _, instruction in state.take_changes().instructions:
            if isinstance(instruction, Launch):
                id = instruction.attempt.id
                starts[id.job] = now
                heapq.heappush(ends, (now + jobs[id.job - 1].runtime, id))
    return Schedule(policy, slots, jobs, [starts[number] for number in range(1, len(jobs) + 1)])


def _new_cluster(slots: int, policy: Policy, now: float) -> State:
    state = restore(Stored(), now)
    # Here a job starts the instant that it is placed.
    on_configure(
        state, putting(SchedulerSetting(GLOBAL, policy=policy, params={"DURATION_OFFSET": "0"})), now
    )
    on_host_joined(state, Hello(HostFacts(HOST, slots, 0, "simulated"), 0, "boot"), now)
    return state


@cache
def _spec(slots: int, limit: float) -> JobSpec:
    return JobSpec(
        "job", "job", request=Request((("slots", str(slots)), ("h_rt", f"{limit:.3f}".replace("inf", "0"))))
    )


@cache
def _user(name: str) -> Identity:
    return Identity(0, name, 0, name)
