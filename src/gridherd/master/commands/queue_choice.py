"""The queue instances that `-q`, `-l`, `-pe`, `-U` and `-qs` choose, and the jobs that could run there."""

import asyncio
import grp
import pwd
from collections.abc import Iterator, Sequence

import numpy as np

from gridherd.core.state import LiveJob, State
from gridherd.dialects.gridengine.arguments import Arguments, Flag
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.queue_states import QueueNow, queues_now
from gridherd.dialects.gridengine.queue_summary import STATES
from gridherd.master.commands.selection import matching_queues
from gridherd.model.resources import EXCLUSIVE, QUEUE_LIMITS, check_value, is_consumable, number_of, pool_name
from gridherd.model.settings import GLOBAL, HostSetting, Settings
from gridherd.model.spec import Identity, Pairs, Request
from gridherd.scheduler.catalog import Catalog, Instance, Mask
from gridherd.scheduler.demand import Demand
from gridherd.scheduler.shape import Kind, named_environments, shape_of

QUEUE_FLAGS = {
    "-l": Flag("RESOURCE=VALUE,...", "only queues that offer this when they are empty"),
    "-pe": Flag("PE,...", "only queues that have one of these parallel environments"),
    "-q": Flag("QUEUE[@HOST],...", "only these queues"),
    "-qs": Flag("STATES", "only queues in one of these states, such as d, s, S, u or E"),
    "-U": Flag("USER,...", "only queues that one of these users may use"),
}


async def identities(users: list[str]) -> list[Identity]:
    """Off the loop, as a directory service may be slow. Access lists go by the names alone."""
    return await asyncio.to_thread(lambda: list(map(_identity, users))) if users else []


def _identity(user: str) -> Identity:
    try:
        entry = pwd.getpwnam(user)
        return Identity(entry.pw_uid, user, entry.pw_gid, grp.getgrgid(entry.pw_gid).gr_name)
    except (KeyError, ValueError):
        return Identity(-1, user, -1, "")


def chosen_queues(
    state: State, arguments: Arguments, users: Sequence[Identity], now: float
) -> list[QueueNow]:
    """`users` are those of `-U`."""
    settings, queues = state.settings, queues_now(state, now)
    if "-q" in arguments:
        names = matching_queues(state, arguments.items("-q"))
        queues = [queue for queue in queues if queue.instance.name in names]
    if "-l" in arguments:
        offers = offering(state.scheduler.catalog, requested_resources(settings, arguments))
        queues = [queue for queue in queues if offers[queue.number]]
    if "-pe" in arguments:
        environments = _environments(settings, arguments.items("-pe"))
        queues = [queue for queue in queues if environments.intersection(queue.instance.values.pe_list)]
    if "-U" in arguments:
        queues = [queue for queue in queues if any(_may_use(settings, queue.instance, who) for who in users)]
    if "-qs" in arguments:
        states = state_letters(arguments, "-qs", "".join(STATES))
        queues = [queue for queue in queues if states.intersection(queue.states)]
    return queues


def state_letters(arguments: Arguments, flag: str, known: str) -> set[str]:
    text = "".join(arguments.items(flag))
    for letter in text:
        if letter not in known:
            raise CommandError(f"error: unknown queue state: {letter} found in string: {text}")
    return set(text)


def requested_resources(settings: Settings, arguments: Arguments) -> Pairs:
    """Those of `-l`, under their full names."""
    resources = {}
    for item in arguments.items("-l"):
        name, equals, text = item.partition("=")
        if (resource := settings.resource(name)) is None:
            raise CommandError(f'error: unknown resource "{name}"')
        resources[resource.name] = text if equals else "true"
        try:
            check_value(resource, resources[resource.name])
        except ValueError as error:
            raise CommandError(f"error: attribute {error}") from None
    return tuple(resources.items())


def offering(catalog: Catalog, resources: Pairs) -> Mask:
    """The instances that have all these resources, whoever is using them now."""
    # As wishes, the scheduler judges them apart from any owner, queue type or forced resource.
    offered = Demand(catalog, Request(soft_resources=resources)).wishes()
    met: Mask = np.logical_and.reduce(
        [catalog.matching(("*",)), *offered, *_large_enough(catalog, resources)]
    )
    return met


def _large_enough(catalog: Catalog, resources: Pairs) -> Iterator[Mask]:
    for name, text in resources:
        resource = catalog.settings.resource(name)
        assert resource, "the names were checked"
        if name in QUEUE_LIMITS:
            yield catalog.queue_limit(name) >= number_of(resource, text)
        if is_consumable(resource) and name != EXCLUSIVE:
            for column in catalog.columns(pool_name(name)):
                yield catalog.timeline.size[column.array] >= number_of(resource, text)


def _environments(settings: Settings, patterns: list[str]) -> set[str]:
    try:
        names = {pe.name for pattern in patterns for pe in named_environments(settings, pattern)}
    except ValueError:
        names = set()
    if not names:
        raise CommandError("error: no such parallel environment")
    return names


def _may_use(settings: Settings, instance: Instance, who: Identity) -> bool:
    guards = instance.values, instance.host_setting, settings.all(HostSetting)[GLOBAL], settings.cluster
    # Under any project that the guard lets in, since the question is about the user.
    return all(settings.admits(guard, who, next(iter(guard.projects), None)) for guard in guards)


class Candidates:
    """Tells whether a waiting job could run in one of some queue instances."""

    def __init__(self, state: State, queues: list[QueueNow]) -> None:
        self._state = state
        self._names = {queue.instance.name for queue in queues}
        self._known: dict[Kind, bool] = {}

    def __contains__(self, job: LiveJob) -> bool:
        submission = job.submission
        kind = Kind.of(submission.spec, submission.owner)
        if (answer := self._known.get(kind)) is None:
            # Only a job that is still there keeps the settings that its request names from being removed.
            if job.id not in self._state.jobs:
                return False
            answer = self._known[kind] = not self._names.isdisjoint(self._places(kind))
        return answer

    def _places(self, kind: Kind) -> Iterator[str]:
        catalog = self._state.scheduler.catalog
        # One that can run nowhere stays in the queues it asks for, or clients would think it finished.
        ways = [way.instances for way in shape_of(catalog, kind).ways]
        for numbers in ways or catalog.matching(kind.request.queues or ("*",)).nonzero():
            yield from (catalog.instances[number].name for number in numbers)
