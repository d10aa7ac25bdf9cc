"""Execution hosts, and the messages between them and the master.

Each side sends lists of messages. A host opens with `Hello`, which holds all that it knows, so
nothing that was in flight when a link broke needs to be remembered.
"""

from gridherd.model.attempts import Attempt, AttemptId, Process, Result
from gridherd.model.codec import Record
from gridherd.model.jobs import Submission


class HostFacts(Record, frozen=True):
    name: str
    slots: int
    memory: int
    arch: str
    sockets: int = 1
    cores: int = 1
    swap: int = 0
    gpus: tuple[str, ...] = ()
    tmp: str = "/tmp"


class Message(Record, frozen=True, tag=True):
    pass


class Started(Message, frozen=True):
    attempt: AttemptId
    process: Process


class Ended(Message, frozen=True):
    """Repeated on each new link until it is acknowledged."""

    attempt: AttemptId
    result: Result


Report = Started | Ended


class Load(Message, frozen=True):
    """For people to look at. The scheduler goes by what jobs have asked for."""

    average: float
    memory_used: int
    swap_used: int


FromHost = Report | Load


class Hello(Message, frozen=True):
    facts: HostFacts
    pid: int
    # Changes whenever the host may have forgotten attempts: at a reboot, or if its files are lost.
    boot: str
    # From the last `Welcome`. Another spool, or an older copy, would use the same ids for other jobs.
    token: str | None = None
    # Every attempt that the host has taken on and whose end is not yet acknowledged.
    attempts: tuple[AttemptId, ...] = ()
    reports: tuple[Report, ...] = ()
    load: Load | None = None


class Welcome(Message, frozen=True):
    token: str
    epoch: int
    # The jobs whose scripts the host still needs.
    jobs: tuple[int, ...] = ()


class Refuse(Message, frozen=True):
    reason: str


class Describe(Message, frozen=True):
    """Precedes a job's first launch on a link, so that an array's script travels once."""

    submission: Submission


class Forget(Message, frozen=True):
    job: int


class Launch(Message, frozen=True):
    attempt: Attempt


class Kill(Message, frozen=True):
    attempt: AttemptId


class Acknowledge(Message, frozen=True):
    attempt: AttemptId


Instruction = Launch | Kill | Acknowledge
ToHost = Welcome | Refuse | Describe | Forget | Instruction
