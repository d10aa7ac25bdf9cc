"""Which table holds which settings, and the settings as such tables. These names are public."""

import re
from collections.abc import Iterator

from gridherd.classad import parse
from gridherd.dialects.gridengine.config import objects
from gridherd.dialects.gridengine.config.complexes import COMPLEX
from gridherd.dialects.gridengine.config.forms import Attribute, Form, varies_by_host
from gridherd.dialects.gridengine.config.quota_sets import QUOTA_SET, show_rule
from gridherd.dialects.toml.issuers import ISSUER_SECTION, issuer_table
from gridherd.dialects.toml.routes import ROUTE_SECTION, route_table
from gridherd.dialects.toml.site import GROUPS, site_tables
from gridherd.dialects.toml.syntax import Path, Table, show_path, show_table
from gridherd.model.api.config import Action, TableChange
from gridherd.model.settings import (
    AdminHost,
    Issuer,
    MachineAd,
    Manager,
    Member,
    Operator,
    Queue,
    QuotaSet,
    Route,
    Setting,
    Settings,
    SitePolicy,
    SubmitHost,
)

SECTIONS: dict[str, Form] = {
    "cluster": objects.CLUSTER,
    "scheduler": objects.SCHEDULER,
    "queue": objects.QUEUE,
    "pe": objects.PARALLEL_ENVIRONMENT,
    "ckpt": objects.CHECKPOINTING,
    "hostgroup": objects.HOST_GROUP,
    "host": objects.HOST,
    "userset": objects.ACCESS_LIST,
    "project": objects.PROJECT,
    "user": objects.USER,
    "quota": QUOTA_SET,
    "complex": COMPLEX,
}
ROLES_SECTION, MACHINE_SECTION = "roles", "machine"
USER_ROLES: dict[str, type[Setting]] = {"managers": Manager, "operators": Operator}
ROLES = USER_ROLES | {"admin_hosts": AdminHost, "submit_hosts": SubmitHost}
# The keys that are no attributes: a queue's values by host, a quota set's rules, and removal.
ON, LIMIT, REMOVE = "on", "limit", "remove"
# In a machine ad, a string is a string. This key marks an expression.
EXPRESSION = "expression"
# The attributes of a queue that can follow each host, and the value that says so.
AUTOMATIC, AUTO = ("slots", "tmpdir"), "auto"


def show_settings(settings: Settings) -> str:
    return "\n".join(show_table(keys, table) for keys, table in _tables(settings).items())


def differences(before: Settings, after: Settings) -> Iterator[TableChange]:
    old, new = _tables(before), _tables(after)
    for keys, table in new.items():
        if keys not in old:
            form = None if ON in keys[2:] else SECTIONS.get(keys[0])
            defaults = table_of(form, form.kind(keys[1])) if form else {}
            given = {key: value for key, value in table.items() if defaults.get(key) != value}
            yield TableChange(show_path(keys), Action.ADD, {}, given)
        elif table != old[keys]:
            was, now = (
                {key: value for key, value in one.items() if other.get(key) != value}
                for one, other in ((old[keys], table), (table, old[keys]))
            )
            yield TableChange(show_path(keys), Action.CHANGE, was, now)
        elif keys == GROUPS and list(table) != list(old[keys]):
            yield TableChange(
                show_path(keys), Action.CHANGE, {"order": list(old[keys])}, {"order": list(table)}
            )
    for keys, table in old.items():
        if keys not in new:
            yield TableChange(show_path(keys), Action.REMOVE, table, {})


def table_of(form: Form, setting: Setting) -> Table:
    """An attribute without effect is there only if it was given a value."""
    table: Table = {}
    for name, attribute in form.attributes.items():
        if isinstance(attribute, Attribute):
            by_host = isinstance(setting, Queue) and varies_by_host(Queue, attribute.field or name)
            table[name] = _value(
                setting.values if isinstance(setting, Queue) and by_host else setting, name, attribute
            )
        elif name in setting.inert:
            table[name] = setting.inert[name]
    if isinstance(setting, Queue):
        table |= {name: AUTO for name in AUTOMATIC if getattr(setting.values, name) is None}
    if isinstance(setting, QuotaSet):
        table[LIMIT] = [show_rule(rule) for rule in setting.rules]
    return table


def _tables(settings: Settings) -> dict[Path, Table]:
    roles = ROLES if settings.all(Member) else USER_ROLES
    tables: dict[Path, Table] = {
        (ROLES_SECTION,): {key: sorted(settings.all(kind)) for key, kind in roles.items()}
    }
    for section, form in SECTIONS.items():
        for name, setting in sorted(settings.all(form.kind).items()):
            keys = (section, name) if form.name_attribute else (section,)
            tables[keys] = table_of(form, setting)
            # Not sorted, as the first group that holds a host counts.
            for place, override in setting.overrides.items() if isinstance(setting, Queue) else ():
                tables[*keys, ON, place] = {
                    key: _value(override.values, key, attribute)
                    for key, attribute in form.attributes.items()
                    if isinstance(attribute, Attribute) and (attribute.field or key) in override.fields
                }
    for name, ad in sorted(settings.all(MachineAd).items()):
        tables[MACHINE_SECTION, name] = {key: _attribute(text) for key, text in ad.attributes.items()}
    for name, issuer in sorted(settings.all(Issuer).items()):
        tables[ISSUER_SECTION, name] = issuer_table(issuer)
    for name, route in sorted(settings.all(Route).items()):
        tables[ROUTE_SECTION, name] = route_table(route)
    for site in settings.all(SitePolicy).values():
        tables |= site_tables(site)
    return tables


def _attribute(text: str) -> object:
    constant = parse(text).constant
    return constant if isinstance(constant, int | float | str) else {EXPRESSION: text}


def _value(record: object, name: str, attribute: Attribute) -> object:
    match value := getattr(record, attribute.field or name):
        case int():
            return value
        case tuple():
            return list(value)
        case dict():
            return {key: _plain(text) for key, text in value.items()}
    return attribute.kind.show(value)


def _plain(text: str) -> object:
    """A number or boolean, if it would be written back as the same text."""
    if re.fullmatch("0|[1-9][0-9]{0,17}", text):
        return int(text)
    return {"true": True, "false": False}.get(text, text)
