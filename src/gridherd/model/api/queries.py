"""The API's parameters, and its answers to queries. All of it is public."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from gridherd.model.api.operations import Answer
from gridherd.model.journal import EventKind

Id = Annotated[int, Meta(ge=0, le=10**18 - 1)]
Limit = Annotated[int, Meta(ge=1, le=10_000, description="The most that one page may hold.")]


class Parameters(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class JobsWanted(Parameters, frozen=True):
    finished: Annotated[Id, Meta(description="How many of the finished jobs, newest first.")] = 0


class TaskWanted(Parameters, frozen=True):
    task: Annotated[Id | None, Meta(description="Only this task.")] = None


class ProcsWanted(Parameters, frozen=True):
    constraint: Annotated[str | None, Meta(description="A ClassAd expression.")] = None
    attributes: Annotated[str | None, Meta(description="Names, with commas. By default, all.")] = None
    job: Annotated[Id | None, Meta(description="Only this job's.")] = None
    after: Annotated[str | None, Meta(description="The `next` of the page before.")] = None
    limit: Limit = 1000


class ProcPage(Answer, frozen=True):
    ads: Annotated[
        list[dict[str, Any]], Meta(description="With values as a job of the format `ads` has them.")
    ]
    next: Annotated[str | None, Meta(description="Null on the last page. Any page may be short or empty.")]


class EventsWanted(Parameters, frozen=True):
    after: Annotated[str | None, Meta(description="A cursor, or `now`. By default, the oldest kept.")] = None
    job: Annotated[Id | None, Meta(description="Only this job's.")] = None
    wait: Annotated[int, Meta(ge=0, le=30, description="Seconds to wait, while there is none.")] = 0
    limit: Limit = 1000


class Event(Answer, frozen=True):
    """Something that happened to some of a job's procs at once."""

    cursor: Annotated[str, Meta(description="It resumes the stream after this event.")]
    kind: EventKind
    at: str
    job: int
    procs: Annotated[list[tuple[int, int]], Meta(description="The first and last of each run, from 0.")]
    host: str | None
    exit_code: int | None
    signal: int | None
    reason: str | None


class EventPage(Answer, frozen=True):
    events: list[Event]
    next: Annotated[str, Meta(description="The cursor to go on from, even if there were no events.")]
    more: Annotated[bool, Meta(description="Whether the stream has already gone further.")]
