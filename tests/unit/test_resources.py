import pytest
from support.model import BOB, GIB

from gridherd.core.configuring import on_configure
from gridherd.dialects.gridengine.config.quota_sets import read_quota_sets
from gridherd.model.patterns import compile_expression
from gridherd.model.quantities import parse_size
from gridherd.model.reasons import Busy, Closed, TooLarge, Unsuitable
from gridherd.model.refusals import Refused
from gridherd.model.resources import MEMORY_SPELLINGS
from gridherd.model.settings import (
    AccessList,
    ClusterSetting,
    Consumed,
    Disabled,
    HostGroup,
    HostSetting,
    ParallelEnvironment,
    Project,
    Queue,
    Requestable,
    Resource,
    SchedulerSetting,
    ValueType,
)


@pytest.fixture(autouse=True)
def two_hosts(cluster):
    cluster.add_hosts(2, slots=4)


def licence(cluster, count, consumed=Consumed.PER_SLOT, **fields):
    cluster.configure(Resource("lic", shortcut="l", consumed=consumed, **fields))
    cluster.change(HostSetting, complex_values={"lic": str(count)})


def quotas(cluster, *rules):
    cluster.configure(
        *read_quota_sets("\n".join(["{", "name q", *(f"limit {r}" for r in rules), "}"]), "file")
    )


@pytest.mark.parametrize("spelling", [*MEMORY_SPELLINGS, "vf", "mf"])
def test_every_name_for_memory_draws_on_the_one_pool(cluster, spelling):
    cluster.submit("-t 1-2 -l mem_free=5G")
    job = cluster.submit(f"-l {spelling}=4G")
    assert cluster.why(job) == [Busy("mem_free", 4 * GIB, 3 * GIB, "in one place, on host node1,")]


def test_several_names_count_once_at_the_largest_and_only_h_names_set_a_limit(cluster):
    job = cluster.submit("-pe smp 2 -t 1-9 -l h_rss=1G,mem_free=2G,vf=1500M")
    assert cluster.running(job) == [1, 2, 3, 4]
    limits = cluster.attempt(job).grant.limits
    assert (limits.memory, limits.memory_name) == (2 * GIB, "h_rss")
    cluster.delete(job)
    assert cluster.attempt(cluster.submit("-l mem=1G,s_vmem=1G")).grant.limits.memory is None


def test_scratch_space_limits_nothing_until_some_is_offered(cluster):
    assert cluster.running(cluster.submit("-t 1-2 -l tscratch=50000M,h=node1")) == [1, 2]
    cluster.configure(HostSetting("node2", complex_values={"tscratch": "100G"}))
    job = cluster.submit("-t 1-3 -pe smp 2 -l tscratch=60G")
    assert cluster.running(job) == [1] and cluster.attempt(job).host == "node2"


def test_sizes_have_grid_engines_units():
    assert [parse_size(text) for text in ("1K", "1k", "2.0g", "1G", "1GiB", "512")] == [
        1024,
        1000,
        2e9,
        GIB,
        GIB,
        512,
    ]


@pytest.mark.parametrize(
    ("consumed", "jobs"), [(Consumed.PER_SLOT, 1), (Consumed.PER_HOST, 2), (Consumed.PER_JOB, 4)]
)
def test_a_consumable_is_taken_by_the_slot_the_host_or_the_job(cluster, consumed, jobs):
    cluster.change_queue(slots=99)
    licence(cluster, 4, consumed)
    assert len(cluster.running(cluster.submit("-t 1-9 -pe mpi 4 -pe_alloc 2 -l l=1"))) == jobs


def test_a_default_is_taken_by_jobs_that_ask_for_nothing(cluster):
    licence(cluster, 0.3, type=ValueType.DOUBLE, default="0.1")
    assert cluster.running(cluster.submit("-t 1-9")) == [1, 2, 3]
    assert cluster.submit("-l lic=0") in cluster.running()


def test_the_tightest_level_decides(cluster):
    licence(cluster, 5)
    cluster.change(HostSetting, "node1", complex_values={"lic": "1"})
    cluster.change_queue(complex_values={"lic": "3"})
    assert len(cluster.running(cluster.submit("-t 1-9 -l lic=1"))) == 4


def test_each_job_gets_gpus_of_its_own_across_a_restart(cluster):
    cluster.change(HostSetting, "node2", complex_values={"gpu": "4(a b 2-3)"})
    first, second = cluster.submit("-pe smp 2 -l gpu=1"), cluster.submit("-l gpu=2")
    cluster.finish(first)
    cluster.restart_master()
    third, without = cluster.submit("-l gpu=2"), cluster.submit("-q *@node2")
    devices = [cluster.attempt(job).grant.shares[0].devices["gpu"] for job in (second, third, without)]
    assert devices == [("b", "2"), ("a", "3"), ()]
    assert cluster.why(cluster.submit("-l gpu=5"))[0] == TooLarge("gpu", 5, 4, "on host node2")


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        ("-l arch=*64*", {"node1", "node2"}),
        ("-l h=!node1", {"node2"}),
        ("-l hostname=NODE1|node9", {"node1"}),
        ("-l h=@second", {"node2"}),
        ("-q *@@sec*", {"node2"}),
        ("-l q=all.q,speed=3", {"node1"}),
    ],
)
def test_wildcards_groups_and_comparisons(cluster, options, hosts):
    cluster.configure(HostGroup("@second", hostlist=("node2",)), Resource("speed", shortcut="speed"))
    cluster.change(HostSetting, "node1", complex_values={"speed": "3"})
    job = cluster.submit(f"-t 1-8 {options}")
    assert {host for task in cluster.running(job) for host in cluster.layout(job, task)} == hosts


@pytest.mark.parametrize("text", ["a|", "(a", "a)", "!" * 30 + "a", ""])
def test_a_bad_pattern_is_an_error(text):
    with pytest.raises(ValueError, match=r"missing|unexpected|nests"):
        compile_expression(text)


def test_a_queues_limit_keeps_longer_jobs_out_and_binds_those_that_name_none(cluster):
    cluster.change_queue(h_rt="1:0:0")
    assert cluster.attempt(cluster.submit()).grant.limits.hard_time == 3600
    instances = "all.q@node1", "all.q@node2"
    reason = Unsuitable(instances, "h_rt of 2 h 0 min is over the queue's limit")
    assert cluster.why(cluster.submit("-l h_rt=7200")) == [reason]


def test_a_forced_resource_keeps_other_jobs_away(cluster):
    cluster.configure(
        Resource("big", shortcut="big", type=ValueType.BOOL, relation="==", requestable=Requestable.FORCED)
    )
    cluster.change(HostSetting, "node1", complex_values={"big": "true"})
    assert (cluster.layout(cluster.submit()), cluster.layout(cluster.submit("-l big"))) == (
        {"node2": 1},
        {"node1": 1},
    )


def test_a_disabled_queue_starts_nothing_and_says_so(cluster):
    cluster.configure(Disabled("all.q@node2"))
    job = cluster.submit("-pe mpi 5")
    assert cluster.why(job) == [Closed(("all.q@node2",), "disabled (qmod -e enables it)")]
    on_configure(cluster.state, {(Disabled, "all.q@node2"): None}, cluster.now)
    cluster.run()
    assert cluster.running() == [job]


def test_access_lists_and_projects(cluster):
    cluster.configure(AccessList("team", entries=("bob",)), Project("p", user_lists=("team",)))
    cluster.change(HostSetting, "node1", projects=("p",))
    cluster.change(HostSetting, "node2", xuser_lists=("team",))
    assert cluster.layout(cluster.submit()) == {"node2": 1}
    assert cluster.layout(cluster.submit("-P p", owner=BOB)) == {"node1": 1}
    assert "bob has no access" in str(cluster.why(cluster.submit(owner=BOB))[0])
    with pytest.raises(Refused, match='no access to project "p"'):
        cluster.submit("-P p")


def test_only_the_first_matching_quota_rule_counts(cluster):
    quotas(cluster, "name bobs users bob to slots=1", "users {*} hosts {*} to slots=2")
    alices, bobs = cluster.submit("-t 1-6"), cluster.submit("-t 1-2", owner=BOB)
    assert (len(cluster.running(alices)), len(cluster.running(bobs))) == (4, 1)
    assert cluster.why(bobs) == [Busy("slots", 1, 0, "under the quota q/bobs users bob (of 1)")]


def test_a_quota_counts_jobs_that_ran_before_it_and_can_follow_the_host(cluster):
    cluster.submit("-t 1-2")
    quotas(cluster, "hosts {*} to slots=$num_proc*0.5", "projects !* to h_vmem=1G")
    assert len(cluster.running(cluster.submit("-t 1-6"))) == 2


def test_a_new_host_leaves_what_is_booked_as_a_restart_would_book_it(cluster):
    def pools():
        catalog = cluster.state.scheduler.catalog
        amounts = zip(catalog.timeline.used, catalog.timeline.capacity, strict=True)
        return {pool: both for pool, both in zip(catalog.pools, amounts, strict=True) if both[0]}

    quotas(cluster, "hosts @allhosts to slots=9")
    job = cluster.submit("-t 1-20 -l h_rt=60,mem_free=1G")
    timeline = cluster.state.scheduler.catalog.timeline
    cluster.add_hosts(2, slots=4)
    assert cluster.state.scheduler.catalog.timeline is timeline
    assert len(cluster.running(job)) == 9
    kept = pools()
    cluster.restart_master()
    assert pools() == kept


def test_an_access_list_books_running_jobs_again_only_if_a_quota_names_it(cluster):
    quotas(cluster, "users @staff to slots=2")
    job = cluster.submit("-t 1-2")
    timeline = cluster.state.scheduler.catalog.timeline
    cluster.configure(AccessList("guests", entries=("alice",)))
    assert cluster.state.scheduler.catalog.timeline is timeline
    cluster.configure(AccessList("staff", entries=("alice",)))
    cluster.submit()
    assert cluster.running() == [job]


def test_the_sites_limits_on_jobs(cluster):
    cluster.change(ClusterSetting, max_aj_instances=2, max_aj_tasks=10, max_u_jobs=2)
    cluster.change(SchedulerSetting, maxujobs=3)
    assert [len(cluster.running(cluster.submit("-t 1-5"))) for _ in range(2)] == [2, 1]
    with pytest.raises(Refused, match="2 jobs are allowed per user"):
        cluster.submit()
    with pytest.raises(Refused, match="more than 10 tasks"):
        cluster.submit("-t 1-11", owner=BOB)


@pytest.mark.parametrize(
    ("kind", "name", "words"),
    [
        (ParallelEnvironment, "smp", 'still referenced in queue "all.q"'),
        (HostGroup, "@allhosts", "still referenced"),
        (HostSetting, "node1", "still referenced"),
        (Queue, "all.q", "still running jobs"),
        (Project, "p", "still referenced in job 1"),
        (Resource, "gpu", "still referenced in job 2"),
    ],
)
def test_a_setting_that_is_in_use_cannot_be_removed(cluster, kind, name, words):
    cluster.configure(Project("p"))
    cluster.submit("-P p")
    cluster.submit("-l gpu=1")
    with pytest.raises(Refused, match=words):
        on_configure(cluster.state, {(kind, name): None}, cluster.now)
    assert name in cluster.state.settings.all(kind) and not cluster.state.changes.has_records


def test_altering_a_job_changes_what_it_waits_for_but_not_what_it_holds(cluster):
    running, waiting = cluster.submit("-pe mpi 6"), cluster.submit("-pe smp 4")
    cluster.alter(running, "-pe mpi 2")
    cluster.restart_master()
    assert cluster.running() == [running]
    cluster.alter(waiting, "-pe mpi 2 -pe_alloc 2")
    assert cluster.layout(waiting) == {"node2": 2}


def test_a_dependency_can_be_added_on_a_later_job_but_not_in_a_circle(cluster):
    first, second = cluster.submit("-h"), cluster.submit("-h")
    cluster.alter(first, f"-hold_jid {second}")
    for job, other in (second, first), (first, first):
        with pytest.raises(Refused, match=r"cycle|its own"):
            cluster.alter(job, f"-hold_jid {other}")
    cluster.release(first)
    cluster.restart_master()
    assert not cluster.running()
    cluster.delete(second)
    assert cluster.running() == [first]


@pytest.mark.parametrize(
    ("fields", "offer", "devices"),
    [({"consumed": Consumed.PER_SLOT}, "2(a b)", {"gpu": ("a",)}), ({"type": ValueType.BOOL}, "true", {})],
)
def test_a_site_may_define_gpu_in_its_own_way(cluster, fields, offer, devices):
    cluster.configure(Resource("gpu", shortcut="g", **fields))
    cluster.change(HostSetting, "node1", complex_values={"gpu": offer})
    assert cluster.attempt(cluster.submit("-l gpu=1")).grant.shares[0].devices == devices


def test_a_resource_cannot_be_renamed_under_a_job(cluster):
    cluster.configure(Resource("lic", shortcut="lic"))
    cluster.submit("-h -l lic=1")
    with pytest.raises(Refused, match="still referenced in job 1"):
        on_configure(
            cluster.state, {(Resource, "lic"): None, (Resource, "new"): Resource("new", shortcut="lic")}, 0
        )
