"""The jobs, tasks, queues and resources that a command line names."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from gridherd.core.state import LiveJob, State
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
    if not arguments.operands and not arguments.items("-u"):
        raise syntax.error("ERROR! no option argument")
    return find_targets(call, arguments.operands or ["*"], arguments.items("-u"))


def find_targets(call: Call, words: list[str], users: list[str]) -> Iterator[Target]:
    """A job that has ended by its turn is passed over: deleting one job can cancel another."""
    try:
        selectors = parse_selectors(words)
    except ValueError as error:
        raise CommandError(str(error), 7) from None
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


def matching_queues(state: State, patterns: list[str]) -> dict[str, None]:
    """The names of the queue instances that match, in order."""
    catalog = state.scheduler.catalog
    try:
        return {
            catalog.instances[number].name: None for number in catalog.matching(tuple(patterns)).nonzero()[0]
        }
    except ValueError as error:
        raise CommandError(f'error: "{",".join(patterns)}" is not a pattern for queues: {error}') from None


def resource_names(state: State, names: list[str]) -> set[str]:
    resources = {name: state.settings.resource(name) for name in names}
    for name, resource in resources.items():
        if resource is None:
            raise CommandError(f'error: unknown resource "{name}"')
    return {resource.name for resource in resources.values() if resource}
