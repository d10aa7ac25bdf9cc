"""Toil's `grid_engine` batch system."""

import json

import pytest
from support.live import is_alive, wait_until

pytestmark = pytest.mark.timeout(300)

TOIL = (
    "env TOIL_HISTORY=False TOIL_GRIDENGINE_PE=smp python with_toil.py ./store --batchSystem grid_engine"
    " --publishWorkflowMetrics no --retryCount 0 --defaultMemory 1Gi --defaultDisk 1Mi"
    " --coordinationDir $TMPDIR"
)


def test_a_workflow_runs_as_jobs(site):
    found = json.loads(site.sh(f"{TOIL} --scenario compute --setEnv 'GREETING=good day'"))
    assert found == {"total": 25, "jobs": ["2", "3"], "slots": "2", "greeting": "good day"}


def test_the_leader_reads_a_crashed_jobs_exit_status(site):
    done = site.run(f"{TOIL} --scenario crash 2>&1")
    assert done.returncode == 1 and "Job failed with exit value 7" in done.stdout, done


def test_killing_the_workflow_deletes_its_job(site):
    site.spawn(f"exec {TOIL} --scenario endless")
    pid = int(site.wait_for_line("pid"))
    site.sh("TOIL_HISTORY=False toil kill ./store")
    assert site.wait_for_end(1)["state"] == "deleted"
    wait_until(lambda: not is_alive(pid))
