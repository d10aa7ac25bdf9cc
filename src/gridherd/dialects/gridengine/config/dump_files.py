"""Telling which `qconf -s...` printed a file. Only bare lists of names are known by the file's name."""

import re
from enum import Enum, auto
from pathlib import PurePath

from gridherd.dialects.gridengine.config import objects
from gridherd.dialects.gridengine.config.complexes import COMPLEX
from gridherd.dialects.gridengine.config.forms import Form
from gridherd.dialects.gridengine.config.quota_sets import QUOTA_SET
from gridherd.dialects.gridengine.config.values import NOTHING_DEFINED, BadFile
from gridherd.dialects.gridengine.script import NotText, clean
from gridherd.model.settings import GLOBAL, ValueType


class Content(Enum):
    EMPTY = auto()
    MANAGERS = auto()
    OPERATORS = auto()


class Unused(Enum):
    """Each value says why the file is not loaded."""

    ADMIN_HOSTS = "administrative hosts: a host becomes one by `gridherd invite --admin` or `qconf -ah`"
    SUBMIT_HOSTS = "submit hosts: each host that joins may submit, until `qconf -ds`"
    CALENDAR = "calendar: its queues are always open; an advance reservation can close hosts"
    SHARE_TREE = "share tree: fair share goes by the fshare of users and projects"
    HOST_CONFIGURATION = "a host's own configuration: the global one counts on all hosts"
    QUEUE_INSTANCE = "a queue as it is on one host: only whole queues are loaded"
    BLANK = "it is empty: qconf had nothing to show, or failed"
    UNKNOWN = "not recognised as output of qconf"


_FORMS = (
    objects.QUEUE,
    objects.HOST,
    objects.HOST_GROUP,
    objects.PARALLEL_ENVIRONMENT,
    objects.CHECKPOINTING,
    objects.ACCESS_LIST,
    objects.PROJECT,
    objects.USER,
    objects.SCHEDULER,
    objects.CLUSTER,
)
_LISTS: dict[Content | Unused, str] = {
    Content.MANAGERS: "sm|managers?",
    Content.OPERATORS: "so|operators?",
    Unused.ADMIN_HOSTS: "sh|admin.?hosts?",
    Unused.SUBMIT_HOSTS: "ss|submit.?hosts?",
}
_COMPLEX_ROW = re.compile(
    rf"^\s*(#name\s+shortcut\s|[^#\s]\S*\s+\S+\s+({'|'.join(ValueType)})\s+([<>=!]=?|EXCL)\s)",
    re.IGNORECASE | re.MULTILINE,
)


def recognise(text: str, path: str) -> Form | Content | Unused:
    """Raises `BadFile`."""
    try:
        text = clean(text).strip()
    except NotText:
        return Unused.UNKNOWN
    except ValueError as error:
        raise BadFile(f"{path}: {error}") from None
    lines = [line.strip() for line in re.sub(r"\\[^\S\n]*\n", " ", text).split("\n")]
    lines = [line for line in lines if line and not line.startswith("#")]
    if NOTHING_DEFINED.fullmatch(text):
        return Content.EMPTY
    if not lines:
        # `qconf` prints nothing for an empty list.
        return Unused.BLANK if _by_name(path) is Unused.UNKNOWN else Content.EMPTY
    words = [line.split()[0].lower() for line in lines]
    if (owner := re.match(r"#(\S+):\s", text)) and words[0] in objects.CLUSTER.attributes:
        return objects.CLUSTER if owner[1].lower() == GLOBAL else Unused.HOST_CONFIGURATION
    has_values = any(len(line.split()) > 1 for line in lines)
    found = _by_mark(text, words) or (_by_attributes(words, path) if has_values else None)
    return found or _by_name(path)


def _by_mark(text: str, words: list[str]) -> Form | Unused | None:
    if words[0] == "{" and {"name", "limit"}.intersection(words):
        return QUOTA_SET
    if words[0] == "calendar_name":
        return Unused.CALENDAR
    if words[0].startswith("id=") and any(word.startswith("childnodes=") for word in words):
        return Unused.SHARE_TREE
    if words[:2] == ["qname", "hostname"]:
        return Unused.QUEUE_INSTANCE
    return COMPLEX if _COMPLEX_ROW.search(text) else None


def _by_attributes(words: list[str], path: str) -> Form | None:
    """A damaged file is still recognised, so that it fails the import and is not passed over."""

    def known(form: Form) -> int:
        return sum(word in form.attributes or word == form.name_attribute for word in words)

    candidates = [form for form in _FORMS if words[0] == form.name_attribute] or [
        form for form in _FORMS if known(form) > len(words) / 2
    ]
    candidates.sort(key=known, reverse=True)
    if len(candidates) > 1 and known(candidates[0]) == known(candidates[1]):
        raise BadFile(f"the file has too few attributes to tell what kind of object it is ({path}:1)")
    return candidates[0] if candidates else None


def _by_name(path: str) -> Content | Unused:
    name = re.sub(r"\.(txt|out|list|conf)$", "", PurePath(path).name.lower())
    for content, pattern in _LISTS.items():
        if re.fullmatch(rf"(.*[-_ ]|qconf\.)?({pattern})", name):
            return content
    return Unused.UNKNOWN
