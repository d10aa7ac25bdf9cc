"""Parsl's GridEngineProvider and CondorProvider, whose blocks of workers are jobs."""

import json

from support.live import wait_until


def scenario(site, name):
    # `timeout` also ends the client's own children, which would keep its output open.
    return json.loads(site.sh(f"timeout -k 5 100 python with_parsl.py {name}"))


def test_apps_run_in_a_block_that_ends_with_the_workflow(site):
    assert scenario(site, "compute") == {"total": 2470, "jobs": ["1"], "exit_code": 3}
    assert site.wait_for_end(1)["state"] == "deleted"


def test_the_provider_reads_each_state_and_cancels(site):
    assert scenario(site, "follow_blocks") == {
        "before": ["PENDING", "RUNNING", "FAILED", "COMPLETED"],
        "cancelled": [True] * 3,
        "after": ["COMPLETED"] * 4,
    }
    assert site.read("short") == "4\n"
    wait_until(lambda: not site.states())


def test_apps_run_in_an_htcondor_block_that_ends_with_the_workflow(site):
    assert scenario(site, "compute_on_htcondor") == {"total": 2470, "jobs": ["1.0"], "exit_code": 3}
    wait_until(lambda: not site.sh("condor_q -af ClusterId"))


def test_the_htcondor_provider_reads_each_state_and_cancels(site):
    assert scenario(site, "follow_htcondor_blocks") == {
        "before": ["PENDING", "RUNNING", "FAILED", "COMPLETED"],
        "cancelled": [True] * 4,
    }
    assert site.sh("condor_q -af ClusterId") == ""
    assert "short block" in site.sh("cat parsl.*.stdout")
