"""`qconf` on the objects that have names: queues, hosts, groups, parallel environments and the like."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.core.configuring import on_configure
from gridherd.dialects.gridengine.config import objects
from gridherd.dialects.gridengine.config.forms import Form
from gridherd.dialects.gridengine.config.quota_sets import QUOTA_SET
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.queues import load_values
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.master.commands.call import Call
from gridherd.model.patterns import fits_pattern
from gridherd.model.settings import (
    GLOBAL,
    AccessList,
    Edits,
    HostGroup,
    HostSetting,
    Queue,
    Route,
    Setting,
    putting,
)
from gridherd.wire import frames


class Kind(NamedTuple):
    form: Form
    noun: str
    # What `-s` says of a name that does not exist.
    unknown: str


KINDS = {
    "q": Kind(objects.QUEUE, "cluster queue", 'No cluster queue or queue instance matches the phrase "{}"'),
    "e": Kind(objects.HOST, "exechost", "{} is not an execution host"),
    "hgrp": Kind(objects.HOST_GROUP, "host group", 'Host group "{}" does not exist'),
    "p": Kind(objects.PARALLEL_ENVIRONMENT, "parallel environment", "{} is not a parallel environment"),
    "ckpt": Kind(
        objects.CHECKPOINTING, "checkpoint interface", "{} is not a checkpointing interface definition"
    ),
    "u": Kind(objects.ACCESS_LIST, "userset", 'denied: access list "{}" does not exist'),
    "prj": Kind(objects.PROJECT, "project", "{} is not known as a project"),
    "user": Kind(objects.USER, "user", "{} is not known as a user"),
}
# Quota sets have a text of their own, and share only listing and deleting.
QUOTAS = Kind(QUOTA_SET, "resource quota set", "No resource quota set found")
BY_WORD = {
    "queue": "q",
    "exechost": "e",
    "hostgroup": "hgrp",
    "pe": "p",
    "ckpt": "ckpt",
    "userset": "u",
    "project": "prj",
    "user": "user",
}


def _shown(kind: Kind, call: Call) -> Mapping[str, Setting]:
    state = call.engine.state
    if kind.form.kind is not Queue:
        return state.settings.all(kind.form.kind)
    catalog = state.scheduler.catalog
    return dict(state.settings.all(Queue)) | {
        at.queue: Queue(at.queue, hostlist=(at.host,), values=replace(at.values, slots=at.slots))
        for at in (catalog.instances[number] for number in catalog.routes)
    }


def show(kind: Kind, call: Call, names: str) -> None:
    settings = call.engine.state.settings
    for name in split_list(names):
        pattern, _, host = name.partition("@") if kind.form.kind is Queue else (name, "", "")
        found = [setting for key, setting in sorted(_shown(kind, call).items()) if fits_pattern(key, pattern)]
        if host:
            found = [
                queue
                for queue in found
                if isinstance(queue, Queue) and host in settings.hosts_in(queue.hostlist)
            ]
        if not found:
            raise CommandError(kind.unknown.format(name))
        for setting in found:
            call.put(frames.STDOUT, kind.form.show(texts_of(kind.form, call, setting, host)))


def show_names(kind: Kind, call: Call) -> None:
    names = set(_shown(kind, call)) - ({GLOBAL} if kind.form.kind is HostSetting else set())
    if not names:
        nothing = "ckpt interface definition" if kind is KINDS["ckpt"] else f"{kind.noun} list"
        raise CommandError(f"no {nothing} defined")
    call.out("\n".join(sorted(names)))


def show_resolved(call: Call, name: str) -> None:
    call.out(" ".join(call.engine.state.settings.members(existing(KINDS["hgrp"], call, name).name)))


def show_tree(call: Call, name: str) -> None:
    groups, expanded = call.engine.state.settings.all(HostGroup), set()
    pending = [(existing(KINDS["hgrp"], call, name).name, 0)]
    while pending:
        item, depth = pending.pop()
        call.out("   " * depth + item)
        if item in groups and item not in expanded:
            expanded.add(item)
            pending += [(member, depth + 1) for member in reversed(groups[item].hostlist)]


def load(kind: Kind, call: Call, path: str, *, is_new: bool) -> None:
    _store(kind, call, kind.form.read(call.read_file(path), path), is_new=is_new)


def edit(kind: Kind, call: Call, name: str = "template", *, is_new: bool) -> None:
    # As in Grid Engine, editing an access list that does not exist makes it.
    if kind.form.kind is AccessList:
        is_new = name not in call.engine.state.settings.all(AccessList)
    if is_new and name in call.engine.state.settings.all(kind.form.kind):
        raise CommandError(f'{kind.noun} "{name}" already exists')
    start = kind.form.kind(name) if is_new else existing(kind, call, name)
    setting = kind.form.read(call.edited(kind.form.show(texts_of(kind.form, call, start))), "the edited text")
    if setting.name == "template" or not (is_new or setting.name == name):
        raise BadFile(
            f"a new {kind.noun} needs a name of its own" if is_new else "the name cannot be changed"
        )
    _store(kind, call, setting, is_new=is_new)


def delete(kind: Kind, call: Call, names: str) -> None:
    found = [existing(kind, call, name).name for name in split_list(names)]
    if kind.form.kind is HostSetting and GLOBAL in found:
        raise CommandError(f'denied: the host "{GLOBAL}" cannot be deleted')
    configure(call, {(kind.form.kind, name): None for name in found})
    noun = "host group entry" if kind is KINDS["hgrp"] else kind.noun
    for name in found:
        call.err(f'{call.who} removed "{name}" from {noun} list')


def change_members(call: Call, users: str, lists: str, *, adding: bool) -> None:
    changed, lines = [], []
    for name in split_list(lists):
        known = call.engine.state.settings.all(AccessList)
        former = known.get(name, AccessList(name)) if adding else known[existing(KINDS["u"], call, name).name]
        entries = dict.fromkeys(former.entries)
        for user in split_list(users):
            if adding:
                words = '"{}" is already in' if user in entries else 'added "{}" to'
                entries[user] = None
            else:
                words = 'deleted user "{}" from' if user in entries else 'user "{}" is not in'
                entries.pop(user, None)
            lines.append(f'{words.format(user)} access list "{name}"')
        changed.append(replace(former, entries=tuple(entries)))
    configure(call, putting(*changed))
    call.err("\n".join(lines))


def show_matching(call: Call, word: str, attribute: str, value: str) -> None:
    """The names of the objects in which an attribute and its value match these patterns."""
    if word not in BY_WORD:
        raise CommandError(f'error: objects of the kind "{word}" cannot be listed; use {", ".join(BY_WORD)}')
    form = KINDS[BY_WORD[word]].form
    for name, setting in sorted(call.engine.state.settings.all(form.kind).items()):
        texts = texts_of(form, call, setting).items()
        if any(fits_pattern(key, attribute) and fits_pattern(text, value) for key, text in texts):
            call.out(name)


def configure(call: Call, edits: Edits, form: Form | None = None) -> None:
    """Apply the edits, and warn of the attributes among them that have no effect."""
    before = call.engine.state.settings
    on_configure(call.engine.state, edits, time.time())
    for (kind, name), setting in edits.items():
        if form and setting and (ignored := form.without_effect(setting, before.all(kind).get(name))):
            call.err(f"warning: stored, but without effect in gridherd: {', '.join(ignored)}")


def _store(kind: Kind, call: Call, setting: Setting, *, is_new: bool) -> None:
    if not is_new:
        setting = keep_automatic(call, setting, existing(kind, call, setting.name))
    elif setting.name in call.engine.state.settings.all(kind.form.kind):
        raise CommandError(f'{kind.noun} "{setting.name}" already exists')
    configure(call, putting(setting), kind.form)
    verb, preposition = ("added", "to") if is_new else ("modified", "in")
    # Of all these, Grid Engine reports only users on standard output.
    say = call.out if kind is KINDS["user"] else call.err
    say(f'{call.who} {verb} "{setting.name}" {preposition} {kind.noun} list')


def existing(kind: Kind, call: Call, name: str) -> Setting:
    if kind.form.kind is Queue and name in call.engine.state.settings.all(Route):
        raise CommandError(f'denied: "{name}" is a route, which only `gridherd config apply` changes')
    if (setting := call.engine.state.settings.all(kind.form.kind).get(name)) is None:
        raise CommandError(f'denied: {kind.noun} "{name}" does not exist')
    return setting


def texts_of(form: Form, call: Call, setting: Setting, host: str = "") -> dict[str, str]:
    state = call.engine.state
    if isinstance(setting, Queue):
        values = state.settings.values_on(setting, host) if host else setting.values
        values = replace(
            values, **{name: value for name, value in _automatic(call) if getattr(values, name) is None}
        )
        setting = replace(setting, values=values, overrides={} if host else setting.overrides)
    texts = form.texts(setting)
    if host:
        return dict(
            ("hostname", host) if name == "hostlist" else (name, text) for name, text in texts.items()
        )
    if isinstance(setting, HostSetting):
        reported = load_values(state.hosts.get(setting.name))
        return {name: (texts | reported)[name] for name in ("hostname", *form.attributes)}
    return texts


def _automatic(call: Call) -> Iterator[tuple[str, object]]:
    """What to print for the attributes of a queue that follow each host."""
    hosts = call.engine.state.host_facts().values()
    yield "slots", max((facts.slots for facts in hosts), default=1)
    yield "tmpdir", next((facts.tmp for facts in hosts), "/tmp")


def keep_automatic(call: Call, setting: Setting, former: Setting, unless: str = "") -> Setting:
    """An attribute that came back as it was printed goes on following each host."""
    if not (isinstance(setting, Queue) and isinstance(former, Queue)):
        return setting
    untouched = [
        name
        for name, printed in _automatic(call)
        if name != unless
        and getattr(former.values, name) is None
        and getattr(setting.values, name) == printed
    ]
    return replace(setting, values=replace(setting.values, **dict.fromkeys(untouched)))
