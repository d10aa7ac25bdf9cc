"""Functions of arguments, environments and users.

In HTCondor's second syntax, white space parts the words, single quotes protect it, and `''` is a quote.
"""

import re
from collections.abc import Iterable

from gridherd.classad.functions.registry import builtin
from gridherd.classad.values import ERROR, UNDEFINED, Value


def _read_words(text: str) -> list[str] | None:
    if text.count("'") % 2:
        return None
    words = re.findall(r"(?:[^' \t\r\n]++|'[^']*+')++", text)
    return [re.sub(r"'((?:[^']++|'')*+)'", lambda part: part[1].replace("''", "'"), word) for word in words]


def _write_words(words: Iterable[str]) -> str:
    def protected(run: re.Match[str]) -> str:
        return "'" + run[0].replace("'", "''") + "'"

    return " ".join(re.sub(r"[' \t\r\n]+", protected, word) or "''" for word in words)


def _environment(settings: Iterable[str]) -> Value:
    """The last setting of each name counts."""
    latest = {}
    for setting in settings:
        name, equals, _ = setting.partition("=")
        if not (name and equals):
            return ERROR
        latest[name] = setting
    return _write_words(latest[name] for name in sorted(latest))


@builtin("argsToList", str)
def _args_to_list(text: str, version: Value = 2) -> Value:
    if type(version) is not int or version not in (1, 2):
        return ERROR
    words = _read_words(text) if version == 2 else re.findall(r"[^ \t\r\n]+", text)
    return ERROR if words is None else tuple(words)


@builtin("listToArgs", tuple)
def _list_to_args(items: tuple[Value, ...], version: Value = 2) -> Value:
    words = [item for item in items if isinstance(item, str)]
    if type(version) is not int or version not in (1, 2) or len(words) < len(items):
        return ERROR
    if version == 2:
        return _write_words(words)
    return ERROR if any(re.search(r"[ \t\r\n]", word) for word in words) else " ".join(filter(None, words))


@builtin("envV1ToV2", str, if_undefined=UNDEFINED)
def _env_v1_to_v2(text: str) -> Value:
    return _environment(setting for part in re.split("[;\n]", text) if (setting := part.lstrip(" \t\r")))


@builtin("mergeEnvironment")
def _merge_environment(*environments: Value) -> Value:
    settings = []
    for text in environments:
        if text is not UNDEFINED:
            if not isinstance(text, str) or (words := _read_words(text)) is None:
                return ERROR
            settings += words
    return _environment(settings)


@builtin("userHome")
def _user_home(user: Value, default: Value = UNDEFINED) -> Value:
    """As with HTCondor's CLASSAD_ENABLE_USER_HOME off: a slow directory server would stall the master."""
    if isinstance(default, str) and default:
        return default
    return UNDEFINED if isinstance(user, str) or user is UNDEFINED else ERROR


@builtin("userMap")
def _user_map(name: Value, user: Value, preferred: Value = UNDEFINED, default: Value = UNDEFINED) -> Value:
    """There are no maps, so no user is in one."""
    return ERROR if name is ERROR or user is ERROR else default
