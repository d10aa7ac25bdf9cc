"""What a user asks for. Every dialect makes the same `JobSpec`."""

from enum import StrEnum

from gridherd.model.codec import Record
from gridherd.model.condor.ads import ProcAds
from gridherd.model.grid import Gram, Grid, GridIdentity, Ruling
from gridherd.model.tasks import TaskRange
from gridherd.model.terms import NO_TERMS, Terms

# Names and values as the user wrote them, in order.
Pairs = tuple[tuple[str, str], ...]
# A path for each host that has its own, and under "" for the rest.
HostPaths = dict[str, str]


class Identity(Record, frozen=True, cache_hash=True):
    uid: int
    user: str
    gid: int
    group: str
    # Of a caller with a grid token. A job keeps it in its spec, and not with its owner.
    grid: GridIdentity | None = None

    def answers_for(self, uid: int, grid: GridIdentity | None) -> bool:
        """Grid users share login names, and what belongs to one of them is not another's."""
        if self.grid is None or uid != self.uid:
            return uid == self.uid
        return grid is not None and (grid.issuer, grid.subject) == (self.grid.issuer, self.grid.subject)


class Origin(Record, frozen=True):
    """Where a job was submitted from."""

    host: str = ""
    directory: str = ""
    # The submitter's values of HOME, LOGNAME, PATH, SHELL and the like.
    variables: dict[str, str] = {}
    # The job that the submitter said it was running in.
    job: int | None = None


class After(StrEnum):
    """What a job waits for in its predecessors."""

    END = "end"
    SUCCESS = "success"
    SAME_TASK = "same_task"


class Dependency(Record, frozen=True):
    after: After
    # A job's number, or a pattern for the names of the owner's jobs.
    reference: str


class Clause(Record, frozen=True):
    """A ClassAd expression about hosts, with the job's attributes that it reads."""

    text: str
    attributes: Pairs = ()
    # The time to evaluate it at, if it reads the clock.
    at: float = 0


class Match(Record, frozen=True):
    """What a proc's ad asks for. Amounts are for each of its nodes."""

    requirements: tuple[Clause, ...] = ()
    rank: Clause | None = None
    cpus: int = 1
    memory: int = 0
    memory_is_limit: bool = False
    resources: tuple[tuple[str, float], ...] = ()
    # Taken once for the job. A name that is no consumable has no limit.
    concurrency: tuple[tuple[str, float], ...] = ()
    # It runs where it was submitted, and takes no slot.
    local: bool = False
    # Why no host will do, whatever it offers.
    unmet: tuple[str, ...] = ()


class Request(Record, frozen=True, cache_hash=True):
    """What decides where a job can run."""

    resources: Pairs = ()
    queues: tuple[str, ...] = ()
    # Wishes: the job goes where most of them are met.
    soft_resources: Pairs = ()
    soft_queues: tuple[str, ...] = ()
    # Where the script of a parallel job may run.
    master_queues: tuple[str, ...] = ()
    # A pattern for parallel environments, the slots wanted there, and a rule in place of theirs.
    pe: str | None = None
    slots: tuple[tuple[int, int], ...] = ((1, 1),)
    rule: str | None = None
    # The name of a checkpointing environment.
    checkpointing: str | None = None
    # The number of the advance reservation to run in.
    reservation: int | None = None
    # It starts at once, in an interactive queue, or not at all.
    immediate: bool = False
    # Never stored: it is worked out for each proc as that becomes ready.
    match: Match | None = None


class Session(Record, frozen=True):
    """The job's streams are those of the command that submitted it."""

    terminal: bool = False
    has_input: bool = True
    # The owner's login shell runs in place of a command.
    login: bool = False


class JobSpec(Record, frozen=True):
    name: str
    # A program, or the name that the script was given by.
    command: str
    arguments: tuple[str, ...] = ()
    script: str | None = None
    shell: HostPaths = {}
    # Whether a shell parses a program's joined arguments again.
    through_shell: bool = True
    # None is the owner's home.
    directory: str | None = None
    environment: dict[str, str] = {}
    stdin: HostPaths = {}
    stdout: HostPaths = {}
    stderr: HostPaths = {}
    merge_stderr: bool = False
    array: TaskRange | None = None
    max_running: int | None = None
    request: Request = Request()
    dependencies: tuple[Dependency, ...] = ()
    held: bool = False
    not_before: float | None = None
    priority: int = 0
    # None reserves after a wait.
    reserve: bool | None = None
    # None leaves it to the queue.
    rerunnable: bool | None = None
    warn_before_kill: bool = False
    # Exit codes that mean "run me again" and "hold me in the error state".
    rerun_code: int | None = None
    error_code: int | None = None
    project: str | None = None
    account: str | None = None
    origin: Origin = Origin()
    # In place of the checkpointing environment's occasions, and a wish for the seconds between checkpoints.
    checkpoint_occasions: str | None = None
    checkpoint_interval: float | None = None
    # The user's own notes, which a running job may change.
    context: dict[str, str] = {}
    # Grid Engine's letters for the events to send mail at, and to whom if not the owner.
    mail_events: str = ""
    mail_to: tuple[str, ...] = ()
    session: Session | None = None
    # For an HTCondor cluster. These say what each proc runs; the fields above only describe the first.
    ads: ProcAds | None = None
    grid: Grid | None = None
    rulings: tuple[Ruling, ...] = ()
    terms: Terms = NO_TERMS

    @property
    def gram(self) -> Gram | None:
        return self.grid.gram if self.grid else None

    @property
    def travelling_scratch(self) -> str | None:
        """Its scratch directory, if the worker gets a copy."""
        return self.gram.scratch if self.gram and not self.terms.shared_filesystem else None

    @property
    def travelling_files(self) -> list[str]:
        """What else the worker gets a copy of: staged files, and the program that the MPI script starts."""
        if not self.gram or self.terms.shared_filesystem:
            return []
        paths = [path for _, path in self.gram.stage_in] + list(self.arguments[:1] if self.request.pe else ())
        scratch = self.gram.scratch
        return [path for path in dict.fromkeys(paths) if not (scratch and path.startswith(f"{scratch}/"))]

    @property
    def scratch_returns(self) -> bool:
        """Whether the copy comes back whole. If not, the job's new files go to its own directory."""
        if not (self.gram and (scratch := self.travelling_scratch)):
            return False
        wanted = (self.directory, *(source for source, _ in self.gram.stage_out))
        return any(f"{path}/".startswith(f"{scratch}/") for path in wanted)

    @property
    def grid_identity(self) -> GridIdentity | None:
        return self.grid.identity if self.grid else None

    @property
    def context_variables(self) -> dict[str, str]:
        return {name[4:]: value for name, value in self.context.items() if name.startswith("ENV:")}
