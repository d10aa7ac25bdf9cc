"""Random numbers, counted so that a caller can tell whether a result may be shared among like ads."""

import random
from contextvars import ContextVar

_DRAWN: ContextVar[int] = ContextVar("drawn", default=0)


def draw(limit: float) -> float:
    _DRAWN.set(_DRAWN.get() + 1)
    return random.randrange(limit) if isinstance(limit, int) else random.random() * limit


def draws_so_far() -> int:
    """In this thread or task."""
    return _DRAWN.get()
