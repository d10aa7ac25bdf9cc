"""Resource quota sets, which are written in braces."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Any

from msgspec.structs import replace

from gridherd.dialects.gridengine.config.values import BOOLEAN, PAIRS, BadFile, is_none, logical_lines
from gridherd.model.settings import QuotaFilter, QuotaRule, QuotaSet
from gridherd.scheduler.quotas import say_filter

_FILTERS = ("users", "projects", "pes", "queues", "hosts")


def show_quota_sets(quota_sets: Iterable[QuotaSet]) -> str:
    lines = []
    for quotas in quota_sets:
        fields = [
            ("name", quotas.name),
            ("description", quotas.description or "NONE"),
            ("enabled", BOOLEAN.show(quotas.enabled)),
            *(("limit", _show_rule(rule)) for rule in quotas.rules),
        ]
        lines += ["{", *(f"   {name:12} {text}" for name, text in fields), "}"]
    return "".join(f"{line}\n" for line in lines)


def read_quota_sets(text: str, path: str) -> list[QuotaSet]:
    found: dict[str, QuotaSet] = {}
    fields: dict[str, Any] | None = None
    for place, line in logical_lines(text, path):
        try:
            if fields is None:
                if line != "{":
                    raise ValueError('a resource quota set starts with "{" on a line of its own')
                fields = {"rules": ()}
            elif line != "}":
                _read_field(fields, *(*line.split(None, 1), "")[:2])
            elif "name" not in fields or fields["name"] in found:
                raise ValueError("each resource quota set needs a name of its own")
            else:
                found[fields["name"]], fields = QuotaSet(**fields), None
        except ValueError as error:
            raise BadFile(f"{error} ({place})") from None
    if fields is not None:
        raise BadFile(f'"}}" is missing at the end of {path}')
    return list(found.values())


def _read_field(fields: dict[str, Any], name: str, text: str) -> None:
    match name.lower():
        case "name":
            fields["name"] = text
        case "description":
            fields["description"] = None if is_none(text) else text
        case "enabled":
            fields["enabled"] = BOOLEAN.parse(text)
        case "limit":
            fields["rules"] += (_read_rule(text),)
        case _:
            raise ValueError(f'unknown attribute name "{name}"')


def _read_rule(text: str) -> QuotaRule:
    # Blanks may follow a comma or stand inside braces.
    words = re.sub(r" (?=[,}])|(?<=[,{]) ", "", " ".join(text.split())).split()
    given: dict[str, str] = {}
    while len(words) > 2 and words[0].lower() in ("name", *_FILTERS) and words[0].lower() not in given:
        given[words[0].lower()], words = words[1], words[2:]
    if len(words) < 2 or words[0].lower() != "to":
        raise ValueError(f"a limit is [name NAME] [{'|'.join(_FILTERS)} LIST]... to RESOURCE=VALUE,...")
    filters = {kind: _read_filter(given[kind]) for kind in _FILTERS if kind in given}
    return QuotaRule(filters, PAIRS.parse(" ".join(words[1:])), given.get("name"))


def _read_filter(text: str) -> QuotaFilter:
    each = text.startswith("{") and text.endswith("}")
    patterns = text[1:-1] if each else text
    if "{" in patterns or "}" in patterns or not all(patterns.split(",")):
        raise ValueError(f'"{text}" is not a list, or a list in braces')
    return QuotaFilter(tuple(patterns.split(",")), each)


def _show_rule(rule: QuotaRule) -> str:
    filters = [f"{kind} {say_filter(wanted)}" for kind, wanted in rule.filters.items()]
    return " ".join([f"name {rule.name}"] * bool(rule.name) + filters + [f"to {PAIRS.show(rule.limits)}"])


def edit_quota_attribute(quotas: QuotaSet, action: str, name: str, value: str, rule_name: str) -> QuotaSet:
    """For `qconf -mattr resource_quota` and its kin. Raises ValueError."""
    if name in ("enabled", "description") and action in "mr" and not rule_name:
        fields: dict[str, Any] = {}
        _read_field(fields, name, value)
        return replace(quotas, **fields)
    rules = {str(rule.name or number): rule for number, rule in enumerate(quotas.rules, 1)}
    rule = rules.get(rule_name) or dict(zip(map(str, count(1)), quotas.rules, strict=False)).get(rule_name)
    if name != "limit" or rule is None:
        raise ValueError("change enabled or description of SET, or limit of SET/RULE")
    given = PAIRS.parse(value)
    kept = {key: limit for key, limit in rule.limits.items() if key not in given}
    limits = {"a": given | rule.limits, "m": rule.limits | given, "r": given, "d": kept}[action]
    if not limits:
        raise ValueError("a rule needs at least one limit")
    return replace(quotas, rules=tuple(replace(r, limits=limits) if r is rule else r for r in quotas.rules))
