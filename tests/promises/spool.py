"""A backup with jobs in every state, written by the real core on a fake clock, as SQL.

Its users, hosts, paths and secrets are made up. A released version's file is never written again.
"""

import hashlib
import itertools
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from msgspec.structs import replace
from support.commands import output
from support.model import ALICE, BOB, GIB, START, Cluster, FakeHost
from support.reserving import reserve

from gridherd.core import moving
from gridherd.core.admission import Submit, on_submit
from gridherd.core.configuring import on_configure
from gridherd.core.endings import on_reports
from gridherd.core.hosts import on_health
from gridherd.core.membership import on_invite, on_join
from gridherd.core.parts import on_start_part
from gridherd.dialects import gram
from gridherd.dialects.htcondor.event_log.addressing import postings_of
from gridherd.dialects.toml.reading import read_settings
from gridherd.master.clusters import completed_spec
from gridherd.master.grid import chores
from gridherd.model.api.operations import Committed, Submitted
from gridherd.model.attempts import Cause, Outcome, Part, Process, Usage
from gridherd.model.changes import Receipt
from gridherd.model.checkpoints import CheckpointEvent, CheckpointLog
from gridherd.model.codec import encode
from gridherd.model.condor.events import Parcel
from gridherd.model.courses import Course, Leg
from gridherd.model.grid import GridIdentity
from gridherd.model.hosts import Health, HostFacts, Queued, Started
from gridherd.model.jobs import Hold
from gridherd.model.membership import NewInvitation
from gridherd.model.routing import Allocation, EngineKind, Standing
from gridherd.model.settings import Disabled, Faulty, Member, Suspended
from gridherd.model.spec import JobSpec, Origin
from gridherd.model.tokens import DEFAULT_SCOPES, Token
from gridherd.spool.authority import store_authority
from gridherd.spool.backup import write_backup
from gridherd.spool.outbox import outbox_batch
from gridherd.spool.store import Spool
from gridherd.spool.tokens import store_tokens
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening, write_listening

DIRECTORY = Path(__file__).with_name("spools")
# The tests open it at `START`.
BEGINNING = START - 600
GRID_USER = replace(BOB, grid=GridIdentity("https://issuer.example.org", "subject-1", ("/lab",), "lab"))
USED = Usage(wall_s=30, user_s=20, system_s=2, peak_memory=GIB, blocks_in=8, blocks_out=16)
SITE = """
scheduler.policy = "fair_share"
cluster.max_u_jobs = 500
roles = { managers = ["alice"], operators = ["bob"] }
complex.licence = { type = "INT", consumable = "JOB" }
host.global.complex_values = { licence = 1 }
hostgroup."@first".hostlist = ["node1"]
machine.node1 = { Rack = "r1", Roomy = { expression = "Memory > 1024" } }
userset.staff.entries = ["@staff", "alice"]
project.survey = { fshare = 20, acl = ["staff"] }
user.alice.fshare = 10
quota.per_user.limit = ["users {*} to slots=100"]
pe.spread = { slots = 8, allocation_rule = "1", control_slaves = true }
ckpt.saver = { interface = "cpr", ckpt_command = "save $job_pid", restart_command = "resume", when = "xm" }
route.pool = { engine = "slurm", partition = "batch", directives = ["--qos=normal"] }

[queue."all.q"]
pe_list = ["smp", "mpi", "spread"]
ckpt_list = ["saver"]

[queue."spare.q"]
hostlist = ["node1", "node2", "node3"]
seq_no = 9
h_rt = "24:00:00"
load_thresholds = "np_load_avg=1.75"
on."@first".slots = 2

[issuer.lab]
url = "https://issuer.example.org"
audiences = ["https://gateway.example.org"]
map = [{ subject = "subject-0", ban = true }, { group = "/lab", user = "bob" }]

[site]
queue = "all.q"
max_run_time = "48:00:00"
usage_records = "/srv/usage"
environment = { SITE = "lab" }
"""


class Site(Cluster):
    """Its host `pool` is a route."""

    directory = "/home/alice"

    def link(self, name):
        super().link(name)
        if self.hosts[name].facts.engine:
            on_health(self.state, name, Health("23.02"))

    def report(self, attempt, report):
        on_reports(self.state, attempt.host, [report], self.now)
        self.run()

    def begin(self, job, task=1, **details):
        attempt = self.attempt(job, task)
        self.report(
            attempt, Started(attempt.id, Process(4242, "/home/alice/out", "/home/alice/err"), **details)
        )

    def complete(self, job, task=1, **how):
        self.begin(job, task)
        self.advance(10)
        process = self.attempt(job, task).process
        self.finish(job, task, usage=USED, process=process, **how)


def dump():
    with (
        tempfile.TemporaryDirectory() as directory,
        mock.patch("secrets.token_hex", lambda size: "0" * 2 * size),
        mock.patch("time.time", lambda: BEGINNING),
        closing(Spool(f"{directory}/spool.db")) as spool,
    ):
        site = Site(spool)
        site.now = BEGINNING
        for step in (
            _set_up,
            _ended_jobs,
            _live_jobs,
            _waiting_jobs,
            _clusters,
            _routed_jobs,
            _grid_jobs,
            _rest,
        ):
            step(site)
        write_listening(home := Home(directory), Listening("192.0.2.1", 8443))
        with open(path := f"{directory}/backup", "wb") as file:
            write_backup(home, spool.database.snapshot, file, is_live=True)
        with closing(sqlite3.connect(path)) as backup:
            stamps = [
                f"PRAGMA {name} = {backup.execute(f'PRAGMA {name}').fetchone()[0]};"
                for name in ("application_id", "user_version")
            ]
            return "\n".join([*stamps, *backup.iterdump(), ""])


def load(fixture, path):
    with closing(sqlite3.connect(path)) as backup:
        backup.executescript("PRAGMA synchronous = OFF;" + fixture.read_text())


def _set_up(site):
    for name, addresses in ("node1", ("192.0.2.1:7444",)), ("node2", ()), ("node3", ()):
        site.hosts[name] = FakeHost(HostFacts(name, 8, 16 * GIB, "lx-amd64", disk=100 * GIB))
        site.link(name)
        on_invite(site.state, _digest(name), NewInvitation(3600, is_admin=bool(addresses)), site.now)
        on_join(site.state, Member(name, key=_digest(name), addresses=addresses), _digest(name), site.now)
    proposal = read_settings(SITE, "site.toml", site.state.settings, site.hosts, "root")
    on_configure(site.state, proposal.edits(), site.now)
    site.configure(
        Disabled("spare.q@node1"), Suspended("spare.q@node2"), Faulty("spare.q@node3", reason="prolog")
    )
    site.hosts["pool"] = FakeHost(HostFacts("pool", 0, 0, "", engine=EngineKind.SLURM))
    site.link("pool")
    reserve(site, "-N booked -d 3600 -pe smp 2", after=30 * 86400)


def _ended_jobs(site):
    site.complete(site.submit("-N succeeded -P survey -A grant7 -cwd -v TEXT=é\udcff -m e -M alice"))
    site.complete(failed := site.submit("-N failed", owner=BOB), code=3)
    site.complete(site.submit("-N overran -l h_rt=10"), outcome=Outcome(Cause.TIME_LIMIT, signal=9))
    site.submit(f"-N cancelled -hold_jid_ok {failed}", owner=BOB)
    site.delete(site.submit("-N deleted_waiting -h"))
    site.begin(killed := site.submit("-N deleted_running"))
    site.delete(killed)


def _live_jobs(site):
    site.begin(site.submit("-N running -l licence=1,h_rt=7200,h_vmem=1G"))
    site.begin(suspended := site.submit("-N suspended -l h_rt=7200"))
    moving.on_suspend(site.state, site.attempt(suspended), ALICE, site.now)

    saved = site.submit("-N checkpointed -ckpt saver -ac STEP=12 -l h_rt=7200")
    site.begin(saved, checkpoints=CheckpointLog(succeeded=2, events=(CheckpointEvent(site.now),)))
    moving.on_reschedule(site.state, site.attempt(saved), ALICE, site.now, force=False)
    site.run()
    site.begin(saved)

    site.begin(parallel := site.submit("-N parallel -pe spread 2 -l h_rt=7200"))
    other = site.attempt(parallel).grant.shares[1].host
    on_start_part(site.state, parallel, 1, other, Part(JobSpec("rank", "true"), "rank-1"), site.now)

    array = site.submit("-N array -t 2-12:2 -tc 1 -l h_rt=7200")
    site.complete(array, 2)
    site.complete(array, 4, code=1)
    site.begin(array, 6)
    site.delete(array, "10")
    site.hold(array, "12")


def _waiting_jobs(site):
    waiting = site.submit("-N waiting -l licence=1,h_rt=60 -p -5")
    site.submit(f"-N dependent -hold_jid_ok {waiting}")
    site.hold(site.submit("-N held -h"), hold=Hold.OPERATOR)
    site.complete(site.submit("-N error"), outcome=Outcome(Cause.ASKED_FOR_ERROR, 100))
    site.submit("-N later -a 202701160800")
    site.submit("-N booked -ar 1")


def _clusters(site):
    arguments = [f'"{proc}"' for proc in range(5)]
    cluster = site.queue(5, JobBatchName='"cluster"', Arguments=arguments, Iwd='"/home/alice"')
    site.complete(cluster, 1)
    site.begin(cluster, 2)
    output(site, f"condor_hold -reason later {cluster}.2")
    output(site, f"condor_qedit {cluster}.2 Colour '\"red\"'")
    output(site, f"condor_rm {cluster}.3")
    site.complete(site.queue(JobBatchName='"kept"', LeaveJobInQueue="true"))


def _routed_jobs(site):
    attempt = site.attempt(site.submit("-N routed_waiting -q pool"))
    site.report(attempt, Queued(attempt.id, Standing("77", "Priority")))
    attempt = site.attempt(site.submit("-N routed_running -q pool"))
    allocation = Allocation("78", site.now, (("worker9", 1),))
    site.report(
        attempt, Started(attempt.id, Process(0, "/home/alice/out", "/home/alice/err", allocation=allocation))
    )


def _grid_jobs(site):
    done = _submit_rsl(site, "&(executable=/bin/grid_done)")
    site.complete(done.job)
    live = _submit_rsl(site, "&(executable=/bin/grid)(file_stage_in=(/srv/input input))(file_clean_up=input)")
    site.state.changes.courses |= {
        done.job: replace(
            done, leg=Leg.OVER, preparation=(), ended_at=site.now, states=((site.now, "DONE"),)
        ),
        live.job: live,
    }


def _submit_rsl(site, rsl):
    id, origin, settings = site.state.last_job_id + 1, Origin("node1", "/home/bob"), site.state.settings
    context = gram.Context("bob", origin.directory, f"/srv/grid/{id}", str(id), origin, origin.host)
    found = gram.translate(rsl, context, settings.site)
    spec = replace(found.spec, ads=completed_spec(found.spec.ads, origin, settings).ads)
    job = on_submit(site.state, Submit(spec, GRID_USER, f"rsl:{id}"), site.now)
    site.run()
    preparation = tuple(chores.before(chores.gram_of(job), "/bin/grid", ()))
    return Course(id, GRID_USER, found.expiration, preparation=preparation, leg=Leg.QUEUED)


def _rest(site):
    result = Committed([Submitted(1, "succeeded", 1, [])], [])
    site.state.changes.receipts.append(Receipt("transaction-1", ALICE.uid, site.now, result))
    site.run()
    postings = postings_of(site.events[0], itertools.count(1))
    parcels = [Parcel(each.position, ALICE.uid, ALICE.gid, encode(each)) for each in postings]
    site.spool.commit(outbox_batch(parcels, []))
    token = Token("token-1", "0" * 64, ALICE, DEFAULT_SCOPES, site.now, site.now + 86400, "laptop")
    store_tokens(site.spool, [token], [])
    store_authority(site.spool, b"no key and no certificate")


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()
