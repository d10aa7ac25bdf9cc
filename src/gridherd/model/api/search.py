"""A search of the jobs, unfinished and finished. All of it is public."""

from typing import Annotated, Literal

from msgspec import Meta

from gridherd.model.api.queries import Parameters
from gridherd.model.api.views import JobState, JobSummary, View

# The history has no end, and a search reads all that it covers.
FINISHED_SEARCHED = 100_000
_STATE = f"(?:{'|'.join(JobState)})"


class JobFilter(Parameters, frozen=True):
    text: Annotated[
        str,
        Meta(max_length=200, description="Each word must be its id, or in its name or owner, in any case."),
    ] = ""
    owner: Annotated[str, Meta(description="A login name. By default, anyone.")] = ""
    states: Annotated[
        str, Meta(pattern=f"^(?:{_STATE}(?:,{_STATE})*)?$", description="With commas. By default, any.")
    ] = ""


class JobSearch(JobFilter, frozen=True):
    sort: Annotated[
        Literal["id", "name", "owner", "state"], Meta(description="Those that are equal go by id.")
    ] = "id"
    order: Literal["ascending", "descending"] = "descending"
    offset: Annotated[int, Meta(ge=0, le=10**9, description="How many to skip.")] = 0
    limit: Annotated[int, Meta(ge=1, le=200, description="The most that the page may hold.")] = 50


class FoundJob(JobSummary, frozen=True):
    # These tell of its tasks that run now: a few of their hosts, how many those are, and the earliest start.
    hosts: list[str]
    host_count: int
    slots: int
    running_since: str | None


class FoundJobs(View, frozen=True):
    jobs: list[FoundJob]
    total: int
    # Of those that match in all but their state.
    counts: dict[JobState, int]
    # Whether there are older finished jobs, which were not searched.
    has_older: bool
    # The caller's login name.
    caller: str


class FoundIds(View, frozen=True):
    ids: list[int]
