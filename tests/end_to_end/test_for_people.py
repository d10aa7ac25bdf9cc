"""`gridherd jobs`, `show`, `logs` and `wait`."""

import json
import os
import pty
import subprocess

from support.live import UNTIL_GO, USER


def test_jobs_lists_whole_names_and_finished_jobs(live):
    name = "a_name_that_is_longer_than_any_column_[red]" * 3
    live.run(f"qsub -sync y -N '{name}' -b y exit 3; qsub -h -t 1-4 -b y true; qdel 2.1")
    table = live.sh("gridherd jobs").splitlines()
    assert table[1].split()[:3] == ["1", name, "failed"] and table[1].endswith("exited with code 3")
    assert table[2].split()[:4] == ["2", "true", "held", "0/4"]
    assert [(job["state"], job["exit_code"]) for job in live.json("jobs")] == [("failed", 3), ("held", None)]


def test_show_tells_the_story(live):
    job = live.submit("mkdir once && exit 99; kill -SEGV $$", "-h")
    assert "it is held (user); qrls releases it" in live.sh(f"gridherd show {job}")
    live.run(f"qrls {job}; gridherd wait {job}")
    story = [line["text"].partition(" (after")[0] for line in live.json(f"show {job}")["story"][1:]]
    assert story == [
        f"released by {USER}",
        "started in all.q@node1",
        "exited with code 99, which asks to be run again",
        "started again in all.q@node1",
        "killed by signal SIGSEGV",
    ]
    assert f"{live.work}/STDIN.o1" in live.sh(f"gridherd show {job}")


def test_show_of_a_large_array_tells_of_the_tasks_that_failed(live):
    live.run("qsub -sync y -t 1-120 -tc 1 -o /dev/null -j y", "exit $((SGE_TASK_ID % 50 == 3))")
    shown = live.json("show 1")
    assert shown["outcome"] == "3 of 120 tasks failed, and first task 3 exited with code 1"
    assert [line["text"].split()[1] for line in shown["story"] if "exited" in line["text"]] == [
        "3",
        "53",
        "103",
    ]
    assert (len(shown["attempts"]), shown["attempts_left_out"]) == (100, 20)
    assert [attempt["task"] for attempt in live.json("show 1.3")["attempts"]] == [3]


def test_errors_are_json_too(live):
    code, stdout, stderr = live.outcome("gridherd show 9 --json")
    assert (code, json.loads(stdout), stderr) == (
        1,
        {"error": "there is no job 9"},
        "gridherd: there is no job 9\n",
    )
    assert live.run("gridherd wait x").returncode == 2


def test_logs_prints_each_stream_of_each_task(live):
    live.run("qsub -sync y -cwd -t 1-2 -tc 1", "echo out $SGE_TASK_ID; echo err $SGE_TASK_ID >&2")
    assert live.outcome("gridherd logs 1.2") == (0, "out 2\n", "err 2\n")
    assert live.sh("gridherd logs 1") == "out 1\nout 2\n"


def test_logs_follows_a_job_from_before_its_start_to_its_end(live):
    job = live.submit(f"echo first; {UNTIL_GO}; echo last", "-h")
    following = live.spawn(f"gridherd logs -f {job}")
    live.sh(f"qrls {job}")
    assert following.stdout.readline() == "first\n"
    live.sh("touch go")
    assert following.stdout.read() == "last\n" and following.wait() == 0


def test_wait_exits_with_the_first_failure(live):
    live.sh("qsub -b y true; qsub -b y exit 4; qsub -wd /no/such -b y true")
    code, stdout, _ = live.outcome("gridherd wait --json 1 2 3")
    assert code == 4
    assert [job["state"] for job in json.loads(stdout)] == ["succeeded", "failed", "error"]
    assert live.run("qsub -hold_jid_ok 3 -b y true; gridherd wait 3 4").returncode == 1


def test_wait_draws_a_progress_bar_on_a_terminal(live):
    live.submit(f"[ $SGE_TASK_ID != 3 ] || {UNTIL_GO}", "-t 1-3")
    screen, terminal = pty.openpty()
    waiting = subprocess.Popen(["gridherd", "wait", "1"], env=live.env | {"TERM": "xterm"}, stderr=terminal)
    drawn = b""
    while b"2/3" not in drawn:
        drawn += os.read(screen, 4096)
    live.sh("touch go")
    assert waiting.wait() == 0
