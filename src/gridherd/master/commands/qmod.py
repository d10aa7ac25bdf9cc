"""`qmod`: changing the states of queues and jobs."""

import time
from collections.abc import Callable
from functools import partial

from gridherd.core import control
from gridherd.core.configuring import on_configure
from gridherd.core.moving import Verdict, on_reschedule, on_resume, on_suspend
from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.arguments import Flag, Syntax
from gridherd.dialects.gridengine.ranges import format_tasks, split_list
from gridherd.dialects.gridengine.rows import shown_as_waiting
from gridherd.master.commands.call import Call
from gridherd.master.commands.control import task_name, task_names
from gridherd.master.commands.rights import cannot_modify
from gridherd.master.commands.selection import find_targets, matching_queues
from gridherd.model.attempts import Attempt
from gridherd.model.settings import Disabled, Edits, Faulty, InstanceState, Suspended
from gridherd.model.tasks import TaskSet
from gridherd.model.tokens import Scope

SYNTAX = Syntax(
    "qmod [-f] OPTION JOB[.TASKS]...|QUEUE[@HOST]...",
    {
        "-c": Flag("", "-cj or -cq, by what is named"),
        "-cj": Flag("", "clear the jobs' error state"),
        "-cq": Flag("", "clear the queues' error state"),
        "-d": Flag("", "let the queues start no more jobs"),
        "-e": Flag("", "enable them again"),
        "-f": Flag("", "with -r, -rj or -rq, also for jobs that are not rerunnable"),
        "-r": Flag("", "-rj or -rq, by what is named"),
        "-rj": Flag("", "kill the jobs, and let them start again"),
        "-rq": Flag("", "the same for all jobs in the queues"),
        "-s": Flag("", "-sj or -sq, by what is named"),
        "-sj": Flag("", "suspend the jobs, or migrate those that checkpoint on occasion x"),
        "-sq": Flag("", "suspend the queues, with their jobs"),
        "-us": Flag("", "-usj or -usq, by what is named"),
        "-usj": Flag("", "resume the jobs"),
        "-usq": Flag("", "resume the queues"),
    },
    takes_jobs=True,
)
# The state that each option sets or takes away, and the word for the result.
_SWITCHES: dict[str, tuple[type[InstanceState], bool, str]] = {
    "-d": (Disabled, True, "disabled"),
    "-e": (Disabled, False, "enabled"),
    "-sq": (Suspended, True, "suspended"),
    "-usq": (Suspended, False, "unsuspended"),
    "-cq": (Faulty, False, "no error"),
}
_REPLIES = {
    "-sj": {
        Verdict.DONE: "{user} - suspended {task}",
        Verdict.ALREADY: "{user} - {task} is already suspended",
    },
    "-usj": {
        Verdict.DONE: "{user} - unsuspended {task}",
        Verdict.ALREADY: "{user} - {task} is already unsuspended",
    },
    "-rj": {
        Verdict.DONE: "Pushed rescheduling of {task} on host {host}",
        Verdict.ALREADY: "The {task} is already being stopped",
        Verdict.NOT_RERUNNABLE: "The {task} is running in queue {queue} where jobs are not rerunable.",
    },
}


async def qmod(call: Call) -> int:
    force = "-f" in SYNTAX.parse(call.invocation.arguments)
    # Each option has the words up to the next one.
    steps: list[tuple[str, list[str]]] = []
    for word in call.invocation.arguments:
        if word in SYNTAX.flags and word != "-f":
            steps.append((word, []))
        elif word != "-f":
            if not steps:
                break
            steps[-1][1].append(word)
    if not steps or not all(operands for _, operands in steps):
        raise SYNTAX.error("ERROR! give an option, and the queues or jobs that it is for")
    return max([await _act(call, option, operands, force=force) for option, operands in steps])


async def _act(call: Call, option: str, operands: list[str], *, force: bool) -> int:
    if option.endswith("j"):
        return await _on_jobs(call, option, operands, force=force)
    names = split_list(",".join(operands))
    if option in _SWITCHES or option == "-rq":
        return max((_on_queues(call, option, name, force=force) for name in names), default=0)
    queues = [name for name in names if not name[0].isdigit() and matching_queues(call.engine.state, [name])]
    codes = [_on_queues(call, f"{option}q", name, force=force) for name in queues]
    return max(
        [
            *codes,
            await _on_jobs(call, f"{option}j", [name for name in names if name not in queues], force=force),
        ]
    )


async def _on_jobs(call: Call, option: str, operands: list[str], *, force: bool) -> int:
    code = 0
    async for target in find_targets(call, operands, []):
        if target.foreign:
            call.out(cannot_modify(call, "job", target.foreign))
            code = 1
        elif (job := target.job) is None or not job.progress.unfinished & target.tasks:
            call.out(f'invalid queue or job "{target.selector.reference}"')
            code = 1
        elif option == "-cj":
            code |= _clear_error(call, job, target.tasks)
        else:
            waiting = shown_as_waiting(job) & target.tasks
            for task in sorted(task for task in job.running if task in target.tasks and task not in waiting):
                _steer(call, job.running[task], option, force=force)
            if waiting:
                tasks = f"job-array task {job.id}.{format_tasks(job.tasks, waiting)}"
                call.out(f"Modify operation can not be applied on {tasks} in pending/hold state")
    return code


def _on_queues(call: Call, option: str, pattern: str, *, force: bool) -> int:
    call.access.require(Scope.ADMIN)
    state = call.engine.state
    if not (names := matching_queues(state, [pattern])):
        call.out(f'invalid queue "{pattern}"')
        return 1
    if not call.access.controls_all:
        for name in names:
            call.out(cannot_modify(call, "queue", name))
        return 1
    if option == "-rq":
        for attempt in [attempt for job in state.jobs.values() for attempt in job.running.values()]:
            if not attempt.waits_in_engine and any(share.instance in names for share in attempt.grant.shares):
                _steer(call, attempt, "-rj", force=force)
        return 0
    (kind, wanted, word), edits = _SWITCHES[option], Edits()
    for name in names:
        if (name in state.settings.all(kind)) == wanted:
            call.out(f'Queue instance "{name}" is already in the specified state: {word}')
        else:
            edits[kind, name] = kind(name) if wanted else None
            call.out(f'{call.who} changed state of "{name}" ({word})')
    on_configure(state, edits, time.time())
    return 0


def _steer(call: Call, attempt: Attempt, option: str, *, force: bool) -> None:
    state, share = call.engine.state, attempt.grant.shares[0]
    events: dict[str, Callable[..., Verdict]] = {
        "-sj": on_suspend,
        "-usj": on_resume,
        "-rj": partial(on_reschedule, force=force),
    }
    verdict = events[option](state, attempt, call.caller, time.time())
    task = task_name(state.jobs[attempt.id.job], attempt.id.task)
    call.out(
        _REPLIES[option][verdict].format(user=call.caller.user, task=task, host=share.host, queue=share.queue)
    )


def _clear_error(call: Call, job: LiveJob, tasks: TaskSet) -> int:
    if not (cleared := control.on_clear_error(call.engine.state, job, tasks, call.caller, time.time())):
        call.out(f"Job {job.id} is not in error state")
        return 1
    for name in task_names(job, cleared):
        call.out(f"{call.who} cleared error state of {name}")
    return 0
