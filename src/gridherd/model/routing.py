"""What an attempt asks of another engine, and how it stands there."""

from enum import StrEnum

from gridherd.model.codec import Record


class EngineKind(StrEnum):
    SLURM = "slurm"
    HTCONDOR = "htcondor"


class Routing(Record, frozen=True):
    """A request in terms that both engines can express. Its time limits are the grant's."""

    engine: EngineKind
    # The slots on each host. None leaves the layout to the engine.
    per_host: int | None = 1
    # With no such number: whether to use as many hosts as it can.
    spread: bool = False
    memory_per_slot: int = 0
    gpus_per_host: int = 0
    exclusive: bool = False
    # The engine's own names, from the route's map, each with the value that the job asked for.
    resources: tuple[tuple[str, str], ...] = ()


class Standing(Record, frozen=True):
    """Of an attempt that its route has taken on, and that does not run."""

    # None until the engine is known to have it.
    engine_id: str | None = None
    # In the engine's words, or the route's.
    reason: str = ""
    held: bool = False
    # HTCondor's, where it holds the attempt.
    hold_code: int = 0
    hold_subcode: int = 0


class Allocation(Record, frozen=True):
    """Where and when the engine started an attempt."""

    engine_id: str
    started_at: float
    # Each with its slots. The script runs on the first.
    hosts: tuple[tuple[str, int], ...] = ()
