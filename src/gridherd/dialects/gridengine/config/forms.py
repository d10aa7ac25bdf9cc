"""Objects that are written as an attribute and its value on each line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from gridherd.dialects.gridengine.config.values import BadFile, ValueKind, did_you_mean, logical_lines
from gridherd.model.checkpoints import COMMAND_INTERFACES
from gridherd.model.settings import GLOBAL, CheckpointEnvironment, Override, Queue, QueueValues, Setting

# Only from the first of some blanks, or each of them would start a search.
_OVERRIDE = re.compile(r",?(?<!\s)\s*+\[\s*([^\s=\[\]]+)\s*=([^\[\]]*)\]")


class Attribute(NamedTuple):
    kind: ValueKind
    # The record's field, if it has another name.
    field: str = ""


class Inert(NamedTuple):
    """An attribute that has no effect here."""

    # What it prints as, and what describes gridherd's behaviour. None is printed only if it was read.
    neutral: str | None
    # Whether another value could matter to anyone, and so draws a warning.
    matters: bool = True


# Printed for people, and passed over when it is read.
REPORTED = Inert(None, matters=False)


@dataclass(frozen=True)
class Form:
    kind: type[Setting]
    # None if there is only one such object.
    name_attribute: str | None
    width: int
    attributes: Mapping[str, Attribute | Inert]

    def texts(self, setting: Setting) -> dict[str, str]:
        texts = {self.name_attribute: setting.name} if self.name_attribute else {}
        for name, attribute in self.attributes.items():
            if isinstance(attribute, Attribute):
                texts[name] = _show(setting, attribute.field or name, attribute.kind)
            elif (text := setting.inert.get(name, attribute.neutral)) is not None:
                texts[name] = text
        return texts

    def show(self, texts: Mapping[str, str]) -> str:
        return "".join(f"{name:{self.width}} {text}\n" for name, text in texts.items())

    def read(self, text: str, path: str) -> Setting:
        """An attribute that the file leaves out has its default. Raises `BadFile`."""
        texts: dict[str, str] = {}
        for place, line in logical_lines(text, path):
            name, value = (*line.split(None, 1), "")[:2]
            name = name.lower()
            try:
                if name in texts:
                    raise ValueError(f'attribute "{name}" is given twice')
                self.check(name, value)
            except ValueError as error:
                raise BadFile(f"{error} ({place})") from None
            texts[name] = value
        if not texts or (self.name_attribute and self.name_attribute not in texts):
            required = self.name_attribute or next(iter(self.attributes))
            raise BadFile(f'required attribute "{required}" is missing ({path})')
        return self.build(texts)

    def check(self, name: str, text: str) -> None:
        if name not in self.attributes and name != self.name_attribute:
            raise ValueError(f'unknown attribute name "{name}"{did_you_mean(name, self.attributes)}')
        if not text:
            raise ValueError(f'attribute "{name}" has no value')
        # It would not read back from a file, and could pass for another attribute there.
        if not text.replace("\t", " ").isprintable():
            raise ValueError("it holds a control character, or is not UTF-8")
        self.build({name: text})

    def build(self, texts: Mapping[str, str]) -> Setting:
        """Raises ValueError."""
        setting = self.kind(texts.get(self.name_attribute or "", GLOBAL))
        for name, text in texts.items():
            setting = self.assign(setting, name, text)
        return setting

    def assign(self, setting: Setting, name: str, text: str) -> Setting:
        """A queue keeps its values for the hosts that the text does not name. Raises ValueError."""
        attribute = self.attributes.get(name)
        if isinstance(attribute, Attribute):
            return _with(setting, attribute.field or name, attribute.kind, text)
        if attribute is None or attribute is REPORTED:
            return setting
        inert = setting.inert | {name: text}
        if text == attribute.neutral:
            del inert[name]
        return replace(setting, inert=inert)

    def without_effect(self, setting: Setting, former: Setting | None) -> list[str]:
        """The attributes that were just given a value that gridherd does not act on."""
        if isinstance(setting, CheckpointEnvironment):
            commands = [
                name for name in self.attributes if name.endswith("_command") and getattr(setting, name)
            ]
            return (
                []
                if setting.interface in COMMAND_INTERFACES
                else [f"{name} with {setting.interface}" for name in commands]
            )
        return [
            name
            for name, text in setting.inert.items()
            if isinstance(attribute := self.attributes[name], Inert)
            and attribute.matters
            and text.lower() not in ((attribute.neutral or "").lower(), "none")
            and (former is None or former.inert.get(name) != text)
        ]


def by_place(text: str) -> dict[str, str]:
    """Split a queue's `4,[node1=8],[@big=16]`. The value for all other hosts is under ""."""
    default = _OVERRIDE.sub("", text).strip(" ,")
    if "[" in default or "]" in default:
        raise ValueError(f'"{text}" has a bracket that is not part of a [host=value]')
    overrides = {place: value.strip() for place, value in _OVERRIDE.findall(text)}
    return ({"": default} if default else {}) | overrides


def join_places(texts: Mapping[str, str]) -> str:
    """Groups come before hosts, as they count before them."""
    places = sorted(texts, key=lambda place: (place != "", not place.startswith("@")))
    return ",".join(f"[{place}={texts[place]}]" if place else texts[place] for place in places)


def varies_by_host(kind: type[Setting], field: str) -> bool:
    return kind is Queue and field in QueueValues.__struct_fields__


def _show(setting: Setting, field: str, kind: ValueKind) -> str:
    if not (isinstance(setting, Queue) and varies_by_host(Queue, field)):
        return kind.show(getattr(setting, field))
    values = {
        place: override.values for place, override in setting.overrides.items() if field in override.fields
    }
    return join_places(
        {place: kind.show(getattr(v, field)) for place, v in ({"": setting.values} | values).items()}
    )


def _with(setting: Setting, field: str, kind: ValueKind, text: str) -> Setting:
    if not (isinstance(setting, Queue) and varies_by_host(Queue, field)):
        return replace(setting, **{field: kind.parse(text)})
    values, overrides = setting.values, dict(setting.overrides)
    for place, part in by_place(text).items():
        change: dict[str, Any] = {field: kind.parse(part)}
        if place:
            former = overrides.get(place, Override((), QueueValues()))
            fields = tuple(dict.fromkeys((*former.fields, field)))
            overrides[place] = Override(fields, replace(former.values, **change))
        else:
            values = replace(values, **change)
    return replace(setting, values=values, overrides=overrides)
