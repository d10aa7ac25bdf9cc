"""A queue's `subordinate_list`: the queues that give way to it on a host."""

import re
from functools import lru_cache
from typing import NamedTuple

_BY_SLOT = re.compile(r"slots\s*=\s*([0-9]{1,9})\s*\((.*)\)", re.IGNORECASE)
_WHOLE_QUEUE = re.compile(r"([^=:()]+)(?:=([0-9]{1,9}))?")
_SLOT_QUEUE = re.compile(r"([^=:()]+)(?::([0-9]{1,9})(?::(sr|lr))?)?")


class Subordinate(NamedTuple):
    queue: str
    # It is suspended once its superior uses so many slots. None is all of them.
    threshold: int | None = None
    # By slot: the highest gives way first, and within it the task that has run shortest, or longest.
    order: int = 0
    longest_first: bool = False


class Subordination(NamedTuple):
    subordinates: tuple[Subordinate, ...] = ()
    # If set, single tasks are suspended so that all these queues together run no more slots than this.
    slots: int | None = None


@lru_cache(1024)
def parse_subordination(text: str | None) -> Subordination:
    """Read `a.q=2,b.q` or `slots=8(a.q:1:sr,b.q:2:lr)`. Raises ValueError."""
    by_slot = _BY_SLOT.fullmatch(text or "")
    subordinates = []
    for item in (by_slot[2] if by_slot else text or "").replace(",", " ").split():
        if not (match := (_SLOT_QUEUE if by_slot else _WHOLE_QUEUE).fullmatch(item)):
            raise ValueError(f'"{text}" is neither QUEUE[=SLOTS],... nor slots=N(QUEUE[:ORDER[:sr|lr]],...)')
        number = int(match[2] or 0)
        subordinates.append(
            Subordinate(match[1], None, number, match[3] == "lr")
            if by_slot
            else Subordinate(match[1], number or None)
        )
    return Subordination(tuple(subordinates), int(by_slot[1]) if by_slot else None)
