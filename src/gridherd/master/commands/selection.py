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
# Each change to an array costs by the gaps between its tasks. So a longer list makes one change to each.
MOST_APART = 100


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
    found: list[Target] = []
    matched = {user for user in state.job_counts if any(fits_pattern(user, pattern) for pattern in users)}
    for selector in selectors:
        owned = state.find(
            selector.reference, None if users or is_number(selector.reference) else call.caller.user
        )
        if users:
            owned = [job for job in owned if job.submission.owner.user in matched]
        if call.caller.grid:
            # Those who share a login name do not know of each other.
            if owned and is_number(selector.reference):
                call.access.require_own(owned[0])
            owned = list(filter(call.access.sees_all_of, owned))
        found += [_target(call, selector, job) for job in owned] or [Target(selector, None)]
    if len(selectors) > MOST_APART:
        found = _joined(found)
    if len(found) > JOBS_A_TURN:
        # Or else, between two turns, a job would start as its predecessor is deleted or its slot is freed.
        found.sort(key=lambda target: -target.job.id if target.job else 0)
    async for turn in call.in_turns(found, JOBS_A_TURN):
        for target in turn:
            if target.job is None or target.job.id in state.jobs:
                yield target


def _target(call: Call, selector: Selector, job: LiveJob) -> Target:
    if not call.access.sees_all_of(job):
        return Target(selector, None, foreign=job.id)
    tasks = job.tasks
    return Target(selector, job, tasks.select(selector.tasks or tasks))


def _joined(found: list[Target]) -> list[Target]:
    """Those that name no unfinished task stay apart, for their messages."""
    places: dict[int, int] = {}
    groups: list[list[Target]] = []
    for target in found:
        place, job = len(groups), target.job
        if job and target.selector.tasks and job.progress.unfinished & target.tasks:
            place = places.setdefault(job.id, place)
        if place == len(groups):
            groups.append([])
        groups[place].append(target)
    return [
        group[0]._replace(tasks=TaskSet.union(each.tasks for each in group)) if group[1:] else group[0]
        for group in groups
    ]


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
