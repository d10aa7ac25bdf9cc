"""`qdel`, `qhold` and `qrls`. As in Grid Engine, they complain on standard output."""

import time
from collections.abc import Callable

from gridherd.core import control
from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.arguments import Flag, Syntax
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import format_range, format_tasks
from gridherd.dialects.gridengine.rows import parse_holds
from gridherd.master.commands.call import Call
from gridherd.master.commands.rights import cannot_change, cannot_delete, why_no_holds
from gridherd.master.commands.selection import Target, targets
from gridherd.model.patterns import is_number
from gridherd.model.tasks import TaskSet

# More tasks than this are reported as ranges.
MOST_LINES = 1000

_JOBS = "JOB[.TASKS]..."
_USERS = Flag("USER,...", "these users' jobs")
_HOLD_FLAGS = {
    "-h": Flag("u|o|s...", "the kinds of hold: user (the default), operator, system"),
    "-u": _USERS,
}
QDEL = Syntax(
    f"qdel [options] {_JOBS}",
    {"-f": Flag("", "do not wait for word from the job's host"), "-u": _USERS},
    takes_jobs=True,
)
QHOLD = Syntax(f"qhold [options] {_JOBS}", _HOLD_FLAGS, takes_jobs=True)
QRLS = Syntax(f"qrls [options] {_JOBS}", _HOLD_FLAGS, takes_jobs=True)


async def qdel(call: Call) -> int:
    arguments = QDEL.parse(call.invocation.arguments)
    code = 0
    async for target in targets(call, QDEL, arguments):
        job, (reference, tasks) = target.job, target.selector
        if job and job.progress.unfinished & target.tasks:
            _delete(call, job, target, force="-f" in arguments)
            continue
        code = 1
        users = ",".join(arguments.items("-u")) or call.caller.user
        if target.foreign:
            call.out(cannot_delete(call, "job", target.foreign))
        elif job and tasks:
            asked = tasks.first if len(tasks) == 1 else format_range(tasks)
            call.out(f'job "{job.id}" task "{asked}" does not exist')
        elif is_number(reference):
            call.out(f'denied: job "{reference}" does not exist')
        elif arguments.operands:
            call.out(f"The job {reference} of user(s) {users} does not exist")
        else:
            call.out(f"There is no job registered for the following users: {users}")
    return code


def _delete(call: Call, job: LiveJob, target: Target, *, force: bool) -> None:
    user = call.caller.user
    done = control.on_delete(call.engine.state, job, target.tasks, call.caller, time.time(), force=force)
    if done.already_stopping:
        call.out(f"job {job.id} is already in deletion")
    for task in done.stopping:
        call.out(f"{user} has registered the {task_name(job, task)} for deletion")
    for task in done.forced:
        call.out(f"{user} forced the deletion of {task_name(job, task)}")
    if done.dropped and not target.selector.tasks:
        call.out(f"{user} has deleted job {job.id}")
    elif job.tasks.count(done.dropped) > 1:
        call.out(
            f"{user} has deleted job-array tasks {format_tasks(job.tasks, done.dropped)} of job {job.id}"
        )
    elif done.dropped:
        call.out(f"{user} has deleted {task_name(job, done.dropped.first)}")


async def qhold(call: Call) -> int:
    return await _change_holds(call, QHOLD, control.on_hold)


async def qrls(call: Call) -> int:
    return await _change_holds(call, QRLS, control.on_release)


async def _change_holds(call: Call, syntax: Syntax, change: Callable[..., TaskSet]) -> int:
    arguments = syntax.parse(call.invocation.arguments)
    try:
        holds = parse_holds("".join(arguments.items("-h")) if "-h" in arguments else "u")
    except ValueError as error:
        raise CommandError(f"{syntax.synopsis.split()[0]}: {error}", 7) from None
    if denial := why_no_holds(call, holds, "set" if syntax is QHOLD else "remove"):
        call.out(denial)
        return 10
    code = 0
    async for target in targets(call, syntax, arguments):
        if job := target.job:
            changed = change(call.engine.state, job, target.tasks, holds, call.caller, time.time())
            for name in task_names(job, changed):
                call.out(f"modified hold of {name}")
        elif target.foreign:
            call.out(cannot_change(call, target.foreign))
            code = 18
        elif arguments.operands:
            call.out(f'denied: job "{target.selector.reference}" does not exist')
            code = 3
    return code


def task_name(job: LiveJob, task: int) -> str:
    return f"job-array task {job.id}.{task}" if job.spec.array else f"job {job.id}"


def task_names(job: LiveJob, tasks: TaskSet) -> list[str]:
    if job.tasks.count(tasks) > MOST_LINES:
        return [f"job-array tasks {job.id}.{format_tasks(job.tasks, tasks)}"]
    return [task_name(job, task) for task in job.tasks.each(tasks)]
