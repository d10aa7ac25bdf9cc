"""A cluster without processes: the real core, spool and ledgers, on a fake clock and a fake network."""

from collections import Counter, deque
from itertools import count

from msgspec.structs import replace

from gridherd.classad import parse
from gridherd.core import control
from gridherd.core.admission import Submit, on_submit
from gridherd.core.altering import on_alter
from gridherd.core.condor.ads import ad_of
from gridherd.core.configuring import on_configure
from gridherd.core.dispatch import on_tick
from gridherd.core.endings import on_reports
from gridherd.core.hosts import on_host_joined, on_host_left
from gridherd.core.restore import restore
from gridherd.core.why import why_waiting
from gridherd.dialects.gridengine.alter import parse_qalter
from gridherd.dialects.gridengine.mail import mail_for
from gridherd.dialects.gridengine.ranges import parse_range
from gridherd.dialects.gridengine.submit import parse_qsub
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.host.ledger import Ledger
from gridherd.master.monitoring.proc_census import ProcCensus
from gridherd.model.attempts import Cause, Outcome, Result
from gridherd.model.codec import decode
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.procs import Proc
from gridherd.model.hosts import Ended, Hello, HostFacts, Kill, Launch, Steer
from gridherd.model.invocation import Invocation
from gridherd.model.jobs import Hold
from gridherd.model.settings import GLOBAL, Queue, SchedulerSetting, putting
from gridherd.model.spec import Identity, Origin
from gridherd.simulator.faults.invariants import validate_state
from gridherd.spool.batch import to_batch
from gridherd.spool.store import Spool

ALICE = Identity(1000, "alice", 1000, "users")
START = 1_800_000_000.0
BOB = Identity(1001, "bob", 1001, "staff")
GIB = 2**30


class FakeHost:
    def __init__(self, facts):
        self.facts = facts
        self.boots = 1
        self.ledger = Ledger()
        self.processes = {}
        self.starts = Counter()
        self.linked = False
        self.inbox, self.outbox = deque(), deque()

    def hello(self):
        attempts = tuple(self.ledger.entries)
        return Hello(self.facts, 1, str(self.boots), attempts=attempts, reports=self.ledger.reports)

    def take_instruction(self):
        instruction = self.inbox.popleft()
        if not self.ledger.on_instruction(instruction):
            return
        if isinstance(instruction, Launch):
            self.processes[instruction.attempt.id] = instruction.attempt
            self.starts[instruction.attempt.id] += 1
        elif isinstance(instruction, Kill):
            self.end(instruction.attempt, Outcome(Cause.DELETED, signal=9))
        elif isinstance(instruction, Steer) and instruction.wishes.evict:
            self.end(instruction.attempt, Outcome(instruction.wishes.evict, signal=9))

    def end(self, id, outcome, **details):
        del self.processes[id]
        if self.ledger.on_report(report := Ended(id, Result(outcome, **details))) and self.linked:
            self.outbox.append(report)

    def cut(self):
        self.linked = False
        self.inbox.clear()
        self.outbox.clear()


class Cluster:
    directory = "/work"

    def __init__(self, spool=None):
        self.now = START
        self.spool = spool or Spool(":memory:")
        self.state = restore(self.spool.take_over(), self.now)
        self.hosts = {}
        self.mail, self.events = [], []
        # As the engine's.
        self.proc_census = ProcCensus()
        self.observers = [self.proc_census.follow]
        self._keys = count()
        # With no margin, dates are round numbers.
        self.change(SchedulerSetting, params={"DURATION_OFFSET": "0"})

    def add_hosts(self, number=1, slots=1):
        for _ in range(number):
            name = f"node{len(self.hosts) + 1}"
            self.hosts[name] = FakeHost(HostFacts(name, slots, slots * 2 * GIB, "lx-amd64"))
            self.link(name)
        self.run()

    def configure(self, *settings):
        on_configure(self.state, putting(*settings), self.now)
        self.run()

    def change(self, kind, name=GLOBAL, **fields):
        self.configure(replace(self.state.settings.all(kind)[name], **fields))

    def change_queue(self, name="all.q", **fields):
        self.change(Queue, name, values=replace(self.state.settings.all(Queue)[name].values, **fields))

    def link(self, name):
        self.hosts[name].linked = True
        on_host_joined(self.state, self.hosts[name].hello(), self.now)

    def cut(self, name):
        self.hosts[name].cut()
        on_host_left(self.state, name)

    def reboot(self, name):
        self.cut(name)
        host = self.hosts[name]
        host.boots, host.ledger, host.processes = host.boots + 1, Ledger(), {}

    def crash_master(self):
        """What was not committed is lost."""
        self.state = restore(self.spool.take_over(), self.now)
        for host in self.hosts.values():
            host.cut()

    def restart_master(self):
        self.crash_master()
        for name in self.hosts:
            self.link(name)
        self.run()

    def commit(self):
        """One turn of the master's loop."""
        self.next_alarm = on_tick(self.state, self.now)
        changes = self.state.take_changes()
        self.spool.commit(to_batch(changes))
        self.events += changes.events
        for observe in self.observers:
            observe(changes, self.state)
        self.mail += filter(None, map(mail_for, changes.notices))
        for name, instruction in changes.instructions:
            if self.hosts[name].linked:
                self.hosts[name].inbox.append(instruction)
        if self.next_alarm <= self.now:
            self.commit()
        validate_state(self.state, self.now)

    def hear_from(self, name):
        on_reports(self.state, name, (self.hosts[name].outbox.popleft(),), self.now)

    def hear_all(self):
        for name, host in self.hosts.items():
            while host.inbox:
                host.take_instruction()
            while host.outbox:
                self.hear_from(name)

    def run(self):
        """Deliver messages until there are none."""
        self.commit()
        while any(host.inbox or host.outbox for host in self.hosts.values()):
            self.hear_all()
            self.commit()

    def advance(self, seconds):
        self.now += seconds
        self.run()

    def accept(self, options="", key=None, owner=ALICE, environment=None):
        """Take a job with these options of `qsub`, and commit nothing."""
        arguments = (*options.split(), "-b", "y", "job")
        invocation = Invocation(
            arguments, directory=self.directory, environment={"TZ": "UTC", **(environment or {})}
        )
        spec = parse_qsub(invocation, self.hosts, self.now).spec
        stored = {d.reference: self.spool.latest_jobs(d.reference, owner.user) for d in spec.dependencies}
        finished = {name: [j for j in jobs if not j.progress.unfinished] for name, jobs in stored.items()}
        return on_submit(self.state, Submit(spec, owner, key or str(next(self._keys)), finished), self.now).id

    def queue(self, count=1, owner=ALICE, **attributes):
        """Submit a cluster. Each attribute is an expression, or a list of them with one for each proc."""
        texts = {"Cmd": '"/bin/job"', "UserLog": f'"{self.directory}/log"'} | attributes
        common = {name: parse(str(text)).text for name, text in texts.items() if not isinstance(text, list)}
        varying = {
            name: tuple(map(str, column)) for name, column in texts.items() if isinstance(column, list)
        }
        spec = spec_of(ProcAds(count, common, varying), Origin("node1"))
        job = on_submit(self.state, Submit(spec, owner, str(next(self._keys))), self.now).id
        self.run()
        return job

    def ad(self, job, proc=0):
        """Of a proc in the queue or in the history."""
        if (live := self.state.queued(job)) and proc + 1 in live.queued:
            return ad_of(live, proc + 1)
        query = "SELECT record FROM procs WHERE job = ? AND task = ? AND in_history"
        ((record,),) = self.spool.fetch(query, (job, proc + 1))
        return JobAd(self.spool.job(job), proc + 1, decode(record, Proc))

    def values(self, job, names, proc=0):
        return tuple(self.ad(job, proc).value(name, self.now) for name in names.split())

    def happenings(self, job, proc=0):
        return " ".join(
            e.happening.name for e in self.events if e.job.id == job and proc + 1 in e.tasks
        ).lower()

    def submit(self, options="", **details):
        job = self.accept(options, **details)
        self.run()
        return job

    def end(self, job, task=None, code=0, outcome=None, **details):
        """End one running task on its host, or all of the job's."""
        for host in self.hosts.values():
            for id in [id for id in host.processes if id.job == job and task in (None, id.task)]:
                if not id.part:
                    host.end(id, outcome or Outcome(Cause.FINISHED, code), **details)

    def finish(self, job, task=None, **how):
        self.end(job, task, **how)
        self.run()

    def delete(self, job, tasks=None, **how):
        return self._act(control.on_delete, job, tasks, **how)

    def hold(self, job, tasks=None, hold=Hold.USER):
        return self._act(control.on_hold, job, tasks, {hold})

    def release(self, job, tasks=None, hold=Hold.USER):
        return self._act(control.on_release, job, tasks, {hold})

    def clear_error(self, job, tasks=None):
        return self._act(control.on_clear_error, job, tasks)

    def _act(self, event, id, tasks, *arguments, **how):
        job = self.state.jobs[id]
        chosen = job.tasks.select(parse_range(tasks) if tasks else job.tasks)
        answer = event(self.state, job, chosen, *arguments, ALICE, self.now, **how)
        self.run()
        return answer

    def running(self, job=None):
        """The jobs that have processes on the hosts or, given a job, its tasks that have."""
        ids = [id for host in self.hosts.values() for id in host.processes]
        return sorted({id.job for id in ids} if job is None else (id.task for id in ids if id.job == job))

    def attempt(self, job, task=1):
        return self.state.jobs[job].running[task]

    def layout(self, job, task=1):
        return {share.host: share.slots for share in self.attempt(job, task).grant.shares}

    def reserved(self):
        """Each reservation's date in seconds from the start, or None if it has none."""
        claims = self.state.scheduler.claims()
        return {job: claim.date and claim.date - START for job, claim in claims.items()}

    def alter(self, job, options):
        change = parse_qalter(Invocation((*options.split(), str(job))), self.hosts, self.now)
        live = self.state.jobs[job]
        on_alter(self.state, live, change.applied_to(live.spec), ALICE, {}, self.now)
        self.run()

    def why(self, job):
        return why_waiting(self.state, self.state.jobs[job], self.now)

    def causes(self, job):
        return [past.outcome.cause for _, past in self.spool.history(job)]

    def progress(self, job):
        return self.spool.progress(job)
