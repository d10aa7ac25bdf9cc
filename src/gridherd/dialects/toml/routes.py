"""`[route.NAME]`. Unlike Grid Engine's objects, its values are never split at blanks or commas."""

from typing import Any

from msgspec import to_builtins
from msgspec.structs import fields, replace

from gridherd.dialects.gridengine.config.values import did_you_mean, member_of
from gridherd.dialects.htcondor.pool import description
from gridherd.dialects.slurm import sbatch
from gridherd.dialects.toml.syntax import Document, Path, Table, show_value, text_of
from gridherd.model.routing import EngineKind
from gridherd.model.settings import Route, Setting, Settings
from gridherd.model.settings.route_rules import faults_of

ROUTE_SECTION, ENGINE = "route", "engine"
_DEFAULTS = {
    field.name: field.default_factory() if callable(field.default_factory) else field.default
    for field in fields(Route)
    if field.name not in (*Setting.__struct_fields__, ENGINE)
}
ROUTE_KEYS = (ENGINE, *_DEFAULTS)


def route_table(route: Route) -> Table:
    """Keys with their defaults are left out, as some of them would be refused for its engine."""
    values = {key: getattr(route, key) for key in ROUTE_KEYS if getattr(route, key) != _DEFAULTS.get(key)}
    return {key: list(v) if isinstance(v, tuple) else to_builtins(v) for key, v in values.items()}


def read_route(document: Document, keys: Path, table: Table, former: Route | None) -> Route:
    """Raises `BadFile`."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        try:
            values[key] = _value(key, value)
        except ValueError as error:
            raise document.error((*keys, key), error) from None
    if former:
        return replace(former, **values)
    if ENGINE not in values:
        raise document.error(keys, 'a new route needs engine = "slurm" or "htcondor"')
    return Route(keys[-1], **values)


def check_route(document: Document, route: Route, after: Settings) -> None:
    """Raises `BadFile`."""
    keys = ROUTE_SECTION, route.name
    for fault in faults_of(route, after):
        hint = did_you_mean(fault.word, fault.choices)
        raise document.error((*keys, fault.key) if fault.key else keys, fault.text + hint)
    check = sbatch.check if route.engine is EngineKind.SLURM else description.of_route
    for key, part in ("directives", replace(route, resources={})), ("resources", route):
        try:
            check(part)
        except ValueError as error:
            raise document.error((*keys, key), error) from None


def _value(key: str, value: object) -> object:
    default = _DEFAULTS.get(key)
    if isinstance(default, tuple):
        return tuple(map(_text, value if isinstance(value, list) else [value]))
    if isinstance(default, dict):
        if not isinstance(value, dict):
            raise ValueError(f'it takes a table such as {{ gpu = "gres/gpu" }}, not {show_value(value)}')
        return {name: _text(item) for name, item in value.items()}
    if default is None:
        # An account may well be a number. As one, version 23.10 would become 23.1.
        text = str(value) if type(value) is int else _text(value)
        return member_of(EngineKind).parse(text) if key == ENGINE else text or None
    if type(value) is not type(default):
        wanted = "true or false" if isinstance(default, bool) else "a whole number"
        raise ValueError(f"it takes {wanted}, not {show_value(value)}")
    return value


def _text(value: object) -> str:
    return text_of(value).strip()
