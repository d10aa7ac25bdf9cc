"""Prologs, limits, mail, queue states, advance reservations and qresub, with real processes."""

import psutil
from support.live import USER, wait_until


def test_prolog_and_epilog_surround_the_job_and_their_exit_codes_count(live):
    for name in "prolog", "epilog":
        live.write(name, f'echo {name} "$1"; exit $(cat {name}.code 2>/dev/null)')
        live.sh(f"qconf -mattr queue {name} 'sh {name} $job_name' all.q")
    assert live.output_of("echo job", "-N 'a;b'") == "prolog a;b\njob\nepilog a;b\n"

    live.write("prolog.code", "100")
    job = live.submit("echo ran >> runs")
    assert "the prolog exited with code 100" in live.wait_for_state(job, "error")["outcome"]
    live.write("prolog.code", "1")
    live.sh(f"qmod -c {job}")
    wait_until(lambda: "the prolog exited with code 1 (qmod -cq" in live.sh(f"qstat -j {job}"))
    assert live.accounting(job)[1]["failed"] == "8   : in prolog"

    live.write("prolog.code", "0")
    live.write("epilog.code", "1")
    assert live.sh("qmod -c all.q").endswith('changed state of "all.q@node1" (no error)\n')
    assert live.wait_for_end(job)["exit_code"] == 0
    assert live.read("runs") == "ran\n" and live.sh("qstat -f").split()[-1] == "E"


def test_limits_of_processes_and_niceness_reach_the_job(live):
    live.sh("qconf -mattr queue h_core 0 all.q; qconf -mattr queue priority 19 all.q")
    script = "ulimit -Hs; ulimit -Hc; ulimit -St; ulimit -Ht; nice"
    assert live.output_of(script, "-l h_stack=4M,s_cpu=50,h_cpu=1:0:0").split() == [
        "4096",
        "0",
        "50",
        "3600",
        "19",
    ]


def test_mail_goes_through_the_configured_mailer(live):
    live.write("mailer", f'#!/bin/sh\n{{ echo "$1|$2|$3"; cat; }} >> {live.work}/mail\n')
    live.sh('chmod +x mailer; echo "mailer $PWD/mailer" > global; qconf -Mconf global')
    live.submit("exit 3", "-m be -M a@example.org -N m")
    wait_until(lambda: " Exit Status      = 3\n" in live.read("mail"))
    headers = [line for line in live.read("mail").splitlines() if line.startswith("-s")]
    assert headers == [f"-s|Job 1 (m) {event}|a@example.org" for event in ("Started", "Complete")]


def test_a_suspended_queue_stops_its_jobs_and_qresub_copies_them(live):
    job = live.submit("echo $$ > pid; exec sleep 600", "-t 2-2 -N first")
    process = psutil.Process(int(live.wait_for_line("pid")))
    live.sh("qmod -sq all.q")
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
    assert live.sh("qresub -h o first") == 'Your job-array 2.2-2:1 ("first") has been submitted\n'
    assert live.states("-s sho") == [(job, "S", "2"), (2, "hqw", "2")]
    assert live.outcome("qresub 99") == (4, 'job "99" does not exist\n', "")
    live.sh("qmod -us all.q")
    wait_until(lambda: process.status() != psutil.STATUS_STOPPED)


def test_an_advance_reservation_is_granted_shown_used_and_deleted(live):
    assert live.sh("qrsub -N 'a<b' -d 1:0:0 -pe smp 4") == "Your advance reservation 1 has been granted\n"
    assert live.outcome("qrsub -d 60") == (1, "advance_reservation: no suitable queues\n", "")
    assert live.sh("qrstat").splitlines()[2].split()[:4] == ["1", "a<b", USER[:12], "r"]
    assert "<name>a&lt;b</name>" in live.sh("qrstat -xml -ar 1")
    outside = live.submit("true")
    assert live.output_of("echo $NSLOTS", "-ar 1 -pe smp 2-9") == "4\n"
    assert "advance reservation 1 has what it needs" in live.sh(f"gridherd why {outside}")
    assert live.sh("qrdel 'a<b'") == f"{USER} has deleted advance_reservation 1\n"
    assert live.wait_for_end(outside)["exit_code"] == 0
