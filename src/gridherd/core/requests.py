"""Checking what a job asks for against the settings, and completing it."""

from msgspec.structs import replace

from gridherd.core.state import State
from gridherd.model.layouts import MOST_SLOTS
from gridherd.model.patterns import MAX_CHARACTERS
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.resources import SLOTS, check_value, number_of
from gridherd.model.settings import CheckpointEnvironment, Project, Queue, Requestable, Settings, User
from gridherd.model.spec import Identity, JobSpec, Pairs, Request
from gridherd.scheduler.shape import Kind, named_environments, objection

MAX_REQUESTS = 200


def completed(state: State, spec: JobSpec, owner: Identity) -> JobSpec:
    """The job with its default project, and resources under their full names. Raises `Refused`."""
    settings, request = state.settings, checked_request(state, spec.request, owner)
    if request.checkpointing is not None and request.checkpointing not in settings.all(CheckpointEnvironment):
        raise Refused(Refusal.UNKNOWN_CHECKPOINTING, request.checkpointing)
    if request.checkpointing is None and (spec.checkpoint_occasions or spec.checkpoint_interval is not None):
        raise Refused(Refusal.LAYOUT, "-c needs a checkpointing environment, requested with -ckpt")
    user = settings.all(User).get(owner.user)
    project = spec.project or (user.default_project if user else None)
    _check_access(settings, owner, project)
    return replace(spec, request=request, project=project)


def check_routable(state: State, kind: Kind) -> None:
    """Refuse a job that is meant for routes, if none can express it and no other queue suits it."""
    if declined := state.scheduler.why_declined(kind):
        why = "; ".join(f'route "{route}" cannot take it: {why}' for route, why in declined.items())
        raise Refused(Refusal.LAYOUT, why)


def checked_request(state: State, request: Request, owner: Identity) -> Request:
    settings = state.settings
    patterns = (*request.queues, *request.soft_queues, *request.master_queues)
    if (
        len(patterns) + len(request.resources) + len(request.soft_resources) + len(request.slots)
        > MAX_REQUESTS
    ):
        raise Refused(
            Refusal.LAYOUT, f"it has more than {MAX_REQUESTS} requests for queues, resources and slots"
        )
    values = (value for _, value in request.resources + request.soft_resources)
    if sum(map(len, (*patterns, *values, request.pe or ""))) > MAX_CHARACTERS:
        raise Refused(Refusal.LAYOUT, f"its requests have more than {MAX_CHARACTERS:,} characters")
    for pattern in patterns:
        _check_queue(state, pattern)
    request = replace(
        request,
        resources=checked_resources(settings, request.resources),
        soft_resources=checked_resources(settings, request.soft_resources),
    )
    _check_layout(settings, request, owner)
    return request


def checked_resources(settings: Settings, resources: Pairs) -> Pairs:
    checked: dict[str, str] = {}
    for name, text in resources:
        if (resource := settings.resource(name)) is None:
            raise Refused(Refusal.UNKNOWN_RESOURCE, name)
        if resource.requestable is Requestable.NO:
            raise Refused(Refusal.NOT_REQUESTABLE, name)
        try:
            check_value(resource, text)
        except ValueError as error:
            raise Refused(Refusal.RESOURCE_VALUE, error) from None
        if resource.name == SLOTS and not 1 <= number_of(resource, text) <= MOST_SLOTS:
            raise Refused(Refusal.RESOURCE_VALUE, f'"{SLOTS}" must be from 1 to {MOST_SLOTS}')
        checked.pop(resource.name, None)
        checked[resource.name] = text
    return tuple(checked.items())


def _check_queue(state: State, pattern: str) -> None:
    try:
        known = bool(state.scheduler.catalog.matching((pattern,)).any())
    except ValueError:
        known = False
    # A queue that has no host yet is still a queue to wait in.
    if not known and pattern not in state.settings.all(Queue):
        raise Refused(Refusal.UNKNOWN_QUEUE, pattern)


def _check_layout(settings: Settings, request: Request, owner: Identity) -> None:
    if request.pe is None:
        if request.rule:
            raise Refused(Refusal.LAYOUT, "-pe_alloc needs a parallel environment, requested with -pe")
        return
    if SLOTS in dict(request.resources):
        raise Refused(Refusal.LAYOUT, "it asks for slots both with -pe and with -l slots")
    if any(low < 1 for low, _ in request.slots):
        raise Refused(Refusal.NO_SLOTS)
    try:
        environments = named_environments(settings, request.pe)
    except ValueError:
        environments = []
    if not environments:
        raise Refused(Refusal.UNKNOWN_PE, request.pe)
    objections = [objection(settings, pe, request, owner) for pe in environments]
    if all(objections):
        raise Refused(Refusal.LAYOUT, "; ".join(map(str, objections)))


def _check_access(settings: Settings, owner: Identity, project: str | None) -> None:
    if project is None and settings.cluster.enforce_project:
        raise Refused(Refusal.PROJECT_NEEDED)
    if project is not None:
        if project not in settings.all(Project):
            raise Refused(Refusal.UNKNOWN_PROJECT, project)
        if not settings.admits(settings.all(Project)[project], owner, project):
            raise Refused(Refusal.NO_ACCESS, f'project "{project}" for user "{owner.user}"')
    if not settings.admits(settings.cluster, owner, project):
        raise Refused(
            Refusal.NO_ACCESS, f'the cluster for user "{owner.user}" in project {project or "NONE"}'
        )
