"""Setting routes up, with an engine that is missing."""

from support.live import is_alive, kill, wait_until

ABSENT = '[route.pool]\nengine = "slurm"\nbin = "/nonexistent"\n'


def route_pid(live):
    return live.client.status()["routes"][0]["pid"]


def test_a_route_is_kept_running_from_its_setting_until_its_removal(live):
    code, _, warning = live.outcome("gridherd config apply -", ABSENT, SLURM_CONF="/site/slurm.conf")
    assert code == 0 and "route pool takes no jobs" in warning and "/nonexistent" in warning
    job = live.submit("true", "-q pool -t 1-30 -l h_rt=600")
    for report in "qstat -f", "gridherd status", f"gridherd why {job}":
        assert "/nonexistent" in live.sh(report)
    explained = live.sh(f"gridherd route explain {job}")
    assert "for tasks 1-10:1 (20 more wait)" in explained and "$ sbatch " in explained

    kill(first := route_pid(live))
    second = wait_until(lambda: (pid := route_pid(live)) != first and pid)
    assert "route pool" in live.sh("gridherd down") and not is_alive(second)

    # Slurm's configuration would keep a cluster without routes from starting unasked.
    live.sh(f"qdel {job}", CONDOR_CONFIG="/other")
    third = wait_until(lambda: route_pid(live))
    with open(f"/proc/{third}/environ") as environment:
        assert "SLURM_CONF=/site/slurm.conf" in environment.read().split("\0")
    live.sh("gridherd config apply -", "route.pool.remove = true")
    wait_until(lambda: not is_alive(third))


def test_up_on_an_engine_keeps_jobs_off_this_machine_until_up_on_local(live):
    live.sh("gridherd config apply -", ABSENT)
    code, _, error = live.outcome("gridherd up --on slurm")
    assert code == 1 and "/nonexistent" in error
    live.sh("gridherd down")
    live.up()
    live.write("local.sub", "universe = local\nexecutable = /bin/true\nqueue\n")
    live.sh("condor_submit local.sub")
    assert live.wait_for_end(1)["state"] == "succeeded"
    assert "-l hostname" in live.outcome("qsub -l h=node1 -b y true")[2]
    job = live.submit("true")
    assert live.states() == [(job, "qw", "")]
    live.sh("gridherd up --on local")
    assert live.wait_for_end(job)["state"] == "succeeded"


def test_a_route_whose_process_cannot_start_says_why(live):
    (store := live.work.parent / "cluster/routes/pool/route.db").parent.mkdir(parents=True)
    store.write_text("no database " * 20)
    assert "cannot start" in live.outcome("gridherd config apply -", ABSENT)[2]
    assert "not a database" in live.sh("qstat -f")
