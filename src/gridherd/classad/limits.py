"""What one expression may cost. docs/classads.md states these figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MAX_LENGTH = 4 * 2**20
MAX_TOKENS = 150_000
# No pass over a tree takes more than four Python frames a level, and Python allows 1,000.
MAX_NESTING = 200
MAX_NESTING_THROUGH_REFERENCES = 400

# A step is an operand or operator of an attribute referred to, an item of a list, or a few characters.
MAX_STEPS = 250_000
CHARACTERS_PER_STEP = 4

MAX_PATTERN_LENGTH = 16_000
MAX_PATTERN_REPEATS = 100_000
MAX_PATTERN_SECONDS = 0.05


class OverLimit(Exception):
    """Ends the whole evaluation, whose value is then `error`."""

    def __str__(self) -> str:
        return "an expression takes more work than one evaluation may"


IS_STRICT: ContextVar[bool] = ContextVar("is_strict", default=False)


@contextmanager
def strictly() -> Iterator[None]:
    """Make an evaluation raise `OverLimit`, so that a loop over many ads pays for it only once."""
    token = IS_STRICT.set(True)
    try:
        yield
    finally:
        IS_STRICT.reset(token)
