"""From the files that a cell's `qconf` printed to one set of edits.

What Grid Engine accepts and gridherd cannot do is left out and listed. Anything else that is wrong
raises `BadFile`.
"""

import re
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from gridherd.dialects.gridengine.config.complexes import COMPLEX, read_placed_resources
from gridherd.dialects.gridengine.config.dump_files import Content, Unused, recognise
from gridherd.dialects.gridengine.config.forms import Form, by_place, join_places
from gridherd.dialects.gridengine.config.proposal import Entry, Proposal, fault_in
from gridherd.dialects.gridengine.config.quota_sets import QUOTA_SET, read_placed_quota_sets
from gridherd.dialects.gridengine.config.site_hosts import fit_to_hosts
from gridherd.dialects.gridengine.config.values import NONE, BadFile, logical_lines, user_name
from gridherd.dialects.gridengine.script import Place
from gridherd.model.resources import BUILT_IN
from gridherd.model.settings import (
    GLOBAL,
    Consumed,
    Manager,
    Operator,
    Queue,
    Resource,
    Settings,
    putting,
)

_PROCEDURE = re.compile(r"prolog|epilog|st(art|op)_proc_args|(ckpt|migr|restart|clean)_command")
_KERNEL_INTERFACES = ("hibernator", "cpr", "cray-ckpt")
# Attributes that other versions of Grid Engine print. Any other unknown name is a mistake.
_OF_OTHER_VERSIONS = re.compile(
    r"d_rt|jc_list|(default|enforce)_jc|rerun_limit\w*|(used|bound)_slots|per_pe_task_\w+|\w+_forks_slaves"
    r"|ign_sreq_on_mhost|license_\w+|(cgroups|binding|jsv)_params|\w*lost_job\w*|port_range|topology_file"
    r"|gdi_request_limits|max_advance_reservation_\w+|weight_(host|queue)_\w+|fair_urgency_list"
    r"|backfilling|prioritize_preemptees|preemptees_keep_resources|max_preemptees|preemption_\w+"
)


def read_dump(files: Mapping[str, str], before: Settings, hosts: Collection[str], owner: str) -> Proposal:
    """`files` are by path, and `hosts` are those that have joined."""
    proposal, has_settings = Proposal(before), False
    for path, text in sorted(files.items()):
        match recognise(text, path):
            case Unused(value=reason):
                proposal.not_honoured.append((Place(path, 1), reason))
            case Content.MANAGERS:
                has_settings = True
                proposal.plain_edits |= putting(*(Manager(u) for u in _users(text, path) if u != owner))
            case Content.OPERATORS:
                has_settings = True
                proposal.plain_edits |= putting(*map(Operator, _users(text, path)))
            case Form() as form:
                has_settings = True
                for entry in _entries(form, text, path, proposal):
                    _add_once(proposal, entry)
    if not has_settings:
        raise BadFile("there is no file that holds settings as qconf prints them")
    _fit_complexes(proposal)
    fit_to_hosts(proposal, hosts)
    given = {name for kind, name in proposal.entries if kind is Queue}
    if given and (others := sorted(before.all(Queue).keys() - given)):
        proposal.notes.append(f"These queues are not in the dump, and still take jobs: {', '.join(others)}")
    proposal.review(proposal.checked(), hosts, only_changes=False)
    return proposal


def _users(text: str, path: str) -> Iterator[str]:
    for place, line in logical_lines(text, path):
        try:
            yield user_name(line)
        except ValueError as error:
            raise BadFile(f"{error} ({place})") from None


def _add_once(proposal: Proposal, entry: Entry) -> None:
    first = proposal.entries.get((type(entry.setting), entry.setting.name))
    if first is None:
        proposal.add(entry)
    elif first.setting != entry.setting:
        raise BadFile(f"{entry.title} is given twice, and differs from that in {first.place} ({entry.place})")


def _entries(form: Form, text: str, path: str, proposal: Proposal) -> Iterator[Entry]:
    if form is COMPLEX:
        return (Entry(form, resource, place) for place, resource in read_placed_resources(text, path))
    return _quota_entries(text, path) if form is QUOTA_SET else _object_entries(form, text, path, proposal)


def _quota_entries(text: str, path: str) -> Iterator[Entry]:
    limits = (place for place, line in logical_lines(text, path) if line.lower().startswith("limit"))
    for place, quotas in read_placed_quota_sets(text, path):
        entry = Entry(QUOTA_SET, quotas, place)
        entry.lines += [("limit", next(limits), replace(quotas, rules=(rule,))) for rule in quotas.rules]
        yield entry


def _object_entries(form: Form, text: str, path: str, proposal: Proposal) -> Iterator[Entry]:
    """One file may hold several, as `qconf -sq a.q,b.q` prints them."""
    lines: dict[str, tuple[Place, str]] = {}
    for place, line in logical_lines(text, path):
        word, _, value = line.partition(" ")
        if (name := word.lower()) in lines:
            if name != form.name_attribute:
                raise BadFile(f'attribute "{name}" is given twice ({place})')
            yield _entry(form, lines, proposal)
            lines = {}
        lines[name] = place, value.strip()
    yield _entry(form, lines, proposal)


def _entry(form: Form, lines: dict[str, tuple[Place, str]], proposal: Proposal) -> Entry:
    start, _ = next(iter(lines.values()))
    if form.name_attribute is None:
        # It keeps gridherd's own attributes, such as the policy.
        entry = Entry(form, proposal.before.all(form.kind)[GLOBAL], start)
    elif form.name_attribute in lines:
        place, name = lines[form.name_attribute]
        entry = Entry(form, form.kind(name), place)
    else:
        raise BadFile(f'required attribute "{form.name_attribute}" is missing ({start})')
    for name, (place, text) in lines.items():
        try:
            kept, omissions = _supported_part(form, name, text)
            proposal.not_honoured += [(place, f"{entry.title}: {words}") for words in omissions]
            if kept is not None:
                entry.assign(name, kept, place)
        except ValueError as error:
            raise BadFile(f"{error} ({place})") from None
    return entry


def _supported_part(form: Form, name: str, text: str) -> tuple[str | None, list[str]]:
    """What to load of an attribute's value, and a sentence for each part that is left out."""
    if name not in form.attributes:
        if _OF_OTHER_VERSIONS.fullmatch(name):
            return None, [f"{name} {text} is left out, as there is no such attribute"]
        return text, []
    if name == "interface" and text.lower() in _KERNEL_INTERFACES:
        return None, [f"{name} {text} is left out, as it needs another system's kernel"]
    if not (text and _PROCEDURE.fullmatch(name)):
        return text, []
    parts, omissions = by_place(text) if form.kind is Queue else {"": text}, []
    for host, command in parts.items():
        try:
            form.check(name, command)
        except ValueError as error:
            parts[host] = NONE
            omissions.append(f"{name} {command}{f' on {host}' * bool(host)} is left out: {error}")
    return join_places(parts), omissions


def _fit_complexes(proposal: Proposal) -> None:
    """A site may have given a name another meaning than the one that is built in here."""
    entries = {name: entry for (kind, name), entry in proposal.entries.items() if kind is Resource}
    merged = dict(proposal.before.all(Resource))
    for name, entry in entries.items():
        resource = entry.setting
        assert isinstance(resource, Resource)
        if fault := fault_in(resource, proposal.before):
            if name in BUILT_IN:
                resource, outcome = merged[name], "it stays as it is"
            elif resource.relation == "EXCL":
                resource = replace(resource, relation="==", consumed=Consumed.NEVER)
                outcome = "it selects hosts, and does not keep other jobs off them"
            else:
                raise BadFile(f"{fault} ({entry.place})")
            proposal.not_honoured.append((entry.place, f"{fault}; {outcome}"))
        merged[name] = entry.setting = resource
    owners = {name: name for name in merged}
    # The site's shortcuts go first, as its scripts use them.
    for name in sorted(merged, key=lambda name: name not in entries):
        shortcut = merged[name].shortcut
        if owners.setdefault(shortcut, name) == name:
            continue
        resource = replace(merged[name], shortcut=name)
        if name in entries:
            entries[name].setting = resource
            words = f'{entries[name].title}: its shortcut is left out, as "{shortcut}" is another complex'
            proposal.not_honoured.append((entries[name].place, words))
        else:
            proposal.plain_edits |= putting(resource)
