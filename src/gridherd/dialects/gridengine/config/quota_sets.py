"""Resource quota sets, which are written in braces."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Any

from msgspec.structs import replace

from gridherd.dialects.gridengine.config.forms import Attribute, Form
from gridherd.dialects.gridengine.config.values import (
    BOOLEAN,
    PAIRS,
    BadFile,
    did_you_mean,
    is_none,
    logical_lines,
    optional,
)
from gridherd.dialects.gridengine.script import Place
from gridherd.model.settings import QuotaFilter, QuotaRule, QuotaSet
from gridherd.scheduler.quotas import say_filter

_FILTERS = ("users", "projects", "pes", "queues", "hosts")
# All but the rules, of which each has a line to itself.
QUOTA_SET = Form(QuotaSet, "name", 0, {"description": Attribute(optional()), "enabled": Attribute(BOOLEAN)})


def show_quota_sets(quota_sets: Iterable[QuotaSet]) -> str:
    lines = []
    for quotas in quota_sets:
        fields = [
            ("name", quotas.name),
            ("description", quotas.description or "NONE"),
            ("enabled", BOOLEAN.show(quotas.enabled)),
            *(("limit", show_rule(rule)) for rule in quotas.rules),
        ]
        lines += ["{", *(f"   {name:12} {text}" for name, text in fields), "}"]
    return "".join(f"{line}\n" for line in lines)


def read_quota_sets(text: str, path: str) -> list[QuotaSet]:
    return [quotas for _, quotas in read_placed_quota_sets(text, path)]


def read_placed_quota_sets(text: str, path: str) -> list[tuple[Place, QuotaSet]]:
    found: dict[str, tuple[Place, QuotaSet]] = {}
    fields: dict[str, Any] | None = None
    for place, line in logical_lines(text, path):
        try:
            if fields is None:
                if line != "{":
                    raise ValueError('a resource quota set starts with "{" on a line of its own')
                start, fields = place, {"rules": []}
            elif line != "}":
                _read_field(fields, *(*line.split(None, 1), "")[:2])
            elif "name" not in fields or fields["name"] in found:
                raise ValueError("each resource quota set needs a name of its own")
            else:
                fields["rules"] = tuple(fields["rules"])
                found[fields["name"]], fields = (start, QuotaSet(**fields)), None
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
            fields["rules"].append(read_rule(text))
        case _:
            guess = did_you_mean(name, ("name", *QUOTA_SET.attributes, "limit"))
            raise ValueError(f'unknown attribute name "{name}"{guess}')


def read_rule(text: str) -> QuotaRule:
    # Blanks may follow a comma or stand inside braces.
    words = re.sub(r" (?=[,}])|(?<=[,{]) ", "", " ".join(text.split())).split()
    given: dict[str, str] = {}
    while len(words) > 2 and words[0].lower() in ("name", *_FILTERS) and words[0].lower() not in given:
        given[words[0].lower()], words = words[1], words[2:]
    if len(words) < 2 or words[0].lower() != "to":
        guess = did_you_mean(words[0], _FILTERS) if words and words[0].lower() not in _FILTERS else ""
        raise ValueError(
            f"a limit is [name NAME] [{'|'.join(_FILTERS)} LIST]... to RESOURCE=VALUE,...{guess}"
        )
    filters = {kind: _read_filter(given[kind]) for kind in _FILTERS if kind in given}
    return QuotaRule(filters, PAIRS.parse(" ".join(words[1:])), given.get("name"))


def _read_filter(text: str) -> QuotaFilter:
    each = text.startswith("{") and text.endswith("}")
    patterns = text[1:-1] if each else text
    if "{" in patterns or "}" in patterns or not all(patterns.split(",")):
        raise ValueError(f'"{text}" is not a list, or a list in braces')
    return QuotaFilter(tuple(patterns.split(",")), each)


def show_rule(rule: QuotaRule) -> str:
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
