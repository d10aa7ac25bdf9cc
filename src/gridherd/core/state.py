"""All that the master keeps in memory: unfinished jobs, running attempts and hosts."""

import math
from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field

from gridherd.core.alarms import Alarms
from gridherd.core.condor.lots import Lots
from gridherd.model.attempts import Attempt, AttemptId, Outcome, PastAttempt, Share
from gridherd.model.changes import Changes, Notice, Occasion
from gridherd.model.condor.matching import Wants
from gridherd.model.condor.procs import Proc
from gridherd.model.hosts import Health, HostFacts, Instruction, Launch, Load
from gridherd.model.jobs import Job
from gridherd.model.journal import Entry, EventKind
from gridherd.model.patterns import fits_pattern, is_number, is_pattern
from gridherd.model.settings import Route, Settings
from gridherd.model.spec import After, Identity
from gridherd.model.tasks import NO_TASKS, TaskSet
from gridherd.scheduler.bookings import Booking
from gridherd.scheduler.catalog import facts_of
from gridherd.scheduler.scheduler import Scheduler


class LiveJob(Job, gc=False):
    """An unfinished job. The fields added here are derived, and not stored."""

    running: dict[int, Attempt] = {}
    parts: dict[AttemptId, Attempt] = {}
    # How the latest parts ended, until those who wait for them have been told.
    ended_parts: dict[AttemptId, Outcome] = {}
    # A prolog or a worker has sent it back, and would only do so again at once.
    paused_until: float = 0
    # Unfinished and not running.
    waiting: TaskSet = NO_TASKS
    # Waiting for nothing but the scheduler.
    ready: TaskSet = NO_TASKS
    # None when `ready` must be worked out again. A task that starts or ends does not cause that.
    ready_count: int | None = None
    # The unfinished jobs that it depends on, and those that depend on it.
    awaited: dict[After, set[int]] = {}
    successors: dict[After, set[int]] = {}
    # The rest is for a cluster: the records of the procs in the queue, and those that have ended among them.
    procs: dict[int, Proc] = {}
    kept: TaskSet = NO_TASKS
    lots: Lots | None = None
    has_policy: bool = False
    # When its alarm for the site's time limits rings.
    limits_due: float = math.inf
    # What it counts for against its owner's `queue_quota`.
    weight: int = 0

    @property
    def queued(self) -> TaskSet:
        return self.progress.unfinished | self.kept

    def take_ready(self, lot: int) -> int:
        """The first ready task or, of a cluster, the first proc of that lot."""
        task = self.ready.first if self.lots is None else self.lots.take_first(lot)
        self.ready -= self.tasks.only(task)
        self.ready_count = self.ready_count and self.ready_count - 1
        return task

    @property
    def in_engines(self) -> list[Attempt]:
        """Those of `running` that in truth wait, in their routes' engines."""
        return [attempt for attempt in self.running.values() if attempt.standing]


@dataclass(slots=True)
class Host:
    """A machine or, if its facts name an engine, a route."""

    facts: HostFacts
    # None while its execd is not connected.
    boot: str | None = None
    pid: int | None = None
    joined_at: float = 0
    load: Load | None = None
    # Why it could not start a job lately, and when it gets work again.
    trouble: str | None = None
    retry_at: float = 0
    # The master's uptime at its last heartbeat, whether that is too long ago, and the lease it keeps to.
    heard_at: float | None = None
    silent: bool = False
    lease: float = 0
    version: str = ""
    # Why its daemon is refused: its version, or its removal.
    refusal: str | None = None
    leaving: bool = False
    # The numbers that attempts have had here and left, as a heap, and the highest so far.
    free_slots: list[int] = field(default_factory=list)
    last_slot: int = 0
    # The attempts and parts that its execd minds, and the slots that any attempt has here.
    running: set[AttemptId] = field(default_factory=set)
    shares: dict[AttemptId, Share] = field(default_factory=dict)
    # The queues that are suspended as subordinates, and why each attempt is that a queue here suspends.
    subordinated: set[str] = field(default_factory=set)
    stopped: dict[AttemptId, str] = field(default_factory=dict)
    # What a route has said on this link.
    health: Health | None = None
    # Why a route's process does not start.
    failure: str | None = None

    @property
    def why_closed(self) -> str | None:
        if self.refusal:
            return self.refusal
        if self.facts.engine:
            if not self.boot or self.leaving:
                state = f"cannot start: {self.failure}" if self.failure else "is not running"
                return f"the route's process {state}"
            if self.silent:
                return f"the route's process ({self.pid}) has fallen silent; if it is killed, another starts"
            if self.health is None:
                return f"the route has not yet heard from {self.facts.engine}"
            return self.health.trouble or self.trouble
        if not self.boot or self.leaving:
            return "its execd is not running (`gridherd up` there starts it)"
        return "its state is unknown, as its execd has fallen silent" if self.silent else self.trouble


@dataclass(slots=True)
class State:
    settings: Settings
    scheduler: Scheduler
    last_job_id: int = 0
    jobs: dict[int, LiveJob] = field(default_factory=dict)
    jobs_by_name: dict[str, set[int]] = field(default_factory=dict)
    jobs_by_request: dict[tuple[int, str], int] = field(default_factory=dict)
    # The latest jobs that left without having run, perhaps before the spool had heard of their requests.
    dropped_requests: OrderedDict[tuple[int, str], int] = field(default_factory=OrderedDict)
    jobs_by_reservation: dict[int, set[int]] = field(default_factory=dict)
    # Jobs that start in the next pass or never.
    immediate: set[int] = field(default_factory=set)
    hosts: dict[str, Host] = field(default_factory=dict)
    bookings: dict[AttemptId, Booking] = field(default_factory=dict)
    job_counts: Counter[str] = field(default_factory=Counter)
    weights: Counter[str] = field(default_factory=Counter)
    # Heaps of the times at which a job may start and a host gets work again.
    job_alarms: list[tuple[float, int]] = field(default_factory=list)
    host_alarms: list[tuple[float, str]] = field(default_factory=list)
    # Jobs whose derived fields are out of date. Empty between events.
    unsettled: set[int] = field(default_factory=set)
    settles_later: bool = False
    # Hosts whose queues may have to be suspended or resumed.
    unsettled_hosts: set[str] = field(default_factory=set)
    # Clusters that have ended, while `LeaveJobInQueue` keeps some of their procs.
    lingering: dict[int, LiveJob] = field(default_factory=dict)
    reserved_ids: dict[tuple[int, str], int] = field(default_factory=dict)
    # Procs whose policy must be judged now, when the others' must, and when time changes what they ask for.
    unjudged: OrderedDict[int, list[TaskSet]] = field(default_factory=OrderedDict)
    alarms: Alarms = field(default_factory=Alarms)
    match_alarms: Alarms = field(default_factory=Alarms)
    limit_alarms: Alarms = field(default_factory=Alarms)
    wants: Wants = field(default_factory=Wants)
    # An owner, a constraint for those of their jobs that are to be removed, and whose removal causes that.
    orphans: list[tuple[Identity, str, int]] = field(default_factory=list)
    # How many procs are ready, by job and lot, in the lots that need no scheduling.
    local_lots: dict[tuple[int, int], int] = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, Changes()
        # An attempt can be given up before its launch has left, and then it must not leave.
        changes.instructions = [
            (host, instruction)
            for host, instruction in changes.instructions
            if not isinstance(instruction, Launch) or self.attempt(instruction.attempt.id)
        ]
        return changes

    def touch(self, job: LiveJob) -> None:
        """Note that the job's progress has changed."""
        self.changes.progress[id := job.submission.id] = job
        if live := self.jobs.get(id):
            live.ready_count = None
            self.unsettled.add(id)

    def unsettle(self, ids: Iterable[int]) -> None:
        """Note that other tasks of these jobs may be ready now."""
        for id in ids:
            if job := self.jobs.get(id):
                job.ready_count = None
                self.unsettled.add(id)

    def queued(self, id: int) -> LiveJob | None:
        return self.jobs.get(id) or self.lingering.get(id)

    def queue(self) -> list[LiveJob]:
        """All that `condor_q` shows, by number."""
        jobs = self.jobs | self.lingering
        return [jobs[id] for id in sorted(jobs)]

    def host_facts(self) -> dict[str, HostFacts]:
        """Of the machines."""
        return {name: host.facts for name, host in self.hosts.items() if not host.facts.engine}

    def note_host(self, host: Host) -> None:
        """Tell the scheduler, after a change to what the host has or to whether it takes work."""
        self.scheduler.set_host(host.facts, host.why_closed)

    def follow_routes(self) -> None:
        """Keep a `Host` for each route in the settings, and for no other."""
        routes = self.settings.all(Route)
        for name in [name for name, host in self.hosts.items() if host.facts.engine and name not in routes]:
            del self.hosts[name]
            self.unsettled_hosts.discard(name)
        for name, route in routes.items():
            # A machine of that name was removed from the settings, or the route would have been refused.
            if name not in self.hosts or not self.hosts[name].facts.engine:
                self.hosts[name] = Host(facts_of(route))
            host = self.hosts[name]
            host.facts = facts_of(route)
            self.note_host(host)

    def max_running(self, job: LiveJob) -> int | None:
        own, site = job.submission.spec.max_running, self.settings.cluster.max_aj_instances
        return min(own, site) if own and site else own or site or None

    def not_before(self, job: LiveJob) -> float:
        spec = job.submission.spec
        within = self.settings.reservation(spec.request.reservation)
        return max(spec.not_before or 0, job.paused_until, within.start if within else 0)

    def notify(self, job: LiveJob, occasion: Occasion, attempt: Attempt | PastAttempt) -> None:
        if job.spec.mail_events:
            self.changes.notices.append(Notice(job, occasion, attempt))

    def tell(
        self,
        job: Job,
        kind: EventKind,
        tasks: TaskSet,
        now: float,
        outcome: Outcome | None = None,
        *,
        host: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Add to the journal, unless it happened to no task."""
        if tasks.bounds:
            submission = job.submission
            numbering = (array.first, array.step) if (array := submission.spec.array) is not None else (1, 1)
            entry = Entry(
                kind, now, submission.id, submission.owner.uid, numbering, tasks, outcome, host, reason
            )
            self.changes.journal.append(entry)
            if submission.spec.grid:
                self.changes.grid_events.append(entry)

    def attempt(self, id: AttemptId) -> Attempt | None:
        job = self.jobs.get(id.job)
        attempt = (job.parts.get(id) if id.part else job.running.get(id.task)) if job else None
        return attempt if attempt and attempt.id == id else None

    def store(self, attempt: Attempt) -> None:
        """Keep a new version of an attempt, or of a part."""
        if attempt.part:
            self.jobs[attempt.id.job].parts[attempt.id] = attempt
        else:
            self.jobs[attempt.id.job].running[attempt.id.task] = attempt
        self.changes.running[attempt.id] = attempt

    def instruct(self, host: str, instruction: Instruction) -> None:
        """It leaves after the commit."""
        self.changes.instructions.append((host, instruction))

    def send_launch(self, attempt: Attempt) -> None:
        self.instruct(attempt.host, Launch(attempt, self.settings.cluster.root_jobs))

    def find(self, reference: str, user: str | None = None) -> list[LiveJob]:
        """Find a job by its number, or jobs by a pattern for their names and by their owner."""
        if is_number(reference):
            return [job] if (job := self.jobs.get(int(reference))) else []
        if reference == "*":
            return [job for job in self.jobs.values() if user in (None, job.submission.owner.user)]
        if is_pattern(reference):
            names = [name for name in self.jobs_by_name if name == reference or fits_pattern(name, reference)]
        else:
            names = [reference]
        ids = sorted(id for name in names for id in self.jobs_by_name.get(name, ()))
        return [self.jobs[id] for id in ids if user in (None, self.jobs[id].owner.user)]
