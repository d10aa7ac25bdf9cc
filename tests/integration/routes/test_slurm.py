"""What only Slurm can do to a route."""

import pytest
from support.live import wait_until

from .pools import UNTIL_GO


def with_sbatch(slurm, script):
    """Put a script in the place of sbatch."""
    slurm.sh(
        "mkdir bin; ln -s /usr/bin/{squeue,scontrol,scancel} bin; cat > bin/sbatch; chmod +x bin/sbatch",
        f"#!/bin/sh\n{script}\n",
    )
    slurm.configure(bin=str(slurm.work / "bin"))


def test_a_parallel_job_gets_two_nodes(slurm):
    said = slurm.output_of(
        "echo $NSLOTS $NHOSTS; cut -d' ' -f1,2 $PE_HOSTFILE; srun hostname | sort", "-pe mpi 4"
    )
    assert said.splitlines() == ["4 2", "node1 2", "node2 2", "node1", "node1", "node2", "node2"]


def test_requests_become_slurms_own_and_explain_shows_them(slurm):
    slurm.write("licence.toml", '[complex.matlab]\ntype = "INT"\nconsumable = "JOB"\n')
    slurm.sh("gridherd config apply licence.toml")
    directives = ["--comment 'two words'", "-t 500", "--mem=1"]
    slurm.configure(
        partition="main", account="lab", directives=directives, resources={"matlab": "license/matlab"}
    )
    fields = "TimeLimit MinMemory Licenses Account Comment Requeue OverSubscribe tres-per-node"
    script = f"squeue -h -j $SLURM_JOB_ID -O '{','.join(field + ':|' for field in fields.split())}'"
    said = slurm.output_of(script, "-l h_rt=61,mem_free=100M,gpu=1,exclusive=true,matlab=2")
    assert said.split("|")[:-1] == ["2:00", "100M", "matlab:2", "lab", "two words", "0", "NO", "gres:gpu:1"]
    assert "--time=2 --mem-per-cpu=100M --gres=gpu:1 --exclusive" in slurm.sh("gridherd route explain 1")


def test_a_waiting_job_shows_slurms_reason_and_id(slurm):
    slurm.configure(directives=["--begin=now+1hour"])
    job = slurm.submit("true")
    (engine_id,) = wait_until(slurm.pool.live_jobs)
    why = wait_until(lambda: "BeginTime" in (said := slurm.sh(f"gridherd why {job}")) and said)
    assert engine_id in why and slurm.states() == [(job, "qw", "")]

    slurm.sh(f"scontrol hold {engine_id}; scontrol update job={engine_id} StartTime=now")
    wait_until(lambda: slurm.states() == [(job, "hqw", "")])
    slurm.sh(f"qrls {job}")
    assert slurm.wait_for_end(job)["state"] == "succeeded"


def test_a_lasting_refusal_is_told_in_slurms_words(slurm):
    slurm.configure(partition="absent")
    job = slurm.submit("true")
    wait_until(lambda: "Invalid partition name" in slurm.run(f"gridherd why {job}; qacct -j {job}").stdout)


def test_an_array_goes_as_arrays_that_slurm_allows(slurm):
    slurm.sh("qsub -sync y -cwd -t 1-20 -j y -o ids", "echo $SGE_TASK_ID $SLURM_ARRAY_JOB_ID")
    tasks, arrays = zip(*map(str.split, slurm.read("ids").splitlines()), strict=True)
    assert sorted(map(int, tasks)) == list(range(1, 21)) and len(set(arrays)) == 2


def test_an_array_that_passes_a_submit_limit_goes_in_parts(slurm):
    refusal = """
        echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2
        echo 'sbatch: error: Batch job submission failed: Job violates accounting/QOS policy' >&2"""
    with_sbatch(slurm, f'case "$*" in *--array=0-[3-9]*) {refusal}; exit 1;; esac; exec /usr/bin/sbatch "$@"')
    slurm.sh("qsub -sync y -cwd -t 1-6 -j y -o runs", "echo $SGE_TASK_ID")
    assert sorted(slurm.read("runs").split()) == list("123456")


@pytest.mark.parametrize(
    "mishap",
    [
        "echo 'Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1",
        "kill -KILL $PPID",
    ],
    ids=["timeout", "route killed"],
)
def test_a_job_whose_id_was_lost_is_found_though_it_has_finished(slurm, mishap):
    finished = 'while [ "$(/usr/bin/squeue -h)" ]; do sleep 0.1; done'
    with_sbatch(slurm, f'/usr/bin/sbatch "$@" >> {slurm.work}/sent; {finished}; {mishap}')
    assert slurm.run("qsub -sync y -cwd -t 1-2 -j y -o runs", "echo $SGE_TASK_ID; exit 4").returncode == 4
    assert sorted(slurm.read("runs").split()) == ["1", "2"] and len(slurm.read("sent").split()) == 1


def test_after_a_node_failure_only_gridherd_runs_a_job_again(slurm):
    script = f"echo $JOB_ID $RESTARTED $SLURM_JOB_ID >> runs; [ $RESTARTED != 0 ] || {UNTIL_GO}"
    jobs = [slurm.submit(script, f"-r {rerun}") for rerun in "yn"]
    wait_until(lambda: [state for _, state, _ in slurm.states()] == ["r", "r"])
    try:
        slurm.pool.as_admin("scontrol update nodename=node[1-2] state=down reason=test")
    finally:
        # A node that registers again, as this makes it, is back in service.
        slurm.pool.as_admin("scontrol reconfigure")
    assert [slurm.wait_for_end(job)["state"] for job in jobs] == ["succeeded", "failed"]
    runs = sorted(map(str.split, slurm.read("runs").splitlines()))
    assert [run[:2] for run in runs] == [["1", "0"], ["1", "1"], ["2", "0"]]
    assert len({run[2] for run in runs}) == 3
    assert "NODE_FAIL" in slurm.sh(f"gridherd why {jobs[1]}")


def test_waiting_jobs_that_the_controller_has_lost_go_again(slurm):
    slurm.pool.as_admin("scontrol update partition=main state=down")
    try:
        job = slurm.submit("echo $SGE_TASK_ID $RESTARTED >> runs", "-t 1-2")
        wait_until(slurm.pool.live_jobs)
    finally:
        slurm.pool.kill_controller()
        # The nodes would refuse the steps of a later job that had an earlier one's id.
        slurm.pool.as_admin("echo FirstJobId=10000 >> $SLURM_CONF")
        # With no state, which also opens the partition.
        slurm.pool.start_controller("-c")
    assert slurm.wait_for_end(job)["state"] == "succeeded"
    assert sorted(slurm.read("runs").splitlines()) == ["1 0", "2 0"]


def test_a_job_can_be_suspended_and_resumed(slurm):
    job = slurm.submit(f"srun sh -c 'echo $$ > step; {UNTIL_GO}' & echo $$ > pid; wait $!")
    state = f"ps -o state= -p {slurm.wait_for_line('pid')},{slurm.wait_for_line('step')}"
    slurm.wait_for_state(job, "running")
    slurm.sh(f"qmod -sj {job}")
    wait_until(lambda: slurm.sh(state) == "T\nT\n")
    slurm.sh(f"qmod -usj {job}; touch go")
    assert slurm.wait_for_end(job)["state"] == "succeeded"
