"""What only a real engine can show of the wrapper."""

from support.live import wait_until


def test_a_job_on_another_machine_submits_through_the_listener(slurm):
    slurm.sh("gridherd down; gridherd up --listen 0.0.0.0:0")
    wait_until(lambda: "jobs of route slurm" in slurm.sh("gridherd token list"))
    # With the socket out of sight, as it is on a real worker.
    slurm.write(
        "job.sh", "echo $GRIDHERD_TOKEN > token; GRIDHERD_HOME=/none qsub -terse -h -V -b y true > inner"
    )
    slurm.sh("qsub -sync y -cwd job.sh")
    assert slurm.read("inner") == "2\n"
    token = slurm.read("token").strip()
    assert token and token not in slurm.sh("gridherd route explain 1; qstat -j 2; scontrol show job")


def test_notify_warns_with_usr2_alone(site):
    script = "trap 'echo TERM >> got' TERM; trap 'echo USR2 >> got; exit' USR2; touch ready; sleep 60 & wait"
    job = site.submit(script, "-notify")
    wait_until((site.work / "ready").exists)
    site.sh(f"qdel {job}")
    wait_until(lambda: not site.sh("qstat"))
    assert site.read("got") == "USR2\n"


def test_suspension_reaches_the_script(slurm):
    job = slurm.submit("echo $$ > pid; exec sleep 60")
    pid = int(wait_until(lambda: slurm.read("pid")))
    wait_until(lambda: " r " in slurm.sh("qstat"))
    for option, state in ("-sj", "T (stopped)"), ("-usj", "S (sleeping)"):
        slurm.sh(f"qmod {option} {job}")
        wait_until(lambda state=state: state in slurm.sh(f"cat /proc/{pid}/status"))


def test_htcondors_procs_run_on_slurm(slurm):
    slurm.write("text", '#!/bin/sh\necho "$1" "$A" $(grep ^ProcId "$_CONDOR_JOB_AD") $(cat)\n')
    slurm.write("in", "input")
    lines = (
        "executable = job.sh",
        "arguments = \"'p $(Process)'\"",
        'environment = "A=$(Cluster)"',
        "input = in",
    )
    slurm.write("job.sub", "\n".join([*lines, "output = out.$(Process)", "queue 2", ""]))
    slurm.sh("install text job.sh; echo old > out.0; condor_submit job.sub")
    wait_until(lambda: not slurm.sh("condor_q -af ProcId"))
    assert [slurm.read(f"out.{n}") for n in (0, 1)] == [f"p {n} 1 ProcId = {n} input\n" for n in (0, 1)]
