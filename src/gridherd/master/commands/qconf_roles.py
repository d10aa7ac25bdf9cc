"""`qconf` on managers and operators."""

from gridherd.dialects.gridengine.config.values import user_name
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.master.access.accounts import cluster_owner
from gridherd.master.commands.call import Call
from gridherd.master.commands.qconf_objects import configure
from gridherd.model.settings import Manager, Operator, putting

Role = type[Manager] | type[Operator]


def show(role: Role, call: Call) -> None:
    if not (users := _holders(role, call)):
        raise CommandError(f"no {_noun(role)} defined")
    call.out("\n".join(sorted(users)))


def add(role: Role, call: Call, names: str) -> None:
    users = _users(names)
    for user in users:
        if user in _holders(role, call):
            raise CommandError(f'{_noun(role)} "{user}" already exists')
    configure(call, putting(*map(role, users)))
    for user in users:
        call.err(f'{call.who} added "{user}" to {_noun(role)} list')


def delete(role: Role, call: Call, names: str) -> None:
    users = _users(names)
    for user in users:
        if role is Manager and user in _born_managers(call):
            raise CommandError(f'may not remove user "{user}" from manager list')
        if user not in _holders(role, call):
            raise CommandError(f'denied: {_noun(role)} "{user}" does not exist')
    configure(call, {(role, user): None for user in users})
    for user in users:
        call.err(f'{call.who} removed "{user}" from {_noun(role)} list')


def _holders(role: Role, call: Call) -> set[str]:
    return {*call.engine.state.settings.all(role), *(_born_managers(call) if role is Manager else [])}


def _born_managers(call: Call) -> list[str]:
    return [cluster_owner(), "root"] if call.access.in_system_cluster else [cluster_owner()]


def _users(names: str) -> list[str]:
    try:
        return [user_name(name) for name in dict.fromkeys(split_list(names) or [names])]
    except ValueError as error:
        raise CommandError(f"error: {error}") from None


def _noun(role: Role) -> str:
    return role.__name__.lower()
