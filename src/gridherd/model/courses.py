"""How far the gateway has got with an RSL job. Its course begins before the job, and outlasts it."""

from enum import StrEnum

from gridherd.model.codec import Record
from gridherd.model.spec import Identity


class Leg(StrEnum):
    UNCOMMITTED = "uncommitted"
    STAGING_IN = "staging_in"
    QUEUED = "queued"
    STAGING_OUT = "staging_out"
    CLEANING = "cleaning"
    OVER = "over"
    # Its own directory is gone too, so no master has anything more to do for it.
    EXPIRED = "expired"


class Course(Record, frozen=True):
    job: int
    owner: Identity
    # Seconds from its end to the removal of its directory.
    expiration: float
    # Whether its standard output and error are kept there.
    captures: bool = False
    # The courier's chores before it may start, until they are done.
    preparation: tuple[tuple[str, str, list[str], int], ...] = ()
    leg: Leg = Leg.UNCOMMITTED
    # The first thing to go wrong: GRAM's number, and the cause in words.
    failure: tuple[int, str] | None = None
    ended_at: float | None = None
    # The latest changes of state, for its trace.
    states: tuple[tuple[float, str], ...] = ()
