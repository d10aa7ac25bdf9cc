"""`qconf -mattr` and its like, which change single attributes of the objects that have names."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product

from gridherd.dialects.gridengine.config import objects
from gridherd.dialects.gridengine.config.attributes import edit_attribute, purge
from gridherd.dialects.gridengine.config.quota_sets import edit_quota_attribute
from gridherd.dialects.gridengine.config.values import BadFile, logical_lines
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.master.commands.call import Call
from gridherd.master.commands.qconf_objects import (
    BY_WORD,
    KINDS,
    QUOTAS,
    Kind,
    configure,
    existing,
    keep_automatic,
    texts_of,
)
from gridherd.model.settings import (
    QuotaSet,
    Setting,
    putting,
)

# Each line of `-Aattr` builds the whole object anew.
MAX_CHANGES = 200


def change_attribute(action: str, call: Call, word: str, attribute: str, value: str, *names: str) -> None:
    _change_attributes(action, call, word, [(attribute, value, "")], names)


def load_attributes(action: str, call: Call, word: str, path: str, *names: str) -> None:
    lines = [(place, *line.partition(" ")) for place, line in logical_lines(call.read_file(path), path)]
    if not lines:
        raise BadFile(f"there is no attribute in {path}")
    if len(lines) > MAX_CHANGES:
        raise BadFile(f"{path} has more than {MAX_CHANGES} lines; one line can hold a whole list")
    changes = [(attribute.lower(), value.strip(), f" ({place})") for place, attribute, _, value in lines]
    _change_attributes(action, call, word, changes, names)


def purge_overrides(call: Call, word: str, attributes: str, instance: str) -> None:
    name, _, place = instance.partition("@")
    if word != "queue" or not place:
        raise CommandError("error: usage: qconf -purge queue ATTRIBUTE,... QUEUE@HOST")
    former = existing(KINDS["q"], call, name)
    texts = texts_of(objects.QUEUE, call, former)
    try:
        purge(texts, split_list(attributes), place)
    except ValueError as error:
        raise CommandError(f"error: {error}") from None
    _confirm_changes(KINDS["q"], call, [keep_automatic(call, objects.QUEUE.build(texts), former)], {})


def _change_attributes(
    action: str, call: Call, word: str, changes: list[tuple[str, str, str]], names: tuple[str, ...]
) -> None:
    """Each change is an attribute, its value, and the end of a message about it."""
    if word != "resource_quota" and word not in BY_WORD:
        raise CommandError(f'Modification of object "{word}" not supported')
    kind = KINDS[BY_WORD[word]] if word in BY_WORD else QUOTAS
    changed: dict[str, Setting] = {}
    notes: dict[str, list[str]] = defaultdict(list)
    targets = [name for listed in names for name in split_list(listed)]
    for target, (attribute, value, source) in product(targets, changes):
        name, _, place = target.partition({"queue": "@", "resource_quota": "/"}.get(word, " "))
        former = changed.get(name) or existing(kind, call, name)
        try:
            if isinstance(former, QuotaSet):
                changed[name] = edit_quota_attribute(former, action, attribute, value, place)
                continue
            texts = texts_of(kind.form, call, former)
            called = name if word == "queue" else word
            notes[name] += edit_attribute(kind.form, texts, action, attribute, value, place, called)
            changed[name] = keep_automatic(call, kind.form.build(texts), former, unless=attribute)
        except ValueError as error:
            raise CommandError(
                f'The attribute name ("{attribute}") and/or value ("{value}") is invalid: {error}{source}'
            ) from None
    _confirm_changes(kind, call, list(changed.values()), notes)


def _confirm_changes(kind: Kind, call: Call, settings: list[Setting], notes: Mapping[str, list[str]]) -> None:
    configure(call, putting(*settings), kind.form)
    for setting in settings:
        for note in notes.get(setting.name, ()):
            call.out(note)
        call.out(f'{call.who} modified "{setting.name}" in {kind.noun} list')
