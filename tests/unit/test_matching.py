import pytest
from support.model import ALICE, BOB, GIB, START, FakeHost

from gridherd.core.condor import queue_control
from gridherd.model.hosts import HostFacts
from gridherd.model.reasons import Blocked, Busy, Unmatched
from gridherd.model.refusals import Refused
from gridherd.model.settings import (
    GLOBAL,
    ClusterSetting,
    Consumed,
    HostSetting,
    MachineAd,
    Resource,
    SchedulerSetting,
)


def test_why_names_each_failing_clause_and_counts_its_hosts(cluster):
    cluster.add_hosts(3)
    cluster.configure(MachineAd("node1", attributes={"Colour": '"red"'}))
    job = cluster.queue(Requirements='Colour == "red" && Machine != "node1" && OpSys == "LINUX"')
    assert cluster.why(job) == [Unmatched('Colour == "red"', 2, 3), Unmatched('Machine != "node1"', 1, 3)]
    cluster.configure(MachineAd(GLOBAL, attributes={"colour": '"red"'}))
    assert cluster.layout(job) == {"node2": 1}


def test_the_highest_ranked_host_is_taken_first(cluster):
    cluster.add_hosts(3)
    cluster.configure(
        *(MachineAd(f"node{n}", attributes={"Speed": speed}) for n, speed in ((2, "1.5"), (3, "9")))
    )
    job = cluster.queue(3, Rank="Speed * Weight", Weight=2)
    assert [cluster.attempt(job, task).host for task in (1, 2, 3)] == ["node3", "node2", "node1"]


def test_hosts_are_told_apart_by_what_only_some_of_them_lead_the_expression_to_read(cluster):
    cluster.add_hosts(3)
    cluster.configure(
        MachineAd("node2", attributes={"New": "true", "Fast": "false"}),
        MachineAd("node3", attributes={"New": "true", "Fast": "true"}),
    )
    assert cluster.layout(cluster.queue(Requirements="New =?= true ? Fast : false")) == {"node3": 1}


def test_a_reservation_is_made_on_a_host_that_meets_the_requirements(cluster):
    cluster.add_hosts(2, slots=2)
    cluster.change(SchedulerSetting, reserve_after="0")
    cluster.submit("-l h_rt=100,h=node1")
    cluster.submit("-l h_rt=500,h=node2")
    wide = cluster.queue(RequestCpus=2, Requirements='Machine == "node2"')
    assert cluster.reserved() == {wide: 500}
    assert Unmatched('Machine == "node2"', 1, 2) in cluster.why(wide)


def test_procs_with_their_own_requests_pass_one_that_cannot_start(cluster):
    cluster.add_hosts(slots=4)
    job = cluster.queue(4, RequestMemory=[99999, 4096, 8192, 4096])
    assert cluster.running(job) == [2, 4]
    cluster.finish(job)
    assert cluster.running(job) == [3]
    queue_control.on_edit(
        cluster.state,
        cluster.state.jobs[job],
        cluster.state.jobs[job].waiting,
        {"RequestMemory": "1"},
        ALICE,
        START,
    )
    cluster.finish(job)
    assert cluster.running(job) == [1]


def test_priority_orders_an_owners_procs_but_does_not_pass_other_owners(cluster):
    cluster.change(SchedulerSetting, policy="fifo")
    others = cluster.queue(owner=BOB, RequestMemory=5)
    job = cluster.queue(3, JobPrio=[0, 7, 3])
    cluster.add_hosts()
    assert cluster.running() == [others]
    cluster.finish(others)
    for task in 2, 3, 1:
        assert cluster.running(job) == [task]
        cluster.finish(job)


def test_concurrency_limits_and_custom_requests_are_consumables(cluster):
    cluster.add_hosts(slots=8)
    cluster.configure(Resource("DB", shortcut="DB", consumed=Consumed.PER_SLOT))
    cluster.change(HostSetting, complex_values={"DB": "5"})
    job = cluster.queue(3, ConcurrencyLimits='"db:2,unknown"', RequestCpus=2)
    assert cluster.running(job) == [1, 2] and Busy("DB", 2, 1, "in the cluster") in cluster.why(job)
    assert cluster.running(cluster.queue(2, Requestdb=1, Requirements="TARGET.db >= Requestdb")) == [1]


def test_each_node_of_a_parallel_job_is_whole_and_has_its_own_gpu(cluster):
    for name, slots in ("node1", 7), ("node2", 4):
        cluster.hosts[name] = FakeHost(HostFacts(name, slots, 8 * GIB, "lx-amd64", gpus=("0", "1")))
        cluster.link(name)
    job = cluster.queue(JobUniverse=11, MinHosts=3, RequestCpus=3, RequestGPUs=1, RequestMemory=1024)
    assert cluster.layout(job) == {"node1": 6, "node2": 3}
    nodes = cluster.state.jobs[job].parts.values()
    assert [(node.id.part, node.host, node.grant.shares[0].devices) for node in nodes] == [
        (1, "node1", {"gpu": ("1",)}),
        (2, "node2", {"gpu": ("0",)}),
    ]
    assert {node.grant.limits.memory for node in nodes} == {GIB}
    cluster.finish(job)
    assert not cluster.running() and cluster.values(job, "JobStatus") == (4,)


def test_the_mpi_script_starts_in_place_of_the_nodes(cluster):
    cluster.add_hosts(2)
    with pytest.raises(Refused, match="mpi_script"):
        cluster.queue(JobUniverse=11, MinHosts=2, WantMpiScript="true")
    cluster.change(ClusterSetting, mpi_script="mpirun")
    job = cluster.queue(JobUniverse=11, MinHosts=2, WantMpiScript="true")
    assert cluster.attempt(job).grant.parallel.mpi_script == "mpirun" and not cluster.state.jobs[job].parts


def test_a_local_job_takes_no_slot_and_waits_only_for_its_own_host(cluster):
    job = cluster.queue(JobUniverse=12)
    assert "node1, where it was submitted" in str(cluster.why(job)[0])
    cluster.add_hosts(2)
    assert cluster.running(cluster.queue(2)) == [1, 2] and cluster.layout(job) == {"node1": 0}


def test_a_requirement_on_the_time_is_met_on_the_second(cluster):
    cluster.add_hosts(2)
    timed, deferred = (
        cluster.queue(Requirements="time() - QDate >= 500"),
        cluster.queue(DeferralTime="time() + 90"),
    )
    assert cluster.why(timed) == [Blocked("time() - QDate >= 500 is not true")]
    assert cluster.next_alarm == START + 90
    cluster.advance(90)
    assert cluster.running() == [deferred]
    cluster.advance(410)
    assert cluster.running() == [timed, deferred]


def test_match_time_macros_are_expanded_for_the_host_or_hold_the_proc(cluster):
    cluster.add_hosts()
    job = cluster.queue(2, Args=['"$$(NoSuch)"', '"$$(OpSys) $$([ProcId + 40])"'])
    assert cluster.values(job, "JobStatus HoldReason") == (5, "Cannot expand $$ expression (NoSuch).")
    assert cluster.attempt(job, 2).proc.edits["args"] == ("Args", '"LINUX 41"')


def test_qalter_places_a_cluster_but_cannot_change_what_it_runs(cluster):
    job = cluster.queue()
    cluster.alter(job, "-l h=node2")
    with pytest.raises(Refused, match="condor_qedit"):
        cluster.alter(job, "-o elsewhere")
    cluster.add_hosts(2)
    assert cluster.layout(job) == {"node2": 1}


def test_a_qsub_job_has_an_ad(cluster):
    cluster.add_hosts(slots=2)
    job = cluster.submit("-N sweep -t 1-3 -pe smp 2 -l h_vmem=1G")
    assert cluster.values(job, "JobStatus JobBatchName RequestCpus RequestMemory") == (2, "sweep", 2, 2048)
    assert cluster.values(job, "JobStatus ProcId SgeTaskId", 2) == (1, 2, 3)
