"""What `/v1/grid` takes and answers. All of it is public."""

from typing import Annotated, Any

from msgspec import Meta

from gridherd.model.api.operations import Body
from gridherd.model.api.queries import Id, Parameters
from gridherd.model.api.views import View


class Rsl(Body, frozen=True):
    rsl: str


class NewGridJob(Rsl, frozen=True):
    request_key: Annotated[
        str,
        Meta(pattern=r"^[!-~]{0,200}$", description="A key that was used before returns that job."),
    ] = ""
    capture: Annotated[
        bool, Meta(description="Keep its standard output and error until it expires, to be fetched.")
    ] = False


class GridJobWanted(Parameters, frozen=True):
    wait: Annotated[int, Meta(ge=0, le=60, description="Seconds to wait for DONE or FAILED.")] = 0


class StreamWanted(Parameters, frozen=True):
    offset: Annotated[Id, Meta(description="The bytes to leave out.")] = 0


class GridJob(View, frozen=True):
    id: int
    # GRAM's name and number.
    state: str
    state_code: int
    # GRAM's error: 0 for none, and 110 while the job awaits its commit.
    failure_code: int
    failure: str | None
    # Once it is DONE: that of the first process to fail, or 0.
    exit_code: int | None
    warnings: list[str] = []
    # While it is SUSPENDED on hold.
    hold_reason: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.state in ("DONE", "FAILED")


class Translation(View, frozen=True):
    # An HTCondor submit description.
    description: str
    job: Annotated[dict[str, Any], Meta(description="Its settings. The keys may change.")]
