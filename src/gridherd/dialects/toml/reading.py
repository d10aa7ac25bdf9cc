"""From a TOML file to edits. What the file does not name stays as it is."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from gridherd.classad import parse, unparse
from gridherd.dialects.gridengine.config.complexes import with_memory_consumed
from gridherd.dialects.gridengine.config.forms import Attribute, Form, varies_by_host
from gridherd.dialects.gridengine.config.proposal import Entry, Proposal
from gridherd.dialects.gridengine.config.quota_sets import read_rule
from gridherd.dialects.gridengine.config.site_hosts import note_absent_hosts
from gridherd.dialects.gridengine.config.values import NAMES, NONE, did_you_mean, user_name
from gridherd.dialects.toml.issuers import ISSUER_KEYS, ISSUER_SECTION, check_issuer, read_issuer
from gridherd.dialects.toml.routes import ROUTE_KEYS, ROUTE_SECTION, check_route, read_route
from gridherd.dialects.toml.site import SITE_KEYS, SITE_SECTION, check_site, read_site
from gridherd.dialects.toml.syntax import Document, Path, Table, show_path, show_value
from gridherd.dialects.toml.tables import (
    AUTO,
    AUTOMATIC,
    EXPRESSION,
    LIMIT,
    MACHINE_SECTION,
    ON,
    REMOVE,
    ROLES,
    ROLES_SECTION,
    SECTIONS,
    USER_ROLES,
    table_of,
)
from gridherd.model.condor.host_ad import check_attributes
from gridherd.model.resources import BUILT_IN, TEXT_TYPES
from gridherd.model.settings import (
    GLOBAL,
    NO_SITE_POLICY,
    HostGroup,
    HostSetting,
    Issuer,
    MachineAd,
    Manager,
    Member,
    Queue,
    QuotaSet,
    Resource,
    Route,
    Setting,
    Settings,
    SitePolicy,
)


def read_settings(text: str, path: str, before: Settings, hosts: Collection[str], owner: str) -> Proposal:
    """`hosts` are those that have joined. Raises `BadFile`."""
    hosts = set(hosts).difference(before.all(Route))
    reader = _Reader(Document(text, path), Proposal(before), owner)
    reader.read()
    reader.check_routes_and_site()
    note_absent_hosts(reader.proposal, hosts)
    reader.proposal.review(reader.proposal.checked(), hosts, only_changes=True)
    return reader.proposal


class _Reader:
    def __init__(self, document: Document, proposal: Proposal, owner: str) -> None:
        self.document = document
        self.proposal = proposal
        self.owner = owner

    def read(self) -> None:
        by_name = {
            MACHINE_SECTION: self._read_machine,
            ROUTE_SECTION: self._read_route,
            ISSUER_SECTION: self._read_issuer,
        }
        for section, content in self._table(
            (), self.document.root, [*SECTIONS, ROLES_SECTION, SITE_SECTION, *by_name]
        ).items():
            if section == ROLES_SECTION:
                self._read_roles(self._table((section,), content, ROLES))
            elif section in by_name:
                for name, table in self._table((section,), content).items():
                    by_name[section]((section, name), self._table((section, name), table))
            elif section == SITE_SECTION:
                self._read_site(self._table((section,), content, [*SITE_KEYS, REMOVE]))
            elif SECTIONS[section].name_attribute is None:
                self._read_object(SECTIONS[section], (section,), GLOBAL, content)
            else:
                for name, table in self._table((section,), content).items():
                    self._read_object(SECTIONS[section], (section, name), name, table)

    def check_routes_and_site(self) -> None:
        edits = self.proposal.edits()
        after = self.proposal.before.edited(edits)
        for setting in edits.values():
            if isinstance(setting, Route):
                check_route(self.document, setting, after)
            elif isinstance(setting, Issuer):
                check_issuer(self.document, setting, after)
        if isinstance(site := edits.get((SitePolicy, GLOBAL)), SitePolicy):
            check_site(self.document, site, after)
            if site.queue and site.queue not in (*after.all(Queue), *after.all(Route)):
                self.proposal.notes.append(
                    f'Grid jobs are refused until there is a queue or route "{site.queue}"'
                )

    def _table(self, keys: Path, value: object, known: Collection[str] | None = None) -> Table:
        """With `known`, its keys must be among them."""
        if not isinstance(value, dict):
            raise self.document.error(keys, "a table is expected here, such as [pe.NAME] or [scheduler]")
        for key, item in value.items():
            if known is None or key in known:
                continue
            hint = did_you_mean(key, known)
            if len(keys) in (2, 4) and isinstance(item, dict) and (len(key) < 4 or not hint):
                quoted = show_path((*keys[:-1], f"{keys[-1]}.{key}"))
                hint = f"; a name with a dot needs quotes, as in [{quoted}]"
            raise self.document.error((*keys, key), f"unknown key{hint}")
        return value

    def _read_roles(self, table: Table) -> None:
        for key, value in table.items():
            kind = ROLES[key]
            try:
                if not isinstance(value, list | str):
                    raise ValueError("it takes a list")
                names = set(map(user_name, NAMES.parse(_text(value))))
                if key not in USER_ROLES and (strangers := names - self.proposal.before.all(Member).keys()):
                    raise ValueError(f'no host "{min(strangers)}" has joined this cluster')
            except ValueError as error:
                raise self.document.error((ROLES_SECTION, key), error) from None
            names -= {self.owner} if kind is Manager else set()
            for name in names.union(self.proposal.before.all(kind)):
                self.proposal.plain_edits[kind, name] = kind(name) if name in names else None

    def _read_machine(self, keys: Path, table: Table) -> None:
        name, former = keys[1], self.proposal.before.all(MachineAd).get(keys[1])
        attributes = dict(former.attributes) if former else {}
        for key, value in {} if self._is_removal(keys, table) else table.items():
            attributes = {known: text for known, text in attributes.items() if known.lower() != key.lower()}
            try:
                if key != REMOVE and value != {REMOVE: True}:
                    check_attributes({key: _expression(value)})
                    attributes[key] = parse(_expression(value)).text
            except ValueError as error:
                raise self.document.error((*keys, key), error) from None
        if name not in (GLOBAL, *self.proposal.before.all(HostSetting), *self.proposal.before.all(HostGroup)):
            self.proposal.notes.append(
                f"[{show_path(keys)}] has no effect until there is such a host or group"
            )
        kept = attributes and not table.get(REMOVE)
        self.proposal.plain_edits[MachineAd, name] = MachineAd(name, attributes=attributes) if kept else None

    def _read_route(self, keys: Path, content: object) -> None:
        name, table = keys[1], self._table(keys, content, [*ROUTE_KEYS, REMOVE])
        if self._is_removal(keys, table):
            self._remove(Route, keys)
        else:
            given = {key: value for key, value in table.items() if key != REMOVE}
            former = self.proposal.before.all(Route).get(name)
            self.proposal.plain_edits[Route, name] = read_route(self.document, keys, given, former)

    def _read_issuer(self, keys: Path, content: object) -> None:
        name, table = keys[1], self._table(keys, content, [*ISSUER_KEYS, REMOVE])
        if self._is_removal(keys, table):
            self._remove(Issuer, keys)
        else:
            given = {key: value for key, value in table.items() if key != REMOVE}
            former = self.proposal.before.all(Issuer).get(name)
            self.proposal.plain_edits[Issuer, name] = read_issuer(self.document, keys, given, former)

    def _read_site(self, table: Table) -> None:
        given = {key: value for key, value in table.items() if key != REMOVE}
        site = read_site(
            self.document, given, self.proposal.before.all(SitePolicy).get(GLOBAL, NO_SITE_POLICY)
        )
        is_gone = self._is_removal((SITE_SECTION,), table) or site == NO_SITE_POLICY
        self.proposal.plain_edits[SitePolicy, GLOBAL] = None if is_gone else site

    def _remove(self, kind: type[Setting], keys: Path) -> None:
        self.proposal.removals[kind, (name := keys[-1])] = self.document.place(keys)
        if name not in (known := self.proposal.before.all(kind)):
            self.proposal.notes.append(
                f"There is no [{show_path(keys)}] to remove{did_you_mean(name, known)}"
            )

    def _read_object(self, form: Form, keys: Path, name: str, content: object) -> None:
        more = [ON] * (form.kind is Queue) + [LIMIT] * (form.kind is QuotaSet) + [REMOVE] * (len(keys) > 1)
        table = self._table(keys, content, [*form.attributes, *more])
        if self._is_removal(keys, table):
            if (form.kind is Resource and name in BUILT_IN) or (form.kind is HostSetting and name == GLOBAL):
                raise self.document.error(keys, "it is built in, and cannot be removed")
            self._remove(form.kind, keys)
            return
        former = self.proposal.before.all(form.kind).get(name)
        entry = Entry(form, former or form.kind(name), self.document.place(keys))
        shown = table_of(form, entry.setting)
        for key, value in table.items():
            if key == ON:
                for place, values in self._table((*keys, ON), value).items():
                    self._read_override(entry, (*keys, ON, place), values)
            # Python's `==` takes `true` for 1.
            elif key != REMOVE and (value != shown.get(key) or show_value(value) != show_value(shown[key])):
                self._assign(entry, (*keys, key), value)
        if isinstance(entry.setting, Resource):
            entry.setting = with_memory_consumed(
                entry.setting if former else _completed(entry.setting, table)
            )
        self.proposal.add(entry)

    def _read_override(self, entry: Entry, keys: Path, content: object) -> None:
        table, place = self._table(keys, content, [*entry.form.attributes, REMOVE]), keys[-1]
        if not place or any(char in "=[]" or char.isspace() for char in place):
            raise self.document.error(keys, "this is not the name of a host or group")
        if self._is_removal(keys, table):
            assert isinstance(entry.setting, Queue)
            kept = {name: override for name, override in entry.setting.overrides.items() if name != place}
            entry.setting = replace(entry.setting, overrides=kept)
        for key, value in table.items():
            if key != REMOVE:
                self._assign(entry, (*keys, key), value, place)

    def _is_removal(self, keys: Path, table: Table) -> bool:
        wanted = table.get(REMOVE, False)
        if not isinstance(wanted, bool) or (wanted and len(table) > 1):
            raise self.document.error((*keys, REMOVE), "write remove = true, and no other key in its table")
        return wanted

    def _assign(self, entry: Entry, keys: Path, value: object, host: str = "") -> None:
        name, place, setting = keys[-1], self.document.place(keys), entry.setting
        try:
            if isinstance(setting, QuotaSet) and name == LIMIT:
                rules = tuple(
                    read_rule(_scalar(rule)) for rule in (value if isinstance(value, list) else [value])
                )
                entry.setting = replace(setting, rules=rules)
                entry.lines.append((name, place, entry.setting))
            elif isinstance(setting, Queue) and name in AUTOMATIC and str(value).lower() == AUTO and not host:
                entry.setting = replace(setting, values=replace(setting.values, **{name: None}))
            elif host and not varies_by_host(Queue, name):
                raise ValueError("it cannot be set for single hosts")
            else:
                text = _text(value)
                _check_shape(entry.form, name, value, text)
                if host and ("[" in text or "]" in text):
                    raise ValueError("a value for a host cannot hold a square bracket")
                entry.assign(name, f"[{host}={text}]" if host else text, place)
        except ValueError as error:
            raise self.document.error(keys, error) from None


def _completed(resource: Resource, given: Table) -> Resource:
    """A new complex needs no more than its type."""
    defaults: dict[str, Any] = {"shortcut": resource.shortcut or resource.name}
    if resource.type in TEXT_TYPES:
        defaults |= {} if "relop" in given else {"relation": "=="}
        defaults |= {} if "default" in given else {"default": NONE}
    return replace(resource, **defaults)


def _expression(value: object) -> str:
    if isinstance(value, list):
        return f"{{{', '.join(map(_expression, value))}}}"
    if isinstance(value, int | float | str):
        return unparse(value)
    if isinstance(value, dict) and isinstance(text := value.get(EXPRESSION), str) and len(value) == 1:
        return text
    raise ValueError(f'it takes a string, number, boolean or list, or {{ {EXPRESSION} = "..." }}')


def _text(value: object) -> str:
    """The value as `qconf` takes it."""
    if isinstance(value, list):
        return " ".join(map(_scalar, value)) or NONE
    if isinstance(value, dict):
        return ",".join(f"{_scalar(key)}={_scalar(item)}" for key, item in value.items()) or NONE
    return _scalar(value) or NONE


def _scalar(value: object) -> str:
    if isinstance(value, list | dict):
        raise ValueError("a list or table cannot hold another")
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    if not text.replace("\t", " ").isprintable():
        raise ValueError("it holds a control character, or is not UTF-8")
    return text


def _check_shape(form: Form, name: str, value: object, text: str) -> None:
    """As text, a value of the wrong shape could pass for another."""
    attribute = form.attributes[name]
    if not isinstance(attribute, Attribute):
        return
    default = table_of(form, form.kind(GLOBAL))[name]
    wanted = {list: "a list", dict: "a table", bool: "true or false", int: "a whole number"}
    is_yes_or_no = isinstance(value, bool) and name in ("requestable", "consumable", "default")
    if isinstance(value, list | dict | bool) and type(value) is not type(default) and not is_yes_or_no:
        raise ValueError(f"it takes {wanted.get(type(default), 'one value')}, not {show_value(value)}")
    if isinstance(value, dict) and len(attribute.kind.parse(text)) != len(value):
        raise ValueError("a value in this table can hold a blank or comma only in brackets")
