"""`qmod`: disabling queues, and suspending, moving and clearing jobs."""

import time
from collections.abc import Callable
from functools import partial

from gridherd.core import control
from gridherd.core.configuring import on_configure
from gridherd.core.moving import Verdict, on_reschedule, on_resume, on_suspend
from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import format_tasks, split_list
from gridherd.master.commands.call import Call
from gridherd.master.commands.control import task_name, task_names
from gridherd.master.commands.selection import matching_queues, targets
from gridherd.model.attempts import Attempt
from gridherd.model.settings import Disabled, Edits

SYNTAX = Syntax(
    "qmod [-f] OPTION JOB[.TASKS]...|QUEUE[@HOST]...",
    {
        "-cj": Flag("", "clear the jobs' error state"),
        "-d": Flag("", "let the queues start no more jobs"),
        "-e": Flag("", "enable them again"),
        "-f": Flag("", "with -rj or -rq, also for jobs that are not rerunnable"),
        "-rj": Flag("", "kill the jobs, and let them start again"),
        "-rq": Flag("", "the same for all jobs in the queues"),
        "-sj": Flag("", "suspend the jobs, or migrate those that checkpoint on occasion x"),
        "-usj": Flag("", "resume them"),
    },
    unsupported="-c -cq -r -s -sq -us -usq",
    takes_jobs=True,
)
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
    arguments = SYNTAX.parse(call.invocation.arguments)
    options = set(arguments.flags) - {"-f"}
    if len(options) != 1 or not arguments.operands:
        raise SYNTAX.error("ERROR! give one option, and the queues or jobs that it is for")
    if "-f" in arguments and not options & {"-rj", "-rq"}:
        raise CommandError("error: -f goes only with -rj and -rq")
    if "-cj" in arguments:
        return _clear_errors(call, arguments)
    if "-rq" in arguments:
        return _reschedule_queues(call, arguments)
    return (
        _switch_queues(call, arguments)
        if options & {"-d", "-e"}
        else _steer_jobs(call, arguments, options.pop())
    )


def _steer_jobs(call: Call, arguments: Arguments, option: str) -> int:
    code = 0
    for target in targets(call, SYNTAX, arguments):
        if (job := target.job) is None or not job.progress.unfinished & target.tasks:
            call.out(f'invalid queue or job "{target.selector.reference}"')
            code = 1
            continue
        for task in sorted(task for task in job.running if task in target.tasks):
            _steer(call, job.running[task], option, force="-f" in arguments)
        if waiting := job.waiting & target.tasks:
            tasks = f"job-array task {job.id}.{format_tasks(job.tasks, waiting)}"
            call.out(f"Modify operation can not be applied on {tasks} in pending/hold state")
    return code


def _reschedule_queues(call: Call, arguments: Arguments) -> int:
    state, patterns = call.engine.state, split_list(",".join(arguments.operands))
    for pattern in patterns:
        if not matching_queues(state, [pattern]):
            call.out(f'invalid queue "{pattern}"')
            return 1
    names = matching_queues(state, patterns)
    for attempt in [attempt for job in state.jobs.values() for attempt in job.running.values()]:
        if any(share.instance in names for share in attempt.grant.shares):
            _steer(call, attempt, "-rj", force="-f" in arguments)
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


def _switch_queues(call: Call, arguments: Arguments) -> int:
    state, disabling = call.engine.state, "-d" in arguments
    word, code, edits = "disabled" if disabling else "enabled", 0, Edits()
    for pattern in split_list(",".join(arguments.operands)):
        if not (names := matching_queues(state, [pattern])):
            call.out(f'invalid queue "{pattern}"')
            code = 1
        for name in names:
            if (name in state.settings.all(Disabled)) == disabling or (Disabled, name) in edits:
                call.out(f'Queue instance "{name}" is already in the specified state: {word}')
            else:
                edits[Disabled, name] = Disabled(name) if disabling else None
                call.out(f'{call.who} changed state of "{name}" ({word})')
    on_configure(state, edits, time.time())
    return code


def _clear_errors(call: Call, arguments: Arguments) -> int:
    code = 0
    for target in targets(call, SYNTAX, arguments):
        if (job := target.job) is None:
            call.out(f'invalid queue or job "{target.selector.reference}"')
            code = 1
        elif cleared := control.on_clear_error(
            call.engine.state, job, target.tasks, call.caller, time.time()
        ):
            for name in task_names(job, cleared):
                call.out(f"{call.who} cleared error state of {name}")
        else:
            call.out(f"Job {job.id} is not in error state")
            code = 1
    return code
