"""What a job sees, where its output goes, and how it ends."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.live import UNTIL_GO, USER, is_alive, wait_until


def environment_in(text):
    return dict(entry.split("=", 1) for entry in text.split("\0") if entry)


def test_a_job_has_grid_engines_environment(live):
    seen = environment_in(live.output_of("env -0", "-N look -A acc -v HOME=/x,JOB_ID=77", SECRET="kept"))
    expected = {
        "ENVIRONMENT": "BATCH",
        "HOME": str(live.user_home),
        "HOSTNAME": "node1",
        "JOB_ID": "1",
        "JOB_NAME": "look",
        "NHOSTS": "1",
        "NSLOTS": "1",
        "PWD": str(live.work),
        "QUEUE": "all.q",
        "RESTARTED": "0",
        "SGE_ACCOUNT": "acc",
        "SGE_CELL": "default",
        "SGE_O_PATH": live.env["PATH"],
        "SGE_O_WORKDIR": str(live.work),
        "SGE_STDERR_PATH": f"{live.work}/out",
        "SGE_STDIN_PATH": "/dev/null",
        "SGE_TASK_ID": "undefined",
        "USER": USER,
    }
    assert {name: seen[name] for name in expected} == expected
    assert "SECRET" not in seen
    assert seen["PATH"].startswith(seen["TMPDIR"] + ":") and seen["TMPDIR"].endswith("/1.1.all.q")

    seen = environment_in(live.output_of("env -0", "-t 4-5:3"))
    assert [seen[f"SGE_TASK_{part}"] for part in ("ID", "FIRST", "LAST", "STEPSIZE")] == ["4", "4", "5", "3"]


def test_a_job_inherits_no_descriptor_signal_or_umask(live):
    script = "umask; ls /proc/self/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"
    umask, *descriptors, _, blocked, _, ignored = live.output_of(script).split()
    # `ls` itself opens the fourth, and the C library keeps two signals above the usual 31 to itself.
    assert (umask, descriptors) == ("0022", ["0", "1", "2", "3"])
    assert (int(blocked, 16), int(ignored, 16) % 2**31) == (0, 0)


def test_bytes_that_are_not_utf8_and_newlines_arrive_intact(live):
    awkward = "caf\udce9 \n'\"$x\\ é"
    live.write("show.sh", b'printf "%s|" "$1" "$A" "$2" \xff')
    live.sh('qsub -h -cwd -o out -V show.sh "$A" ""', A=awkward, LC_ALL="C")
    assert "caf\udce9 \\n" in live.sh("qstat -j 1")
    live.sh("gridherd show 1 && gridherd down && gridherd up && qrls 1 && gridherd wait 1")
    assert live.read("out") == f"{awkward}|{awkward}||\udcff|"


def test_the_shell_is_dash_s_or_the_first_line_or_sh(live):
    which = "readlink /proc/$$/exe\n:"
    sh, bash = (os.path.realpath(f"/bin/{name}") + "\n" for name in ("sh", "bash"))
    assert live.output_of(which) == sh
    assert live.output_of(f"#!/usr/bin/env bash\r\n{which}\r\n") == bash
    assert live.output_of(f"#!/bin/sh\n{which}", "-S /bin/bash") == bash
    assert live.output_of(f"#!{sys.executable}\nprint(6 * 7)") == "42\n"


def test_a_program_goes_through_a_shell_unless_told_not_to(live):
    assert live.output_of("", "-b y echo 'a   b' '$JOB_ID'") == "a b 1\n"
    assert live.output_of("", "-b y -shell no echo 'a   b' '$JOB_ID'") == "a   b $JOB_ID\n"


def test_the_script_is_the_one_that_was_submitted(live):
    live.write("job.sh", "echo before")
    live.sh("qsub -cwd -h job.sh && rm job.sh && qrls 1 && gridherd wait 1")
    assert live.read("job.sh.o1") == "before\n"
    wait_until(lambda: not os.listdir(live.home.host("node1") + "/job_scripts"))


def test_where_output_goes(live):
    live.write("oe.sh", "echo out; echo err >&2; cat")
    live.write("in", "input\n")
    live.sh("""set -e; mkdir 'my logs' sub
        qsub -N home oe.sh
        qsub -cwd -N joined -j y -e ignored -i in oe.sh
        qsub -cwd -N dir -t 2 -o 'my logs' -e 'my logs/' oe.sh
        qsub -cwd -N vars -j y -o '$JOB_NAME.$JOB_ID.$TASK_ID.$HOSTNAME.$SGE_TASK_ID' oe.sh
        qsub -cwd -t 1-2 -tc 1 -o same -e same oe.sh
        qsub -wd sub -N wd -j y -o node1:mine,other oe.sh
        gridherd wait 1 2 3 4 5 6; rm oe.sh in""")
    files = [path for root in (live.work, live.user_home) for path in root.rglob("*") if path.is_file()]
    assert {str(path.relative_to(live.work.parent)): path.read_text().split() for path in files} == {
        "user/home.o1": ["out"],
        "user/home.e1": ["err"],
        "work/joined.o2": ["out", "err", "input"],
        "work/my logs/dir.o3.2": ["out"],
        "work/my logs/dir.e3.2": ["err"],
        "work/vars.4.0.node1.$SGE_TASK_ID": ["out", "err"],
        "work/same": ["out", "err", "out", "err"],
        "work/sub/mine": ["out", "err"],
    }


def test_tmpdir_is_private_and_goes_with_the_job(live):
    script = "cd $TMPDIR; mkdir -p a/b; touch a/b/c; ln -s ~ link; chmod 500 a/b a; stat -c %a .; pwd"
    mode, path = live.output_of(script).split()
    assert mode == "700" and not Path(path).exists() and live.user_home.exists()


def test_a_very_deep_tmpdir_goes_too(live):
    path = live.output_of("cd $TMPDIR; pwd; mkdir -p $(printf 'd/%.0s' $(seq 1500))").strip()
    assert not Path(path).exists()


def test_a_job_can_submit_to_its_own_cluster(live):
    script = (
        '. "$SGE_ROOT/$SGE_CELL/common/settings.sh"; qsub -sync y -terse -b y true; gridherd jobs | wc -l'
    )
    assert (
        live.output_of(script, "-v PATH=/usr/bin:/bin").split()
        == "2 Job 2 exited with exit code 0. 3".split()
    )
    assert live.output_of("qstat | grep -c ' r '", "-v PYTHONHOME=/nonexistent") == "1\n"


@pytest.mark.parametrize("ending", ["exit", "qdel"])
def test_no_process_outlives_its_job(live, ending):
    escape = "(env -i setsid sh -c 'trap \"\" TERM HUP; echo $$ > pid; exec sleep 600' &)"
    job = live.submit(f"{escape}\n{UNTIL_GO}")
    pid = int(live.wait_for_line("pid"))
    live.sh("touch go" if ending == "exit" else f"qdel {job}")
    live.wait_for_end(job)
    assert not is_alive(pid)


@pytest.mark.parametrize(
    ("script", "code", "stdout", "stderr"),
    [
        ("true", 0, "Job 1 exited with exit code 0.\n", ""),
        ("exit 3", 3, "", "Job 1 exited with exit code 3.\n"),
        ("kill -TERM $$", 1, "", "Job 1 exited because of signal SIGTERM\n"),
        ("qdel $JOB_ID; sleep 600", 1, "", "Unable to run job 1\n"),
    ],
)
def test_sync_reports_how_the_job_ended(live, script, code, stdout, stderr):
    submitted = 'Your job 1 ("STDIN") has been submitted\n'
    assert live.outcome("qsub -sync y", script) == (code, submitted + stdout, stderr)


def test_sync_names_the_sites_limit_that_removed_the_job(live):
    live.sh("gridherd config apply -", 'site.max_queue_time = "1s"')
    assert "the site's max_queue_time" in live.run("qsub -sync y -h -b y true").stderr


def test_sync_reports_each_task_and_the_first_failure(live):
    assert live.outcome("qsub -sync y -terse -t 1-3 -tc 1", "exit $((SGE_TASK_ID - 1))") == (
        1,
        "1.1-3:1\nJob 1.1 exited with exit code 0.\n",
        "Job 1.2 exited with exit code 1.\nJob 1.3 exited with exit code 2.\n",
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupting_sync_deletes_the_job(live, number):
    waiting = subprocess.Popen(
        "qsub -sync y -terse -h -b y true".split(),
        env=live.env,
        stdout=subprocess.PIPE,
        # A shell that runs the tests in the background makes them ignore it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    )
    assert waiting.stdout.readline() == b"1\n"
    waiting.send_signal(number)
    assert waiting.wait() == 1
    assert live.client.job(1)["state"] == "deleted"


def test_exit_99_reruns_and_exit_100_parks(live):
    assert live.output_of("echo $RESTARTED; mkdir once 2>&- && exit 99; exit 0", "-r n") == "0\n1\n"
    assert [record["failed"] for record in live.accounting(1)] == ["25  : rescheduling", "0"]

    job = live.submit("mkdir twice && exit 100; exit 0")
    live.wait_for_state(job, "error")
    assert live.states() == [(job, "Eqw", "")]
    assert "exit_status of job start = 100" in live.sh(f"qstat -j {job}")
    assert "cleared error state of job 2" in live.sh(f"qmod -cj {job}")
    assert live.wait_for_end(job)["state"] == "succeeded"


@pytest.mark.parametrize(
    ("options", "failed", "reason"),
    [
        ("-wd /no/such", "28", "can't chdir to /no/such: No such file or directory"),
        ("-o /no/such/file", "26", 'can\'t open output file "/no/such/file": No such file or directory'),
        ("-i nosuch", "26", "can't open input file"),
        ("-S /no/shell", "27", "can't run /no/shell: No such file or directory"),
    ],
)
def test_a_job_that_cannot_start_waits_in_error_and_says_why(live, options, failed, reason):
    job = live.submit("true", options)
    assert reason in live.wait_for_state(job, "error")["outcome"]
    (line,) = [line for line in live.sh(f"qstat -j {job}").splitlines() if line.startswith("error reason")]
    assert reason in line
    assert live.accounting(job)[0]["failed"].split()[0] == failed


def test_time_limits_signal_and_say_so(live):
    hard, soft = live.submit("sleep 600", "-l h_rt=0.2"), live.submit("sleep 600", "-l s_rt=0.2")
    heeding = live.submit("trap 'exit 0' USR1; sleep 600", "-l s_rt=2")
    assert "h_rt allows 0.2 s" in live.wait_for_end(hard)["outcome"]
    assert "s_rt allows 0.2 s" in live.wait_for_end(soft)["outcome"]
    assert live.wait_for_end(heeding)["state"] == "succeeded"
    records = [live.accounting(job)[0] for job in (hard, soft)]
    assert [(r["failed"].split()[0], r["exit_status"].split()[0]) for r in records] == [
        ("37", "137"),
        ("100", "138"),
    ]


def test_notify_warns_before_the_kill(live):
    job = live.submit(
        "trap 'echo warned; exit' USR2; echo ready; while :; do sleep 0.1; done", "-notify -o out"
    )
    live.wait_for_line("out")
    live.sh(f"qdel {job}")
    assert live.wait_for_end(job)["state"] == "deleted"
    assert live.read("out") == "ready\nwarned\n"
