"""One try at running a task, from its placement to its end."""

import operator
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import astuple, replace

from gridherd.model.checkpoints import NO_LEGACY, NO_LOG, ON_LOST_HOST, Checkpointing, CheckpointLog, Legacy
from gridherd.model.codec import Record, Vocabulary
from gridherd.model.condor.procs import HoldCode, Proc
from gridherd.model.routing import Allocation, Routing, Standing
from gridherd.model.spec import JobSpec


class AttemptId(NamedTuple):
    job: int
    task: int
    number: int
    # Above 0 for a process that a parallel attempt has started on one of its hosts.
    part: int = 0

    def __str__(self) -> str:
        return f"{self.job}.{self.task}.{self.number}.{self.part}"

    @property
    def whole(self) -> "AttemptId":
        return self._replace(part=0)

    @classmethod
    def parse(cls, text: str) -> "AttemptId":
        return cls(*map(int, text.split(".")))


class Share(Record, frozen=True):
    """The slots that an attempt has in one queue on one host."""

    queue: str
    host: str
    slots: int
    # The names of its own GPUs and the like, by resource.
    devices: dict[str, tuple[str, ...]] = {}

    @property
    def instance(self) -> str:
        return f"{self.queue}@{self.host}"


class Limits(Record, frozen=True):
    soft_time: float | None = None
    hard_time: float | None = None
    # Seconds from a warning signal to SIGKILL.
    grace: float = 60
    # Resident bytes on the first host, and the request that set them.
    memory: float | None = None
    memory_name: str = ""
    # By Grid Engine's names, such as `h_stack`.
    of_processes: dict[str, float] = {}
    niceness: int = 0


class Amount(Record, frozen=True, cache_hash=True):
    """How much of a consumable a job takes. `per_job` is taken on its first host."""

    resource: str
    per_slot: float = 0
    per_host: float = 0
    per_job: float = 0


class Parallel(Record, frozen=True):
    """A parallel environment, as it was when the attempt started."""

    name: str
    start: str | None = None
    stop: str | None = None
    # Whether the job may start processes on its hosts, and whether its script takes a slot of those.
    controls_hosts: bool = False
    script_takes_slot: bool = True
    # For the parallel universe: its slots are nodes of so many each, or this program starts its processes.
    node_slots: int = 0
    mpi_script: str | None = None


class Grant(Record, frozen=True):
    """What the scheduler gives an attempt. The job's script runs on the first share's host."""

    shares: tuple[Share, ...]
    limits: Limits = Limits()
    rerunnable: bool = False
    # Kept here, so that altering the job or the settings does not change what it holds.
    amounts: tuple[Amount, ...] = ()
    project: str | None = None
    parallel: Parallel | None = None
    tmp: str | None = None
    checkpointing: Checkpointing | None = None
    prolog: str | None = None
    epilog: str | None = None
    reservation: int | None = None
    # Set if it goes through a route. Its one share then has the route's name for both queue and host.
    routing: Routing | None = None
    # If it was backfilled: the older job that had reserved one of its hosts, for after its time limit.
    ahead_of: int | None = None

    @property
    def can_move(self) -> bool:
        return self.rerunnable or self.checkpointing is not None

    @property
    def leased(self) -> bool:
        """Whether it is killed, and runs again elsewhere, when its host's lease runs out."""
        if self.routing:
            return False
        return self.rerunnable or (
            self.checkpointing is not None and ON_LOST_HOST in self.checkpointing.occasions
        )

    @property
    def slots(self) -> int:
        return sum(share.slots for share in self.shares)


class Transfer(Record, frozen=True):
    """Files moved into a sandbox, or out of it."""

    started_at: float
    ended_at: float
    bytes: int


class Process(Record, frozen=True):
    """What a host reports of an attempt that it has started."""

    pid: int
    stdout: str
    stderr: str
    scratch: str | None = None
    inputs: Transfer | None = None
    # Of a routed attempt, whose pid may be 0.
    allocation: Allocation | None = None


class Cause(Vocabulary):
    """Why an attempt, or a task that had none, ended."""

    FINISHED = "finished"
    ASKED_FOR_RERUN = "asked_for_rerun"
    ASKED_FOR_ERROR = "asked_for_error"
    DELETED = "deleted"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    BAD_PROCEDURE = "bad_procedure"
    BAD_PROLOG = "bad_prolog"
    BAD_DIRECTORY = "bad_directory"
    BAD_FILE = "bad_file"
    BAD_COMMAND = "bad_command"
    BAD_TRANSFER = "bad_transfer"
    HOST_UNFIT = "host_unfit"
    NO_SOFTWARE = "no_software"
    MIGRATED = "migrated"
    RESCHEDULED = "rescheduled"
    LEASE_EXPIRED = "lease_expired"
    LOST = "lost"
    HOST_RESTARTED = "host_restarted"
    PREDECESSOR_FAILED = "predecessor_failed"
    NOT_SCHEDULED = "not_scheduled"
    # The rest come from routes. This one was taken back from the engine before it began.
    WITHDRAWN = "withdrawn"
    ENGINE_REFUSED = "engine_refused"
    # Someone used `scancel` or `condor_rm`, or the pool's policy removed it.
    ENGINE_CANCELLED = "engine_cancelled"
    # Its node failed, or it was preempted.
    ENGINE_EVICTED = "engine_evicted"


class Wishes(Record, frozen=True, omit_defaults=False):
    """What people want of a running attempt."""

    suspended: bool = False
    # `MIGRATED` or `RESCHEDULED`.
    evict: Cause | None = None
    # How many checkpoints have been asked for.
    checkpoints: int = 0
    # Whether it is evicted for a hold, for which a proc may want another signal.
    held: bool = False
    # For a routed one: take it back unless it has begun, and how often its engine's hold was to be lifted.
    withdraw: bool = False
    releases: int = 0


NO_WISHES = Wishes()


class Suspender(StrEnum):
    USER = "user"
    QUEUE = "queue"


class Outcome(Record, frozen=True):
    cause: Cause
    # At most one of these two is set, and neither if the job never ran or was lost.
    exit_code: int | None = None
    signal: int | None = None
    detail: str = ""
    # For a proc that must be held for it: HTCondor's code, and the errno.
    hold_code: HoldCode | None = None
    hold_subcode: int = 0

    @property
    def succeeded(self) -> bool:
        return self.cause is Cause.FINISHED and self.exit_code == 0

    @property
    def ran(self) -> bool:
        return self.exit_code is not None or self.signal is not None


class Cleanup(Record, frozen=True):
    """What becomes of a task once its `clean_command` has run."""

    outcome: Outcome
    # The first process of its last attempt, or None if the task was waiting.
    job_pid: int | None = None


class Usage(Record, frozen=True):
    wall_s: float = 0
    user_s: float = 0
    system_s: float = 0
    peak_memory: int = 0
    minor_faults: int = 0
    major_faults: int = 0
    blocks_in: int = 0
    blocks_out: int = 0
    voluntary_switches: int = 0
    forced_switches: int = 0

    def beside(self, other: "Usage") -> "Usage":
        """With that of a process that ran at the same time."""
        sums = Usage(*map(operator.add, astuple(self), astuple(other)))
        return replace(sums, wall_s=self.wall_s, peak_memory=max(self.peak_memory, other.peak_memory))


class Result(Record, frozen=True):
    """A host's report of an attempt's end. The times are by the host's clock."""

    outcome: Outcome
    started_at: float | None = None
    ended_at: float | None = None
    process: Process | None = None
    usage: Usage = Usage()
    checkpoints: CheckpointLog = NO_LOG
    # How its queue's prolog or epilog failed.
    queue_fault: str | None = None
    outputs: Transfer | None = None
    # The bytes in its sandbox at the end.
    disk: int = 0
    # Of a routed attempt, even if it never began.
    engine_id: str | None = None


# In place of a boot, while the host is away.
NOT_SENT = ""


class Part(Record, frozen=True):
    spec: JobSpec
    request_key: str


class Attempt(Record, frozen=True):
    id: AttemptId
    grant: Grant
    # The boot of the host that it was sent to. After any other boot it cannot be running.
    boot: str
    started_at: float
    # Earlier attempts at this task that ran.
    restarts: int = 0
    process: Process | None = None
    deleted_by: str | None = None
    wishes: Wishes = NO_WISHES
    suspended_by: frozenset[Suspender] = frozenset()
    legacy: Legacy = NO_LEGACY
    checkpoints: CheckpointLog = NO_LOG
    # Whether `RESTARTED` is Grid Engine's code, and not a count.
    classic_restarted: bool = False
    # Set if it holds no slots and only runs `clean_command`.
    cleanup: Cleanup | None = None
    # Set if this is only a part of the attempt.
    part: Part | None = None
    # Of a whole attempt: the parts that it has started, and what those used that have ended.
    parts_started: int = 0
    parts_usage: Usage = Usage()
    # Its script has ended, and it keeps its slots until its parts are dead too.
    result: Result | None = None
    # Its number among the attempts on its first host.
    slot: int = 1
    # When its program was last started, and the most resident bytes that its host has told of.
    executing_since: float | None = None
    peak_memory: int = 0
    # For a proc. Its host builds the job ad from the cluster's common attributes and this record, whose
    # edits also hold what differs from proc to proc, and the machine ad from its facts and `machine`.
    proc: Proc | None = None
    machine: dict[str, str] = {}
    # How another node of a parallel-universe job failed. The whole is stopped, and ends with this.
    failed_node: Outcome | None = None
    # Set while a routed attempt does not run.
    standing: Standing | None = None

    @property
    def is_leaving(self) -> bool:
        return bool(self.deleted_by or self.wishes.evict or self.cleanup or self.result)

    @property
    def waits_in_engine(self) -> bool:
        """Whether it is routed and does not run. `standing` then says why, and whether it is held there."""
        return self.standing is not None

    @property
    def is_held_in_engine(self) -> bool:
        return self.standing is not None and self.standing.held

    @property
    def host(self) -> str:
        """The host or route that minds it."""
        return self.grant.shares[0].host

    @property
    def machine_name(self) -> str:
        return _machine_name(self.grant, self.process)

    @property
    def allocated(self) -> tuple[tuple[str, int], ...]:
        """The machines that its route's engine has given it, each with its slots."""
        return self.process.allocation.hosts if self.process and self.process.allocation else ()

    @property
    def engine_id(self) -> str | None:
        if self.process and self.process.allocation:
            return self.process.allocation.engine_id
        return self.standing.engine_id if self.standing else None


class PastAttempt(Record, frozen=True):
    """An entry in the history."""

    id: AttemptId
    grant: Grant
    started_at: float
    ended_at: float
    outcome: Outcome
    # Whether the task ended with this attempt.
    final: bool
    process: Process | None = None
    usage: Usage = Usage()
    restarts: int = 0
    legacy: Legacy = NO_LEGACY
    checkpoints: CheckpointLog = NO_LOG
    engine_id: str | None = None
    # In place of its job's.
    account: str | None = None

    @property
    def machine_name(self) -> str:
        return _machine_name(self.grant, self.process)


def _machine_name(grant: Grant, process: Process | None) -> str:
    """Where the script runs. A route's name stands in until its engine has chosen."""
    hosts = process.allocation.hosts if process and process.allocation else ()
    return hosts[0][0] if hosts else grant.shares[0].host
