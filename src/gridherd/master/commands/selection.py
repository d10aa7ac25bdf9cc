"""The jobs and tasks that a command line names."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.arguments import Arguments, Syntax
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import Selector, parse_selectors
from gridherd.master.commands.call import Call
from gridherd.model.patterns import is_number
from gridherd.model.tasks import NO_TASKS, TaskSet


class Target(NamedTuple):
    selector: Selector
    # None if the selector names no job.
    job: LiveJob | None
    tasks: TaskSet = NO_TASKS


def targets(call: Call, syntax: Syntax, arguments: Arguments) -> Iterator[Target]:
    """A job that has ended by its turn is passed over: deleting one job can cancel another."""
    try:
        selectors = parse_selectors(arguments.operands)
    except ValueError as error:
        raise CommandError(str(error), 7) from None
    users = arguments.items("-u")
    if not selectors and not users:
        raise syntax.error("ERROR! no option argument")
    return _find(call, selectors or [Selector("*")], users)


def _find(call: Call, selectors: list[Selector], users: list[str]) -> Iterator[Target]:
    state = call.engine.state
    named = [(selector, state.find(selector.reference)) for selector in selectors]
    for selector, jobs in named:
        owners = users or ["*" if is_number(selector.reference) else call.caller.user]
        owned = [job for job in jobs if any(fnmatchcase(job.owner.user, owner) for owner in owners)]
        if not owned:
            yield Target(selector, None)
        for job in owned:
            if job.id in state.jobs:
                yield Target(selector, job, job.tasks.select(selector.tasks or job.tasks))
