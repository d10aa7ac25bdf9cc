"""Killing real daemons, and what must survive it."""

import os
import random
import resource
import signal
from collections import Counter
from pathlib import Path

import pytest
from support.live import UNTIL_GO, is_alive, kill, wait_until

from gridherd.wire import frames
from gridherd.wire.exchange import Exchange


def test_kill_drill(unstarted):
    """Daemons die at random while jobs are submitted and run. Each runs once, and its exit code arrives."""
    live, chance = unstarted.start(hosts=2, slots=3), random.Random(1)
    live.write("task.sh", "echo $JOB_ID.$SGE_TASK_ID >> ran; exit $((SGE_TASK_ID % 5))")
    submit = "qsub -terse -cwd -j y -o /dev/null"
    synced = live.spawn(f"{submit} -sync y -t 1-300 -tc 1 task.sh > synced 2>&1")
    submitter = live.spawn(f"until [ -e go ]; do {submit} -t 1-4 task.sh >> accepted || exit; done")
    for victims in [["master"], ["node1"], ["master", "node1", "node2"], ["node2"]] * 2:
        target = len(live.read("ran")) + chance.randint(20, 300)
        wait_until(lambda target=target: len(live.read("ran")) > target)
        pids = live.daemon_pids()
        kill(*(pids[name] for name in victims))
        live.up()
    live.sh("touch go")
    assert (submitter.wait(), synced.wait()) == (0, 1)
    wait_until(lambda: not live.client.status()["unfinished_jobs"])

    accepted = [live.read("synced").split()[0], *live.read("accepted").split()]
    sizes = {int(id.split(".")[0]): int(id.split("-")[1].split(":")[0]) for id in accepted}
    tasks = [(job, task) for job, size in sizes.items() for task in range(1, size + 1)]
    assert Counter(live.read("ran").split()) == {f"{job}.{task}": 1 for job, task in tasks}
    recorded = [(job, a["task"], a["exit_code"]) for job in sizes for a in live.client.attempts(job)]
    assert sorted(recorded) == sorted((job, task, task % 5) for job, task in tasks)
    assert len(live.read("synced").splitlines()) == 1 + 300


@pytest.mark.parametrize("ends", ["while they are down", "after they are back"])
def test_a_running_job_outlives_both_daemons(live, ends):
    synced = live.spawn(f"qsub -sync y -terse -cwd -b y 'echo $$ > pid; {UNTIL_GO}; exit 7'")
    assert synced.stdout.readline() == "1\n"
    pid = int(live.wait_for_line("pid"))
    kill(*live.daemon_pids().values())
    if ends == "after they are back":
        live.up()
        assert live.states() == [(1, "r", "")]
    live.sh("touch go")
    wait_until(lambda: not is_alive(pid))
    live.up()
    assert (synced.wait(), synced.stdout.read()) == (7, "")
    assert synced.stderr.read().endswith("Job 1 exited with exit code 7.\n")


def test_a_result_outlives_its_shepherd(live):
    job = live.submit(f"echo $PPID > pid; {UNTIL_GO}; exit 7")
    shepherd = int(live.wait_for_line("pid"))
    live.sh("gridherd down && touch go")
    wait_until(lambda: not is_alive(shepherd))
    live.up()
    assert live.wait_for_end(job)["exit_code"] == 7


@pytest.mark.parametrize("with_its_execd", [False, True])
def test_a_killed_shepherd_takes_its_job_with_it(live, with_its_execd):
    escape = "(env -i setsid sh -c 'echo $$ > escaped; exec sleep 600' &)"
    job = live.submit(f"{escape}; echo $PPID $$ $TMPDIR >> pids; sleep 600", "-r y")
    shepherd, leader, tmpdir = live.wait_for_line("pids").split()
    escaped = live.wait_for_line("escaped")
    kill(*[live.daemon_pids()["node1"]] * with_its_execd, int(shepherd))
    live.up()
    assert live.wait_for_end(job)["outcome"].startswith("lost: its shepherd was killed")
    assert not is_alive(int(leader)) and not is_alive(int(escaped)) and not os.path.exists(tmpdir)
    assert live.accounting(job)[0]["exit_status"] != "0"
    assert live.output_of("echo next") == "next\n"


def test_an_order_that_a_dying_shepherd_never_read_goes_to_another(live):
    idle = int(live.output_of("echo $PPID"))
    os.kill(idle, signal.SIGSTOP)
    job = live.submit("echo ran >> once")
    live.wait_for_state(job, "running")
    kill(idle)
    assert live.wait_for_end(job)["state"] == "succeeded"
    assert live.read("once") == "ran\n"


def test_a_job_deleted_while_its_execd_is_down_dies_when_it_is_back(live):
    job = live.submit("echo $$ > pid; sleep 600")
    pid = int(live.wait_for_line("pid"))
    kill(live.daemon_pids()["node1"])
    waiting = live.submit("true")
    assert "its execd is not running" in live.sh(f"qstat -j {waiting}")
    live.sh(f"qdel {job}")
    assert live.states()[0] == (job, "dr", "")
    live.up()
    assert live.wait_for_end(job)["state"] == "deleted" and not is_alive(pid)


def test_after_a_reboot_a_rerunnable_job_runs_again(live):
    job = live.submit("echo $PPID $$ > pids; [ $RESTARTED = 1 ] || exec sleep 600", "-r y")
    kill(*live.daemon_pids().values(), *map(int, live.wait_for_line("pids").split()))
    memory = Path(live.home.host("node1"), "memory.json")
    memory.write_text(memory.read_text().replace('"kernel_boot":"', '"kernel_boot":"earlier-'))
    live.up()
    live.wait_for_end(job)
    assert [attempt["cause"] for attempt in live.client.attempts(job)] == ["host_restarted", "finished"]


def test_a_retried_submission_makes_one_job_even_after_it_has_ended(live):
    def submit():
        exchange = Exchange(live.home)
        exchange.post("/internal/commands/qsub", {"arguments": "-terse -b y true".split(), "key": "once"})
        return exchange.next_frame()

    assert submit() == submit() == (frames.STDOUT, b"1\n")
    live.wait_for_end(1)
    kill(live.daemon_pids()["master"])
    live.up()
    assert submit() == (frames.STDOUT, b"1\n")
    assert len(live.json("jobs")) == 1


def test_a_spool_that_cannot_be_written_refuses_jobs_and_loses_nothing(live):
    running = live.submit(f"echo $$ > pid; {UNTIL_GO}; exit 7")
    pid, master = int(live.wait_for_line("pid")), live.daemon_pids()["master"]
    limits = resource.prlimit(master, resource.RLIMIT_FSIZE)
    resource.prlimit(master, resource.RLIMIT_FSIZE, (0, limits[1]))
    refused = live.run("qsub -b y true")
    assert refused.returncode == 1 and "is full" in refused.stderr
    live.sh("touch go")
    wait_until(lambda: not is_alive(pid))

    resource.prlimit(master, resource.RLIMIT_FSIZE, limits)
    assert live.run(f"gridherd wait {running}").returncode == 7
    assert live.submit("true") == running + 1


def test_a_host_without_scratch_space_keeps_the_job_waiting_and_says_why(live):
    live.tmp.rmdir()
    job = live.submit("true")
    wait_until(lambda: "can't make a job directory" in str(live.client.job(job)["waits_because"]))
    live.tmp.mkdir()
    assert live.wait_for_end(job)["state"] == "succeeded"
    assert len(live.accounting(job)) == 1


def test_an_older_copy_of_the_spool_is_refused(live):
    spool = "$GRIDHERD_HOME/spool.db"
    live.sh(
        f"gridherd down; cp {spool} old; gridherd up; qsub -sync y -b y true; gridherd down; cp old {spool}"
    )
    assert "a later state of this one" in live.run("gridherd up").stderr


def test_a_damaged_or_replaced_spool_is_refused(live):
    live.sh("qsub -sync y -b y true && gridherd down")
    Path(live.home.spool).write_text("not a database" * 100)
    assert "cannot use the spool" in live.run("gridherd up").stderr
    assert live.run("gridherd status").returncode == 1
    os.unlink(live.home.spool)
    assert "it belongs to another spool" in live.run("gridherd up").stderr
