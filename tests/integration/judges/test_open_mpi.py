"""Open MPI's mpirun, which starts its daemons on the job's hosts with `qrsh -inherit`."""

from pathlib import Path

import psutil
import pytest
from support.live import is_alive, wait_until

# These hosts share one machine: their names do not resolve, and their shared memory would clash.
ONE_MACHINE = (
    "--mca if_base_do_not_resolve 1 --mca btl self,tcp --mca btl_tcp_if_include lo"
    " --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 --bind-to none"
)


@pytest.fixture
def mpirun(site, need):
    need("mpicc", "mpirun")
    site.sh("mpicc -o ranks ranks.c")
    site.sh(
        "mkdir decoys; for name in ssh rsh; do echo 'touch ~/used' > decoys/$name; done; chmod +x decoys/*"
    )

    def submit(mode):
        command = f"mpirun --allow-run-as-root {ONE_MACHINE} ./ranks {mode}"
        return site.submit(f"PATH=$PWD/decoys:$PATH; {command}", "-pe mpi 4 -o out -e err")

    yield submit
    assert not (site.user_home / "used").exists(), "mpirun ran ssh or rsh"


def rank_pids(site):
    return [int(site.wait_for_line(f"rank.{rank}")) for rank in range(4)]


def test_ranks_on_two_hosts_compute_together(site, mpirun):
    assert site.wait_for_end(mpirun("sum"))["state"] == "succeeded", site.read("err")
    assert sorted(site.read("out").splitlines()) == [f"rank {n} of 4 has 332833500" for n in range(4)]


def test_a_rank_that_aborts_fails_the_job_and_ends_the_others(site, mpirun):
    assert site.wait_for_end(mpirun("abort"))["exit_code"] == 7, site.read("err")
    wait_until(lambda: not any(map(is_alive, rank_pids(site))))


def test_ranks_are_started_by_qrsh_and_killed_by_qdel(site, mpirun):
    job = mpirun("hang")
    ranks = [psutil.Process(pid) for pid in rank_pids(site)]
    daemons = [rank.parent() for rank in ranks]
    assert [daemon.name() for daemon in daemons] == ["orted"] * 4
    assert [daemon.environ()["HOSTNAME"] for daemon in daemons] == ["node1", "node1", "node2", "node2"]

    (launcher,) = (
        process
        for process in psutil.process_iter(["name", "cwd"])
        if process.info == {"name": "mpirun", "cwd": str(site.work)}
    )
    calls = [" ".join(child.cmdline()) for child in launcher.children()]
    assert len(calls) == 2 and all(" -inherit " in call for call in calls), calls

    # Stopped, they cannot end of their own accord when they lose mpirun.
    for process in *ranks, *daemons:
        process.suspend()
    site.sh(f"qdel {job}")
    assert site.wait_for_end(job)["state"] == "deleted"
    wait_until(lambda: not any(is_alive(process.pid) for process in (*ranks, *daemons)))


def test_mpirun_is_the_script_of_a_parallel_universe_job(site, mpirun):
    site.write("mpi", f'#!/bin/sh\nexec mpirun --allow-run-as-root {ONE_MACHINE} "$@"\n')
    site.write("mpi.toml", f'[cluster]\nmpi_script = "{site.work}/mpi"\n')
    site.sh("chmod +x mpi; gridherd config apply mpi.toml")
    lines = "universe = parallel\nmachine_count = 4\n+WantMpiScript = true\nexecutable = ranks\n"
    site.sh("condor_submit arguments=sum output=out error=err", lines + "queue\n")
    assert site.wait_for_end(1)["state"] == "succeeded", site.read("err")
    assert sorted(site.read("out").splitlines()) == [f"rank {n} of 4 has 332833500" for n in range(4)]


def test_the_example_script_starts_an_rsl_job_on_two_hosts(site, mpirun):
    script = (Path(__file__).parents[3] / "examples/mpi-start").read_text()
    site.write("mpi", script.replace("exec mpirun", f"exec mpirun --allow-run-as-root {ONE_MACHINE}"))
    site.write("mpi.toml", f'[site]\nmpi_script = "{site.work}/mpi"\n')
    site.sh("chmod +x mpi; gridherd config apply mpi.toml")
    rsl = f"&(directory={site.work})(executable=ranks)(arguments=sum)(job_type=mpi)(count=4)"
    said = site.sh("gridherd grid run", rsl)
    assert sorted(said.splitlines()) == [f"rank {n} of 4 has 332833500" for n in range(4)]
