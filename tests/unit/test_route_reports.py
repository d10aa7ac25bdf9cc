import re

import pytest
from support.commands import answer, output
from support.routed import HTCONDOR, Routed

from gridherd.core.configuring import on_configure
from gridherd.core.hosts import on_health
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.hosts import Health
from gridherd.model.refusals import Refused
from gridherd.model.settings import Disabled, Route
from gridherd.model.spec import Identity

OWNER = Identity(0, "owner", 0, "owners")


@pytest.fixture
def site():
    """Of job 1, task 1 runs, 2 to 4 wait in the engine, 5 is held there, and the rest wait here."""
    site = Routed(HTCONDOR, max_in_flight=5)
    job = site.submit("-t 1-9")
    site.run()
    site.begin(job)
    for task in 2, 3, 4:
        site.stand(job, task, reason="Idle")
    site.stand(job, 5, reason="no input", held=True)
    return site


def rows(site, options=""):
    return [(row.split()[4], row[103:].strip()) for row in output(site, f"qstat {options}").splitlines()[2:]]


def test_tasks_in_the_engine_are_folded_with_those_that_wait_here(site):
    assert rows(site) == [("r", "1"), ("qw", "2-4:1,6-9:1"), ("hqw", "5")]
    assert rows(site, "-q pool -s p") == rows(site)[1:]
    assert (rows(site, "-s r"), rows(site, "-s hs")) == ([("r", "1")], [("hqw", "5")])
    assert len(rows(site, "-g d")) == 9
    assert "pool@worker9" in output(site, "qstat")
    assert output(site, "qstat -xml").count('state="pending"') == 2
    assert output(site, "qstat -xml -j 1").count("<JAT_start_time>") == 1


def test_details_have_the_engines_ids_and_reasons(site):
    details = output(site, "qstat -j 1")
    assert "htcondor 77_1 on worker9" in details and "77_2" in details and "no input" in details


def test_each_node_of_a_parallel_job_is_shown():
    site = Routed()
    site.begin(site.submit("-pe mpi 3"), hosts=(("n1", 2), ("n2", 1)))
    listing = output(site, "qstat -g t")
    assert re.findall(r"pool@(\w+) +(\w+)", listing)[0] == ("n1", "MASTER")
    assert re.findall(r"pool@n2 +(\w+)", listing) == ["SLAVE"]
    assert "slurm 77_1 on n1, n2" in output(site, "qstat -j 1")


def test_a_route_is_a_queue_that_says_why_it_takes_no_jobs(site):
    assert output(site, "qstat -f").splitlines()[2].split() == [
        "pool@pool",
        "BP",
        "0/1/5",
        "-NA-",
        "htcondor",
    ]
    assert output(site, "qconf -sql").split() == ["all.q", "pool"]
    assert ["slots", "5"] in [line.split() for line in output(site, "qconf -sq pool").splitlines()]
    assert "is a route" in answer(site, "qconf -dq pool", caller=OWNER).error
    assert "pool" not in output(site, "qhost -j -F") + output(site, "condor_status")
    on_health(site.state, "pool", Health("1", "the schedd is down"))
    assert output(site, "qstat -f").splitlines()[3] == "\tthe schedd is down"
    assert "<message>the schedd is down</message>" in output(site, "qstat -f -xml")
    assert output(site, "qselect -qs u") == "pool@pool\n"
    assert "pool" in output(site, "qstat -g c") + output(site, "qstat -F")


def test_a_task_that_waits_in_the_engine_cannot_be_suspended(site):
    assert "in pending/hold state" in output(site, "qmod -sj 1.2")
    assert not site.attempt(1, 2).wishes.suspended


@pytest.mark.parametrize(("cause", "code"), [(Cause.ENGINE_EVICTED, "22"), (Cause.ENGINE_CANCELLED, "100")])
def test_accounting_has_the_real_host_and_the_engines_kill(site, cause, code):
    site.end(1, 1, outcome=Outcome(cause))
    site.run()
    record = {line[:13].strip(): line[13:].split() for line in output(site, "qacct -j 1").splitlines()}
    shown = [record[name][0] for name in ("qname", "hostname", "failed", "exit_status", "engine_id")]
    assert shown == ["pool", "worker9", code, "1", "77_1"]


def test_a_route_with_tasks_in_its_engine_stays(site):
    with pytest.raises(Refused, match="still has tasks in htcondor"):
        on_configure(site.state, {(Route, "pool"): None}, site.now)


def test_a_route_that_is_removed_forgets_that_it_was_disabled():
    site = Routed()
    output(site, "qmod -d pool", caller=OWNER)
    assert output(site, "qselect -qs d") == "pool@pool\n"
    on_configure(site.state, {(Route, "pool"): None}, site.now)
    assert not site.state.settings.all(Disabled)


def test_a_proc_in_the_pool_is_idle_for_the_pools_reason():
    site = Routed(HTCONDOR)
    job = site.cluster_of()
    site.run()
    site.stand(job, reason="Idle")
    site.advance(100)
    assert "0+00:00:00 I" in output(site, "condor_q -nobatch")
    analysis = output(site, f"condor_q -better-analyze {job}")
    assert "queued in pool as 77_1" in analysis and "machines" not in analysis
