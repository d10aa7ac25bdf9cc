"""`[issuer.NAME]`."""

import os
import re
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from gridherd.dialects.gridengine.config.values import did_you_mean
from gridherd.dialects.toml.syntax import Document, Path, Table, flag_of, show_path, show_value
from gridherd.model.issuers import is_safe_url
from gridherd.model.settings import Issuer, Setting, Settings, UserRule
from gridherd.model.tokens import USER_NAME

ISSUER_SECTION = "issuer"
ISSUER_KEYS = tuple(key for key in Issuer.__struct_fields__ if key not in Setting.__struct_fields__)
_EXAMPLES = {
    "url": '"https://issuer.example.org"',
    "audiences": '["https://gateway.example.org:8443"]',
    "map": '[{ group = "/cms", user = "cms" }]',
}


def issuer_table(issuer: Issuer) -> Table:
    """Keys with their defaults are left out."""
    given = {key: value for key, value in to_builtins(issuer).items() if key in ISSUER_KEYS}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


def read_issuer(document: Document, keys: Path, table: Table, former: Issuer | None) -> Issuer:
    """Raises `BadFile`."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        try:
            values[key] = _READERS[key](value)
        except ValueError as error:
            raise document.error((*keys, key), error) from None
    issuer = replace(former or Issuer(keys[-1]), **values)
    for key, example in _EXAMPLES.items():
        if not getattr(issuer, key):
            raise document.error((*keys, key), f"an issuer needs it, as in {key} = {example}")
    if issuer.keys and issuer.ca_file:
        raise document.error((*keys, "ca_file"), "it has no use, as the keys are in a file")
    return issuer


def check_issuer(document: Document, issuer: Issuer, after: Settings) -> None:
    """Raises `BadFile`."""
    for other in after.all(Issuer).values():
        if other.url == issuer.url and other.name != issuer.name:
            twin = show_path((ISSUER_SECTION, other.name))
            raise document.error((ISSUER_SECTION, issuer.name, "url"), f"[{twin}] has the same")


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError(f"it takes one line of text in quotes, not {show_value(value)}")
    return value.strip()


def _url(value: object) -> str:
    if not is_safe_url(url := _text(value), url) or re.search(r"[?#\s]", url):
        raise ValueError("it takes the tokens' `iss`, an https:// URL; http:// is only for loopback")
    return url


def _path(value: object) -> str | None:
    if (path := _text(value)) and not os.path.isabs(path):
        raise ValueError("it takes an absolute path on the master's host")
    return path or None


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _rule(value: object) -> UserRule:
    if not isinstance(value, dict):
        raise ValueError(f"it takes a list of tables, such as {_EXAMPLES['map']}")
    known, shown = UserRule.__struct_fields__, show_value(value)
    for key in value.keys() - set(known):
        raise ValueError(f"unknown key {key} in {shown}{did_you_mean(key, known)}")
    texts = {key: _text(item) for key, item in value.items() if key != "ban"}
    rule = UserRule(**texts, ban=flag_of(value.get("ban", False)))
    if rule.ban == (rule.user is not None) or not all(texts.values()):
        raise ValueError(f"{shown} needs either a user or ban = true, and no empty value")
    if rule.user is not None and (rule.user == "root" or not re.match(USER_NAME, rule.user)):
        raise ValueError(f"{shown} needs a login name, and one that is not root")
    if rule.group and not rule.group.startswith(("/", "*")):
        raise ValueError(f"{shown} can never match, as a group's name starts with /")
    return rule


_READERS: dict[str, Any] = {
    "url": _url,
    "audiences": lambda value: tuple(filter(None, map(_text, _list(value)))),
    "any_audience": flag_of,
    "keys": _path,
    "ca_file": _path,
    "map": lambda value: tuple(map(_rule, _list(value))),
}
