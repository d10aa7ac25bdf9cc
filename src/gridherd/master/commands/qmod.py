"""`qmod`: disabling and enabling queues, and clearing the error state of jobs."""

import time

from gridherd.core import control
from gridherd.core.configuring import on_configure
from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.master.commands.call import Call
from gridherd.master.commands.control import task_names
from gridherd.master.commands.selection import matching_queues, targets
from gridherd.model.settings import Disabled, Edits

SYNTAX = Syntax(
    "qmod -d|-e QUEUE[@HOST]... | -cj JOB[.TASKS]...",
    {
        "-cj": Flag("", "clear the jobs' error state"),
        "-d": Flag("", "let the queues start no more jobs"),
        "-e": Flag("", "enable them again"),
    },
    unsupported="-c -cq -f -r -rj -rq -s -sj -sq -us -usj -usq",
    takes_jobs=True,
)


async def qmod(call: Call) -> int:
    arguments = SYNTAX.parse(call.invocation.arguments)
    if len(arguments.flags) != 1 or not arguments.operands:
        raise SYNTAX.error("ERROR! give one option, and the queues or jobs that it is for")
    return _clear_errors(call, arguments) if "-cj" in arguments else _switch_queues(call, arguments)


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
