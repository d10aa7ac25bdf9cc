"""What `/v1/hosts` says of hosts, on the real core."""

from msgspec.structs import replace
from support.model import GIB
from support.reserving import reserve
from support.routed import Routed

from gridherd.master.reports.hosts import Survey
from gridherd.model.api.host_use import ResourceUse
from gridherd.model.settings import GLOBAL, Consumed, Disabled, HostSetting, Queue, Resource, ValueType


def hosts(cluster):
    return {host.name: host for host in Survey(cluster.state, cluster.now).hosts()}


def slots(cluster, name="node1"):
    host = hosts(cluster)[name]
    return host.used_slots, host.free_slots, host.slots


def test_a_parallel_job_counts_on_each_of_its_hosts(cluster):
    cluster.add_hosts(2, slots=4)
    job = cluster.submit("-pe mpi 6 -l mem_free=1G")
    found = hosts(cluster).values()
    assert [(host.jobs, host.job_count) for host in found] == [([job], 1)] * 2
    assert sum(host.used_slots for host in found) == 6
    for host in found:
        assert host.free_slots == 4 - host.used_slots
        assert host.resources == [ResourceUse("mem_free", True, 8 * GIB, (8 - host.used_slots) * GIB)]


def test_queues_that_share_a_host_have_no_more_slots_than_its_limit(cluster):
    cluster.add_hosts(slots=4)
    cluster.configure(Queue("short.q", hostlist=("node1",)))
    cluster.change(HostSetting, "node1", complex_values={"slots": "5"})
    cluster.submit("-q short.q -t 1-3")
    assert slots(cluster) == (3, 2, 5)
    cluster.configure(Disabled("all.q@node1"))
    assert slots(cluster) == (3, 1, 5)
    host = hosts(cluster)["node1"]
    assert host.state == "open"
    assert [(queue.name, queue.used_slots, bool(queue.why_closed)) for queue in host.queues] == [
        ("all.q", 0, True),
        ("short.q", 3, False),
    ]


def test_a_login_node_is_not_called_closed(cluster):
    cluster.add_hosts()
    cluster.cut("node1")
    cluster.hosts["node1"].facts = replace(cluster.hosts["node1"].facts, is_login_node=True)
    cluster.link("node1")
    assert (hosts(cluster)["node1"].state, hosts(cluster)["node1"].free_slots) == ("login", 0)


def test_an_exclusive_job_leaves_no_slot_free(cluster):
    cluster.add_hosts(slots=4)
    job = cluster.submit("-l exclusive=true")
    assert (slots(cluster), hosts(cluster)["node1"].exclusive) == ((1, 0, 4), True)
    cluster.finish(job)
    cluster.submit()
    assert (slots(cluster), hosts(cluster)["node1"].exclusive) == ((1, 3, 4), False)


def test_an_advance_reservation_takes_its_slots_once_and_only_from_its_start(cluster):
    cluster.add_hosts(slots=4)
    reserve(cluster, "-d 600 -pe smp 3", after=60)
    cluster.submit("-ar 1")
    assert slots(cluster) == (0, 4, 4)
    cluster.advance(60)
    assert slots(cluster) == (1, 1, 4)


def test_hosts_that_take_no_jobs_say_why_and_have_none_free(cluster):
    cluster.add_hosts(4, slots=2)
    cluster.configure(Disabled("all.q@node2"))
    reserve(cluster, "-d 600 -maintenance -q all.q@node3")
    cluster.cut("node4")
    found = hosts(cluster).values()
    assert [(host.state, host.free_slots) for host in found] == [
        ("open", 2),
        ("closed", 0),
        ("maintenance", 0),
        ("down", 0),
    ]
    for host, words in zip(list(found)[1:], ("qmod -e", "window 1", "execd"), strict=True):
        assert words in host.why_closed


def test_a_licence_is_the_clusters_and_not_a_hosts(cluster):
    cluster.add_hosts(slots=4)
    cluster.configure(Resource("matlab", type=ValueType.INT, consumed=Consumed.PER_SLOT))
    cluster.change(HostSetting, complex_values={"matlab": "5"})
    cluster.submit("-l matlab=2")
    assert Survey(cluster.state, cluster.now).resources(GLOBAL) == [ResourceUse("matlab", False, 5, 3)]
    assert [resource.name for resource in hosts(cluster)["node1"].resources] == ["mem_free"]


def test_hosts_come_in_natural_order_and_routes_are_not_among_them():
    cluster = Routed()
    cluster.add_hosts(10)
    assert list(hosts(cluster)) == [f"node{number}" for number in range(2, 12)]
