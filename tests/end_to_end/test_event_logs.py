"""Event logs and `condor_wait`, with real daemons. The procs stay held, so that each event is the test's."""

import fcntl
import os
import re
from contextlib import closing
from datetime import datetime

import psutil
import pytest
from support.live import LiveCluster, kill, wait_until


@pytest.fixture(scope="module")
def live(tmp_path_factory, forker):
    with closing(LiveCluster(tmp_path_factory.mktemp("logs"), forker=forker).start()) as live:
        yield live


def submit(live, lines, count=1, **env):
    text = f"executable = /bin/true\nhold = true\n{lines}\nqueue {count}\n"
    return int(live.sh("condor_submit -terse", text, **env).partition(".")[0])


def codes(live, name):
    return [int(code) for code in re.findall(r"^(\d{3}) \(", live.read(name), re.MULTILINE)]


@pytest.mark.parametrize("xml", ["false", "true"])
def test_condor_wait_follows_a_log_to_its_end(live, xml):
    job = submit(live, f"log = wait {xml}.log\nlog_xml = {xml}", 2)
    log = f"'wait {xml}.log'"
    assert live.outcome(f"condor_wait -wait 0 {log}") == (1, "Time expired.\n", "")
    waiter = live.spawn(f"condor_wait -status {log}")
    assert waiter.stdout.readline() == f"{job}.0.0 submitted\n"

    one = live.sh(f"condor_rm {job}.1 >&2; condor_wait -wait 0 -num 1 {log}; condor_wait {log} {job}.1")
    assert one == "Specifed number of jobs (1) done.\nAll jobs done.\n"
    live.sh(f"condor_rm {job}")
    rest = f"{job}.1.0 submitted\n{job}.1.0 aborted\n{job}.0.0 aborted\nAll jobs done.\n"
    assert (waiter.stdout.read(), waiter.wait()) == (rest, 0)


def test_locked_and_unwritable_logs_hold_up_nothing_and_are_in_the_story(live):
    os.mkfifo(live.work / "pipe")
    with open(live.work / "locked", "w") as locked:
        fcntl.lockf(locked, fcntl.LOCK_EX)
        job = submit(live, "log = $(name)\nname = $CHOICE(Process, locked, pipe, gone/log, fine)", 4)
        other = submit(live, "log = pipe")
        live.sh(f"condor_rm {job} {other}")
        assert (codes(live, "locked"), codes(live, "fine")) == ([], [0, 9])
    wait_until(lambda: codes(live, "locked") == [0, 9])

    assert "pipe: it is not a regular file" in str(live.client.job(other)["story"])


def test_no_event_is_lost_or_doubled_when_the_writer_and_the_master_are_killed(live):
    job = submit(live, "log = killed")
    master = psutil.Process(live.daemon_pids()["master"])
    kill(*(child.pid for child in master.children()))
    live.sh(f"condor_rm {job}")
    assert codes(live, "killed") == [0, 9]

    with open(live.work / "killed", "a") as locked:
        fcntl.lockf(locked, fcntl.LOCK_EX)
        submit(live, "log = killed")
        kill(*(child.pid for child in master.children()), master.pid)
    live.up()
    live.sh(f"condor_rm {job + 1}")
    assert codes(live, "killed") == [0, 9, 0, 9]


def test_a_log_tells_the_time_in_the_submitters_zone(live):
    job = submit(live, "log = zone.log", TZ="Asia/Tokyo")
    told = datetime.fromisoformat(
        re.search(r"\) (\S+ \S+) Job submitted", live.read("zone.log"))[1] + "+09:00"
    )
    assert told.timestamp() == int(live.sh(f"condor_q {job} -af QDate"))
