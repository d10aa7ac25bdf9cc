"""The jobs, tasks, queues and resources that a command line names."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from gridherd.core.state import LiveJob, State
from gridherd.dialects.gridengine.arguments import Arguments, Syntax
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import Selector, parse_selectors
from gridherd.master.commands.call import Call
from gridherd.model.patterns import fits_pattern, is_number
from gridherd.model.tasks import NO_TASKS, TaskSet

JOBS_A_TURN = 2500


class Target(NamedTuple):
    selector: Selector
    # None if the selector names no job, or one that the caller may not control.
    job: LiveJob | None
    tasks: TaskSet = NO_TASKS
    # The number of that other user's job.
    foreign: int | None = None


def targets(call: Call, syntax: Syntax, arguments: Arguments) -> AsyncIterator[Target]:
    if not arguments.operands and not arguments.items("-u"):
        raise syntax.error("ERROR! no option argument")
    return find_targets(call, arguments.operands or ["*"], arguments.items("-u"))


async def find_targets(call: Call, words: list[str], users: list[str]) -> AsyncIterator[Target]:
    """A job that has ended by its turn is passed over: deleting one job can cancel another."""
    try:
        selectors = parse_selectors(words)
    except ValueError as error:
        raise CommandError(str(error), 7) from None
    state = call.engine.state
    found: list[tuple[Selector, LiveJob | None]] = []
    for selector in selectors:
        jobs = state.find(selector.reference)
        owners = users or ["*" if is_number(selector.reference) else call.caller.user]
        chosen = {user for user in state.job_counts if any(fits_pattern(user, owner) for owner in owners)}
        owned = [job for job in jobs if job.submission.owner.user in chosen]
        if call.caller.grid:
            # Those who share a login name do not know of each other.
            if owned and is_number(selector.reference):
                call.access.require_own(owned[0])
            owned = list(filter(call.access.sees_all_of, owned))
        found += [(selector, job) for job in owned] or [(selector, None)]
    if len(found) > JOBS_A_TURN:
        # Or else, between two turns, a job would start as its predecessor is deleted or its slot is freed.
        found.sort(key=lambda target: -target[1].id if target[1] else 0)
    async for turn in call.in_turns(found, JOBS_A_TURN):
        for selector, job in turn:
            if job is None:
                yield Target(selector, None)
            elif not call.access.sees_all_of(job):
                yield Target(selector, None, foreign=job.id)
            elif job.id in state.jobs:
                tasks = job.tasks
                yield Target(selector, job, tasks.select(selector.tasks or tasks))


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
