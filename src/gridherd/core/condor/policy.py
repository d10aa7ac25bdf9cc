"""Carrying out procs' periodic policy.

A proc is judged when its ad changes, and again at the time when its expressions may next come true.
So a proc that waits for a deadline costs nothing until then.
"""

import math
from itertools import chain

from msgspec.structs import replace

from gridherd.classad import BadExpression, OverLimit, parse
from gridherd.core import jobs, moving
from gridherd.core.condor import procs, queue_control
from gridherd.core.condor.ads import classify, matching, until_over_limit
from gridherd.core.condor.verdicts import Action, Verdict, periodic_verdict
from gridherd.core.state import LiveJob, State
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.tasks import TaskSet

# So many verdicts are reached in one turn of the master's loop.
VERDICTS_A_TURN = 1000


def enforce(state: State, now: float) -> None:
    jobs.settle(state, now)
    for id, tasks in state.match_alarms.take_due(now):
        if (job := state.jobs.get(id)) and job.lots is not None:
            job.lots.remove(TaskSet.of_each(tasks))
            state.unsettled.add(id)
    for id, tasks in state.alarms.take_due(now):
        state.unjudged.setdefault(id, []).append(TaskSet.of_each(tasks))
    budget = VERDICTS_A_TURN
    # Orphans are not stored, so they must go in the commit that removes their parent.
    while state.orphans or (budget > 0 and state.unjudged):
        if state.orphans:
            _remove_orphans(state, now)
            continue
        id, sets = state.unjudged.popitem(last=False)
        if job := state.queued(id):
            due = TaskSet.union(sets)
            budget -= _judge(state, job, due & job.queued, budget, now)
    jobs.settle(state, now)


def next_due(state: State, now: float) -> float:
    return now if state.unjudged else min(state.alarms.next, state.match_alarms.next)


def _judge(state: State, job: LiveJob, tasks: TaskSet, budget: int, now: float) -> int:
    """Return how many verdicts that took."""
    due: dict[tuple[Action, HoldReason], list[int]] = {}
    later: dict[float, list[int]] = {}
    count, too_costly = (
        0,
        Verdict(Action.HOLD, now, HoldReason(f"In its policy, {OverLimit()}", HoldCode.JOB_POLICY)),
    )
    for count, (verdict, alike) in enumerate(
        classify(job, tasks, until_over_limit(lambda ad: periodic_verdict(ad, now), too_costly)), 1
    ):
        members = list(job.tasks.each(alike))
        later.setdefault(verdict.at if verdict.at > now else math.inf, []).extend(members)
        if verdict.at <= now:
            due.setdefault((verdict.action, verdict.why), []).extend(members)
        if count == budget:
            state.unjudged[job.id] = [tasks - TaskSet.of_each(chain(*later.values()))]
            break
    for at, members in later.items():
        state.alarms.set(job.id, members, at)
    with jobs.settling_once(state, now):
        for (action, why), members in due.items():
            _act(state, job, TaskSet.of_each(members), action, why, now)
    return count


def _act(state: State, job: LiveJob, tasks: TaskSet, action: Action, why: HoldReason, now: float) -> None:
    by = replace(job.owner, user="its own policy")
    match action:
        case Action.HOLD:
            queue_control.on_hold(state, job, tasks, why, by, now)
        case Action.RELEASE:
            queue_control.on_release(state, job, tasks, why.text, by, now)
        case Action.REMOVE:
            queue_control.on_remove(state, job, tasks, why.text, by, now)
        case Action.LEAVE:
            procs.note_left(state, job, tasks)
        case Action.REQUEUE:
            for task in job.tasks.each(tasks):
                moving.on_reschedule(state, job.running[task], by, now)


def _remove_orphans(state: State, now: float) -> None:
    owner, text, parent = state.orphans.pop()
    try:
        constraint = parse(text)
    except BadExpression:
        return
    reason = f"removed because <OtherJobRemoveRequirements = {text}> fired when job ({parent}.0) was removed"
    for job in [job for job in state.jobs.values() if job.owner.uid == owner.uid]:
        try:
            tasks = matching(job, job.progress.unfinished, constraint, now)
        except OverLimit:
            return
        if tasks:
            queue_control.on_remove(
                state, job, tasks, reason, replace(owner, user=f"the removal of job {parent}"), now
            )
