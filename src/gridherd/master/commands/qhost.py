"""`qhost` and `qquota`."""

import time
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gridherd.core.state import State
from gridherd.dialects.gridengine import queues
from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.queue_states import queues_now
from gridherd.master.commands.call import Call
from gridherd.master.commands.selection import resource_names
from gridherd.model.patterns import matches_host
from gridherd.model.resources import pool_name
from gridherd.model.settings import GLOBAL, HostSetting, Resource
from gridherd.scheduler.catalog import Level

QHOST = Syntax(
    "qhost [options]",
    {
        "-F": Flag("[RESOURCE,...]", "show what each host offers"),
        "-h": Flag("HOST,...", "only these hosts"),
        "-q": Flag("", "show each host's queues"),
    },
    unsupported="-j -l -ncb -u -xml",
)
QQUOTA = Syntax(
    "qquota [options]",
    {
        "-l": Flag("RESOURCE,...", "only these resources"),
        "-u": Flag("USER,...", "these users' quotas, or all with '*'"),
    },
    unsupported="-h -P -pe -q -xml",
)


async def qhost(call: Call) -> int:
    arguments, state = QHOST.parse(call.invocation.arguments), call.engine.state
    names = sorted(set(state.settings.all(HostSetting)) - {GLOBAL})
    chosen: set[str] = set()
    for pattern in arguments.items("-h") or ["*"]:
        try:
            chosen |= (found := {name for name in names if matches_host(pattern, name, state.settings)})
        except ValueError:
            found = set()
        if not found and "-h" in arguments:
            raise CommandError(f'error: can\'t resolve hostname "{pattern}"')
    await call.out_all(list(_host_lines(state, [name for name in names if name in chosen], arguments)))
    return 0


def _host_lines(state: State, names: list[str], arguments: Arguments) -> Iterator[str]:
    wanted, current = resource_names(state, arguments.items("-F")), queues_now(state, time.time())
    yield f"{queues.HOST_HEADER}\n{'-' * len(queues.HOST_HEADER)}\n{queues.host_line(GLOBAL, None)}"
    for name in names:
        yield queues.host_line(name, state.hosts.get(name))
        own = [current[number] for number in state.scheduler.catalog.on_host.get(name, ())]
        for offer in (
            queues.offers_of(state, own[0], wanted, in_queue=False) if own and "-F" in arguments else ()
        ):
            yield f"   {offer.source}:{offer.name}={offer.value}\n"
        for queue in own if "-q" in arguments else ():
            yield f"   {queue.instance.queue:20} {queue.qtype:5} {queue.slots:13} {queue.states}\n"


async def qquota(call: Call) -> int:
    arguments, state = QQUOTA.parse(call.invocation.arguments), call.engine.state
    users, catalog = arguments.items("-u") or [call.caller.user], state.scheduler.catalog
    wanted = resource_names(state, arguments.items("-l"))
    theirs = [
        b for b in state.bookings.values() if any(fnmatchcase(b.job.owner.user, user) for user in users)
    ]
    charged = {pool for booking in theirs for pool in booking.charges}
    lines = []
    for number, (level, place, name) in enumerate(catalog.pools):
        used, (rule, _, scope) = catalog.timeline.used[number], place.partition(" ")
        concerns_them = number in charged or not scope.startswith("users ")
        if level is Level.QUOTA and used and concerns_them and (not wanted or name in map(pool_name, wanted)):
            resource = state.settings.all(Resource)[name]
            amounts = "/".join(queues.say_value(resource, n) for n in (used, catalog.timeline.size[number]))
            lines.append(f"{rule:18} {f'{name}={amounts}':20} {scope or '-'}")
    if lines:
        call.out("\n".join([f"resource quota rule {'limit':20} filter", "-" * 80, *sorted(lines)]))
    return 0
