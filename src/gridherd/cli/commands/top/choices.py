"""What the user has chosen to see, and how each key changes that."""

import sys
from dataclasses import dataclass, replace
from enum import Enum, auto

SORTS = ("state", "id", "name", "owner")
LONGEST_SEARCH = 200
_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1, "home": -sys.maxsize, "end": sys.maxsize}
_STEPS |= {"g": _STEPS["home"], "G": _STEPS["end"]}
_PAGES = {"page up": -1, "page down": 1, " ": 1}


class Screen(Enum):
    JOBS = auto()
    HOSTS = auto()


@dataclass(frozen=True)
class Place:
    """In a list: the row that is marked, and the first that is shown."""

    row: int = 0
    top: int = 0

    def moved(self, rows: int, total: int, height: int) -> "Place":
        row = max(min(self.row + rows, total - 1), 0)
        return Place(row, max(min(self.top, row, total - height), row - height + 1, 0))


@dataclass(frozen=True)
class Choices:
    screen: Screen = Screen.JOBS
    place: Place = Place()
    search: str = ""
    is_typing: bool = False
    owner: str = ""
    with_finished: bool = False
    sort: str = SORTS[0]
    is_reversed: bool = False
    # The job whose details lie over the list, and the first line of them that is shown.
    job: int | None = None
    line: int = 0


@dataclass(frozen=True)
class Shown:
    """What the keys must know of the screen."""

    total: int = 0
    height: int = 1
    marked_job: int | None = None
    caller: str = ""


def after_key(now: Choices, key: str, shown: Shown) -> Choices | None:
    """None is to quit."""
    if now.is_typing:
        return _after_typing(now, key)
    rows = _STEPS.get(key, 0) + _PAGES.get(key, 0) * shown.height
    if now.job is not None:
        if key in ("q", "escape", "enter", "left"):
            return replace(now, job=None, line=0)
        return replace(now, line=max(min(now.line + rows, shown.total - shown.height), 0))
    if rows:
        return replace(now, place=now.place.moved(rows, shown.total, shown.height))
    afresh = replace(now, place=Place())
    outcomes = {
        "q": None,
        "/": replace(now, is_typing=True),
        "escape": replace(afresh, search="") if now.search else now,
        "tab": replace(afresh, search="", screen=Screen.HOSTS if now.screen is Screen.JOBS else Screen.JOBS),
    }
    if now.screen is Screen.JOBS:
        outcomes |= {
            "enter": replace(now, job=shown.marked_job),
            "s": replace(afresh, sort=SORTS[(SORTS.index(now.sort) + 1) % len(SORTS)], is_reversed=False),
            "r": replace(afresh, is_reversed=not now.is_reversed),
            "a": replace(afresh, with_finished=not now.with_finished),
            "m": replace(afresh, owner="" if now.owner else shown.caller),
        }
    return outcomes.get(key, now)


def _after_typing(now: Choices, key: str) -> Choices:
    if key == "enter":
        return replace(now, is_typing=False)
    if key == "escape":
        return replace(now, is_typing=False, search="", place=Place())
    if key == "backspace":
        return replace(now, search=now.search[:-1], place=Place())
    if len(key) == 1 and key.isprintable():
        return replace(now, search=(now.search + key)[:LONGEST_SEARCH], place=Place())
    return now
