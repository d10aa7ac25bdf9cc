"""A proc's ClassAd expressions, evaluated once for each class of hosts that they cannot tell apart."""

from collections.abc import Hashable

import numpy as np

from gridherd.classad import Expr, OverLimit, Value, parse, strictly
from gridherd.model.condor.ads import TextAd
from gridherd.model.condor.host_ad import added_attributes, host_ad
from gridherd.model.spec import Clause
from gridherd.scheduler.catalog import Catalog, Instance, Mask
from gridherd.scheduler.timeline import Indexes


def added_at(catalog: Catalog, instance: Instance) -> dict[str, str]:
    if instance.facts.engine:
        return {}
    return catalog.remember(
        ("added", instance.name),
        lambda: added_attributes(catalog.settings, instance.host, instance.values.complex_values),
    )


def ads_of(catalog: Catalog) -> list[TextAd]:
    """One for each instance, as a queue's complexes count too."""
    return catalog.remember(
        "ads", lambda: [host_ad(at.facts, added_at(catalog, at)) for at in catalog.instances]
    )


def meets(catalog: Catalog, clause: Clause) -> Mask:
    met: Mask = catalog.remember(
        ("meets", clause), lambda: np.logical_and(_numbers(catalog, clause), catalog.is_machine)
    )
    return met


def places_by(catalog: Catalog, rank: Clause) -> Indexes:
    """0 for the instances that it ranks highest, 1 for the next, and so on."""
    return catalog.remember(
        ("places", rank), lambda: np.unique(-_numbers(catalog, rank), return_inverse=True)[1]
    )


class _Watched:
    """A host's ad that notes which attributes are looked up."""

    def __init__(self, ad: TextAd, read: set[str]) -> None:
        self._ad = ad
        self._read = read

    def get(self, name: str) -> Expr | None:
        self._read.add(name)
        return self._ad.get(name)


def _numbers(catalog: Catalog, clause: Clause) -> np.typing.NDArray[np.float64]:
    """What is no number counts as 0, and so do all hosts if it is too much work for one."""
    ads, job, expression = ads_of(catalog), TextAd(dict(clause.attributes)), parse(clause.text)
    read: set[str] = set()
    while True:
        names = tuple(sorted(read))
        firsts, classes = catalog.remember(("classes", names), lambda: _classes(ads, names))  # noqa: B023
        try:
            with strictly():
                values = [expression.evaluate(job, _Watched(ads[at], read), now=clause.at) for at in firsts]
        except OverLimit:
            return np.zeros(len(ads))
        # If it read more, the hosts of one class may differ after all.
        if len(read) == len(names):
            return np.nan_to_num(np.array(list(map(_number, values)), np.float64)[classes])


def _classes(ads: list[TextAd], names: tuple[str, ...]) -> tuple[list[int], Indexes]:
    """The first member of each class, and each ad's class."""
    numbers: dict[Hashable, int] = {}
    classes = np.array([numbers.setdefault(tuple(map(ad.get, names)), len(numbers)) for ad in ads], np.intp)
    return np.unique(classes, return_index=True)[1].tolist(), classes


def _number(value: Value) -> float:
    return value if isinstance(value, int | float) else 0
