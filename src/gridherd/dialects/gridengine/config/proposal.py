"""Edits that were read from files, each with its place, so that a fault can be traced to its line."""

import fnmatch
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from gridherd.dialects.gridengine.config.forms import Form
from gridherd.dialects.gridengine.config.objects import SCHEDULER_PARAMETERS
from gridherd.dialects.gridengine.config.values import BadFile, did_you_mean
from gridherd.dialects.gridengine.script import Place
from gridherd.model.settings import (
    AccessList,
    Edits,
    HostGroup,
    HostSetting,
    ParallelEnvironment,
    Project,
    Queue,
    QuotaSet,
    Resource,
    SchedulerSetting,
    Setting,
    Settings,
    SitePolicy,
)
from gridherd.model.settings.validation import NOUNS, check_setting, references_of
from gridherd.scheduler.quotas import can_be_limited

_NAMED_BY_FILTER: dict[str, type[Setting]] = {
    "users": AccessList,
    "projects": Project,
    "pes": ParallelEnvironment,
    "queues": Queue,
    "hosts": HostGroup,
}


@dataclass
class Entry:
    """One object of a file."""

    form: Form
    setting: Setting
    place: Place
    # By attribute: its line, and an object that has only what that line says.
    lines: list[tuple[str, Place, Setting]] = field(default_factory=list)

    @property
    def title(self) -> str:
        noun = NOUNS[type(self.setting)]
        return f'{noun} "{self.setting.name}"' if self.form.name_attribute else noun

    def assign(self, name: str, text: str, place: Place) -> None:
        """Raises ValueError."""
        self.form.check(name, text)
        self.setting = self.form.assign(self.setting, name, text)
        self.lines.append((name, place, self.form.assign(self.form.kind(self.setting.name), name, text)))

    def place_of(self, attribute: str) -> Place:
        return next((place for name, place, _ in self.lines if name == attribute), self.place)


class Proposal:
    def __init__(self, before: Settings) -> None:
        self.before = before
        self.entries: dict[tuple[type[Setting], str], Entry] = {}
        self.removals: dict[tuple[type[Setting], str], Place] = {}
        # Those that can have no fault, such as a new manager.
        self.plain_edits: Edits = {}
        self.not_honoured: list[tuple[Place, str]] = []
        self.notes: list[str] = []

    def add(self, entry: Entry) -> None:
        self.entries[type(entry.setting), entry.setting.name] = entry

    def edits(self) -> Edits:
        """Only those that change something."""
        edits: Edits = self.plain_edits | {key: entry.setting for key, entry in self.entries.items()}
        edits |= dict.fromkeys(self.removals)
        return {key: new for key, new in edits.items() if _differs(self.before.all(key[0]).get(key[1]), new)}

    def checked(self) -> Settings:
        """The settings as they would be. Raises `BadFile`."""
        after = self.before.edited(self.edits())
        self._check_removals(after)
        # Values can be checked only once all that the settings name is known to exist.
        for fault_of in _dangling_name, fault_in, _shared_spelling:
            for entry in self.entries.values():
                _check(entry, fault_of, after)
        return after

    def review(self, after: Settings, hosts: Collection[str], *, only_changes: bool) -> None:
        """Note what will not work as its author may expect. `hosts` are those that have joined."""
        for (kind, name), entry in self.entries.items():
            former = self.before.all(kind).get(name) if only_changes else None
            if entry.setting != former:
                self.not_honoured += [
                    (entry.place_of(attribute), f"{entry.title}: {words}")
                    for attribute, words in _without_effect(entry, former, after)
                ]
        if not after.scheduler.max_reservation and self.before.scheduler.max_reservation:
            self.notes.append("With max_reservation 0 nothing is reserved, so wide jobs can starve.")
        served = after.hosts_in(place for queue in after.all(Queue).values() for place in queue.hostlist)
        if hosts and not set(hosts).intersection(served):
            self.notes.append(
                "Jobs will wait, as no queue has a host that has joined. "
                f"To give one a host: qconf -aattr queue hostlist {min(hosts)} QUEUE"
            )

    def _check_removals(self, after: Settings) -> None:
        for setting in after if self.removals else ():
            named = list(references_of(setting))
            if isinstance(setting, Queue):
                named += [(HostSetting, host) for host in after.hosts_in(setting.hostlist)]
            for kind, name in named:
                if place := self.removals.get((kind, name)):
                    holder = f'{NOUNS[type(setting)]} "{setting.name}"'
                    raise BadFile(f'{NOUNS[kind]} "{name}" is still referenced in {holder} ({place})')


def _differs(old: Setting | None, new: Setting | None) -> bool:
    if isinstance(old, SitePolicy) and isinstance(new, SitePolicy) and list(old.groups) != list(new.groups):
        # Tables are equal in any order, but of these patterns the first counts.
        return True
    return old != new


def _check(entry: Entry, fault_of: Callable[[Setting, Settings], str | None], after: Settings) -> None:
    if (fault := fault_of(entry.setting, after)) is None:
        return
    suspects = [(entry.place, entry.form.kind(entry.setting.name)), *(line[1:] for line in entry.lines)]
    guilty = (place for place, part in suspects if fault_of(part, after) == fault)
    raise BadFile(f"{entry.title}: {fault} ({next(guilty, entry.place)})")


def _dangling_name(setting: Setting, settings: Settings) -> str | None:
    for kind, name in references_of(setting):
        if name not in settings.all(kind):
            return f'{NOUNS[kind]} "{name}" does not exist{did_you_mean(name, settings.all(kind))}'
    return None


def fault_in(setting: Setting, settings: Settings) -> str | None:
    try:
        check_setting(setting, settings)
    except ValueError as error:
        return str(error).replace("\n", ". ")
    return None


def _shared_spelling(setting: Setting, settings: Settings) -> str | None:
    if isinstance(setting, Resource):
        for spelling in sorted({setting.name, setting.shortcut}):
            for other in settings.resources_by_spelling.get(spelling, ()):
                if other.name != setting.name:
                    return f'"{spelling}" is the name or shortcut of "{other.name}" too'
    return None


def _without_effect(entry: Entry, former: Setting | None, after: Settings) -> Iterator[tuple[str, str]]:
    setting = entry.setting
    for words in entry.form.without_effect(setting, former):
        name = words.split()[0]
        yield name, f"{words} {setting.inert.get(name, '')}".strip() + " is stored, but has no effect"
    if isinstance(setting, SchedulerSetting):
        for name in sorted(setting.params.keys() - SCHEDULER_PARAMETERS):
            yield "params", f"params {name} is stored, but has no effect"
    if isinstance(setting, QuotaSet):
        for name in sorted({name for rule in setting.rules for name in rule.limits}):
            if not can_be_limited(after.all(Resource)[name]):
                yield "limit", f"the limit on {name} has no effect, as only consumables have quotas"
        for words in dict.fromkeys(_filters_without_match(setting, after)):
            yield "limit", words
    if isinstance(setting, Queue) and not (former or setting.hostlist):
        others = after.all(Queue).keys() - {setting.name}
        yield "hostlist", f"it is new, and has no hosts{did_you_mean(setting.name, others)}"


def _filters_without_match(quotas: QuotaSet, settings: Settings) -> Iterator[str]:
    """Grid Engine takes these too, but a slip of the pen would lift the limit in silence."""
    for rule in quotas.rules:
        for filtered, wanted in rule.filters.items():
            kind = _NAMED_BY_FILTER[filtered]
            for word in (pattern.removeprefix("!") for pattern in wanted.patterns):
                name = word.removeprefix("@") if kind is AccessList else word
                is_object = word.startswith("@") or kind not in (AccessList, HostGroup)
                if is_object and name != "*" and not fnmatch.filter(settings.all(kind), name):
                    yield f"{word} matches no {NOUNS[kind]}{did_you_mean(name, settings.all(kind))}"
