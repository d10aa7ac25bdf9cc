"""What a route promises whatever its engine."""

import shutil
import sys
from pathlib import Path

import pytest
from support.live import wait_until
from support.needs import lacking

from .pools import UNTIL_GO

ROOT = Path(__file__).parents[3]
CLIENTS = Path(sys.prefix) / "judges/bin"


def runs(site):
    return sorted(map(int, site.read("runs").split()))


def test_the_demo_pipeline_runs_unchanged(site):
    said = site.sh(f"sh {ROOT}/examples/primes/run.sh")
    assert "There are 2433654 primes up to 40 million." in said
    assert [(each["qname"], each["exit_status"]) for each in site.accounting(1)] == [(site.route, "0")] * 20


def test_the_job_cannot_tell(site):
    odd = "a b'c\"$(touch made)\n%j #SBATCH é"
    script = """#$ -S /bin/bash
        echo $JOB_ID $SGE_TASK_ID $NSLOTS $JOB_NAME $QUEUE ${BASH_VERSION:+bash} $(id -un)
        cut -d' ' -f2 $PE_HOSTFILE
        printf '%s|%s' "$1" "$ODD" > "$TMPDIR/odd"; cp "$TMPDIR/odd" .; echo $TMPDIR > scratch
        echo complaint >&2; qsub -terse -h -b y true > inner
        python3 -c 'import time
while time.process_time() < 0.2: pass'; exit 3"""
    site.write("job.sh", script)
    options = "-sync y -cwd -N probe -t 7 -pe smp 2 -v ODD -o 'out %j.$TASK_ID'"
    assert site.run(f'qsub {options} -v PATH job.sh "$ODD"', ODD=odd).returncode == 3
    assert site.read("out %j.7") == f"1 7 2 probe {site.route} bash alice\n2\n"
    assert (site.read("odd"), site.read("probe.e1.7"), site.read("inner")) == (
        f"{odd}|{odd}",
        "complaint\n",
        "2\n",
    )
    assert not Path(site.read("scratch").strip()).exists()
    (record,) = site.accounting(1)
    assert (record["exit_status"], record["failed"], record["slots"]) == ("3", "0", "2")
    assert record["hostname"] in ("node1", "node2") and float(record["cpu"].rstrip("s")) >= 0.15


def test_tmpdir_leaves_room_for_a_sockets_name(site):
    site.write("pool.py", "import multiprocessing\nmultiprocessing.Manager()\n")
    site.sh("qsub -sync y -cwd -b y python3 pool.py")


def test_a_snakemake_workflow_runs(site):
    if not CLIENTS.is_dir():
        lacking("the clients that `make test-judges` installs")
    shutil.copy(ROOT / "tests/integration/judges/programs/Snakefile", site.work)
    site.sh("mkdir numbers; echo 3 > numbers/3; echo 4 > numbers/4")
    submit = "--cluster-generic-submit-cmd 'qsub -terse -cwd -j y -N {rule} -pe smp {threads}'"
    options = f"--jobs 4 --seconds-between-status-checks 1 --executor cluster-generic {submit}"
    site.sh(f"{CLIENTS}/snakemake {options} total")
    assert (site.read("total"), site.read("slots")) == ("25\n", "2\n")
    site.wait_for_end(3)
    assert {site.accounting(job)[0]["qname"] for job in (1, 2, 3)} == {site.route}


def test_waiting_jobs_can_be_held_and_any_can_be_deleted(site):
    running = site.block()
    held, deleted = (site.submit(f"echo {number} >> runs") for number in (1, 2))
    wait_until(lambda: len(site.pool.live_jobs()) == 6)
    wait_until(lambda: [state for _, state, _ in site.states()] == ["r"] * 4 + ["qw"] * 2)
    site.sh(f"qhold {held}; qdel {deleted}")
    wait_until(lambda: len(site.pool.live_jobs()) == 4)
    site.sh(f"qdel {running}")
    assert [site.wait_for_end(job)["state"] for job in (running, deleted)] == ["deleted"] * 2
    wait_until(lambda: not site.pool.live_jobs())
    assert (site.states(), runs(site)) == ([(held, "hqw", "")], [])
    site.sh(f"qrls {held}")
    assert site.wait_for_end(held)["state"] == "succeeded"
    assert (runs(site), len(site.accounting(held))) == ([1], 1)


def test_a_time_limit_counts_from_the_real_start(site):
    site.block()
    job = site.submit("sleep 1; echo alive > log; sleep 600", "-l h_rt=3")
    wait_until(lambda: len(site.pool.live_jobs()) == 5)
    site.sh("sleep 3; touch go")
    assert site.wait_for_end(job)["state"] == "failed"
    (record,) = site.accounting(job)
    assert (site.read("log"), record["exit_status"].split()[0]) == ("alive\n", "137")
    assert record["failed"].startswith("37") and 3 <= float(record["ru_wallclock"].rstrip("s")) < 30


def test_an_outside_cancel_ends_running_and_waiting_tasks_for_good(site):
    job = site.submit(f"echo $SGE_TASK_ID >> runs; {UNTIL_GO}", "-t 1-6 -r y")
    wait_until(lambda: len(runs(site)) == 4)
    site.pool.cancel_all()
    assert site.wait_for_end(job)["state"] == "failed"
    assert len(runs(site)) == 4
    assert all(not record["failed"].startswith("0") for record in site.accounting(job))


@pytest.mark.timeout(180)
def test_each_task_runs_once_though_gridherd_and_the_controller_are_killed(site):
    script = "echo $SGE_TASK_ID >> runs; until [ -e go.$(( (SGE_TASK_ID + 3) / 4 )) ]; do sleep 0.2; done"
    job = site.submit(script, "-t 1-12 -tc 6 -r y")
    wait_until(lambda: len(runs(site)) == 4)

    site.kill_daemons()
    site.sh("touch go.1")
    wait_until(lambda: len(runs(site)) == 6)
    site.up()
    wait_until(lambda: len(runs(site)) == 8)

    site.pool.kill_controller()
    try:
        site.kill_daemons(site.route)
        wait_until(lambda: (route := site.client.status()["routes"][0])["checked"] and route["why_closed"])
        assert site.client.status()["routes"][0]["why_closed"] in site.sh("qstat -f -explain aAcE")
        assert len(site.accounting(job)) == 4
        site.sh("touch go.2 go.3")
    finally:
        site.pool.start_controller()
    assert site.wait_for_end(job)["state"] == "succeeded"
    assert runs(site) == list(range(1, 13)) and len(site.accounting(job)) == 12


def test_a_sandbox_runs_its_jobs_in_the_engine_and_leaves_none_there(site):
    site.write("run.sh", "qsub -cwd -b y sleep 600; qsub -cwd -sync y -b y true; qstat -f")
    assert f"{site.route}@{site.route}" in site.sh(
        f"gridherd sandbox --on {site.pool.engine} -- sh -e run.sh"
    )
    wait_until(lambda: not site.pool.live_jobs())
