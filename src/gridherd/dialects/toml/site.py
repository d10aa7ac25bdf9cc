"""`[site]`, `[site.groups]` and `[site.environment]`."""

from typing import Any

from msgspec.structs import fields, replace

from gridherd.dialects.toml.syntax import Document, Path, Table, flag_of, show_value, text_of
from gridherd.model.settings import NO_SITE_POLICY, Setting, Settings, SitePolicy
from gridherd.model.settings.site_rules import faults_of_site

SITE_SECTION = "site"
SITE_KEYS = tuple(field.name for field in fields(SitePolicy) if field.name not in Setting.__struct_fields__)
GROUPS = SITE_SECTION, "groups"
_TABLES = "groups", "environment"


def site_tables(site: SitePolicy) -> dict[Path, Table]:
    """Without the keys that have their defaults."""
    given = {key: value for key in SITE_KEYS if (value := getattr(site, key)) != getattr(NO_SITE_POLICY, key)}
    inner: dict[Path, Table] = {(SITE_SECTION, key): given.pop(key) for key in _TABLES if key in given}
    plain = {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}
    return ({(SITE_SECTION,): plain} if plain else {}) | inner


def read_site(document: Document, table: Table, former: SitePolicy) -> SitePolicy:
    """An inner table replaces the former one, as the order of groups counts. Raises `BadFile`."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        keys: Path = SITE_SECTION, key
        try:
            if key in _TABLES and isinstance(value, dict):
                values[key] = {}
                for name, item in value.items():
                    keys = SITE_SECTION, key, name
                    values[key][name] = _entry(name, item)
            else:
                values[key] = _value(key, value)
        except ValueError as error:
            raise document.error(keys, error) from None
    return replace(former, **values)


def check_site(document: Document, site: SitePolicy, after: Settings) -> None:
    """Raises `BadFile`."""
    for keys, text in faults_of_site(site, after):
        raise document.error((SITE_SECTION, *keys), text)


def _entry(name: str, value: object) -> str:
    if isinstance(value, dict):
        raise ValueError("a name with a dot needs quotes")
    # TOML gives every line after a header to that table, so this setting would silently be lost.
    if name in SITE_KEYS:
        raise ValueError("this key belongs to [site]; move it above this table's header")
    return str(value) if type(value) is int else text_of(value)


def _value(key: str, value: object) -> object:
    default = getattr(NO_SITE_POLICY, key)
    if isinstance(default, dict):
        raise ValueError(f"it takes a table such as [site.{key}], not {show_value(value)}")
    if isinstance(default, tuple):
        if isinstance(value, str) and len(value.split()) > 1:
            raise ValueError(f"it takes a list such as {show_value(value.replace(',', ' ').split())}")
        return tuple(map(text_of, value if isinstance(value, list) else [value] if value != "" else []))
    if isinstance(default, bool):
        return flag_of(value)
    return (str(value) if type(value) is int else text_of(value).strip()) or None
