"""Working on a cluster's ads by the attribute, so that the cost follows what differs between its procs."""

from collections.abc import Callable, Mapping, Sequence
from itertools import repeat

from gridherd.model.condor.ads import ProcAds

# One text for all procs, or one for each. None stands for an absent attribute.
Cells = str | Sequence[str | None] | None


def from_columns(count: int, columns: Mapping[str, Cells]) -> ProcAds:
    common, varying = {}, {}
    for name, cells in columns.items():
        if isinstance(cells, str):
            common[name] = cells
        elif cells and cells.count(cells[0]) < count:
            varying[name] = tuple(cells)
        elif cells and cells[0]:
            common[name] = cells[0]
    return ProcAds(count, common, varying)


class Columns:
    """Names may be given in any case, and keep the spelling that they first had."""

    def __init__(self, ads: ProcAds) -> None:
        self._count = ads.count
        self._spellings = {name.lower(): name for name in (*ads.common, *ads.varying)}
        self._cells: dict[str, Cells] = dict(ads.by_name)
        # In lower case, the attributes whose texts have been looked at or replaced.
        self.read: set[str] = set()

    @property
    def names(self) -> list[str]:
        return list(self._spellings.values())

    def texts(self, name: str) -> Sequence[str | None]:
        """Each text that some proc has for the attribute, at least once."""
        cells = self._read(name)
        return [cells] if cells is None or isinstance(cells, str) else cells

    def derive(self, name: str, sources: Sequence[str], rule: Callable[..., str | None]) -> None:
        """Set an attribute from the texts of some. The rule is called once for procs that agree in those."""
        self._spellings.setdefault(name.lower(), name)
        self.read.add(name.lower())
        given = list(map(self._read, sources))
        if not any(isinstance(cells, list | tuple) for cells in given):
            self._cells[name.lower()] = rule(*given)
            return
        results: dict[tuple[str | None, ...], str | None] = {}
        shared: dict[str | None, str | None] = {}
        column = []
        for texts in zip(*(c if isinstance(c, list | tuple) else repeat(c) for c in given), strict=False):
            if texts not in results:
                results[texts] = shared.setdefault(result := rule(*texts), result)
            column.append(results[texts])
        self._cells[name.lower()] = column[0] if len(shared) == 1 else column

    def fill(self, name: str, default: str) -> None:
        """Give the attribute to the procs that lack it."""
        if not isinstance(self._cells.get(name.lower()), str) and None in self.texts(name):
            self.derive(name, [name], lambda text: text or default)

    def ads(self) -> ProcAds:
        return from_columns(self._count, {self._spellings[key]: cells for key, cells in self._cells.items()})

    def _read(self, name: str) -> Cells:
        self.read.add(key := name.lower())
        return self._cells.get(key)
