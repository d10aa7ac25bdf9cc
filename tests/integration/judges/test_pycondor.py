"""pycondor, which writes submit files and DAGs."""


def test_a_job_runs_once_for_each_argument(site):
    assert "2 job(s) submitted to cluster 1." in site.sh("python with_pycondor.py job")
    site.sh("condor_wait log/sweep_small.log && condor_wait log/sweep_large.log")
    assert site.sh("cat output/sweep_small.output output/sweep_large.output") == "--size 1\n--size 9\n"


def test_a_dag_keeps_its_order_retries_and_runs_a_subdag(site):
    site.write("step.sh", '#!/bin/sh\necho "$1" >> order\n[ "$(wc -l < order)" != 2 ]\n')
    assert "submitted to cluster 1." in site.sh("chmod +x step.sh; python with_pycondor.py dag")
    assert site.wait_for_end(1)["state"] == "succeeded"
    assert site.read("order").split() == ["first", "flaky", "flaky", "last"]
