"""Changing settings. An edit is checked as a whole, against the other settings and the jobs."""

from bisect import insort
from collections.abc import Iterator

from msgspec.structs import replace

from gridherd.core import jobs
from gridherd.core.host_lists import check_host_lists, forget_removed, with_revocations
from gridherd.core.requests import checked_resources
from gridherd.core.state import State
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import (
    AccessList,
    AdminHost,
    AdvanceReservation,
    CheckpointEnvironment,
    Disabled,
    Edits,
    HostGroup,
    HostSetting,
    InstanceState,
    Invitation,
    Manager,
    Member,
    Operator,
    ParallelEnvironment,
    Project,
    Queue,
    QuotaSet,
    Resource,
    Route,
    Setting,
    Settings,
    SubmitHost,
    User,
    putting,
)
from gridherd.model.settings.defaults import ALL_HOSTS
from gridherd.model.settings.validation import NOUNS, check_setting, references_of
from gridherd.model.spec import JobSpec
from gridherd.scheduler.advance import without_room
from gridherd.scheduler.catalog import Catalog, instances_of, natural_order

# No placement depends on these, and a new catalog books every running attempt again.
_ONLY_FOR_ACCESS = (AdminHost, Invitation, Manager, Member, Operator, SubmitHost)


def on_configure(state: State, edits: Edits, now: float) -> None:
    settings = state.settings.edited(edits := with_revocations(state.settings, edits))
    if not _only_states(edits):
        check_host_lists(state, settings)
        _check_references(settings, edits)
        # A value that another setting holds may not suit a resource's new type.
        changed = settings if any(kind is Resource for kind, _ in edits) else filter(None, edits.values())
        for setting in changed:
            try:
                check_setting(setting, settings)
            except ValueError as error:
                raise Refused(Refusal.SETTING, error) from None
    if not (_only_states(edits) or _only_access(edits)):
        _check_routes(state, settings)
        _check_jobs(state, settings, edits)
        _check_reservations(state, settings)
    limit_changed = settings.cluster.max_aj_instances != state.settings.cluster.max_aj_instances
    apply(state, edits | _instance_states(state, settings))
    forget_removed(state, edits)
    if limit_changed:
        state.unsettle(state.jobs)
        jobs.settle(state, now)


def apply(state: State, edits: Edits) -> None:
    _store(state, edits)
    if _only_access(edits):
        return
    if _only_states(edits):
        hosts = {instance.partition("@")[2] for _, instance in edits} & state.hosts.keys()
        state.scheduler.configure_states(state.settings, hosts)
        state.unsettled_hosts |= hosts
        return
    if _only_people(state.settings, edits):
        state.scheduler.configure(state.settings, keep_bookings=True)
        return
    state.scheduler.configure(state.settings)
    if any(kind is Route for kind, _ in edits):
        # What a route found holds only for the setting that it had then.
        for kind, name in edits:
            if kind is Route and name in state.hosts:
                state.hosts[name].health = None
        state.follow_routes()
    state.unsettled_hosts.update(state.hosts)


def add_host(state: State, name: str) -> None:
    """One that has joined, and that the settings lack."""
    edits = putting(HostSetting(name))
    if (group := state.settings.all(HostGroup).get(ALL_HOSTS)) and name not in group.hostlist:
        insort(hostlist := list(group.hostlist), name, key=natural_order)
        edits |= putting(replace(group, hostlist=tuple(hostlist)))
    _store(state, edits)
    state.scheduler.configure(state.settings, keep_bookings=True)
    state.unsettled_hosts.add(name)


def _store(state: State, edits: Edits) -> None:
    state.settings = state.settings.edited(edits)
    state.changes.settings |= edits


def _only_access(edits: Edits) -> bool:
    return all(kind in _ONLY_FOR_ACCESS for kind, _ in edits)


def _only_people(settings: Settings, edits: Edits) -> bool:
    """They decide where a job may start. Only through a quota do they decide what one that runs takes."""
    filters = (rule.filters.get("users") for quota in settings.all(QuotaSet).values() for rule in quota.rules)
    counted = {word.removeprefix("!") for users in filters if users for word in users.patterns}
    return all(
        kind in (Project, User) or (kind is AccessList and f"@{name}" not in counted) for kind, name in edits
    )


def _only_states(edits: Edits) -> bool:
    return all(issubclass(kind, InstanceState) for kind, _ in edits)


def _check_references(settings: Settings, edits: Edits) -> None:
    for setting in settings:
        for kind, name in references_of(setting):
            if name in settings.all(kind):
                continue
            if (kind, name) in edits:
                raise _still_referenced(kind, name, f'{NOUNS[type(setting)]} "{setting.name}"')
            if kind is Resource:
                raise Refused(Refusal.SETTING, f'denied: attribute "{name}" is not a complex attribute')
            raise Refused(Refusal.SETTING, f'{NOUNS[kind].capitalize()} "{name}" does not exist')
    for queue in settings.all(Queue).values():
        for host in settings.hosts_in(queue.hostlist):
            if (HostSetting, host) in edits and edits[HostSetting, host] is None:
                raise _still_referenced(HostSetting, host, f'queue "{queue.name}"')


def _check_routes(state: State, settings: Settings) -> None:
    for name, former in state.settings.all(Route).items():
        route, host = settings.all(Route).get(name), state.hosts.get(name)
        if host and host.running and (route is None or route.engine is not former.engine):
            raise Refused(
                Refusal.SETTING,
                f'denied: route "{name}" still has tasks in {former.engine}; wait for them, or delete them',
            )


def _check_jobs(state: State, settings: Settings, edits: Edits) -> None:
    instances = {(at.queue, at.host) for at in instances_of(settings, state.host_facts())}
    for booking in state.bookings.values():
        if any((share.queue, share.host) not in instances for share in booking.grant.shares):
            raise Refused(Refusal.SETTING, "There are still running jobs in the queue. Deletion denied.")
    removed = {key for key, setting in edits.items() if setting is None}
    retyped = any(kind is Resource for kind, _ in edits)
    for job in state.jobs.values() if removed or retyped else ():
        request = job.spec.request
        for kind, name in removed.intersection(_references_of_job(job.spec)):
            raise _still_referenced(kind, name, f"job {job.id}")
        try:
            checked_resources(settings, request.resources + request.soft_resources if retyped else ())
        except Refused as refusal:
            raise Refused(
                Refusal.SETTING, f"denied: job {job.id} would no longer be valid: {refusal}"
            ) from None


def _check_reservations(state: State, settings: Settings) -> None:
    if not settings.all(AdvanceReservation):
        return
    # One that a host has broken, by coming back smaller, must not stand in the way of all changes.
    if broken := without_room(Catalog(settings, state.host_facts())) - without_room(state.scheduler.catalog):
        number = min(broken, key=int)
        raise Refused(Refusal.SETTING, f"denied: advance reservation {number} would lose what it was granted")


def _references_of_job(spec: JobSpec) -> Iterator[tuple[type[Setting], str]]:
    yield Project, spec.project or ""
    yield ParallelEnvironment, spec.request.pe or ""
    yield CheckpointEnvironment, spec.request.checkpointing or ""
    yield from ((Resource, name) for name, _ in spec.request.resources + spec.request.soft_resources)


def _instance_states(state: State, settings: Settings) -> Edits:
    """A queue instance that is new may start disabled, and one that is gone forgets its states."""
    kinds: list[type[Setting]] = [Queue, HostGroup, Route]
    if all(settings.all(kind) == state.settings.all(kind) for kind in kinds):
        return {}
    before = {instance.name for instance in state.scheduler.catalog.instances}
    after = {instance.name: instance.values for instance in instances_of(settings, state.host_facts())}
    fresh = [
        name for name, values in after.items() if name not in before and values.initial_state == "disabled"
    ]
    gone: Edits = {
        (type(kept), kept.name): None
        for kept in settings
        if isinstance(kept, InstanceState) and kept.name not in after
    }
    return gone | putting(*map(Disabled, fresh))


def _still_referenced(kind: type[Setting], name: str, holder: str) -> Refused:
    return Refused(
        Refusal.SETTING, f'denied: {NOUNS[kind].capitalize()} "{name}" is still referenced in {holder}.'
    )
