"""Starting a personal cluster, and stopping it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support.live import is_alive, kill, wait_until

from gridherd.cli.autostart import why_not_unasked
from gridherd.wire.locks import host_name

starts_unasked = pytest.mark.skipif(bool(why_not_unasked()), reason="another scheduler is set up here")


@starts_unasked
def test_the_first_command_starts_a_private_cluster_of_this_machine(unstarted):
    live = unstarted
    live.move_to(live.user_home / ".local/state/gridherd")
    del live.env["GRIDHERD_HOME"]
    live.sh("echo 'echo hi' | qsub -sync y -cwd")
    assert live.read("STDIN.o1") == "hi\n"
    (host,) = live.json("status")["hosts"]
    assert (host["name"], host["slots"]) == (host_name(), len(os.sched_getaffinity(0)))
    home = Path(live.home.path)
    # The directory guards the socket, so that the owner can let managers in and show them no file.
    assert [path.name for path in (home, *home.rglob("*")) if path.stat().st_mode & 0o077] == ["master.sock"]


@starts_unasked
def test_twenty_first_commands_start_one_cluster_in_a_long_path(unstarted, tmp_path):
    live = unstarted
    live.move_to(tmp_path / ("très long " * 20) / ("x" * 200))
    commands = [live.spawn("qsub -terse -sync y -b y 'qstat > /dev/null'") for _ in range(20)]
    assert [command.wait() for command in commands] == [0] * 20
    assert sorted(int(command.stdout.readline()) for command in commands) == list(range(1, 21))
    assert Path(live.home.master_log).read_text().count("serves epoch") == 1


def test_a_master_starts_without_the_libraries_that_few_clusters_need():
    command = [sys.executable, "-X", "importtime", "-m", "gridherd.master", "/dev/null"]
    imported = set(subprocess.run(command, capture_output=True, text=True, check=False).stderr.split())
    assert "gridherd.master.app" in imported
    assert imported.isdisjoint({"cryptography", "jwt", "lark", "lxml", "psycopg"})


def test_daemons_keep_nothing_of_their_first_caller(unstarted):
    unstarted.sh("gridherd up 7> held < /etc/passwd", SECRET="x")
    for daemon in map(psutil.Process, unstarted.daemon_pids().values()):
        assert (daemon.cwd(), daemon.terminal()) == ("/", None)
        assert "SECRET" not in daemon.environ() and os.getsid(daemon.pid) != os.getsid(0)
        assert all(file.path.startswith(unstarted.home.path) for file in daemon.open_files())


@pytest.mark.parametrize(
    ("variable", "why"),
    [
        ("JOB_ID", "inside a job"),
        ("SLURM_JOB_ID", "inside a job"),
        ("_CONDOR_JOB_AD", "inside a job"),
        ("SGE_ROOT", "Grid Engine is configured"),
        ("SLURM_CONF", "Slurm is configured"),
        ("CONDOR_CONFIG", "HTCondor is configured"),
    ],
)
def test_no_cluster_starts_unasked_beside_another_scheduler(unstarted, variable, why):
    for command in "qsub -b y true", "gridherd jobs":
        code, _, stderr = unstarted.outcome(command, **{variable: "/opt/x"})
        assert code == 1 and why in stderr and "gridherd up" in stderr
    assert not os.path.exists(unstarted.home.path)


def test_a_cluster_that_was_asked_for_works_beside_another_scheduler(unstarted):
    assert "exit code 0" in unstarted.sh("gridherd up && qsub -sync y -b y true", SGE_ROOT="/opt/sge")


def test_up_starts_only_what_is_missing_and_down_stops_it_all(live):
    shepherd, before = int(live.output_of("echo $PPID")), live.daemon_pids()
    assert live.sh("gridherd up").startswith("Already running")
    kill(before["node1"])
    assert live.sh("gridherd up").startswith("Started execd node1 in")
    after = live.daemon_pids()
    assert after["master"] == before["master"]

    live.sh("gridherd down")
    assert not any(map(is_alive, after.values()))
    wait_until(lambda: not is_alive(shepherd))
    status = live.run("gridherd status --json")
    assert (status.returncode, json.loads(status.stdout)["master"]["pid"]) == (1, None)
    assert live.sh("gridherd down") == "Nothing was running\n"


def test_a_job_cannot_start_daemons_that_would_die_with_it(live):
    live.submit("gridherd down; gridherd up 2> refused")
    assert "outside the cluster's jobs" in live.wait_for_line("refused")


def test_a_home_with_a_colon_is_refused(unstarted):
    assert "holds a colon" in unstarted.run("gridherd up", GRIDHERD_HOME=f"{unstarted.tmp}/a:b").stderr


def test_a_second_master_is_refused_and_names_the_first(live):
    command = [sys.executable, "-m", "gridherd.master", live.home.path]
    second = subprocess.run(command, capture_output=True, text=True, check=False)
    assert second.returncode == 1
    assert f"on host {host_name()}, as process {live.daemon_pids()['master']}" in second.stdout


def test_a_home_that_others_can_write_to_is_refused(unstarted):
    home = Path(unstarted.home.path)
    (home / "theirs").mkdir(parents=True)
    home.chmod(0o777)
    assert "other users can write" in unstarted.run("gridherd up").stderr
