"""HTCondor's policy, on real processes."""

import sys

from support.live import is_alive, wait_until


def submit(live, name, body, *lines):
    live.write(name, f"#!/bin/sh\ncd {live.work}\n{body}\n")
    live.sh(f"chmod +x {name}; condor_submit -", "\n".join([f"executable = {name}", *lines, "queue"]))


def test_policy_stops_a_slow_run_and_retries_a_failed_one(live):
    submit(
        live,
        "job",
        "echo $$ >> pids; case $(wc -l < pids) in 1) touch ready; exec sleep 600;; 2) exit 3;; esac",
        *("log = log", "max_retries = 3", "periodic_release = HoldReasonSubCode == 7"),
        *("periodic_hold = Slow =?= true && NumHolds =?= undefined", "periodic_hold_subcode = 7"),
    )
    wait_until((live.work / "ready").exists)
    live.sh("condor_qedit 1 Slow 'RemoteWallClockTime > 0' && condor_wait log")
    assert live.sh("condor_history -af ExitCode NumJobStarts NumHolds LastHoldReasonCode") == "0 3 1 3\n"
    assert not any(is_alive(int(pid)) for pid in live.read("pids").split())


def test_a_proc_that_outgrows_its_memory_is_held_and_runs_with_more(live):
    program = "import os, time\nkept = b'x' * (60 << 20)\nwhile not os.path.exists('go'): time.sleep(0.02)"
    submit(live, "job", f'exec {sys.executable} -c "{program}"', "log = log", "request_memory = 30")
    wait_until(lambda: "Job was held" in live.read("log"))
    assert live.sh("condor_q -af JobStatus HoldReasonCode") == "5 34\n"
    live.sh("touch go && condor_qedit 1 RequestMemory 200 && condor_release 1 && condor_wait log")
    assert live.sh("condor_history -af ExitCode NumJobStarts") == "0 2\n"
