"""What makes a setting valid, and which other settings it names."""

import re
from collections.abc import Iterator

from gridherd.model.condor.host_ad import check_attributes
from gridherd.model.patterns import compile_expression
from gridherd.model.quantities import parse_duration, parse_size
from gridherd.model.resources import (
    BUILT_IN,
    DYNAMIC_LIMIT,
    EXCLUSIVE,
    PROCESS_LIMITS,
    QUEUE_LIMITS,
    RELATIONS,
    SLOTS,
    TEXT_TYPES,
    TIME_LIMITS,
    capacity_of,
    check_value,
    devices_in,
    has_devices,
    is_consumable,
)
from gridherd.model.settings import (
    AccessList,
    AdvanceReservation,
    CheckpointEnvironment,
    ClusterSetting,
    Consumed,
    HostGroup,
    HostSetting,
    MachineAd,
    ParallelEnvironment,
    Project,
    Queue,
    QueueValues,
    QuotaSet,
    Resource,
    Route,
    SchedulerSetting,
    Setting,
    Settings,
    SitePolicy,
    User,
)
from gridherd.model.settings.route_rules import faults_of
from gridherd.model.settings.site_rules import faults_of_site
from gridherd.model.subordination import parse_subordination

NOUNS: dict[type[Setting], str] = {
    AccessList: "access list",
    AdvanceReservation: "advance reservation",
    CheckpointEnvironment: "checkpointing environment",
    ClusterSetting: "configuration",
    HostGroup: "host group",
    HostSetting: "host",
    ParallelEnvironment: "parallel environment",
    Project: "project",
    Queue: "queue",
    QuotaSet: "resource quota set",
    Resource: "complex attribute",
    Route: "route",
    SchedulerSetting: "scheduler configuration",
    User: "user",
}
# Names go into paths, patterns and lists, so they hold none of the characters that those give a meaning.
_NAME = re.compile(r"\w[\w.+-]{0,199}")
_PATTERN_CHARACTERS = frozenset("*?[]{}")
_NAMED_BY_FIELD: dict[str, type[Setting]] = {
    "user_lists": AccessList,
    "xuser_lists": AccessList,
    "projects": Project,
    "xprojects": Project,
    "ckpt_list": CheckpointEnvironment,
    "pe_list": ParallelEnvironment,
    "complex_values": Resource,
}


def references_of(setting: Setting) -> Iterator[tuple[type[Setting], str]]:
    holders: list[object] = [*_values_of(setting)] if isinstance(setting, Queue) else [setting]
    for field, kind in _NAMED_BY_FIELD.items():
        yield from ((kind, name) for holder in holders for name in getattr(holder, field, ()))
    # A host need not exist: it may join later.
    places = (*getattr(setting, "hostlist", ()), *getattr(setting, "overrides", ()))
    yield from ((HostGroup, place) for place in places if place.startswith("@"))
    if isinstance(setting, Queue):
        yield from ((Queue, name) for name in _subordinates_of(setting))
    if isinstance(setting, AdvanceReservation):
        yield from ((Queue, share.queue) for share in setting.shares if not setting.maintenance)
        yield from ((Resource, name) for name, _ in setting.request.resources)
        yield from (
            (AccessList, name[1:]) for name in setting.allowed + setting.barred if name.startswith("@")
        )
        if setting.pe:
            yield ParallelEnvironment, setting.pe
    if isinstance(setting, Route):
        yield from ((Resource, name) for name in setting.resources)
    if isinstance(setting, User) and setting.default_project:
        yield Project, setting.default_project
    for rule in setting.rules if isinstance(setting, QuotaSet) else ():
        for name, limit in rule.limits.items():
            yield Resource, name
            if dynamic := DYNAMIC_LIMIT.fullmatch(limit):
                yield Resource, dynamic[1]


def check_setting(setting: Setting, settings: Settings) -> None:
    """Raises ValueError. All that the setting names must exist."""
    if isinstance(setting, MachineAd):
        check_attributes(setting.attributes)
    _check_site(setting, settings)
    if type(setting) not in NOUNS:
        return
    is_group = isinstance(setting, HostGroup)
    if setting.name.startswith("@") != is_group or not _NAME.fullmatch(setting.name.removeprefix("@")):
        rule = "an @ and then " * is_group + "letters, digits and . _ + -"
        raise ValueError(f'"{setting.name}" is not a valid name for a {NOUNS[type(setting)]}: use {rule}')
    for host in getattr(setting, "hostlist", ()):
        if not _PATTERN_CHARACTERS.isdisjoint(host):
            raise ValueError(
                f'"{host}" is not the name of a host; list each in full, without patterns or ranges'
            )
    _check_against_routes(setting, settings)
    match setting:
        case Resource():
            _check_resource(setting)
        case Queue():
            for values in _values_of(setting):
                _check_queue_values(values, settings)
            _check_subordination(setting, settings)
        case HostSetting():
            _check_offers(setting.complex_values, settings)
        case HostGroup() if setting.name in settings.reachable(setting.name):
            raise ValueError(f'host group "{setting.name}" would contain itself')
        case QuotaSet():
            _check_quotas(setting, settings)
    _check_quantities(setting)


def _check_site(setting: Setting, settings: Settings) -> None:
    for site in settings.all(SitePolicy).values() if isinstance(setting, SitePolicy | ClusterSetting) else ():
        for keys, text in faults_of_site(site, settings):
            raise ValueError(f"site.{'.'.join(keys)}: {text}")


def _check_against_routes(setting: Setting, settings: Settings) -> None:
    if isinstance(setting, Route):
        for fault in faults_of(setting, settings):
            raise ValueError(f'route "{setting.name}": {fault.text}')
    elif isinstance(setting, Queue | HostSetting | HostGroup):
        for name in settings.all(Route).keys() & {setting.name, *getattr(setting, "hostlist", ())}:
            raise ValueError(f'"{name}" is the name of a route, which is a queue and a host of its own')


def _check_quantities(setting: Setting) -> None:
    limits: dict[str, tuple[str, float]] = {}
    match setting:
        case SchedulerSetting():
            limits = {"DURATION_OFFSET": (setting.params.get("DURATION_OFFSET", "0"), 0)}
        case CheckpointEnvironment():
            limits = {"command_timeout": (setting.command_timeout, 1)}
        case ClusterSetting():
            parse_size(setting.spool_quota)
            parse_size(setting.queue_quota or "0")
            if setting.history_days and not 7 <= setting.history_days <= 36500:
                raise ValueError(
                    "history_days must be 0, or from 7 to 36500: a request can be repeated for a week"
                )
            limits = {name: (getattr(setting, name), 1) for name in ("load_report_time", "max_unheard")}
            if parse_duration(setting.reschedule_unknown):
                limits["reschedule_unknown"] = setting.reschedule_unknown, 1
    for name, (text, least) in limits.items():
        if not least <= parse_duration(text) <= 30 * 86400:
            raise ValueError(f"{name} must be from {least} s to 30 days")


def _values_of(queue: Queue) -> list[QueueValues]:
    return [queue.values, *(override.values for override in queue.overrides.values())]


def _subordinates_of(queue: Queue) -> set[str]:
    lists = (parse_subordination(values.subordinate_list) for values in _values_of(queue))
    return {subordinate.queue for listed in lists for subordinate in listed.subordinates}


def _check_subordination(queue: Queue, settings: Settings) -> None:
    below = list(_subordinates_of(queue))
    for name in below:
        if name == queue.name:
            raise ValueError(f'queue "{name}" would be subordinate to itself')
        below += _subordinates_of(settings.all(Queue)[name]).difference(below)


def _check_resource(resource: Resource) -> None:
    named, is_text = f'Complex "{resource.name}"', resource.type in TEXT_TYPES
    if (
        (own := BUILT_IN.get(resource.name))
        and own.type is not resource.type
        and not (is_text and own.type in TEXT_TYPES)
    ):
        raise ValueError(f"{named} is built in, and must have the type {own.type}")
    relations = ("==", "!=") if is_text else (*RELATIONS, *["EXCL"] * (resource.name == EXCLUSIVE))
    if resource.relation not in relations:
        only = '; only "exclusive" can have EXCL' * (resource.relation == "EXCL")
        raise ValueError(f"{named} has an invalid relational operator{only}")
    if is_text and resource.consumed is not Consumed.NEVER:
        raise ValueError(f'{named} of type "{resource.type}" cannot be a consumable')
    if resource.name in (*TIME_LIMITS, *PROCESS_LIMITS) and resource.consumed is not Consumed.NEVER:
        raise ValueError(f"{named} is a limit, and cannot be a consumable")
    if resource.name in (SLOTS, EXCLUSIVE) and resource.consumed is not Consumed.PER_SLOT:
        raise ValueError(f"{named} is built in, and its consumable column must be YES")
    if resource.default != "NONE":
        _check_offer(resource, resource.default, is_default=True)


def _check_queue_values(values: QueueValues, settings: Settings) -> None:
    _check_offers(values.complex_values, settings)
    if any(
        "(" in text and has_devices(settings.all(Resource)[name])
        for name, text in values.complex_values.items()
    ):
        raise ValueError("a queue can only count devices; name them in a host's complex_values")
    if not -20 <= values.priority <= 20:
        raise ValueError("priority must be from -20 to 20")
    if parse_duration(values.notify) > 86400:
        raise ValueError("notify can be at most a day")
    if values.tmpdir is not None and (not values.tmpdir.startswith("/") or "\0" in values.tmpdir):
        raise ValueError(f'tmpdir "{values.tmpdir}" is not an absolute path')
    for name in QUEUE_LIMITS:
        _check_offer(settings.all(Resource)[name], getattr(values, name))


def _check_offers(offers: dict[str, str], settings: Settings) -> None:
    for name, text in offers.items():
        _check_offer(settings.all(Resource)[name], text)


def _check_offer(resource: Resource, text: str, *, is_default: bool = False) -> None:
    try:
        if is_default:
            check_value(resource, text)
        elif has_devices(resource):
            devices_in(resource, text)
        elif resource.type not in TEXT_TYPES and capacity_of(resource, text) < 0 and is_consumable(resource):
            raise ValueError(f'"{resource.name}" cannot be negative')
    except ValueError as error:
        raise ValueError(f"attribute {error}") from None


def _check_quotas(quotas: QuotaSet, settings: Settings) -> None:
    known = settings.all(Resource)
    names = [rule.name for rule in quotas.rules if rule.name]
    if len(set(names)) < len(names) or not all(
        _NAME.fullmatch(name) and not name.isdigit() for name in names
    ):
        raise ValueError(f'the rules of "{quotas.name}" need distinct names, which are not numbers')
    for rule in quotas.rules:
        for pattern in rule.filters["hosts"].patterns if "hosts" in rule.filters else ():
            compile_expression(pattern)
        for name, limit in rule.limits.items():
            if not (dynamic := DYNAMIC_LIMIT.fullmatch(limit)):
                _check_offer(known[name], limit, is_default=True)
            elif known[dynamic[1]].type in TEXT_TYPES or not (
                "hosts" in rule.filters and rule.filters["hosts"].each
            ):
                raise ValueError(
                    f'the limit "{limit}" needs a numeric attribute, and a filter such as hosts {{*}}'
                )
