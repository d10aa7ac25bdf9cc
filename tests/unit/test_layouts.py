import pytest
from support.model import BOB, FakeHost

from gridherd.model.hosts import HostFacts
from gridherd.model.reasons import Busy, TooLarge
from gridherd.model.refusals import Refused
from gridherd.model.settings import (
    AccessList,
    Override,
    ParallelEnvironment,
    Queue,
    QueueValues,
    RuleOverride,
)


@pytest.fixture(autouse=True)
def hosts(cluster):
    cluster.add_hosts(3, slots=8)


@pytest.mark.parametrize(
    ("options", "layout"),
    [
        ("-pe smp 2-16", [8]),
        ("-pe mpi 2-", [8, 8, 8]),
        ("-pe mpi -10", [8, 2]),
        ("-pe mpi 64,48,20,16", [8, 8, 4]),
        ("-pe mpi 5 -pe_alloc $round_robin", [2, 2, 1]),
        ("-pe mpi 4-11 -par 3", [3, 3, 3]),
        ("-pe mpi 3-20 -pe_alloc pe_slots", [8]),
        ("-pe * 2-12", [8, 4]),
        ("-l slots=6", [6]),
        ("-pe mpi 4-24 -l h_vmem=4G", [4, 4, 4]),
    ],
)
def test_a_job_gets_the_most_slots_that_fit_its_rule(cluster, options, layout):
    assert list(cluster.layout(cluster.submit(options)).values()) == layout


def test_an_exclusive_job_takes_the_fewest_hosts_and_keeps_every_queue_off_them(cluster):
    values = QueueValues(pe_list=("mpi",), slots=2)
    cluster.configure(Queue("a.q", hostlist=("@allhosts",), values=values))
    cluster.change_queue(seq_no=1)
    cluster.submit("-q a.q@node1")
    job = cluster.submit("-pe mpi 9 -l excl")
    assert cluster.layout(job) == {"node2": 8, "node3": 1}
    blocked = cluster.submit("-q a.q@node3")
    assert blocked not in cluster.running()
    assert "exclusive jobs" in str(cluster.why(blocked)[1])


def test_the_script_runs_in_the_master_queue(cluster):
    assert next(iter(cluster.layout(cluster.submit("-pe mpi 10 -masterq *@node3")))) == "node3"


def test_wishes_are_met_where_they_can_be(cluster):
    first, second = (cluster.submit("-pe smp 8 -soft -l hostname=node2") for _ in range(2))
    assert (cluster.layout(first), cluster.layout(second)) == ({"node2": 8}, {"node1": 8})


def test_serial_tasks_spread_over_the_emptiest_hosts(cluster):
    cluster.submit("-pe smp 2 -q *@node1")
    job = cluster.submit("-t 1-7")
    hosts = [host for task in range(1, 8) for host in cluster.layout(job, task)]
    assert [hosts.count(f"node{number}") for number in (1, 2, 3)] == [1, 3, 3]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-pe_alloc 2", "needs a parallel environment"),
        ("-pe smp 4 -pe_alloc 2", '"smp" has override_allocation_rule forbidden'),
        ("-pe free 4", '"free" has override_allocation_rule required'),
        ("-pe mpi 5-7 -pe_alloc 4", "no multiple of 4"),
        ("-pe nosuch 2", '"nosuch" does not exist'),
        ("-pe smp 0", "greater than zero"),
        ("-pe smp 2 -l slots=2", "both"),
    ],
)
def test_a_layout_that_its_environment_does_not_admit_is_refused(cluster, options, words):
    cluster.configure(ParallelEnvironment("free", slots=99, override_allocation_rule=RuleOverride.REQUIRED))
    with pytest.raises(Refused, match=words):
        cluster.submit(options)


def test_a_wildcard_considers_only_the_environments_that_admit_the_job(cluster):
    assert cluster.attempt(cluster.submit("-pe * 4 -pe_alloc $pe_slots")).grant.parallel.name == "mpi"


def test_an_overridden_rule_leaves_the_slot_cap_and_the_access_list(cluster):
    cluster.configure(AccessList("team", entries=("@users",)))
    cluster.change(ParallelEnvironment, "mpi", slots=10, user_lists=("team",))
    assert cluster.layout(cluster.submit("-pe mpi 4-24 -pe_alloc 4")) == {"node1": 4, "node2": 4}
    place = "in the parallel environment mpi"
    assert cluster.why(cluster.submit("-pe mpi 4 -pe_alloc 2")) == [Busy("slots", 4, 2, place)]
    assert cluster.why(cluster.submit("-pe mpi 12")) == [TooLarge("slots", 12, 10, place)]
    with pytest.raises(Refused, match="bob has no access"):
        cluster.submit("-pe mpi 2 -pe_alloc 1", owner=BOB)


def test_a_job_spans_hosts_with_different_time_limits_and_gets_the_shortest(cluster):
    cluster.change(Queue, "all.q", overrides={"node2": Override(("h_rt",), QueueValues(h_rt="60"))})
    grant = cluster.attempt(cluster.submit("-pe mpi 24")).grant
    assert (grant.slots, grant.limits.hard_time) == (24, 60)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-pe mpi 8 -par 2", "it can never fit: it needs 4 hosts for 2 slots on each, and 3 suit it"),
        ("-pe mpi 2 -q *@node1 -masterq *@node2", "matches -masterq *@node2"),
    ],
)
def test_a_layout_that_can_never_be_has_its_one_reason(cluster, options, words):
    assert words in str(cluster.why(cluster.submit(options))[-1])


def test_idle_slots_on_exclusively_held_hosts_are_explained(cluster):
    cluster.submit("-pe mpi 14 -l excl")
    assert list(map(str, cluster.why(cluster.submit("-pe mpi 9")))) == [
        "it needs slots=9, and the most that is free by the rule $fill_up is 8",
        "it needs hosts that exclusive jobs do not hold, and they hold 2 of 3",
    ]


def test_a_reason_names_the_first_of_like_hosts_whenever_it_joined(cluster):
    job = cluster.submit("-pe smp 9")
    cluster.hosts["node0"] = FakeHost(HostFacts("node0", 8, 2**34, "lx-amd64"))
    cluster.link("node0")
    cluster.run()
    assert str(cluster.why(job)[0]).endswith("in all.q@node0, is 8")


def test_a_number_of_slots_for_each_host_is_put_in_words(cluster):
    cluster.submit("-pe mpi 9 -pe_alloc 3")
    cluster.submit("-pe mpi 4 -pe_alloc 4")
    reason = cluster.why(cluster.submit("-pe mpi 9 -pe_alloc 3"))[0]
    assert str(reason) == "it needs slots=9, and the most that is free in shares of 3 slots a host is 6"


def test_what_an_exclusive_job_leaves_idle_is_not_called_free(cluster):
    cluster.submit("-pe mpi 17 -l excl")
    reason = cluster.why(cluster.submit("-pe mpi 20"))[0]
    assert str(reason) == "it needs slots=20, and the most that is free by the rule $fill_up is 0"


@pytest.mark.parametrize(
    ("options", "need"),
    [
        ("-pe mpi 12 -pe_alloc 4", "slots=4 on each of 3 hosts"),
        ("-pe mpi 4 -pe_alloc 4", "slots=4"),
        ("-pe mpi 12", "slots=12"),
    ],
)
def test_a_reason_never_gives_one_hosts_part_for_the_whole_job(cluster, options, need):
    cluster.submit("-pe mpi 24")
    assert str(cluster.why(cluster.submit(options))[0]).startswith(f"it needs {need}, and")
