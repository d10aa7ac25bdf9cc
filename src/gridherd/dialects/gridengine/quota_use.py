"""The quotas that are in use, as `qquota` prints them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gridherd.dialects.gridengine.queues import say_value
from gridherd.dialects.gridengine.text import XML_HEAD, xml_attribute, xml_lines
from gridherd.model.resources import pool_name
from gridherd.model.settings import QuotaSet, Resource
from gridherd.scheduler.catalog import Catalog, Level, natural_order

# Unlike the others, this address has `source` twice.
_SCHEMA = "http://arc.liv.ac.uk/repos/darcs/sge/source/source/dist/util/resources/schemas/qquota/qquota.xsd"


class QuotaUse(NamedTuple):
    pool: int
    rule: str
    # By `users`, `hosts` and so on: patterns, each perhaps with a leading `!`.
    scope: dict[str, list[str]]
    resource: str
    used: str
    limit: str


def quotas_in_use(catalog: Catalog) -> list[QuotaUse]:
    """In the order of their rules."""
    settings, timeline, uses = catalog.settings, catalog.timeline, []
    for number, (level, place, name) in enumerate(catalog.pools):
        if level is Level.QUOTA and timeline.used[number]:
            rule, *words = place.split()
            scope = {kind: text.split(",") for kind, text in zip(words[::2], words[1::2], strict=False)}
            resource = settings.all(Resource)[name]
            used, limit = (say_value(resource, amounts[number]) for amounts in (timeline.used, timeline.size))
            uses.append(QuotaUse(number, rule, scope, name, used, limit))
    limits = [
        (f"{quota.name}/{rule.name or number}", pool_name(name))
        for quota in settings.all(QuotaSet).values()
        for number, rule in enumerate(quota.rules, 1)
        for name in rule.limits
    ]
    order = {limit: position for position, limit in enumerate(limits)}
    return sorted(
        uses,
        key=lambda use: (order[use.rule, use.resource], [natural_order(p[0]) for p in use.scope.values()]),
    )


def quota_text(uses: Sequence[QuotaUse]) -> Iterator[str]:
    if uses:
        yield f"resource quota rule {'limit':20} filter\n{'-' * 80}\n"
    for use in uses:
        scope = " ".join(f"{kind} {','.join(patterns)}" for kind, patterns in use.scope.items())
        yield f"{use.rule:18} {f'{use.resource}={use.used}/{use.limit}':20} {scope or '-'}\n"


def quota_xml(uses: Sequence[QuotaUse]) -> Iterator[str]:
    yield f'{XML_HEAD}<qquota_result xmlns="{_SCHEMA}">\n'
    for use in uses:
        yield f" <qquota_rule name='{xml_attribute(use.rule)}'>\n"
        filters = [
            ("x" * pattern.startswith("!") + kind, pattern.removeprefix("!"))
            for kind, patterns in use.scope.items()
            for pattern in patterns
        ]
        yield from (f" {line}" for line in xml_lines(filters, 1))
        yield f"   <limit resource='{xml_attribute(use.resource)}' limit='{use.limit}' value='{use.used}'/>\n"
        yield " </qquota_rule>\n"
    yield "</qquota_result>\n"
