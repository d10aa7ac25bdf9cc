"""What a route needs of an engine. Each adapter implements `Engine`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from gridherd.dialects.gridengine.environment import Site
from gridherd.host.flights import Over as Over
from gridherd.host.flights import Sighting as Sighting
from gridherd.model.attempts import Attempt, AttemptId
from gridherd.model.jobs import Submission


class Outage(Exception):
    """The engine gave no usable answer. What was asked of it may have happened, or may yet."""


class Crowded(Outage):
    """The engine has queued none of a batch for lack of room. A smaller one may fit, or this one later."""


class Rejected(Exception):
    """The engine has queued none of a batch, and would say the same again."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Attempts of one job with one grant, which go to the engine together. It is stored before they do."""

    # Unique among all clusters, and safe in any name. The engine's jobs carry it.
    tag: str
    job: Submission
    attempts: tuple[Attempt, ...]
    site: Site
    # For its files, which the workers see too if the route has a shared file system.
    directory: Path


class Letter(NamedTuple):
    """All that is sent for a batch. The command runs in the batch's directory, once the files are there."""

    argv: tuple[str, ...]
    files: Mapping[str, str]


class Ticket(NamedTuple):
    """An attempt that the engine has taken."""

    batch: Batch
    attempt: AttemptId
    engine_id: str


class Abilities(NamedTuple):
    version: str
    largest_batch: int
    # Of attempts that are on several nodes, or in the parallel universe, if that is less.
    largest_parallel_batch: int | None = None


class Answer(NamedTuple):
    code: int
    stdout: str
    stderr: str


class Commands(Protocol):
    async def __call__(
        self, argv: Sequence[str], jobs: Sequence[int] = (), cwd: Path | None = None
    ) -> Answer:
        """Run one of the engine's commands, and log the exchange under the jobs' ids.

        Raises `Outage` if it is missing or takes too long.
        """


class Engine(Protocol):
    """It is made from a `Route` and `Commands`. Each call that waits may raise `Outage`."""

    async def inspect(self) -> Abilities: ...

    def compose(self, batch: Batch) -> Letter:
        """Pure. Raises `Rejected` for what it cannot express."""

    async def submit(self, batch: Batch, letter: Letter) -> list[Ticket]:
        """Raises `Rejected`."""

    async def find(self, batch: Batch) -> list[Ticket]:
        """By its tag, finished jobs too, for as long as anything remembers them."""

    async def look(self, tickets: Sequence[Ticket]) -> dict[AttemptId, Sighting]:
        """With at most one query. An attempt of which nothing is known for sure is left out."""

    async def cancel(self, tickets: Sequence[Ticket]) -> None:
        """Those that have ended are no error."""

    async def release(self, tickets: Sequence[Ticket]) -> None: ...

    async def suspend(self, tickets: Sequence[Ticket], *, suspended: bool) -> None: ...
