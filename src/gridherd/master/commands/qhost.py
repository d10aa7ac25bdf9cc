"""`qhost`."""

import time
from collections.abc import Iterator

from gridherd.core.state import State
from gridherd.dialects.gridengine import rows
from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.host_listing import HostListing, HostSection
from gridherd.dialects.gridengine.queue_states import queues_now
from gridherd.dialects.gridengine.queues import offers_of
from gridherd.master.commands.call import Call
from gridherd.master.commands.queue_choice import offering, requested_resources
from gridherd.master.commands.selection import resource_names
from gridherd.model.patterns import fits_pattern, matches_host
from gridherd.model.settings import GLOBAL, HostSetting
from gridherd.scheduler.catalog import Level

SYNTAX = Syntax(
    "qhost [options]",
    {
        "-F": Flag("[RESOURCE,...]", "show what each host offers"),
        "-h": Flag("HOST,...", "only these hosts"),
        "-j": Flag("", "show each host's jobs"),
        "-l": Flag("RESOURCE=VALUE,...", "only hosts that offer this when they are empty"),
        "-ncb": Flag("", "leave out sockets, cores and threads"),
        "-q": Flag("", "show each host's queues"),
        "-u": Flag("USER,...", "show these users' jobs"),
        "-xml": Flag("", "print XML"),
    },
)


async def qhost(call: Call) -> int:
    arguments, state = SYNTAX.parse(call.invocation.arguments), call.engine.state
    names = _named_hosts(state, arguments)
    names = _hosts_offering(state, names, arguments) if "-l" in arguments else [GLOBAL, *names]
    sections = list(_sections(state, names, arguments))
    listing = HostListing(
        call.clock,
        queues="-q" in arguments,
        topology="-ncb" not in arguments,
        named_resources=bool(arguments.items("-F")),
    )
    if "-xml" in arguments:
        await call.out_all(listing.xml(sections))
    elif sections:
        await call.out_all(listing.text(sections))
    return 0


def _named_hosts(state: State, arguments: Arguments) -> list[str]:
    names = set(state.settings.all(HostSetting)) - {GLOBAL}
    chosen: set[str] = set()
    for pattern in arguments.items("-h") or ["*"]:
        try:
            chosen |= (found := {name for name in names if matches_host(pattern, name, state.settings)})
        except ValueError:
            found = set()
        if not found and "-h" in arguments:
            raise CommandError(f'error: can\'t resolve hostname "{pattern}"')
    return sorted(chosen)


def _hosts_offering(state: State, names: list[str], arguments: Arguments) -> list[str]:
    catalog, resources = state.scheduler.catalog, requested_resources(state.settings, arguments)
    offers = offering(catalog, resources)
    chosen = [name for name in names if offers[catalog.on_host.get(name, [])].any()]
    shared = state.settings.all(HostSetting)[GLOBAL].complex_values
    return [GLOBAL, *chosen] if chosen and all(name in shared for name, _ in resources) else chosen


def _sections(state: State, names: list[str], arguments: Arguments) -> Iterator[HostSection]:
    wanted, current = resource_names(state, arguments.items("-F")), queues_now(state, time.time())
    running = _running_rows(state, arguments.items("-u") or ["*"] * ("-j" in arguments))
    for name in names:
        own = [current[number] for number in state.scheduler.catalog.on_host.get(name, ())]
        # Pools are found through a queue instance, and any of them leads to the global ones.
        through, levels = (current, [Level.GLOBAL]) if name == GLOBAL else (own, [Level.HOST, Level.GLOBAL])
        offers = (
            list(offers_of(state, through[0], wanted, levels, decimals=6))
            if through and "-F" in arguments
            else []
        )
        offers.sort(key=lambda offer: (offer.source[0], offer.source[1] == "c"))
        queues = [(queue, running.get(queue.instance.name, [])) for queue in own]
        yield HostSection(name, state.hosts.get(name), offers, queues)


def _running_rows(state: State, users: list[str]) -> dict[str, list[rows.Row]]:
    owners = {owner for owner in state.job_counts if any(fits_pattern(owner, user) for user in users)}
    ids = sorted(id for host in state.hosts.values() for id in host.running) if owners else []
    return rows.by_instance(
        part
        for id in ids
        if (attempt := state.attempt(id))
        and not attempt.waits_in_engine
        and (job := state.jobs[id.job]).owner.user in owners
        for part in rows.share_rows(state, rows.running_row(job, attempt), roles=True)
    )
