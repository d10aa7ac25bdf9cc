"""What an edit of the settings means for a system cluster's members."""

from gridherd.core.state import State
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import AdminHost, Edits, HostSetting, Member, Settings, SubmitHost


def revoking(settings: Settings, name: str) -> Edits:
    kinds = Member, AdminHost, SubmitHost
    return {(kind, name): None for kind in kinds if name in settings.all(kind)}


def with_revocations(settings: Settings, edits: Edits) -> Edits:
    """A host that is deleted must not come back by itself."""
    complete = dict(edits)
    for (kind, name), setting in edits.items():
        if kind is HostSetting and setting is None:
            complete |= revoking(settings, name)
    return complete


def check_host_lists(state: State, after: Settings) -> None:
    members = after.all(Member)
    for name in sorted({*after.all(AdminHost), *after.all(SubmitHost)} - members.keys()):
        raise Refused(Refusal.SETTING, f'denied: no host "{name}" has joined; see `gridherd invite`')
    masters = [member.name for member in state.settings.all(Member).values() if member.addresses]
    if masters and members.keys().isdisjoint(masters):
        raise Refused(Refusal.SETTING, f'denied: can\'t delete master host "{masters[0]}"')
    for name in masters:
        denial = f'denied: can\'t delete master host "{name}"'
        if name in members and name not in after.all(AdminHost):
            raise Refused(Refusal.SETTING, f"{denial} from admin host list")
        # Its master would go on serving, with no execd, and at an address that the hosts have forgotten.
        if name not in members and (host := state.hosts.get(name)) and host.boot and not host.leaving:
            raise Refused(Refusal.SETTING, f"{denial} while it is up; run `gridherd down` there first")


def forget_removed(state: State, edits: Edits) -> None:
    """A personal cluster's host is kept, as its execd is still linked."""
    for (kind, name), setting in edits.items():
        is_deleted = kind is HostSetting and setting is None and state.settings.all(Member)
        if is_deleted and (host := state.hosts.get(name)) and not host.running and not host.shares:
            del state.hosts[name]
            state.unsettled_hosts.discard(name)
            state.scheduler.forget_host(name)
            state.changes.removed_hosts.append(name)
