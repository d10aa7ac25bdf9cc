"""What `up --on` leaves to the machine that gridherd runs on."""

from support.live import wait_until
from support.manual import README, blocks, follow


def test_a_dags_manager_runs_here_and_its_nodes_in_the_engine(site):
    site.write("node.sub", "executable = /bin/echo\narguments = $(JOB)\noutput = $(JOB).out\nqueue\n")
    site.write("two.dag", "JOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\nSCRIPT POST B /bin/touch post\n")
    site.sh("condor_submit_dag two.dag")
    assert site.wait_for_end(1)["state"] == "succeeded"
    assert (site.read("A.out"), site.read("B.out"), (site.work / "post").exists()) == ("A\n", "B\n", True)
    assert [site.accounting(job)[0]["qname"] for job in (1, 2, 3)] == ["all.q", site.route, site.route]


def test_up_on_an_engine_that_is_down_says_so_and_jobs_wait_for_it(site):
    site.sh("gridherd down")
    site.pool.kill_controller()
    try:
        code, _, error = site.outcome(f"gridherd up --on {site.pool.engine}")
        assert code == 1 and f"route {site.route} takes no jobs" in error
        job = site.submit("echo ran")
        assert "takes no jobs" in site.sh(f"gridherd why {job}")
    finally:
        site.pool.start_controller()
    assert site.wait_for_end(job)["state"] == "succeeded"
    wait_until(lambda: site.sh(f"gridherd logs {job}") == "ran\n")


def test_a_job_that_runs_here_when_the_route_is_made_the_default_still_ends(slurm):
    slurm.sh("gridherd up --on local")
    local = slurm.submit("touch began; until [ -e go ]; do sleep 0.1; done")
    wait_until((slurm.work / "began").exists)
    slurm.sh("gridherd up --on slurm")
    routed = slurm.submit("touch go")
    assert [slurm.wait_for_end(job)["state"] for job in (local, routed)] == ["succeeded"] * 2
    assert [slurm.accounting(job)[0]["qname"] for job in (local, routed)] == ["all.q", "slurm"]
    assert "-l arch" in slurm.outcome("qsub -l arch=lx-amd64 -b y true")[2]


def test_the_readmes_commands_run_a_job_on_the_pool(slurm):
    follow(blocks(README)[1], slurm.sh)
    assert slurm.accounting(1)[0]["engine"] == "slurm"
