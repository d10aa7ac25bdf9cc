"""Resources, parallel jobs and reasons, on real hosts."""

import json
import re
import sys
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.live import BIN, UNTIL_GO, USER, is_alive, wait_until


@pytest.fixture
def pair(unstarted):
    return unstarted.start(hosts=2, slots=4)


def test_a_parallel_job_is_told_its_layout(pair):
    script = 'echo $PE $NSLOTS $NHOSTS $HOSTNAME; cat "$PE_HOSTFILE"'
    assert pair.output_of(f"#$ -pe mpi 1-8 -pe_alloc 3\n{script}", "-masterq all.q@node2").splitlines() == [
        "mpi 6 2 node2",
        "node2 3 all.q@node2 UNDEFINED",
        "node1 3 all.q@node1 UNDEFINED",
    ]
    record = pair.accounting(1)[0]
    assert (record["granted_pe"], record["slots"]) == ("mpi", "6")


def test_start_and_stop_procedures_run_around_the_job_even_if_it_is_deleted(live):
    live.write("start", '#!/bin/sh\nsleep 600 & echo $! > daemon; echo start "$@" $(cat "$1") >> log')
    live.write("stop", "#!/bin/sh\nkill -0 $(cat daemon) && echo stop $1 >> log")
    live.sh("""chmod +x start stop
        qconf -mattr pe start_proc_args "'$PWD/start' \\$pe_hostfile \\$pe_slots" smp
        qconf -mattr pe stop_proc_args "'$PWD/stop' \\$job_id" smp""")
    job = live.submit("echo job >> log; sleep 600", "-pe smp 2")
    wait_until(lambda: "job" in live.read("log").split())
    live.sh(f"qdel {job}")
    assert live.wait_for_end(job)["state"] == "deleted"
    assert re.fullmatch(r"start \S+ 2 node1 2 all.q@node1 UNDEFINED\njob\nstop 1\n", live.read("log"))
    assert not is_alive(int(live.read("daemon")))


def test_a_failed_start_procedure_puts_the_job_in_error(live):
    live.sh("qconf -mattr pe start_proc_args /bin/false smp")
    job = live.submit("touch ran", "-pe smp 1")
    assert "the start procedure exited with code 1" in live.wait_for_state(job, "error")["outcome"]
    assert not (live.work / "ran").exists()


def test_only_hard_limits_kill_and_they_measure_resident_memory(live):
    fill = f"#!{sys.executable}\nimport time\ndata = b'x' * 200 * 2**20\n"
    greedy = live.submit(fill + "time.sleep(600)", "-l h_vmem=100M")
    unlimited = live.submit(fill + "time.sleep(0.6)", "-l mem_free=100M")
    reserve = f"#!{sys.executable}\nimport mmap, time\ndata = mmap.mmap(-1, 2**30)\n"
    sparse = live.submit(reserve + "time.sleep(0.6)", "-l h_vmem=100M")
    outcome = live.wait_for_end(greedy)["outcome"]
    assert re.fullmatch(r"killed at its memory limit: it used [\d.]+ MiB, and h_vmem allows 100 MiB", outcome)
    assert live.accounting(greedy)[0]["failed"].startswith("37")
    assert [live.wait_for_end(job)["state"] for job in (unlimited, sparse)] == ["succeeded"] * 2


def test_gpus_are_found_through_nvml_and_given_out_one_by_one(unstarted):
    live = unstarted
    (live.tmp / "pynvml.py").write_text(
        "class NVMLError(Exception): pass\n"
        "nvmlInit = nvmlShutdown = lambda: None\n"
        "nvmlDeviceGetCount = lambda: 3\n"
    )
    live.env["PYTHONPATH"] = str(live.tmp)
    live.start()
    script = 'echo "$CUDA_VISIBLE_DEVICES|$SGE_HGR_gpu"'
    live.submit(f"{script}; {UNTIL_GO}", "-l gpu=1 -o first")
    assert live.wait_for_line("first") == "0|0"
    assert live.output_of(script, "-l gpu=2") == "1,2|1 2\n"
    assert live.output_of(script, "-V", CUDA_VISIBLE_DEVICES="0", SGE_HGR_gpu="0") == "|\n"


def test_a_request_that_can_never_be_met(live):
    code, stdout, stderr = live.outcome("qsub -terse -l h_vmem=100G -b y true")
    assert (code, stdout) == (0, "1\n") and "it needs 100 GiB of memory" in stderr and "is 8 GiB" in stderr
    assert live.outcome("qsub -terse -w n -pe smp 5 -b y true") == (0, "2\n", "")
    assert "no suitable queues" in live.run("qsub -w e -l arch=sparc -b y true").stderr
    live.submit(UNTIL_GO, "-pe smp 4")
    assert live.sh("qsub -w v -b y true") == "verification: found suitable queue(s)\n"
    assert live.run("qsub -w p -b y true").returncode == live.run("qalter -w v 2").returncode == 1
    assert [job for job, *_ in live.states()] == [3, 1, 2]


def test_why_gives_amounts_reservations_and_dates(pair):
    pair.sh("qconf -ssconf | sed 's/^params.*/params MONITOR=true/' > s; qconf -Msconf s")
    first = pair.submit(UNTIL_GO, "-pe mpi 6 -l h_rt=1:0:0")
    wide, long = pair.submit("true", "-pe mpi 8 -R y -l h_rt=60"), pair.submit("true", "-l h_rt=2:0:0")
    why = pair.json(f"why {wide}")
    assert {key: why["reasons"][0][key] for key in ("kind", "wanted", "found")} == {
        "kind": "busy",
        "wanted": 8,
        "found": 2,
    }
    started = datetime.fromisoformat(pair.json(f"show {first}")["attempts"][0]["started_at"])
    assert 3600 <= (datetime.fromisoformat(why["reserved_start"]) - started).total_seconds() <= 3602
    assert pair.json(f"why {long}")["reserved_start"] is None
    for command in f"gridherd why {long}", f"qstat -j {long}":
        assert f"could delay the reservation of job {wide}" in pair.sh(command)
    last_run = Path(pair.home.sge_root, "default/common/schedule").read_text().split("::::::::\n")[-2]
    assert re.search(rf"^{wide}:1:RESERVING:\d+:61:Q:all.q@node2:slots:4.000000$", last_run, re.MULTILINE)
    assert re.search(rf"^{first}:1:RUNNING:\d+:3601:P:mpi:slots:6.000000$", last_run, re.MULTILINE)


def test_the_reports_on_queues_and_hosts(pair):
    pair.submit(UNTIL_GO, "-N par -pe mpi 5 -l mem=1G")
    assert pair.sh("qmod -d all.q@node2").endswith('changed state of "all.q@node2" (disabled)\n')
    pair.submit("true", "-N next")
    lines = [line.split() for line in pair.sh("qstat -F mem_free,slots").splitlines()]
    assert [line[:3] + line[5:] for line in lines if line and "@" in line[0]] == [
        ["all.q@node1", "BIP", "0/4/4"],
        ["all.q@node2", "BIP", "0/1/4", "d"],
    ]
    assert lines[3:5] == [["hc:mem_free=4.000G"], ["qc:slots=0"]] and lines[-1][2] == "next"
    assert pair.sh("qstat -g c").splitlines()[2].split()[2:] == "5 0 0 8 0 4".split()
    assert re.findall("MASTER|SLAVE", pair.sh("qstat -g t")) == ["MASTER"] + ["SLAVE"] * 5
    assert "       Granted PE:       mpi 5\n" in pair.sh("qstat -r")
    queues = ElementTree.fromstring(pair.sh("qstat -f -r -xml")).iter("Queue-List")
    assert [(queue.findtext("slots_used"), queue.findtext("job_list/granted_pe")) for queue in queues] == [
        ("4", "5"),
        ("1", "5"),
    ]
    host = pair.sh("qhost -q -F mem_free -h node2").splitlines()[3:]
    assert [host[0].split()[index] for index in (0, 2, 7)] == ["node2", "4", "8.0G"]
    assert host[1] == "    Host Resource(s):      hc:mem_free=7.000G"
    assert [line.split() for line in host[2:]] == [["all.q", "BIP", "0/1/4", "d"]]
    pair.sh("qmod -e '*' && gridherd wait 2")


def test_qalter(live):
    job = live.submit('echo $NSLOTS $A $B "$1"', "-h -v A=1 -l h_rt=5")
    changes = live.sh(f"qalter -N new -p -10 -l h_vmem=1G -pe mpi 2 -par 2 -v B=2 -o out {job} -- 'x y'")
    assert changes.splitlines()[1:3] == ["modified hard resource list of job 1", "modified job name of job 1"]
    assert "hard resource_list:         h_vmem=1G\n" in live.sh("qstat -j new")
    assert live.outcome(f"qalter -N z -pe smp 2 {job}")[0] == 1
    assert live.outcome("qalter -N x 99") == (1, 'denied: job "99" does not exist\n', "")
    live.sh(f"gridherd down; gridherd up; qalter -h U {job} && gridherd wait {job}")
    assert (live.read("out"), live.client.job(job)["name"]) == ("2 1 2 x y\n", "new")


def test_quotas_hold_and_qquota_shows_them(pair):
    pair.write("rqs", "{\nname each\nenabled TRUE\nlimit users {*} hosts {*} to slots=1\n}\n")
    pair.sh("qconf -Arqs rqs && qconf -mattr resource_quota limit slots=2 each/1")
    pair.submit(UNTIL_GO, "-t 1-6")
    assert pair.sh("qquota").splitlines()[2:] == [
        f"each/1             slots=2/2            users {USER} hosts node{number}" for number in (1, 2)
    ]
    assert pair.sh("qquota -u nobody") == ""


def test_simulated_hosts_run_nothing_for_as_long_as_they_are_told(unstarted):
    unstarted.write(
        "try.sh",
        """qsub -t 1-900 -b y touch 600 >&2; qsub -sync y -cwd -b y touch 0.1 >&2 || exit
        printf 'executable = /bin/true\\nqueue' | condor_submit - >&2
        timeout 20 gridherd wait 3 >&2 || exit
        qstat -g c | awk 'NR == 3 { print $3, $6 }'; qdel 1 >/dev/null; gridherd wait 1 >&2; qstat""",
    )
    assert unstarted.sh(f"{BIN}/gridherd sandbox --simulate --hosts 120 --slots 8 sh try.sh") == "900 960\n"
    assert [path.name for path in unstarted.work.iterdir()] == ["try.sh"]


def test_simulate_needs_no_cluster(unstarted):
    unstarted.write("t.swf", "1 0 0 10 2 -1 -1 2 20 -1 1 1 1 -1 -1 -1 -1 -1\n" * 2)
    (figures,) = json.loads(unstarted.sh("gridherd simulate t.swf --slots 2 --policy responsive --json"))
    assert (figures["jobs"], figures["mean_wait_s"], figures["utilisation"]) == (2, 5, 1)
    assert "cannot read nosuch" in unstarted.run("gridherd simulate nosuch").stderr
    assert not Path(unstarted.home.path).exists()
