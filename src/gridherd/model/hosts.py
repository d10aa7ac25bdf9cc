"""Execution hosts, and the messages between them and the master.

Each side sends lists of messages. A host opens with `Hello`, which holds all that it knows, so
nothing that was in flight when a link broke needs to be remembered.
"""

from enum import StrEnum

from gridherd.model.attempts import Attempt, AttemptId, Process, Result, Wishes
from gridherd.model.checkpoints import NO_LOG, CheckpointLog
from gridherd.model.codec import Record
from gridherd.model.jobs import Submission
from gridherd.model.routing import EngineKind, Standing
from gridherd.model.settings import Route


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
    # The size of the file system that holds `tmp`.
    disk: int = 0
    # The distribution and its version.
    system: tuple[str, str] = ("Linux", "")
    # The machine's own name, which a sandbox's hosts share.
    machine: str = ""
    # Set for a route, whose other facts mean nothing.
    engine: EngineKind | None = None
    # After `up --on`: it runs only DAG managers and the local universe, and suits no other job.
    is_login_node: bool = False
    # What its jobs' cgroups can do, or None if they have none. See `execd.cgroups.Parent`.
    cgroup: tuple[str, ...] | None = None


class KnownHost(Record, frozen=True):
    facts: HostFacts
    # The length of the lease that it is known to keep to, or 0.
    lease: float = 0


class Message(Record, frozen=True):
    """Each kind spells its tag out, as daemons of other versions read it."""


class Started(Message, frozen=True, tag="started"):
    """Sent again after each checkpoint, and on each new link until the attempt has ended."""

    attempt: AttemptId
    process: Process
    checkpoints: CheckpointLog = NO_LOG
    # For a proc, whose policy may look at it. It is sent again as this grows.
    peak_memory: int = 0


class Ended(Message, frozen=True, tag="ended"):
    """Repeated on each new link until it is acknowledged."""

    attempt: AttemptId
    result: Result


class Queued(Message, frozen=True, tag="queued"):
    """A routed attempt does not run. It follows `Started` only if the engine has put it on hold."""

    attempt: AttemptId
    standing: Standing


Report = Queued | Started | Ended


class Load(Record, frozen=True):
    """For people to look at. The scheduler goes by what jobs have asked for."""

    average: float
    memory_used: int
    swap_used: int


class Heartbeat(Message, frozen=True, tag="heartbeat"):
    # By the host's own clock. It comes back in `LeaseTerms`.
    sent_at: float
    load: Load
    # The length of the lease that its shepherds keep to. None until this execd has had terms.
    lease: float | None = None


class Leaving(Message, frozen=True, tag="leaving"):
    """The execd is stopping, and wants no more work."""


class Health(Message, frozen=True, tag="health"):
    """A route takes no jobs on a link until it has sent this, nor while it names a trouble."""

    version: str = ""
    trouble: str | None = None


class DeputyFailed(Message, frozen=True, tag="deputy_failed"):
    """The deputy with this ticket could not be started."""

    ticket: str
    reason: str


FromHost = DeputyFailed | Report | Heartbeat | Leaving | Health


class Hello(Message, frozen=True, tag="hello"):
    facts: HostFacts
    pid: int
    # Changes whenever the host may have forgotten attempts: at a reboot, or if its files are lost.
    boot: str
    # From the last `Welcome`. Another spool, or an older copy, would use the same ids for other jobs.
    token: str | None = None
    # Every attempt that the host has taken on and whose end is not yet acknowledged.
    attempts: tuple[AttemptId, ...] = ()
    reports: tuple[Report, ...] = ()
    heartbeat: Heartbeat | None = None
    version: str = ""
    protocol: int = 1
    # The highest that it has seen.
    epoch: int = 0


class Named(Record, frozen=True):
    name: str


class Greeting(Record, frozen=True):
    """The part of a `Hello` that every version can read. No version may change it, nor `Refuse`."""

    facts: Named
    version: str = ""
    protocol: int = 1
    epoch: int = 0


class Welcome(Message, frozen=True, tag="welcome"):
    token: str
    epoch: int
    # The jobs whose scripts the host still needs.
    jobs: tuple[int, ...] = ()
    # How many the cluster has, so that they do not all call the next master at once.
    hosts: int = 0


class LeaseTerms(Message, frozen=True, tag="terms"):
    """The answer to a heartbeat. A lease of 0 is none."""

    since: float
    interval: float
    lease: float


class Ping(Message, frozen=True, tag="ping"):
    """Asks for a heartbeat now, as the terms have changed."""


class Refuse(Message, frozen=True, tag="refuse"):
    reason: str
    # Whether another master, or this one later, may take the host as it is.
    try_again: bool = False


class Masters(Message, frozen=True, tag="masters"):
    """Where a system cluster's masters are, standbys too. It follows `Welcome`, and each change."""

    addresses: tuple[str, ...]


class Configure(Message, frozen=True, tag="configure"):
    """For a route: it follows `Welcome`, and each change."""

    route: Route


class Describe(Message, frozen=True, tag="describe"):
    """Precedes a job's first launch on a link, so that an array's script travels once."""

    submission: Submission


class Forget(Message, frozen=True, tag="forget"):
    job: int


class Launch(Message, frozen=True, tag="launch"):
    attempt: Attempt
    # The setting, as it is now. It may have been turned off while the job waited.
    root_jobs: bool = False


class Kill(Message, frozen=True, tag="kill"):
    attempt: AttemptId
    # For one that the master has given up. It gets no grace, as its slots are free for others.
    at_once: bool = False


class Steer(Message, frozen=True, tag="steer"):
    attempt: AttemptId
    wishes: Wishes


class Acknowledge(Message, frozen=True, tag="acknowledge"):
    attempt: AttemptId


class DeputyKind(StrEnum):
    COURIER = "courier"
    SCRIBE = "scribe"
    ROUTE = "route"


class Summon(Message, frozen=True, tag="summon"):
    """Start a process of this user, in place of any with the same kind and label."""

    kind: DeputyKind
    uid: int
    user: str
    label: str
    ticket: str


class Briefing(Record, frozen=True):
    """The first that a route's deputy hears."""

    route: str
    # What finds the engine.
    environment: dict[str, str]
    # Where jobs on other machines reach the master, if they can, and the certificate to trust.
    url: str | None = None
    authority: str = ""


Instruction = Launch | Kill | Steer | Acknowledge
ToHost = Summon | Welcome | Refuse | Masters | LeaseTerms | Ping | Configure | Describe | Forget | Instruction
