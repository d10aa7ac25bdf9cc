"""Snakemake, with its generic executor and with its Grid Engine plugin."""

import signal

import pytest
from support.live import is_alive, wait_until

# The plugin sleeps for 30 s before it first polls, and doubts a job for 20 s after submitting it.
pytestmark = pytest.mark.timeout(300)

SNAKEMAKE = "snakemake --jobs 4 --seconds-between-status-checks 1"
GENERIC = (
    f"{SNAKEMAKE} --executor cluster-generic --cluster-generic-cancel-cmd qdel"
    " --cluster-generic-submit-cmd 'qsub -terse -cwd -j y -N {rule} -pe smp {threads}'"
)
PLUGIN = f"{SNAKEMAKE} --executor sge --sge-init-seconds-before-status-checks 1"
each_executor = pytest.mark.parametrize("snakemake", [PLUGIN, GENERIC], ids=["plugin", "generic"])


@each_executor
def test_a_workflow_runs_as_jobs(site, snakemake):
    site.sh("mkdir numbers; echo 3 > numbers/3; echo 4 > numbers/4")
    site.sh(f"{snakemake} total")
    assert (site.read("total"), site.read("slots")) == ("25\n", "2\n")
    job = site.read("squares/3").split()[1]
    site.wait_for_end(int(job))
    assert {record["exit_status"] for record in site.accounting(job)} == {"0"}


@each_executor
def test_a_failed_job_fails_the_workflow(site, snakemake):
    done = site.run(f"{snakemake} broken")
    assert done.returncode == 1 and "Error in rule broken" in done.stderr, done
    assert site.wait_for_end(1)["state"] == "failed"


@each_executor
def test_an_interrupt_deletes_the_running_job(site, snakemake):
    # A shell leaves SIGINT ignored for what it runs in the background, and so for these tests.
    leader = site.spawn(f"exec env --default-signal=INT {snakemake} endless")
    pid = int(site.wait_for_line("pid"))
    leader.send_signal(signal.SIGINT)
    assert site.wait_for_end(1)["state"] == "deleted"
    wait_until(lambda: not is_alive(pid))


def test_the_plugin_submits_a_whole_workflow_with_its_dependencies(site):
    site.sh("qmod -d all.q")
    site.sh(f"{PLUGIN} --immediate-submit --notemp total")
    assert [state for _, state, _ in site.states()] == ["qw", "hqw", "hqw"]
    assert "ja_ad_predecessor_list" in site.sh("qstat -j 2")
    site.sh("qmod -e all.q")
    assert site.wait_for_end(3)["state"] == "succeeded"
    assert site.read("total") == "25\n"
