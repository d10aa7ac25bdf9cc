"""Routes as the master sees them. The fake host stands in for the route's process."""

import random

import pytest
from msgspec.structs import replace
from support.model import ALICE, BOB, GIB, START
from support.routed import HTCONDOR, SLURM, Routed

from gridherd.core.condor import queue_control
from gridherd.core.configuring import on_configure
from gridherd.core.hosts import on_health, why_unwelcome
from gridherd.core.leases import on_heartbeat, on_watch
from gridherd.host.ledger import Ledger
from gridherd.model.attempts import Cause, Outcome, Process
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.hosts import Health, Heartbeat, HostFacts, Load
from gridherd.model.refusals import Refused
from gridherd.model.routing import Routing
from gridherd.model.settings import (
    ClusterSetting,
    Consumed,
    HostGroup,
    HostSetting,
    Resource,
    Route,
)
from gridherd.model.settings.defaults import ALL_HOSTS


@pytest.mark.parametrize(
    ("options", "slots", "routing"),
    [
        ("", 1, {}),
        ("-l h_vmem=2G,mem_free=1G,excl=true", 1, {"memory_per_slot": 2 * GIB, "exclusive": True}),
        ("-pe smp 4-16 -l gpu=2,mem=1G", 4, {"per_host": 4, "gpus_per_host": 2, "memory_per_slot": GIB}),
        ("-pe mpi 64", 64, {"per_host": None}),
        ("-pe mpi 6-12 -pe_alloc 4", 8, {"per_host": 4}),
        ("-pe mpi 3 -pe_alloc round_robin", 3, {"per_host": None, "spread": True}),
        ("-l nvme=true,tscratch=50G", 1, {"resources": (("constraint", "true"),)}),
    ],
)
def test_request_becomes_the_engines_terms(options, slots, routing):
    cluster = Routed(max_in_flight=1, resources={"nvme": "constraint"})
    grant = cluster.attempt(cluster.submit(f"-l h_rt=60 {options}")).grant
    assert (grant.slots, grant.routing, grant.limits.hard_time) == (slots, Routing(SLURM, **routing), 60)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("-now y", "-now y"),
        ("-ckpt dmtcp", "-ckpt dmtcp"),
        ("-l h=node7", "-l hostname=node7"),
        ("-l nvme=true", "-l nvme=true has no entry"),
        ("-l arch=lx-amd64", "-l arch"),
        ("-pe mpi 4 -pe_alloc round_robin", r"\$round_robin"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(options, named):
    cluster = Routed(HTCONDOR)
    with pytest.raises(Refused, match=f'route "pool" cannot take it: .*{named}'):
        cluster.submit(options)


def test_qalter_is_refused_too_and_a_job_with_another_place_waits_for_that():
    cluster = Routed()
    with pytest.raises(Refused, match="hostname"):
        cluster.alter(cluster.submit(), "-l h=node7")
    cluster.add_hosts()
    local, overflow, picky = cluster.submit(), cluster.submit(), cluster.submit("-l arch=lx-amd64")
    assert (cluster.layout(local), cluster.layout(overflow)) == ({"node2": 1}, {"pool": 1})
    assert "it cannot run in pool: -l arch" in cluster.said(picky)


def test_route_is_no_machine_and_takes_only_what_names_it():
    cluster = Routed(default=False)
    unnamed, named = cluster.submit(), cluster.submit("-q pool")
    assert cluster.running() == [named] and cluster.why(unnamed)
    assert not cluster.state.settings.all(HostGroup)[ALL_HOSTS].hostlist
    assert not cluster.state.host_facts() and not cluster.state.scheduler.catalog.on_host
    assert why_unwelcome(cluster.state, HostFacts("pool", 1, 1, ""))
    assert why_unwelcome(cluster.state, HostFacts("other", 1, 1, "", engine=SLURM))


def test_cap_counts_attempts_and_users_take_turns_under_it():
    cluster = Routed(max_in_flight=4)
    first, second = cluster.accept("-t 1-9 -pe smp 8"), cluster.accept("-t 1-9 -pe smp 8", owner=BOB)
    cluster.advance(0)
    assert (cluster.running(first), cluster.running(second)) == ([1, 2], [1, 2])
    cluster.advance(3600)
    assert "max_in_flight = 4" in cluster.said(first) and not cluster.reserved()
    cluster.delete(first)
    assert cluster.running(second) == [1, 2, 3, 4]
    assert not any(used.amount for used in cluster.spool.take_over().usage.values())


def test_licences_and_tc_bind_routed_jobs_across_a_restart():
    cluster = Routed()
    cluster.configure(Resource("lic", consumed=Consumed.PER_JOB))
    cluster.change(HostSetting, complex_values={"lic": "2"})
    licensed, limited = cluster.submit("-t 1-5 -l lic=1"), cluster.submit("-t 1-5 -tc 3")
    cluster.restart_master()
    assert (cluster.running(licensed), cluster.running(limited)) == ([1, 2], [1, 2, 3])
    assert "lic=1" in cluster.said(licensed)


def test_job_waits_until_its_engine_starts_it():
    cluster = Routed()
    job = cluster.submit("-m b")
    cluster.stand(job, reason="Priority")
    cluster.advance(500)
    cluster.restart_master()
    assert (cluster.shown(job), cluster.said(job)) == ("waiting", "it is queued in pool as 77_1 (Priority)")
    assert not cluster.mail
    cluster.begin(job, ago=20)
    assert (cluster.shown(job), len(cluster.mail)) == ("running", 1)
    cluster.finish(job)
    ((_, past),) = cluster.spool.history(job)
    assert (past.started_at, past.machine_name, past.engine_id) == (START + 480, "worker9", "77_1")


def test_closed_route_says_why():
    cluster = Routed()
    on_health(cluster.state, "pool", Health("20", "Slurm 20 is older than min_version"))
    assert "pool takes no jobs: Slurm 20 is older" in cluster.said(job := cluster.submit())
    cluster.cut("pool")
    assert "process is not running" in cluster.said(job)
    cluster.link("pool")
    cluster.run()
    assert cluster.running() == [job]


def test_hold_and_qalter_take_back_only_what_has_not_begun():
    cluster = Routed()
    job = cluster.submit("-t 1-2")
    cluster.begin(job, 1)
    cluster.alter(job, "-p -5")
    assert not cluster.attempt(job, 2).wishes.withdraw
    cluster.hold(job)
    cluster.obey_withdrawals()
    assert cluster.running(job) == [1]
    cluster.release(job)
    cluster.alter(job, "-l h_rt=99")
    cluster.obey_withdrawals()
    again = cluster.attempt(job, 2)
    assert (again.id.number, again.restarts, again.grant.limits.hard_time) == (3, 0, 99)
    assert not cluster.causes(job)


def test_deleting_what_never_began_leaves_no_accounting_record():
    cluster = Routed()
    job = cluster.submit()
    cluster.cut("pool")
    cluster.delete(job)
    cluster.finish(job, outcome=Outcome(Cause.DELETED))
    cluster.link("pool")
    cluster.run()
    assert not cluster.causes(job) and Cause.DELETED in cluster.progress(job).dropped


@pytest.mark.parametrize(("options", "runs_again"), [("-r y", True), ("-r n", False)])
def test_eviction_follows_the_jobs_own_rule(options, runs_again):
    cluster = Routed()
    cluster.begin(job := cluster.submit(options))
    cluster.finish(job, outcome=Outcome(Cause.ENGINE_EVICTED))
    assert [attempt.restarts for attempt in cluster.hosts["pool"].processes.values()] == [1] * runs_again


def test_only_evictions_in_quick_succession_delay_the_next_attempt():
    cluster = Routed(HTCONDOR)
    job = cluster.cluster_of()
    for ran, pause in (0, 0), (0, 2), (0, 4), (100, 0):
        cluster.begin(job)
        cluster.advance(ran)
        cluster.finish(job, outcome=Outcome(Cause.ENGINE_EVICTED))
        for _ in range(pause):
            assert not cluster.running(job)
            cluster.advance(1)
        assert cluster.running(job)


def test_neither_silence_nor_a_reboot_requeues_and_a_lost_ledger_runs_nothing_twice():
    cluster = Routed()
    cluster.change(ClusterSetting, reschedule_unknown="00:01:00")
    cluster.stand(job := cluster.submit("-r y"))
    for uptime in 0, 9999:
        on_watch(cluster.state, cluster.now, uptime)
    route = cluster.hosts["pool"]
    route.boots += 1
    cluster.restart_master()
    assert cluster.attempt(job).id.number == 1 and not cluster.causes(job)
    route.ledger = Ledger()
    cluster.restart_master()
    assert cluster.causes(job) == [Cause.LOST] and route.starts.total() == 1


def test_route_can_be_removed_once_it_is_empty():
    cluster = Routed()
    job = cluster.submit()
    with pytest.raises(Refused, match="still"):
        on_configure(cluster.state, {(Route, "pool"): None}, cluster.now)
    cluster.finish(job)
    on_configure(cluster.state, {(Route, "pool"): None}, cluster.now)
    assert not cluster.state.hosts and cluster.why(cluster.submit())


def test_pool_gets_the_jobs_own_requirements_and_a_windows_job_none_for_linux():
    cluster = Routed(HTCONDOR)
    job = cluster.cluster_of(Requirements='OpSys == "WINDOWS" && HasMatlab', Rank="Mips", Args='"$$(Name)"')
    sent = cluster.attempt(job).proc.edits["requirements"][1]
    assert sent.startswith('(OpSys == "WINDOWS" && HasMatlab)')
    assert "Arch" not in sent and "LINUX" not in sent
    assert "LINUX" in cluster.attempt(cluster.cluster_of()).proc.edits["requirements"][1]


def test_parallel_universe_nodes_are_the_pools_to_start():
    cluster = Routed(HTCONDOR)
    attempt = cluster.attempt(
        cluster.cluster_of(JobUniverse="11", MinHosts="3", MaxHosts="3", RequestCpus="2")
    )
    assert (attempt.grant.slots, attempt.grant.routing.per_host, attempt.parts_started) == (6, 2, 0)


def test_slurm_takes_a_plain_cluster_and_names_what_it_cannot_evaluate():
    cluster = Routed()
    routing = cluster.attempt(
        cluster.cluster_of(RequestCpus="2", RequestMemory="1024", RequestGPUs="1")
    ).grant.routing
    assert routing == Routing(SLURM, 2, memory_per_slot=GIB // 2, gpus_per_host=1)
    for attributes, named in [
        ({"Requirements": "HasMatlab"}, r"Requirements \(HasMatlab\)"),
        ({"Rank": "Mips"}, "Rank"),
        ({"ShouldTransferFiles": '"YES"'}, "should_transfer_files"),
        ({"RequestFpgas": "1"}, "request_fpgas"),
    ]:
        with pytest.raises(Refused, match=named):
            cluster.cluster_of(**attributes)


def test_login_node_runs_dag_managers_and_nothing_else():
    cluster = Routed()
    cluster.add_hosts()
    host = cluster.hosts["node2"]
    cluster.cut("node2")
    origin = cluster.state.jobs[dag := cluster.cluster_of(JobUniverse="7")].spec.origin.host
    host.facts = replace(host.facts, machine=origin, is_login_node=True)
    cluster.link("node2")
    plain, pinned = cluster.submit(), cluster.submit("-q all.q")
    assert (cluster.layout(dag), cluster.layout(plain)) == ({"node2": 0}, {"pool": 1})
    assert "up --on local" in cluster.said(pinned)
    with pytest.raises(Refused, match="-l arch"):
        cluster.submit("-l arch=lx-amd64")


def test_an_edit_that_the_route_cannot_express_is_refused():
    cluster = Routed()
    job = cluster.state.jobs[cluster.cluster_of()]

    def check(**edits):
        queue_control.check_routable_after(cluster.state, job, job.queued, edits, cluster.now)

    check(RequestMemory="2048")
    with pytest.raises(Refused, match="Rank"):
        check(Rank="Mips")
    assert cluster.attempt(job.id) and "rank" not in cluster.ad(job.id).proc.edits


def test_a_route_that_hangs_takes_no_jobs_until_it_is_heard_again():
    cluster = Routed()
    for uptime in 0, 9999:
        on_watch(cluster.state, cluster.now, uptime)
    assert "fallen silent" in cluster.said(job := cluster.submit())
    assert on_heartbeat(cluster.state, "pool", Heartbeat(1, Load(0, 0, 0)), 9999).lease == 0
    cluster.run()
    assert cluster.running() == [job]


def test_a_proc_that_its_route_has_forgotten_is_held_and_not_run_again():
    cluster = Routed(HTCONDOR)
    cluster.begin(job := cluster.cluster_of())
    (route := cluster.hosts["pool"]).ledger = Ledger()
    cluster.restart_master()
    assert "the engine's id was 77_1" in cluster.ad(job).proc.hold.text and route.starts.total() == 1


def test_policy_counts_from_the_real_start():
    cluster = Routed(HTCONDOR)
    job = cluster.queue(AllowedJobDuration=100)
    cluster.advance(1000)
    assert cluster.values(job, "JobStatus NumJobStarts JobCurrentStartDate RemoteHost") == (1, 0, None, None)
    cluster.begin(job, ago=10)
    assert cluster.values(job, "JobStatus JobCurrentStartDate RemoteHost") == (
        2,
        START + 990,
        "slot1_1@worker9",
    )
    cluster.advance(89)
    assert cluster.values(job, "JobStatus") == (2,)
    cluster.advance(3)
    assert cluster.values(job, "JobStatus RemoteWallClockTime") == (5, 102)


def test_pools_hold_shows_as_a_hold_and_policy_can_release_it():
    cluster = Routed(HTCONDOR)
    job = cluster.queue(PeriodicRelease="time() - EnteredCurrentStatus > 30")
    cluster.stand(job, reason="no such file", held=True, hold_code=32, hold_subcode=2)
    assert cluster.values(job, "JobStatus HoldReason HoldReasonCode NumHolds") == (5, "no such file", 32, 1)
    assert cluster.shown(job) == "held" and "held in pool as 77_1 (no such file)" in cluster.said(job)
    cluster.advance(40)
    assert cluster.attempt(job).wishes.releases == 1
    cluster.stand(job)
    cluster.begin(job)
    cluster.finish(job)
    assert cluster.happenings(job) == "submitted held released executing terminated"


def test_qrls_releases_a_pools_hold():
    cluster = Routed(HTCONDOR)
    cluster.stand(job := cluster.submit(), held=True)
    assert cluster.release(job) and cluster.attempt(job).wishes.releases == 1


def test_condor_hold_of_a_waiting_proc_counts_no_run():
    cluster = Routed(HTCONDOR)
    job = cluster.state.jobs[cluster.queue()]
    why = HoldReason("later", HoldCode.USER_REQUEST)
    assert queue_control.on_hold(cluster.state, job, job.tasks.everything(), why, ALICE, cluster.now)
    cluster.commit()
    cluster.hosts["pool"].inbox.clear()
    cluster.obey_withdrawals()
    assert cluster.values(job.id, "JobStatus NumJobMatches LastJobStatus") == (5, None, 1)
    assert cluster.happenings(job.id) == "submitted held"


@pytest.mark.parametrize(
    ("cause", "status", "told"), [(Cause.ENGINE_REFUSED, 5, "held"), (Cause.ENGINE_CANCELLED, 3, "aborted")]
)
def test_proc_that_the_engine_turns_away_is_not_sent_again(cause, status, told):
    cluster = Routed(HTCONDOR)
    cluster.finish(job := cluster.queue(), outcome=Outcome(cause, detail="no"))
    assert (cluster.values(job, "JobStatus"), cluster.happenings(job)) == ((status,), f"submitted {told}")


def test_job_that_ends_unseen_still_starts_first():
    cluster = Routed(HTCONDOR)
    job = cluster.queue()
    cluster.advance(60)
    cluster.finish(job, process=Process(0, "o", "e"), started_at=START + 30, ended_at=START + 35)
    assert cluster.happenings(job) == "submitted executing terminated"
    assert cluster.values(job, "RemoteWallClockTime NumJobStarts") == (5, 1)


@pytest.mark.parametrize("released_meanwhile", [False, True])
def test_editing_a_proc_that_the_pool_holds_does_not_release_it(released_meanwhile):
    cluster = Routed(HTCONDOR)
    cluster.stand(id := cluster.queue(), reason="too small", held=True, hold_code=34)
    job = cluster.state.jobs[id]
    queue_control.on_edit(cluster.state, job, job.queued, {"RequestMemory": "999"}, ALICE, cluster.now)
    if released_meanwhile:
        cluster.release(id)
    cluster.obey_withdrawals()
    if not released_meanwhile:
        assert cluster.values(id, "JobStatus HoldReason HoldReasonCode") == (5, "too small", 34)
        cluster.release(id)
    assert cluster.attempt(id).grant.routing.memory_per_slot == 999 * 2**20
    assert cluster.happenings(id) == "submitted held released"


def test_hold_in_mid_run_ends_in_a_new_attempt():
    cluster = Routed(HTCONDOR)
    cluster.begin(job := cluster.queue())
    cluster.stand(job, held=True)
    cluster.finish(job, outcome=Outcome(Cause.RESCHEDULED))
    assert cluster.happenings(job) == "submitted executing held released"
    assert (cluster.attempt(job).restarts, *cluster.values(job, "JobStatus NumJobStarts")) == (1, 1, 1)


@pytest.mark.parametrize("seed", range(8))
def test_invariants_hold_whatever_users_and_the_engine_do(seed):
    dice, cluster = random.Random(seed), Routed(HTCONDOR, max_in_flight=5)
    cluster.add_hosts(seed % 2)
    causes = [Cause.ENGINE_CANCELLED, Cause.ENGINE_EVICTED, Cause.ENGINE_REFUSED, Cause.HOST_UNFIT]
    for _ in range(120):
        routed = [a.id[:2] for a in cluster.hosts["pool"].processes.values()]
        job, task = dice.choice(routed or [(0, 0)])
        other = dice.choice([*cluster.state.jobs, 0])
        match dice.randrange(13):
            case 0:
                cluster.submit(dice.choice(["-t 1-3 -r y", "-t 2-8:3 -tc 2", "-pe mpi 9 -R y"]))
            case 1:
                cluster.queue(2, PeriodicRelease="NumHolds < 3", AllowedJobDuration=50)
            case 2 | 3 if job:
                cluster.begin(job, task)
            case 4 if job:
                cluster.stand(job, task, held=dice.random() < 0.5)
            case 5 if job:
                cluster.finish(job, task)
            case 6 if job:
                cluster.finish(job, task, outcome=Outcome(dice.choice(causes)))
            case 7 | 8 if other:
                dice.choice([cluster.hold, cluster.release, cluster.release, cluster.delete])(other)
            case 9 if other:
                cluster.alter(other, f"-l h_rt={dice.randrange(1, 99)}")
            case 10:
                cluster.obey_withdrawals()
            case 11:
                cluster.restart_master()
            case _:
                cluster.advance(20)
        assert len(cluster.state.hosts["pool"].running) <= 5
    assert set(cluster.hosts["pool"].starts.values()) == {1}
