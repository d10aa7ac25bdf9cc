"""A job's state, by GRAM's names and numbers."""

from enum import IntEnum


class State(IntEnum):
    PENDING = 1
    ACTIVE = 2
    FAILED = 4
    DONE = 8
    SUSPENDED = 16
    UNSUBMITTED = 32
    STAGE_IN = 64
    STAGE_OUT = 128

    @property
    def is_final(self) -> bool:
        return self in (State.FAILED, State.DONE)
