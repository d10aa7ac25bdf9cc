"""Checkpoints, suspension and lost hosts, with real processes."""

import json
import os
import re
import signal
import socket
from pathlib import Path

import psutil
import pytest
from support.live import USER, is_alive, kill, wait_until

from gridherd.wire.home import ShortPath

# It ends with the code that the test writes to the file `code`.
JOB = """
    trap 'echo signalled >> log' USR2
    echo $$ > pid
    echo "job ${1:-top} $RESTARTED $SGE_CKPT_COUNT ${FIRST_HOST-none} ${LAST_HOST-none} $HOSTNAME" >> log
    until [ -s code ]; do sleep 0.02; done
    code=$(cat code); rm code; exit $code
"""
COMMANDS = {
    "ckpt_command": "test $job_pid = $(cat pid) && sh save",
    "migr_command": "kill -9 -$job_pid; sleep 0.1; echo migr >> log",
    "restart_command": "sh job.sh resumed",
    "clean_command": "echo clean >> log",
}


def prepare(live, **attributes):
    fields = {"ckpt_name": "ck", "interface": "application-level", "when": "x", "signal": "USR2"}
    live.write("ck", "".join(f"{name} {text}\n" for name, text in (fields | COMMANDS | attributes).items()))
    live.write("job.sh", JOB)
    live.write("save", "echo ckpt >> log")
    live.sh("qconf -Ackpt ck && qconf -aattr queue ckpt_list ck all.q")


def submit(live, options=""):
    job = live.submit("", f"-ckpt ck {options} job.sh")
    assert next_lines(live, 1) == ["job top 0 0 none none node1"]
    return job


def next_lines(live, count):
    lines = wait_until(lambda: len(lines := live.read("log").splitlines()) >= count and lines)
    (live.work / "log").unlink()
    return lines


def configure(live, **values):
    edits = "".join(f"s/^{name} .*/{name} {value}/;" for name, value in values.items())
    live.sh(f"qconf -sconf | sed '{edits}' > global; qconf -Mconf global")


@pytest.mark.parametrize("interface", ["application-level", "cpr", "hibernator"])
def test_a_job_restarts_from_its_checkpoint_if_and_only_if_it_has_one(live, interface):
    prepare(live, interface=interface)
    job = submit(live)
    assert live.sh(f"qmod -rj {job}") == "Pushed rescheduling of job 1 on host node1\n"
    assert next_lines(live, 1) == ["job top 1 0 none none node1"]
    live.sh(f"qmod -sj {job}")
    assert next_lines(live, 3) == ["ckpt", "migr", "job resumed 2 1 node1 node1 node1"]
    assert live.sh(f"gridherd checkpoint {job}") == "Job 1: checkpoint 2 is committed\n"
    live.write("code", "99")
    assert next_lines(live, 2) == ["ckpt", "job resumed 3 2 node1 node1 node1"]
    details = live.sh(f"qstat -j {job}")
    assert "2 on node1: stopped in order to migrate" in details and "restarts=3, checkpoints=2" in details
    live.write("code", "0")
    assert live.wait_for_end(job)["state"] == "succeeded" and next_lines(live, 1) == ["clean"]
    records = [(r["failed"].split()[0], r["restarts"], r["checkpoints"]) for r in live.accounting(job)]
    assert records == [("25", "0", "0"), ("24", "1", "1"), ("25", "2", "2"), ("0", "3", "2")]


def test_without_a_ckpt_command_the_migration_counts_and_a_job_that_survives_it_is_killed(live):
    prepare(live, ckpt_command="none", migr_command="true")
    configure(live, restarted_variable="classic")
    job = submit(live)
    first = int(live.read("pid"))
    live.sh(f"qmod -sj {job}")
    assert next_lines(live, 1) == ["job resumed 2 1 node1 node1 node1"] and not is_alive(first)
    assert "has no ckpt_command" in live.run(f"gridherd checkpoint {job}").stderr


@pytest.mark.parametrize("interface", ["userdefined", "transparent"])
def test_the_other_interfaces_only_send_the_signal(live, interface):
    prepare(live, interface=interface)
    live.sh("qconf -mattr queue min_cpu_interval 1 all.q")
    job = submit(live, "-c mx")
    assert next_lines(live, 1) == ["signalled"]
    live.sh(f"qmod -sj {job}")
    wait_until(lambda: "job top 1 0 none none node1" in live.read("log"))
    assert not {"ckpt", "migr"} & set(live.read("log").split())


def test_a_command_that_fails_or_hangs_does_not_count_and_is_in_the_story(live):
    prepare(live, command_timeout="1")
    job = submit(live)
    live.sh(f"gridherd checkpoint {job}")
    live.write("save", "echo no room >&2; exit 3")
    failed = "ckpt_command exited with code 3: no room"
    assert live.outcome(f"gridherd checkpoint {job}") == (1, "", f"Job 1: no checkpoint: {failed}\n")
    live.write("save", "echo stuck >&2; sleep 600")
    live.sh(f"qmod -sj {job}")
    assert next_lines(live, 3) == ["ckpt", "migr", "job resumed 1 1 node1 node1 node1"]
    story = live.sh(f"gridherd show {job}")
    assert failed in story and "ckpt_command was killed after 1 s: stuck" in story


def test_a_periodic_checkpoint_made_while_both_daemons_are_dead_is_not_lost(live):
    prepare(live)
    live.sh("qconf -mattr queue min_cpu_interval 1 all.q")
    live.write("save", "rm allowed")
    job = submit(live, "-c m")
    kill(*live.daemon_pids().values())
    live.write("allowed", "")
    wait_until(lambda: not (live.work / "allowed").exists())
    live.up()
    wait_until(lambda: next(live.client.attempts(job))["checkpoints"] == 1)
    live.sh(f"qmod -rj {job}")
    assert next_lines(live, 1) == ["job resumed 1 1 node1 node1 node1"]


def test_on_occasion_s_a_job_leaves_with_its_execd(unstarted):
    live = unstarted.start(hosts=2)
    prepare(live)
    submit(live, "-c s")
    os.kill(live.daemon_pids()["node1"], signal.SIGTERM)
    assert next_lines(live, 3) == ["ckpt", "migr", "job resumed 1 1 node1 node1 node2"]


@pytest.mark.parametrize("state", ["running", "waiting"])
def test_deleting_a_job_cleans_up_once(live, state):
    prepare(live)
    job = submit(live)
    if state == "waiting":
        live.sh(f"qhold {job}; qmod -rj {job}")
        wait_until(lambda: live.states() == [(job, "hRq", "")])
    live.sh(f"qdel {job}")
    assert live.wait_for_end(job)["state"] == "deleted" and live.read("log") == "clean\n"


def test_a_failed_clean_up_is_in_the_story_and_changes_no_result(live):
    prepare(live, clean_command="exit 4")
    live.sh("qsub -sync y -ckpt ck -b y true")
    assert "not cleaned up: clean_command exited with code 4" in live.sh("gridherd show 1")


def test_a_shepherd_whose_execd_reads_nothing_still_enforces_its_limit(live):
    prepare(live, ckpt_command="head -c 500 /dev/zero >&2; exit 1")
    job = live.submit("echo $$ > pid; exec sleep 600", "-ckpt ck -l h_rt=3")
    pid, execd = int(live.wait_for_line("pid")), live.daemon_pids()["node1"]
    kill(execd)
    (path,) = Path(live.home.host("node1"), "shepherds").glob("*.sock")
    with socket.socket(socket.AF_UNIX) as deaf, ShortPath(str(path)) as address:
        deaf.connect(address)
        for number in range(1, 60):
            wishes = {"suspended": False, "evict": None, "checkpoints": number}
            deaf.sendall(json.dumps({"steer": "1.1.1", "wishes": wishes}).encode() + b"\n")
            slate = path.with_suffix(".slate")
            wait_until(lambda n=number, s=slate: f'"served": {n},' in s.read_text() or not is_alive(pid))
        wait_until(lambda: not is_alive(pid))
    live.up()
    assert "h_rt allows" in live.wait_for_end(job)["outcome"]


def test_every_pseudo_variable_is_one_word(live):
    names = "host ja_task_id job_owner job_id job_name queue job_pid ckpt_dir ckpt_signal".split()
    names += "sge_cell", "sge_root"
    prepare(live, ckpt_dir="/my dir", ckpt_command=f"printf '%s\\n' ${' $'.join(names)} > words")
    live.sh(f"gridherd checkpoint {submit(live, '-N ' + repr('a;b&(c)'))}")
    expected = [
        "node1",
        "0",
        USER,
        "1",
        "a;b&(c)",
        "all.q",
        live.read("pid").strip(),
        "/my dir",
        "USR2",
        "default",
    ]
    assert live.read("words").splitlines() == [*expected, live.home.sge_root]


def test_a_checkpoint_script_can_set_variables_for_later_attempts(live):
    prepare(live, restart_command="none")
    live.write("save", "qalter -ac ENV:RESTARTED=mine,note=x $JOB_ID")
    job = live.submit("", "-ckpt ck -ac ENV:LAST_HOST=given job.sh")
    assert next_lines(live, 1) == ["job top 0 0 none given node1"]
    live.sh(f"qmod -sj {job}")
    assert next_lines(live, 2) == ["migr", "job top mine 1 node1 given node1"]
    assert "context:                    ENV:LAST_HOST=given,ENV:RESTARTED=mine,note=x\n" in live.sh(
        "qstat -j 1"
    )


def test_suspension_stops_every_process_and_lasts_through_a_restart(live):
    job = live.submit("setsid sleep 600 & echo $$ $! > pids; wait")
    processes = [psutil.Process(int(pid)) for pid in live.wait_for_line("pids").split()]
    assert live.sh(f"qmod -sj {job}; qmod -sj {job}; qmod -rj {job}").splitlines() == [
        f"{USER} - suspended job 1",
        f"{USER} - job 1 is already suspended",
        "The job 1 is running in queue all.q where jobs are not rerunable.",
    ]
    wait_until(lambda: {process.status() for process in processes} == {psutil.STATUS_STOPPED})
    kill(live.daemon_pids()["node1"])
    assert (live.states("-s s"), live.states("-s r")) == ([(job, "s", "")], [])
    live.sh(f"qmod -usj {job}; gridherd up")
    wait_until(lambda: {process.status() for process in processes} == {psutil.STATUS_SLEEPING})
    live.sh("qmod -f -rq all.q")
    wait_until(lambda: live.states() == [(job, "Rr", "")])
    assert not any(is_alive(process.pid) for process in processes)


def test_a_cut_off_host_kills_its_rerunnable_jobs_before_they_start_elsewhere(unstarted):
    live = unstarted.start(hosts=2)
    configure(live, max_unheard=1, reschedule_unknown=4)
    moved = live.submit(
        "kill -0 $(cat pid) && echo overlap; echo $$ > pid; echo $HOSTNAME; exec sleep 600", "-r y -o out"
    )
    staying = live.submit("echo $$ > other; exec sleep 600", "-q *@node1")
    live.wait_for_line("out"), live.wait_for_line("other")
    execd = live.daemon_pids()["node1"]
    os.kill(execd, signal.SIGSTOP)
    try:
        wait_until(lambda: re.search(r"node1 .* u\n", live.sh("qstat -f")))
        wait_until(lambda: "node2" in live.read("out"))
    finally:
        os.kill(execd, signal.SIGCONT)
    wait_until(lambda: not any(host["why_closed"] for host in live.client.status()["hosts"]))
    assert live.read("out") == "node1\nnode2\n" and is_alive(int(live.read("other")))
    assert live.states() == [(moved, "Rr", ""), (staying, "r", "")]
    assert [attempt["cause"] for attempt in live.client.attempts(moved)] == ["lease_expired", None]
