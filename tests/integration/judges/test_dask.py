"""dask-jobqueue's SGECluster and HTCondorCluster, whose workers are jobs."""

import json

from support.live import wait_until


def scenario(site, name):
    # `timeout` also ends the client's own children, which would keep its output open.
    return json.loads(site.sh(f"timeout -k 5 100 python with_dask.py {name}"))


def test_workers_compute_and_end_with_their_cluster(site):
    found = scenario(site, "compute")
    assert found == {"jobs": [1, 2], "total": 328350, "error": "ZeroDivisionError"}
    wait_until(lambda: not site.states())
    assert [site.accounting(job)[0]["jobname"] for job in (1, 2)] == ["dask-worker"] * 2
    assert "Registered to" in site.read("logs/dask-worker.o1")


def test_the_work_of_a_deleted_worker_is_done_again(site):
    found = scenario(site, "lose_a_worker")
    assert {found["deleted"], found["computed_again_by"]} == {1, 2}


def test_closing_deletes_workers_that_still_wait(site):
    assert scenario(site, "withdraw")["queue"].count(" hqw ") == 2
    assert site.states() == []


def test_an_htcondor_cluster_scales_up_and_down_and_leaves_nothing(site):
    assert json.loads(site.sh("timeout -k 5 100 python with_dask_htcondor.py")) == {
        "queue": [f"{job}.0 htcondor--{job}.0-- 1 1024 1024" for job in (1, 2)],
        "total": 328350,
        "largest": 9801,
    }
    wait_until(lambda: not site.sh("condor_q -af ClusterId"))
    assert "Registered to" in site.read("logs/worker-1.0.err")
    assert "Job executing" in site.read("logs/worker-2.log")
