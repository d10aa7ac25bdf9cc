"""`condor_hold`, `condor_release`, `condor_rm`, `condor_suspend`, `condor_continue` and `condor_vacate_job`.

Each chooses all its jobs before it changes any, and changes them all in one commit.
"""

import time
from collections.abc import Callable

from gridherd.core import moving
from gridherd.core.condor import queue_control
from gridherd.core.state import LiveJob, State
from gridherd.dialects.htcondor import actions
from gridherd.dialects.htcondor.actions import Action, Order, parse_order
from gridherd.master.commands.call import Call
from gridherd.master.commands.condor_selection import selected, task_of
from gridherd.model.attempts import Attempt
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.spec import Identity
from gridherd.model.tasks import NO_TASKS, TaskSet

_ON_ATTEMPTS: dict[Action, Callable[[State, Attempt, Identity, float], moving.Verdict]] = {
    actions.SUSPEND: moving.on_suspend,
    actions.CONTINUE: moving.on_resume,
    actions.VACATE: moving.on_reschedule,
}


async def condor_hold(call: Call) -> int:
    return _serve(call, actions.HOLD)


async def condor_release(call: Call) -> int:
    return _serve(call, actions.RELEASE)


async def condor_rm(call: Call) -> int:
    return _serve(call, actions.REMOVE)


async def condor_suspend(call: Call) -> int:
    return _serve(call, actions.SUSPEND)


async def condor_continue(call: Call) -> int:
    return _serve(call, actions.CONTINUE)


async def condor_vacate_job(call: Call) -> int:
    return _serve(call, actions.VACATE)


COMMANDS = condor_hold, condor_release, condor_rm, condor_suspend, condor_continue, condor_vacate_job


def _serve(call: Call, action: Action) -> int:
    order, state = parse_order(action, call.invocation.arguments, call.caller.user), call.engine.state
    rest = list(selected(state, order.rest, time.time(), call.access)) if order.rest else []
    succeeded = _serve_procs(call, order) if order.procs else True
    if order.rest is None:
        return int(not succeeded)
    if order.procs and order.rest.constraints:
        call.err("Warning, -constraint is ignored for fully qualified job ids")
    if sum(bool(_apply(call, order, job, tasks)) for job, tasks in rest):
        call.out(f"All jobs{order.subject} have been {order.action.done}")
        return int(not succeeded)
    if not order.subject and not rest:
        call.err(f"{action.command}:0:There are no jobs in the queue")
        return 0
    call.err("")
    call.err(f"Couldn't find/{action.verb} all jobs{order.subject}")
    return 1


def _serve_procs(call: Call, order: Order) -> bool:
    """Return whether it could be done to any."""
    failures = []
    jobs = {id: job for id, _ in order.procs if (job := call.engine.state.queued(id))}
    changed = _apply_to_named(call, order, jobs)
    queued = {id: job.queued for id, job in jobs.items()}
    for id, proc in order.procs:
        task = task_of(jobs[id], proc) if id in jobs else NO_TASKS
        if task and (id, task.first) in changed:
            call.out(f"Job {id}.{proc} {order.action.done}")
        elif not (task and task.first in queued[id]):
            failures.append(f"Job {id}.{proc} not found")
        elif not call.access.sees_all_of(jobs[id]):
            failures.append(f"Permission denied to {order.action.verb} job {id}.{proc}")
        else:
            failures.append(f"Job {id}.{proc} {_obstacle(order.action, jobs[id], task.first)}")
    succeeded = len(failures) < len(order.procs)
    for line in failures if succeeded else ("", *failures):
        call.err(line)
    return succeeded


def _apply_to_named(call: Call, order: Order, jobs: dict[int, LiveJob]) -> set[tuple[int, int]]:
    """Once for each job, as a change costs by the gaps between its tasks. Return the jobs and tasks."""
    named: dict[int, list[TaskSet]] = {}
    for id, proc in order.procs:
        if id in jobs and call.access.sees_all_of(jobs[id]):
            named.setdefault(id, []).append(task_of(jobs[id], proc))
    return {
        (id, task)
        for id, parts in named.items()
        if (tasks := TaskSet.union(parts) & jobs[id].queued)
        for task in jobs[id].tasks.each(_apply(call, order, jobs[id], tasks))
    }


def _obstacle(action: Action, job: LiveJob, task: int) -> str:
    attempt = job.running.get(task)
    if action in (actions.HOLD, actions.VACATE) and attempt and not attempt.grant.can_move:
        return "is running, and was not submitted as rerunnable (qsub -r y)"
    if action is actions.HOLD and (task in job.kept or (attempt and attempt.deleted_by)):
        return "has ended, or is being removed"
    if action is actions.RELEASE and task in job.held:
        return "has an operator's or a system hold, which only qrls releases"
    return action.unfit


def _apply(call: Call, order: Order, job: LiveJob, tasks: TaskSet) -> TaskSet:
    """Return the tasks that it changed."""
    state, by, now, action = call.engine.state, call.caller, time.time(), order.action
    if action is actions.HOLD:
        why = HoldReason(order.reason, HoldCode.USER_REQUEST, order.subcode)
        return queue_control.on_hold(state, job, tasks, why, by, now)
    if action is actions.RELEASE:
        return queue_control.on_release(state, job, tasks, order.reason, by, now)
    if action in (actions.REMOVE, actions.FORCE):
        return queue_control.on_remove(
            state, job, tasks, order.reason, by, now, force=action is actions.FORCE
        )
    attempts = [attempt for task, attempt in job.running.items() if task in tasks]
    done = (at.id.task for at in attempts if _ON_ATTEMPTS[action](state, at, by, now) is moving.Verdict.DONE)
    return TaskSet.of_each(done, job.tasks.step)
