"""Machines joining and leaving a system cluster."""

from msgspec.structs import replace

from gridherd.core import configuring
from gridherd.core.host_lists import revoking
from gridherd.core.hosts import on_host_refused
from gridherd.core.state import State
from gridherd.model.membership import NewInvitation
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import (
    GLOBAL,
    AdminHost,
    Edits,
    HostGroup,
    HostSetting,
    Invitation,
    MachineAd,
    Member,
    Queue,
    Route,
    Settings,
    SubmitHost,
    putting,
)

# For so long after its expiry, an invitation can still be told from one that was never made.
REMEMBERED_FOR = 7 * 86400
_ASK_AGAIN = "get a new line from `gridherd invite`"


def master_addresses(settings: Settings) -> tuple[str, ...]:
    return tuple(dict.fromkeys(a for member in settings.all(Member).values() for a in member.addresses))


def on_invite(state: State, digest: str, wanted: NewInvitation, now: float) -> Invitation:
    known = state.settings.all(Invitation).values()
    forgotten: Edits = {(Invitation, i.name): None for i in known if i.expires_at + REMEMBERED_FOR < now}
    invitation = Invitation(
        digest, expires_at=now + wanted.lifetime, is_admin=wanted.is_admin, replaces=wanted.replaces
    )
    configuring.apply(state, forgotten | putting(invitation))
    return invitation


def on_join(state: State, member: Member, digest: str, now: float) -> None:
    """`digest` is of the invitation's secret. A refusal does not spend it."""
    settings, name = state.settings, member.name
    invitation = settings.all(Invitation).get(digest)
    if invitation is None:
        raise _refusal(f"the master knows no such invitation; {_ASK_AGAIN}")
    if invitation.used_by:
        raise _refusal(f'the invitation has been used, by "{invitation.used_by}"; {_ASK_AGAIN}')
    if invitation.expires_at <= now:
        raise _refusal(f"the invitation has expired; {_ASK_AGAIN}")
    if name.lower() in (GLOBAL, "template", "none") or name in settings.all(Route):
        raise _refusal(f'"{name}" cannot be the name of a host; choose another with --name')
    taken = next((other for other in settings.all(Member) if other.lower() == name.lower()), None)
    if taken and not taken == name == invitation.replaces:
        raise _refusal(
            f'the name "{taken}" is taken; choose another with --name, '
            f"or free it with `gridherd host remove {taken}`"
        )
    if member.addresses and not invitation.is_admin:
        raise _refusal("a standby master needs a line from `gridherd invite --admin`")
    member = replace(member, joined_at=settings.all(Member)[name].joined_at if taken else now)
    spent = Invitation(digest, expires_at=invitation.expires_at, used_by=name)
    # The invitation alone decides, or its holder could pick a name that is listed already.
    rights: Edits = {(AdminHost, name): AdminHost(name) if invitation.is_admin else None}
    configuring.apply(state, putting(spent, member, SubmitHost(name)) | rights)


def _refusal(reason: str) -> Refused:
    return Refused(Refusal.SETTING, reason)


def on_remove(state: State, name: str, now: float, *, force: bool) -> int:
    """Return how many attempts stay, as on any host that is cut off. Until they go, so do its queues."""
    settings, host = state.settings, state.hosts.get(name)
    if name not in settings.all(Member) and (host is None or host.facts.engine):
        raise _refusal(f'there is no host "{name}"; see `gridherd host list`')
    edits = revoking(settings, name)
    if host and (running := len(host.running | host.shares.keys())):
        if not force:
            raise _refusal(
                f'"{name}" still has {running} running task{"s" * (running > 1)}; '
                "wait, run `gridherd drain`, or use --force"
            )
        configuring.on_configure(state, edits, now)
        on_host_refused(state, host, "it has been removed from the cluster, and `qdel -f` gives up its tasks")
        return running
    lists: list[HostGroup | Queue] = [*settings.all(HostGroup).values(), *settings.all(Queue).values()]
    for holder in lists:
        if name in holder.hostlist:
            edits |= putting(
                replace(holder, hostlist=tuple(each for each in holder.hostlist if each != name))
            )
    edits |= {(kind, name): None for kind in (HostSetting, MachineAd) if name in settings.all(kind)}
    configuring.on_configure(state, edits, now)
    return 0
