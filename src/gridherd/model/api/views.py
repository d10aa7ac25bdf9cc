"""What the API returns, and the `gridherd` command prints with `--json`.

Times are ISO 8601. Every field is always present.
"""

from typing import Any

import msgspec

from gridherd.model.attempts import Cause
from gridherd.model.codec import Vocabulary


class View(msgspec.Struct, frozen=True, kw_only=True):
    pass


class HostStatus(View, frozen=True):
    name: str
    # None while its execd is not connected.
    pid: int | None
    slots: int
    running: int
    memory: int
    # Why it takes no jobs.
    why_closed: str | None
    # Its execd's, while that is connected.
    version: str | None = None


class RouteStatus(View, frozen=True):
    name: str
    engine: str
    # The engine's, once it has answered.
    version: str | None
    default: bool
    # None while its process is not connected.
    pid: int | None
    # Of the tasks that it has taken on.
    waiting: int
    running: int
    # Why it takes no jobs, and whether that is a finding, and not the wait for one.
    why_closed: str | None
    checked: bool


class MasterStatus(View, frozen=True):
    pid: int | None
    host: str | None
    version: str | None


class Standby(View, frozen=True):
    pid: int
    host: str


class ClusterStatus(View, frozen=True):
    home: str
    master: MasterStatus
    hosts: list[HostStatus]
    unfinished_jobs: int | None
    # Where it listens on TCP, and the certificate of its own authority, as a path on the master's host.
    url: str | None
    ca_file: str | None
    routes: list[RouteStatus] = []
    # The URL of a spool in PostgreSQL, and the masters that wait there.
    database: str | None = None
    standbys: list[Standby] = []


class JobState(Vocabulary):
    WAITING = "waiting"
    HELD = "held"
    ERROR = "error"
    RUNNING = "running"
    SUSPENDED = "suspended"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DELETED = "deleted"
    CANCELLED = "cancelled"


UNFINISHED = JobState.RUNNING, JobState.WAITING, JobState.HELD, JobState.SUSPENDED, JobState.ERROR


class TaskCounts(View, frozen=True):
    total: int
    waiting: int
    error: int
    running: int
    succeeded: int
    failed: int
    # Deleted or cancelled before they could start.
    dropped: int


class JobSummary(View, frozen=True):
    id: int
    name: str
    owner: str
    state: JobState
    array: bool
    tasks: TaskCounts
    submitted_at: str
    ended_at: str | None
    # What `gridherd wait` exits with, once the job has ended.
    exit_code: int | None
    # How it ended, or what is wrong with it, in words.
    outcome: str | None


class AttemptView(View, frozen=True):
    task: int
    number: int
    host: str
    queue: str
    slots: int
    started_at: str
    stdout: str | None
    stderr: str | None
    # Earlier attempts that ran.
    restarts: int
    # This attempt's own, and the task's by the end of it.
    checkpoints: int
    failed_checkpoints: int
    task_checkpoints: int
    # Its queue's or its own. The bytes are its limit, or else what is set aside for it, on its first host.
    time_limit_s: float | None
    memory_asked: int | None
    # While it runs, this is known only of a proc and of a job with a limit on memory.
    peak_memory: int | None = None
    # For one that goes through a route: its engine's id for it, once there is one.
    engine_id: str | None = None
    # Set while it waits or is held there. Until it begins, `host` and `started_at` tell of its sending.
    engine_reason: str | None = None
    # The rest is None while it runs.
    ended_at: str | None = None
    # Whether the task ended with it.
    final: bool | None = None
    cause: Cause | None = None
    exit_code: int | None = None
    signal: int | None = None
    outcome: str | None = None
    wall_s: float | None = None
    cpu_s: float | None = None


class StoryLine(View, frozen=True):
    at: str
    text: str


class GridTrace(View, frozen=True):
    # Of the grid token that it came with.
    issuer: str | None
    subject: str | None
    # Its RSL, script or command.
    request: str
    # What each of the site's settings did to it.
    rulings: list[str]
    # What a route sent to its engine.
    sent: str | None
    # These two are GRAM's, for an RSL job.
    states: list[StoryLine]
    failure: str | None
    # In HTCondor's format for an RSL job, and else a line for each event.
    event_log: str


class JobDetail(JobSummary, frozen=True):
    command: list[str]
    directory: str | None
    resources: dict[str, str]
    waits_because: list[str]
    attempts: list[AttemptView]
    # How many attempts of a large array are not listed.
    attempts_left_out: int
    story: list[StoryLine]
    # For a grid job, to its owner and operators.
    trace: GridTrace | None = None


class JobReasons(JobSummary, frozen=True):
    # Each has its `kind`, its `text`, and the amounts that the text names.
    reasons: list[dict[str, Any]]
    reserved: bool
    # None if it has no reservation, or one without a date.
    reserved_start: str | None
    # The reservation's date, or else when there is room for it by the time limits.
    expected_start: str | None


class CheckpointResult(View, frozen=True):
    job: int
    task: int
    # Whether the cluster now has one more checkpoint of the task, and how many in all.
    committed: bool
    checkpoints: int
    # None also if a signal was sent, of which nobody learns the result.
    error: str | None


class DrainResult(View, frozen=True):
    host: str
    # Jobs or tasks, as `7` or `7.3`.
    moved: list[str]
    staying: list[str]
