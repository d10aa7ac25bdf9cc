"""`qconf` on admin and submit hosts. In a personal cluster each host is both, with no record that says so."""

from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.master.commands import qconf_objects as objects
from gridherd.master.commands.call import Call
from gridherd.model.settings import AdminHost, SubmitHost, putting

Right = type[AdminHost] | type[SubmitHost]
_NOUNS = {AdminHost: "administrative host", SubmitHost: "submit host"}


def show(right: Right, call: Call) -> None:
    if not call.access.in_system_cluster:
        objects.show_names(objects.KINDS["e"], call)
    elif hosts := call.engine.state.settings.all(right):
        call.out("\n".join(sorted(hosts)))
    else:
        raise CommandError(f"no {_NOUNS[right]} defined")


def add(right: Right, call: Call, names: str) -> None:
    hosts, listed = _hosts(call, names), call.engine.state.settings.all(right)
    objects.configure(call, putting(*map(right, hosts)))
    for host in hosts:
        exists = f'{right.__name__.lower()} "{host}" already exists'
        call.err(exists if host in listed else f"{host} added to {_NOUNS[right]} list")


def delete(right: Right, call: Call, names: str) -> None:
    for host in (hosts := _hosts(call, names)):
        if host not in call.engine.state.settings.all(right):
            raise CommandError(f'denied: {_NOUNS[right]} "{host}" does not exist')
    objects.configure(call, {(right, host): None for host in hosts})
    for host in hosts:
        call.err(f'{call.who} removed "{host}" from {_NOUNS[right]} list')


def _hosts(call: Call, names: str) -> list[str]:
    if not call.access.in_system_cluster:
        raise CommandError("denied: only a system cluster has lists of admin and submit hosts")
    return list(dict.fromkeys(split_list(names) or [names]))
