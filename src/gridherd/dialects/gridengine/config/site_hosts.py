"""Fitting the hosts that a file names to those that have joined this cluster."""

from collections import Counter
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from gridherd.dialects.gridengine.config.proposal import Proposal
from gridherd.dialects.gridengine.config.values import did_you_mean
from gridherd.model.settings import GLOBAL, HostGroup, HostSetting, Queue, QuotaFilter, QuotaSet, Setting
from gridherd.model.settings.defaults import ALL_HOSTS

MOST_NAMES_SAID = 8


def fit_to_hosts(proposal: Proposal, joined: Collection[str]) -> None:
    # A host joins under its short name, where Grid Engine has whatever the name service said.
    by_spelling = {host.lower(): host for host in joined}
    named = dict.fromkeys(
        name for entry in proposal.entries.values() for name in _hosts_named_by(entry.setting)
    )
    domains = Counter(name.partition(".")[0] for name in set(map(str.lower, named)) if "." in name)
    # Of hosts that differ only in their domains, nothing tells which one has joined.
    by_start = {short: host for short, host in by_spelling.items() if domains[short] == 1}
    known_as = {
        name: by_spelling.get(name.lower()) or by_start.get(name.lower().partition(".")[0], name)
        for name in named
    }
    if renamed := {name: own for name, own in known_as.items() if name != own}:
        entries, proposal.entries = proposal.entries, {}
        for entry in entries.values():
            entry.setting = _renamed(entry.setting, renamed)
            proposal.add(entry)
        proposal.notes.append(f"Renamed: {_some([f'{name} to {own}' for name, own in renamed.items()])}")
    _keep_in_all_hosts(proposal, set(joined).difference(known_as.values()))
    note_absent_hosts(proposal, joined)


def note_absent_hosts(proposal: Proposal, joined: Collection[str]) -> None:
    """A host may join later, so a misspelt name is no error."""
    named = {name for setting in filter(None, proposal.edits().values()) for name in _hosts_named_by(setting)}
    if absent := named.difference(joined):
        hint = did_you_mean(min(absent), joined) if len(absent) == 1 else ""
        proposal.notes.append(
            f"These hosts have not joined, so nothing runs there yet: {_some(absent)}{hint}"
        )


def _keep_in_all_hosts(proposal: Proposal, strangers: set[str]) -> None:
    """The dump says nothing of these hosts, so it does not take their work away."""
    entry = proposal.entries.get((HostGroup, ALL_HOSTS))
    kept = [host for host in proposal.before.members(ALL_HOSTS) if host in strangers]
    if entry and isinstance(entry.setting, HostGroup) and kept:
        entry.setting = replace(entry.setting, hostlist=(*entry.setting.hostlist, *kept))
        proposal.notes.append(f"These hosts are not in the dump, and stay in {ALL_HOSTS}: {_some(kept)}")


def _hosts_named_by(setting: Setting) -> list[str]:
    names = [*getattr(setting, "hostlist", ()), *getattr(setting, "overrides", ())]
    names += [setting.name] if isinstance(setting, HostSetting) else []
    return [name for name in names if name != GLOBAL and not name.startswith("@")]


def _renamed(setting: Setting, names: Mapping[str, str]) -> Setting:
    def own(name: str) -> str:
        return "!" + own(name[1:]) if name[1:] in names and name[0] == "!" else names.get(name, name)

    def own_filters(filters: dict[str, QuotaFilter]) -> dict[str, QuotaFilter]:
        return {
            kind: replace(wanted, patterns=tuple(map(own, wanted.patterns))) if kind == "hosts" else wanted
            for kind, wanted in filters.items()
        }

    match setting:
        case HostSetting():
            return replace(setting, name=own(setting.name))
        case HostGroup():
            return replace(setting, hostlist=tuple(map(own, setting.hostlist)))
        case Queue():
            overrides = {own(place): override for place, override in setting.overrides.items()}
            return replace(setting, hostlist=tuple(map(own, setting.hostlist)), overrides=overrides)
        case QuotaSet():
            return replace(
                setting, rules=tuple(replace(r, filters=own_filters(r.filters)) for r in setting.rules)
            )
    return setting


def _some(names: Collection[str]) -> str:
    more = len(names) - MOST_NAMES_SAID
    return ", ".join(sorted(names)[:MOST_NAMES_SAID]) + f" and {more} more" * (more > 0)
