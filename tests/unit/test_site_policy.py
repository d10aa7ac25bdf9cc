import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.model import ALICE, Cluster
from support.routed import Routed

from gridherd.classad import parse
from gridherd.core import admission
from gridherd.core.admission import Submit, on_submit
from gridherd.core.condor import queue_control
from gridherd.core.condor.completion import complete
from gridherd.core.condor.implied import Platform
from gridherd.dialects.gram import Context, translate
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.gridengine.environment import Site
from gridherd.dialects.gridengine.launch import make_order
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.dialects.htcondor.pool.description import describe_procs
from gridherd.dialects.htcondor.pool.procs import passed_on
from gridherd.dialects.site_launch import SENT_PROGRAM, under_terms
from gridherd.dialects.toml.reading import read_settings
from gridherd.dialects.toml.tables import show_settings
from gridherd.master.grid import states
from gridherd.model.attempts import Cause, Outcome, Usage
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.implied_clauses import ARCHITECTURE
from gridherd.model.condor.procs import HoldCode
from gridherd.model.courses import Course, Leg
from gridherd.model.grid import Gram, Grid, GridIdentity
from gridherd.model.refusals import Refused
from gridherd.model.routing import EngineKind
from gridherd.model.settings import GLOBAL, Project, Route, Settings, SitePolicy, putting
from gridherd.model.settings.defaults import DEFAULTS
from gridherd.model.spec import Identity, JobSpec, Origin, Request
from gridherd.model.tasks import NO_TASKS
from gridherd.model.terms import LACKS_SOFTWARE
from gridherd.spool.courses import unlike_procs
from gridherd.wire.home import Home

EXAMPLE = (Path(__file__).parents[2] / "examples/site.toml").read_text()
NEW = Settings().edited(putting(*DEFAULTS))
TOKEN = Grid(GridIdentity("https://issuer.example", "someone"))
RSL = Grid(gram=Gram("&", "/jobs/1", scratch="/scratch/grid/s1"))
LIMITS = {"max_run_time": "100", "max_queue_time": "10m"}


def applied(text, settings=NEW):
    return settings.edited(read_settings(text, "site.toml", settings, (), "owner").edits())


def site(cluster=None, hosts=0, **policy):
    cluster = cluster or Cluster()
    cluster.configure(SitePolicy(GLOBAL, **policy))
    if hosts:
        cluster.add_hosts(hosts)
    return cluster


def proc(grid=TOKEN, **attributes):
    ads = complete(ProcAds(1, {"Cmd": '"/bin/job"'} | attributes), Platform(ARCHITECTURE, "login"))
    return replace(spec_of(ads, Origin("node1")), grid=grid)


def script(**fields):
    return JobSpec("job", "job", grid=TOKEN, **fields)


def submit(cluster, spec):
    job = on_submit(cluster.state, Submit(spec, ALICE, f"grid{cluster.state.last_job_id}"), cluster.now).id
    cluster.run()
    return job


def edit(cluster, id, **edits):
    job = cluster.state.jobs[id]
    queue_control.on_edit(cluster.state, job, job.tasks.everything(), edits, ALICE, cluster.now)
    cluster.run()


def text_of(cluster, job, name):
    return cluster.ad(job).get(name.lower()).text


def test_the_example_loads_and_is_shown_again():
    policy = (settings := applied(EXAMPLE)).site
    assert (policy.wrapper, policy.groups) == (("/opt/site/wrap", "--site", "west"), {"cms*": "group_cms"})
    assert applied(show_settings(settings)).site == policy
    assert applied('site.queue = ""', settings).site == replace(policy, queue=None)
    assert not applied("site.remove = true", settings).all(SitePolicy)


def test_a_new_order_of_patterns_is_a_change():
    first = applied('[site.groups]\n"a*" = "x"\n"*" = "y"')
    assert list(applied('[site.groups]\n"*" = "y"\n"a*" = "x"', first).site.groups) == ["*", "a*"]


def test_one_mpi_script_is_in_effect():
    settings = applied('cluster.mpi_script = "/a"')
    assert settings.site.mpi_script == "/a"
    with pytest.raises(BadFile, match="one script"):
        applied('site.mpi_script = "/b"', settings)
    with pytest.raises(BadFile, match="one script"):
        applied('cluster.mpi_script = "/b"', applied('site.mpi_script = "/a"'))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('max_run_time = "2 weeks"', "not a time"),
        ("max_queue_time = 0", "from 1 s"),
        ('wrapper = "/opt/wrap --site west"', "takes a list"),
        ('scratch = "grid"', "absolute path"),
        ('check_files = "yes"', "true or false"),
        ('max_runtime = "1h"', 'did you mean "max_run_time"'),
        ('environment = { "A-B" = "c" }', "name of a variable"),
        ('groups = { scratch = "/tmp" }', "belongs to .site."),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(line, words):
    with pytest.raises(BadFile, match=f"{words}.*2"):
        applied(f"[site]\n{line}")


@pytest.mark.parametrize("own", ["error", "false", "true ? false : false", "x || error"])
def test_no_expression_of_the_clients_outlasts_max_run_time(own):
    cluster = site(hosts=1, **LIMITS)
    job = cluster.queue(PeriodicRemove=own, maxRunTime=10**6, maxQTime="time()")
    edit(cluster, job, PeriodicRemove=own, MAXRUNTIME="undefined")
    assert (text_of(cluster, job, "maxRunTime"), text_of(cluster, job, "maxQTime")) == ("100", "600")
    assert parse(text_of(cluster, job, "PeriodicRemove")).holds(cluster.ad(job), now=cluster.now + 102)
    cluster.advance(99)
    assert not cluster.attempt(job).deleted_by
    cluster.advance(1)
    assert "max_run_time (maxRunTime = 100 s)" in cluster.ad(job).string("RemoveReason", 0)


def test_a_proc_may_ask_for_less_and_a_hold_counts_as_waiting():
    cluster = site(**LIMITS)
    job = cluster.queue(3, maxQTime=[5, 900, 900], JobStatus=[1, 1, 5])
    cluster.advance(5)
    assert cluster.progress(job).unfinished.first == 2
    cluster.advance(595)
    assert "max_queue_time" in cluster.ad(job, 2).string("RemoveReason", 0)


def test_run_time_adds_up_over_attempts_and_restarts_of_the_master():
    cluster = site(hosts=1, max_run_time="100", max_queue_time="10")
    job = cluster.submit()
    cluster.advance(60)
    cluster.finish(job, code=99)
    cluster.restart_master()
    cluster.advance(39)
    assert not cluster.attempt(job).deleted_by
    cluster.advance(1)
    assert "max_run_time" in cluster.progress(job).first_failure.outcome.detail


def test_waiting_in_an_engine_is_queue_time_and_a_million_tasks_need_one_alarm():
    cluster = site(Routed(max_in_flight=2), **LIMITS)
    job = cluster.submit("-t 1-1000000")
    cluster.advance(550)
    cluster.begin(job)
    cluster.advance(50)
    assert (cluster.attempt(job).deleted_by, cluster.state.jobs[job].waiting) == (None, NO_TASKS)
    assert "max_queue_time" in cluster.progress(job).first_failure.outcome.detail


def test_an_accepted_job_keeps_its_terms():
    cluster = site(**LIMITS)
    old = cluster.submit()
    cluster.configure(SitePolicy(GLOBAL, max_queue_time="5"))
    new = cluster.submit()
    cluster.alter(old, "-N other")
    cluster.advance(5)
    assert old in cluster.state.jobs and new not in cluster.state.jobs


def test_no_client_chooses_its_group():
    cluster = site(groups={"al*": "cms", "alice": "atlas"})
    cluster.configure(Project("cms"))
    job, other = cluster.queue(AccountingGroup='"cms.bob"'), cluster.submit("-A cms.bob")
    edit(cluster, job, accountinggroup='"cms.bob"')
    for each in job, other:
        cluster.alter(each, "-A cms.bob")
        assert cluster.ad(each).string("AccountingGroup", 0) == "atlas.alice"
        assert cluster.state.jobs[each].spec.account == "atlas.alice"
    assert any("after an edit" in ruling.effect for ruling in cluster.state.jobs[job].spec.rulings)
    with pytest.raises(Refused, match="site's groups"):
        cluster.submit("-P cms")
    outsider = cluster.queue(owner=Identity(7, "eve", 7, "eve"), AccountingGroup='"cms.eve"')
    assert cluster.ad(outsider).get("accountinggroup") is None


def test_a_group_competes_as_one():
    cluster = site(hosts=1, groups={"alice": "cms", "bob": "cms"})
    first = cluster.submit()
    _, eves = (cluster.submit(owner=Identity(n, name, n, name)) for n, name in ((7, "bob"), (8, "eve")))
    cluster.advance(1000)
    cluster.finish(first)
    assert cluster.attempt(eves)


def test_the_whole_example_reaches_a_pool_and_applying_it_twice_changes_nothing():
    cluster = Routed(EngineKind.HTCONDOR, default=False)
    cluster.configure(replace(applied(EXAMPLE).site, arch="INTEL"))
    asked = {"ShouldTransferFiles": '"NO"', "Requirements": "a || b", "PeriodicRemove": "c", "Args": '"x y"'}
    job = cluster.state.jobs[submit(cluster, proc(RSL, **asked))]
    assert admission.checked(cluster.state, job.spec, ALICE) == job.spec
    said = describe_procs(
        "t", job.submission, [cluster.attempt(job.id)], cluster.state.settings.all(Route)["pool"]
    )
    assert 'TARGET.Arch == "INTEL"' in said and "X86_64" not in said and "FileSystemDomain" not in said
    assert 'TransferInput = "/scratch/grid/s1/,/bin/job"' in said and "/opt/site/wrap" in said
    assert "LD_LIBRARY_PATH=/opt/osg/globus/lib " in said and "OSG_GRID=/opt/osg " in said
    edit(cluster, job.id, WhenToTransferOutput='"ON_SUCCESS"', Requirements="true")
    assert text_of(cluster, job.id, "WhenToTransferOutput") == '"ON_EXIT"'
    assert "INTEL" in text_of(cluster, job.id, "Requirements")


def test_a_pool_is_given_no_program_that_would_run_outside_the_wrapper():
    cluster = site(Routed(EngineKind.HTCONDOR), wrapper=("/opt/site/wrap",))
    job = cluster.state.jobs[submit(cluster, proc(precmd='"/bin/mine"', JobStatus="5"))]
    edit(cluster, job.id, POSTCMD='"/bin/mine"')
    assert "PreCmd is dropped" in [ruling.effect for ruling in job.spec.rulings]
    assert not any(cluster.ad(job.id).string(name, 0) for name in ("PreCmd", "PostCmd"))


def test_only_grid_jobs_are_sent_to_the_sites_queue():
    cluster = site(Routed(default=False), hosts=1, queue="pool")
    assert cluster.attempt(cluster.submit()).host != "pool"
    job = submit(cluster, script(request=Request(queues=("all.q",))))
    cluster.alter(job, "-q all.q")
    assert cluster.state.jobs[job].spec.request.queues == ("pool",)


@pytest.mark.parametrize(
    ("policy", "spec", "named"),
    [
        ({"shared_filesystem": False}, script(), "shared_filesystem = false"),
        ({"shared_filesystem": False}, proc(), "Slurm transfers no files"),
        ({"arch": "SPARC"}, script(), "SPARC"),
        ({}, proc(JobUniverse="12"), "local and scheduler"),
    ],
)
def test_what_the_policy_cannot_hold_for_is_refused_by_name(policy, spec, named):
    with pytest.raises(Refused, match=named):
        submit(site(Routed(), queue="pool", **policy), spec)


@pytest.mark.parametrize("spec", [script(), replace(proc(), ads=ProcAds(1, {"Cmd": '"job"'}))])
def test_a_host_without_the_software_is_left_for_another(spec):
    cluster = site(hosts=2, worker_software="/opt/osg")
    bad = cluster.attempt(job := submit(cluster, spec)).host
    cluster.finish(job, outcome=Outcome(Cause.FINISHED, signal=LACKS_SOFTWARE))
    assert not cluster.running(job) and cluster.causes(job) == [Cause.NO_SOFTWARE]
    cluster.advance(1)
    assert cluster.attempt(job).host != bad and cluster.attempt(job).restarts == 0


def test_a_qsub_script_runs_under_the_wrapper_only_where_the_software_is(tmp_path):
    software, wrapper = tmp_path / "o s'g", ("/bin/sh", "-c", 'echo "$0 $OSG_GRID $A"; exec "$@"', "$(west)")
    cluster = site(hosts=1, wrapper=wrapper, worker_software=str(software), environment={"A": "site"})
    job = submit(cluster, script(script="", arguments=("a b",), environment={"A": "own", "OSG_GRID": "/x"}))
    (tmp_path / "script").write_text('echo "$1"')
    host = Site(Home(str(tmp_path)), "node1", "lx-amd64", "/tmp", "/", "/bin/sh", script=f"{tmp_path}/script")
    order = make_order(cluster.state.jobs[job].submission, cluster.attempt(job), host, 0, None)

    def run():
        argv = order["commands"]["job"]["argv"]
        done = subprocess.run(argv, env=order["environment"], capture_output=True, text=True, check=False)
        return done.returncode, done.stdout

    assert run() == (-LACKS_SOFTWARE, "")
    software.mkdir()
    assert run() == (0, f"$(west) {software} own\na b\n")
    (tmp_path / "script").write_text(f"kill -{LACKS_SOFTWARE} $$")
    assert run()[0] == 0


def test_a_long_run_that_ends_with_the_checks_signal_is_not_tried_again():
    cluster = site(hosts=1, worker_software="/opt/osg")
    job, outcome = submit(cluster, script()), Outcome(Cause.FINISHED, signal=LACKS_SOFTWARE)
    cluster.finish(job, outcome=outcome, started_at=cluster.now - 301, ended_at=cluster.now)
    assert cluster.causes(job) == [Cause.FINISHED]


def test_a_login_name_with_a_dot_cannot_claim_a_group():
    cluster = site(groups={"cms*": "group_cms"})
    event = Submit(script(account="group_cms.j.doe"), replace(ALICE, user="j.doe"), "")
    assert admission.check(cluster.state, event, cluster.now).job.spec.account is None


def test_the_carried_program_is_made_executable_whatever_the_jobs_path(tmp_path):
    (tmp_path / "program").write_text("#!/bin/sh\necho ran")
    argv = under_terms(proc(), [SENT_PROGRAM], {}, sent="/gateway/program")
    variables = {"PATH": "/nowhere", "_CONDOR_SCRATCH_DIR": str(tmp_path)}
    assert subprocess.check_output(argv, cwd=tmp_path, env=variables) == b"ran\n"


@pytest.mark.parametrize(("code", "failure"), [(HoldCode.TRANSFER_OUTPUT_ERROR, 155), (1, None)])
def test_a_pools_hold_fails_an_rsl_job_unless_someone_chose_it(code, failure):
    cluster = Routed(EngineKind.HTCONDOR)
    cluster.stand(id := submit(cluster, proc(RSL)), reason="why", held=True, hold_code=code)
    job, course = cluster.state.jobs[id], Course(id, ALICE, 1, False, leg=Leg.QUEUED)
    assert states.trouble_of(job) == (failure and (failure, "why"))
    assert states.view_of(course, job, []).hold_reason == "why"


def test_a_pool_is_given_the_limits_that_only_it_can_judge():
    rsl = "&(executable=/bin/true)(max_memory=100)(max_cpu_time=2)(max_wall_time=5)"
    spec = translate(rsl, Context("alice", "/home", "/jobs/1", "1"), SitePolicy(GLOBAL)).spec
    cluster = Routed(EngineKind.HTCONDOR)
    job = submit(cluster, spec)
    passed = passed_on(cluster.state.jobs[job].submission, cluster.attempt(job))
    assert passed["PeriodicRemove"] == "(RemoteUserCpu + RemoteSysCpu > 120) || (MemoryUsage > 100)"


@pytest.mark.parametrize(("used", "code"), [(52, 9), (5, 17)])
def test_the_kernels_kill_at_max_cpu_time_is_told_from_others(used, code):
    rsl = "&(executable=/bin/true)(max_cpu_time=1)"
    spec = translate(rsl, Context("alice", "/home", "/jobs/1", "1"), SitePolicy(GLOBAL)).spec
    cluster = site(hosts=1)
    job = cluster.state.jobs[submit(cluster, spec)]
    cluster.finish(job.id, outcome=Outcome(Cause.FINISHED, signal=9), usage=Usage(200, used))
    assert states.failure_of(job, unlike_procs(cluster.spool, job.id))[0] == code
