"""`qconf -sds` and `-cq`, which look at where queues are."""

import time

from gridherd.core.control import on_delete
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.master.commands.call import Call
from gridherd.master.commands.selection import matching_queues
from gridherd.model.settings import Queue

_UNUSED_FOR_HOST = 'unused setting for attribute "{field}" and host "{place}" in queue "{queue}".'
_UNUSED_FOR_GROUP = (
    'default value of "{field}" is overwritten for hostgroup "{place}" in queue "{queue}". '
    'Not all hosts of "{place}" are contained in the hostlist specification of queue "{queue}".'
)


def show_detached(call: Call) -> int:
    """The values that a queue has for hosts that it lacks. The exit code says whether there are any."""
    settings, code = call.engine.state.settings, 0
    for name, queue in sorted(settings.all(Queue).items()):
        hosts = set(settings.hosts_in(queue.hostlist))
        for place, override in queue.overrides.items():
            words = _UNUSED_FOR_GROUP if place.startswith("@") else _UNUSED_FOR_HOST
            for field in () if hosts.issuperset(settings.members(place)) else override.fields:
                call.out(words.format(field=field, place=place, queue=name))
                code = 1
    return code


def clean(call: Call, patterns: str) -> None:
    """Give up the tasks that run there, as `qdel -f` does."""
    state = call.engine.state
    instances: dict[str, None] = {}
    for pattern in split_list(patterns) or [patterns]:
        if not (pattern and (found := matching_queues(state, [pattern]))):
            raise CommandError(f'invalid queue or job "{pattern}"')
        instances |= found
    for job in list(state.jobs.values()):
        for task, attempt in list(job.running.items()):
            if any(share.instance in instances for share in attempt.grant.shares):
                on_delete(state, job, job.tasks.only(task), call.caller, time.time(), force=True)
    for instance in instances:
        call.err(f'{call.who} purged queue "{instance}"')
