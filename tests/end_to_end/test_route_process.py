"""The route process between a real master and a stand-in for Slurm."""

import asyncio
import os
import signal
import stat
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import fake_slurm
from support.live import BIN, LiveCluster, kill, wait_until
from support.metrics import metrics_of

from gridherd.model.naming import name_jobs
from gridherd.model.routing import EngineKind
from gridherd.model.settings import Route
from gridherd.routes import sent
from gridherd.routes.commands import EngineCommands
from gridherd.routes.engine import Outage
from gridherd.wire.home import Home
from gridherd.wire.locks import holder_of


@pytest.fixture(scope="module")
def cluster_with_route(tmp_path_factory, forker):
    with closing(LiveCluster(root := tmp_path_factory.mktemp("routed"), forker=forker)) as live:
        live.slurm = fake_slurm.install(root / "slurm")
        live.env["SBATCH_PARTITION"] = "elsewhere"
        configure(live.start())
        yield live


@pytest.fixture
def site(cluster_with_route):
    yield cluster_with_route
    for name in "busy", "mute", "refuse", "stall", "down", "broken":
        (cluster_with_route.slurm / name).unlink(missing_ok=True)


def configure(live, more=""):
    live.write("route.toml", f'[route.pool]\nengine = "slurm"\nbin = "{live.slurm}"\n{more}')
    live.sh("gridherd config apply route.toml")


def batches_of(site, job):
    path = site.slurm / "submissions"
    return path.read_text().count(f"gridherd-{job}-") if path.exists() else 0


def test_metrics_show_the_route(site):
    wait_until(lambda: metrics_of(site)['gridherd_route_up{engine="slurm",route="pool"}'])
    found = metrics_of(site)
    assert found['gridherd_route_tasks{route="pool",state="running"}'] == 0
    assert found['gridherd_hosts{state="up"}'] == 1


def test_an_array_runs_in_batches_and_leaves_only_a_private_record(site):
    job = site.submit("echo $SGE_TASK_ID >>tasks", "-q pool -t 1-5")
    site.wait_for_end(job)
    assert sorted(site.read("tasks").split()) == list("12345")
    assert batches_of(site, job) == 2
    assert "SBATCH_PARTITION" not in (site.slurm / "environment").read_text()
    wait_until(lambda: not os.listdir(f"{site.home.route('pool')}/batches"))
    record = Path(site.home.sent(job))
    assert stat.S_IMODE(record.stat().st_mode) == 0o600
    assert record.read_text().count("\n$ sbatch ") == record.read_text().count(": queued as ") == 2
    assert f"job {job}: sbatch " in Path(site.home.route_log("pool")).read_text()


def test_a_submission_that_times_out_after_queueing_runs_once(site):
    (site.slurm / "mute").touch()
    site.wait_for_end(job := site.submit("echo ran >>muted", "-q pool"))
    assert (site.read("muted"), batches_of(site, job)) == ("ran\n", 1)


def test_a_route_that_is_killed_while_it_submits_finds_the_job_and_can_cancel_it(site):
    for name in "stall", "busy":
        (site.slurm / name).touch()
    job = site.submit("true", "-q pool")
    wait_until(lambda: batches_of(site, job))
    kill(pid := holder_of(site.home.route_lock("pool")).pid)
    wait_until(lambda: (holder := holder_of(site.home.route_lock("pool"))) and holder.pid not in (0, pid))
    (site.slurm / "stall").unlink()
    wait_until(lambda: "found as" in Path(site.home.sent(job)).read_text())
    site.sh(f"qdel {job}")
    site.wait_for_end(job)
    wait_until((site.slurm / "cancelled").exists)
    assert batches_of(site, job) == 1


def test_a_refusal_reaches_the_user(site):
    (site.slurm / "refuse").touch()
    job = site.submit("true", "-q pool")
    wait_until(lambda: "invalid partition" in site.run(f"qstat -j {job}; qacct -j {job}").stdout)
    site.run(f"qdel {job}")


def test_what_the_engine_printed_for_a_wrapper_that_never_ran_reaches_the_user(site):
    (site.slurm / "broken").touch()
    site.wait_for_end(job := site.submit("true", "-q pool"))
    assert "log ends: slurmstepd: error: execve(): no sh" in site.sh(f"gridherd why {job}")


def test_a_route_says_why_it_takes_no_jobs_and_recovers_by_itself(site):
    def says(words):
        return wait_until(lambda: words in site.sh(f"gridherd why {job}"))

    configure(site, 'min_version = "23.2"')
    wait_until(lambda: "min_version" in Path(site.home.route_log("pool")).read_text())
    job = site.submit("true", "-q pool")
    says("slurm 22.05.8 is older than the route's min_version, 23.2")
    configure(site, f'min_version = "22.5"\ndirectory = "{site.work}/mount"')
    says("can't write in")
    (site.work / "mount").mkdir()
    site.wait_for_end(job)
    assert site.accounting(job)[0]["exit_status"] == "0"


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path.parent


def run(tmp_path, directories, name, timeout=60, **keys):
    environment = {"PATH": ":".join(map(str, directories)), "HOME": str(tmp_path)}
    route = Route("pool", engine=EngineKind.HTCONDOR, **keys)
    return asyncio.run(EngineCommands(route, environment, tmp_path / "lock", timeout)([name]))


def test_gridherds_own_commands_are_passed_over_even_behind_a_shim(tmp_path):
    shims = script(tmp_path / "shims/condor_q", f"exec {BIN}/condor_q")
    real = script(tmp_path / "real/condor_q", "echo $CONDOR_CONFIG")
    assert run(tmp_path, [BIN, shims, real], "condor_q", config="/etc/pool").stdout == "/etc/pool\n"
    with pytest.raises(Outage, match="is gridherd's own"):
        run(tmp_path, [real], "condor_q", bin=str(shims))
    with pytest.raises(Outage, match="condor_rm is not on PATH"):
        run(tmp_path, [real], "condor_rm")


def test_the_log_names_thousands_of_jobs_briefly():
    assert name_jobs([9, 2, 1, 2, *range(20, 5000)]) == "job 1,2,9,20-4999"


def test_a_command_that_hangs_is_an_outage(tmp_path):
    with pytest.raises(Outage, match=r"no answer in 0\.05 s"):
        run(tmp_path, [script(tmp_path / "bin/condor_q", "/bin/sleep 60")], "condor_q", timeout=0.05)


def test_a_killed_routes_submission_is_waited_for_and_at_last_killed(tmp_path):
    lock = tmp_path / "lock"
    command = ["flock", "--no-fork", lock, "sh", "-c", f"echo $$ >{lock}; exec sleep 60"]
    with subprocess.Popen(command, start_new_session=True) as stray:
        wait_until(lambda: lock.exists() and lock.read_text())
        commands = EngineCommands(Route("pool", engine=EngineKind.SLURM), {}, lock, timeout=0.05)
        asyncio.run(commands.outlast_stray())
        assert stray.wait() == -signal.SIGKILL


def test_records_are_pruned_by_age_and_by_their_total_size(tmp_path):
    home = Home(str(tmp_path))
    for job, size, days in (1, 1, 31), (2, sent.LARGEST_TOTAL, 2), (3, 1, 1):
        (path := Path(home.sent(job))).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.truncate(path, size)
        os.utime(path, (0, path.stat().st_mtime - days * 86400))
        sent.prune(home)
        assert [each.name for each in path.parent.glob("*")] == ([] if job == 1 else [str(job)])
