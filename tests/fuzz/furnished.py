"""A cluster without processes that has something of everything, for input to name."""

from contextlib import contextmanager

from support.model import Cluster

from gridherd.dialects.gridengine.environment import Site
from gridherd.dialects.gridengine.launch import make_order
from gridherd.dialects.htcondor.launch import ProcLaunch
from gridherd.model import settings
from gridherd.wire.home import Home

# A new cluster costs as much as a hundred inputs, and an old one has a long history.
INPUTS_PER_CLUSTER = 500
_spare = []


@contextmanager
def cluster_on_loan():
    """The borrower leaves the settings and the queue as they were. After a fault the cluster is dropped."""
    cluster, uses = _spare.pop() if _spare else (_furnished(), 0)
    yield cluster
    if uses < INPUTS_PER_CLUSTER:
        _spare.append((cluster, uses + 1))


def _furnished():
    cluster = Cluster()
    cluster.add_hosts(2, slots=4)
    cluster.configure(
        settings.AccessList("staff", entries=("alice",)),
        settings.CheckpointEnvironment("saver"),
        settings.HostGroup("@big", hostlist=("node2",)),
        settings.ParallelEnvironment("ring", slots=8, override_allocation_rule=settings.RuleOverride.ALLOWED),
        settings.Project("astro"),
        settings.Queue("low.q", hostlist=("@big",)),
        settings.Resource("licence", shortcut="lic", consumed=settings.Consumed.PER_SLOT),
        settings.User("alice"),
    )
    cluster.change(settings.HostSetting, complex_values={"licence": "3"})
    cluster.change_queue(pe_list=("ring",), ckpt_list=("saver",))
    return cluster


def start_and_delete(cluster, id):
    """Take an accepted job as far as the orders for its shepherds, which nothing carries out."""
    cluster.run()
    if not (job := cluster.state.queued(id)):
        return
    cluster.why(id)
    for attempt in job.running.values():
        facts = cluster.hosts[attempt.grant.shares[0].host].facts
        site = Site(Home("/cluster"), facts.name, "lx-amd64", "/tmp", "/home/alice", "/bin/sh")
        if not attempt.proc:
            make_order(job.submission, attempt, site, 1, None)
            continue
        try:
            launch = ProcLaunch(job.submission, attempt, site, facts)
        except ValueError:
            continue
        launch.order(1, None)
    cluster.delete(id)
