"""Clients that are not run here: each test sends one's command lines, and reads the replies by its rules."""

import re
from datetime import datetime
from xml.etree import ElementTree

import pytest
from support.live import BIN, UNTIL_GO, USER, is_alive, wait_until

ENDLESS = "echo $$ > pid; exec sleep 600"


def script(directives, body, first_line="#!/bin/bash"):
    return "\n".join([first_line, *(f"#$ {directive}" for directive in directives), body, ""])


def first_digits(text):
    return int(re.search(r"\d+", text)[0])


def assert_deletes(live, command, job):
    """For a job that runs ENDLESS."""
    pid = int(live.wait_for_line("pid"))
    live.sh(command)
    assert live.wait_for_end(job)["state"] == "deleted" and not is_alive(pid)


# Nextflow


def nextflow_submit(live, directives, body, command="qsub -terse .command.run"):
    text = script(
        ["-N nf-ALIGN_(1)", '-o "task dir/.command.log"', "-j y", "-terse", "-notify", *directives], body
    )
    (live.work / "task dir").mkdir(exist_ok=True)
    live.write(".command.run", text)
    last_line = live.sh(command, text).splitlines()[-1]
    return re.fullmatch(r"(\d+)(\..*)?", last_line)[1]


def nextflow_states(live):
    rows = map(str.split, live.sh("qstat -q all.q").splitlines()[2:])
    return {row[0]: row[4] for row in rows if len(row) >= 6}


@pytest.mark.parametrize("cpus", ["-pe smp 2", "-l slots=2"])
@pytest.mark.parametrize("command", ["qsub -terse .command.run", "qsub -"])
def test_nextflow_runs_a_task(live, cpus, command):
    requests = [f"-wd {live.work}", "-q all.q", cpus, "-l h_rt=00:10:00", "-l h_rss=512M,mem_free=512M"]
    job = nextflow_submit(live, requests, "echo $JOB_NAME $NSLOTS; echo warning >&2", command)
    live.wait_for_end(int(job))
    assert live.read("task dir/.command.log") == "nf-ALIGN_(1) 2\nwarning\n"
    assert nextflow_states(live) == {}


def test_nextflow_knows_each_state(live):
    running = nextflow_submit(live, ["-cwd", "-l slots=3"], UNTIL_GO)
    broken = nextflow_submit(live, ["-wd /no/such/directory"], "true")
    live.wait_for_state(int(broken), "error")
    waiting = nextflow_submit(live, ["-cwd", "-l slots=3"], "true")
    held = nextflow_submit(live, ["-cwd", "-h"], "true")
    assert nextflow_states(live) == {running: "r", broken: "Eqw", waiting: "qw", held: "hqw"}
    live.sh(f"qdel {broken} {waiting} {held}")
    assert nextflow_states(live) == {running: "r"}
    live.write("go", "")


def test_nextflow_deletes_one_task_of_an_array(live):
    job = nextflow_submit(live, ["-cwd", "-t 1-3", "-h"], "touch ran$SGE_TASK_ID")
    live.sh(f"qdel {job}.2 && qrls {job}")
    live.wait_for_end(int(job))
    assert live.sh("echo ran*") == "ran1 ran3\n"


def test_nextflows_wrapper_is_warned_before_it_is_killed(live):
    job = nextflow_submit(
        live, ["-cwd"], f"trap 'echo warned > rc; exit 1' USR2; echo yes > ready; {UNTIL_GO}"
    )
    live.wait_for_line("ready")
    live.sh(f"qdel {job}")
    assert live.wait_for_line("rc") == "warned"


# Cromwell


def cromwell_submit(live, body):
    live.write("script", body)
    options = f"-N cromwell_1a2b_align -wd {live.work} -o {live.work}/stdout -e {live.work}/stderr"
    requests = "-pe smp 2 -l mem_free=2.0g -q all.q -P genomes"
    live.sh("echo 'name genomes' > project && qconf -Aprj project")
    command = f"qsub -terse -V -b y {options} {requests} /usr/bin/env bash {live.work}/script"
    return first_digits(live.sh(command, SAMPLE="NA12878"))


def test_cromwell_sees_a_job_alive_until_it_ends(live):
    job = cromwell_submit(live, f"{UNTIL_GO}; echo $SAMPLE $NSLOTS; echo warning >&2")
    assert live.run(f"qstat -j {job}").returncode == 0
    live.write("go", "")
    wait_until(lambda: live.run(f"qstat -j {job}").returncode)
    assert (live.read("stdout"), live.read("stderr")) == ("NA12878 2\n", "warning\n")


def test_cromwell_aborts_a_job(live):
    job = cromwell_submit(live, ENDLESS)
    assert_deletes(live, f"qdel {job}", job)


# nipype


def nipype_submit(live, body, options=""):
    live.write("node.sh", script(["-V", "-S /bin/sh"], body, first_line=""))
    (live.work / "batch").mkdir(exist_ok=True)
    batch = live.work / "batch"
    reply = live.sh(
        f"qsub -o {batch} -e {batch} -N smooth.flow.{USER} {options} node.sh", WORK=str(live.work)
    )
    return int(re.fullmatch(r"Your job (\d+) .* has been submitted", reply.splitlines()[-1])[1])


def nipype_jobs(live):
    document = ElementTree.fromstring(live.sh(f"qstat -u {USER} -xml -s psrz"))
    assert document.tag == "job_info"
    return {int(job.findtext("JB_job_number")): job for job in document.iter("job_list")}


def test_nipype_follows_a_node_until_it_is_a_zombie(live):
    first = nipype_submit(live, f"cd $WORK; {UNTIL_GO}; echo smoothed")
    second = nipype_submit(live, "true", "-h")
    live.wait_for_state(first, "running")
    running, pending = (nipype_jobs(live)[job] for job in (first, second))
    assert (running.get("state"), pending.get("state")) == ("running", "pending")
    assert (running.findtext("queue_name"), running.findtext("slots")) == ("all.q@node1", "1")
    assert datetime.strptime(running.findtext("JAT_start_time"), "%Y-%m-%dT%H:%M:%S").year >= 2025

    live.write("go", "")
    wait_until(lambda: nipype_jobs(live)[first].get("state") == "zombie")
    assert re.search(rf"^jobnumber +{first}\b", live.sh(f"qacct -o {USER} -j {first}"), re.MULTILINE)
    assert live.read(f"batch/smooth.flow.{USER}.o{first}") == "smoothed\n"


def test_nipype_submits_a_whole_graph(live):
    parents = [nipype_submit(live, f"cd $WORK; {UNTIL_GO}; echo {name} > {name}") for name in "ab"]
    child = nipype_submit(live, "cd $WORK; cat a b > both", "-hold_jid {},{}".format(*parents))
    assert live.states()[-1] == (child, "hqw", "")
    live.write("go", "")
    live.wait_for_end(child)
    assert live.read("both") == "a\nb\n"


# Kaldi's queue.pl

KALDI = "qsub -v PATH -cwd -S /bin/bash -j y -l 'arch=*64*' -o q.log"


def kaldi_job(reply):
    (job,) = re.findall(r"^Your job(?:-array)? (\d+)[. ].* has been submitted$", reply, re.MULTILINE)
    return int(job)


def kaldi_takes_for_gone(live, job):
    done = live.run(f"qstat -j {job} 2>&1")
    return done.returncode == 1 and not re.search("qmaster|gdi request", done.stdout)


def test_kaldi_runs_an_array_whose_tasks_share_a_log(live):
    live.write("q.sh", f"{UNTIL_GO}; echo task $SGE_TASK_ID of $NSLOTS slots, path ${{PATH##*:}}\n")
    options = "-l mem_free=1G,ram_free=1G -pe smp 2 -tc 2 -q all.q -t 1:3"
    job = kaldi_job(live.sh(f"PATH=$PATH:/kaldi; {KALDI} {options} q.sh 2>&1"))
    assert not kaldi_takes_for_gone(live, job)
    live.write("go", "")
    wait_until(lambda: kaldi_takes_for_gone(live, job))
    assert sorted(live.read("q.log").splitlines()) == [f"task {n} of 2 slots, path /kaldi" for n in (1, 2, 3)]


def test_kaldi_learns_of_a_failure_when_it_waits(live):
    live.write("q.sh", "exit 1\n")
    done = live.run(f"{KALDI} -sync y q.sh 2>&1")
    assert (done.returncode, kaldi_job(done.stdout)) == (1, 1)
    assert not re.search("qmaster|gdi request", done.stdout), "it would submit the job again"


def test_kaldi_parks_a_killed_job_in_the_error_state(live):
    live.write("q.sh", "exit 100\n")
    job = kaldi_job(live.sh(f"{KALDI} q.sh"))
    live.wait_for_state(job, "error")
    assert not kaldi_takes_for_gone(live, job)
    live.sh(f"qdel {job}")
    assert kaldi_takes_for_gone(live, job)


def test_kaldi_asks_for_a_gpu(live):
    live.sh("qconf -aattr exechost complex_values 'gpu=1(5)' node1")
    live.write("q.sh", "echo $CUDA_VISIBLE_DEVICES\n")
    live.sh(f"{KALDI} -l gpu=1 -sync y q.sh")
    assert live.read("q.log") == "5\n"


def test_kaldi_does_not_take_a_stopped_master_for_a_finished_job(live):
    job = live.submit("true", "-h")
    live.sh("gridherd down")
    # As inside a job, where no master is started unasked.
    live.env["JOB_ID"] = "7"
    try:
        assert not kaldi_takes_for_gone(live, job)
    finally:
        del live.env["JOB_ID"]


# Canu


def attributes(text):
    return dict(line.split(None, 1) for line in text.splitlines() if len(line.split()) > 1)


def canu_environments(live):
    names = live.sh("qconf -spl").split()
    found = {name: attributes(live.sh(f"qconf -sp {name}")) for name in names}
    return [name for name, pe in found.items() if pe["allocation_rule"] == "$pe_slots" and int(pe["slots"])]


def canu_memory_names(live):
    rows = [line.split() for line in live.sh("qconf -sc").splitlines() if not line.startswith("#")]
    names = [row[0] for row in rows if row[2] == "MEMORY" and row[5] in ("YES", "JOB")]
    return [name for name in names if not re.search("swap|virtual", name)]


def test_canus_probes_find_one_way_to_ask_for_threads_and_memory(live):
    assert canu_environments(live) == ["smp"]
    assert canu_memory_names(live) == ["mem_free"]
    assert int(attributes(live.sh("qconf -sconf"))["max_aj_tasks"]) >= 75_000
    (queue,) = (attributes(live.sh(f"qconf -sq {name}")) for name in live.sh("qconf -sql").split())
    assert (queue["shell_start_mode"], queue["shell"]) == ("unix_behavior", "/bin/sh")


def test_canu_sizes_its_jobs_by_the_hosts(unstarted):
    titles, _, *rows = map(str.split, unstarted.start(hosts=2).sh("qhost").splitlines())
    cpus, memory = titles.index("NCPU"), titles.index("MEMTOT")
    assert [(row[cpus], row[memory]) for row in rows if row[3] != "-"] == [("4", "8.0G")] * 2


def test_canu_submits_each_stage_from_the_one_before(live):
    common = "-pe smp 2 -l mem_free=1g -S /bin/sh -j y -cwd"
    settings = '. "$SGE_ROOT/$SGE_CELL/common/settings.sh"'
    live.write("overlap.sh", f"{settings}; {UNTIL_GO}; echo $((SGE_TASK_ID + $1))\n")
    live.write("merge.sh", "cat overlap.?.out\n")
    live.write(
        "canu.sh",
        f"""{settings}
        qsub {common} -o 'overlap.$TASK_ID.out' -N ovl_asm -t 1-3 overlap.sh 10 | tee reply
        qsub {common} -o merge.out -N canu_asm -hold_jid $(grep -o '[0-9]*' reply | head -1) merge.sh
        """,
    )
    assert live.sh(f"qsub {common} -o canu.out -N canu_asm canu.sh").startswith("Your job 1 ")
    live.wait_for_end(1)
    assert re.fullmatch(r"Your job-array 2\.1-3:1 .*\nYour job 3 .*\n", live.read("canu.out"))
    names = re.findall(r"^\s*<JB_name>(.*)</JB_name>$", live.sh("qstat -xml"), re.MULTILINE)
    assert set(names) == {"ovl_asm", "canu_asm"}
    live.write("go", "")
    live.wait_for_end(3)
    assert live.read("merge.out") == "11\n12\n13\n"


# batchtools


def batchtools_jobs(live, states):
    return [first_digits(row) for row in live.sh(f"qstat -u {USER} -s {states}").splitlines()[2:]]


def test_batchtools_lists_queued_and_running_jobs_and_kills_them(live):
    assert batchtools_jobs(live, "p") == batchtools_jobs(live, "rs") == []
    directives = ["-N job7f3a", "-j y", "-o job.log", "-cwd", "-V", "-q all.q"]
    live.write("job", script(directives, f"echo $R_LIBS; {ENDLESS}"))
    running = first_digits(live.sh("qsub job", R_LIBS="/r"))
    live.wait_for_line("pid")
    live.sh("qmod -d all.q")
    queued = first_digits(live.sh("qsub job"))
    assert (batchtools_jobs(live, "p"), batchtools_jobs(live, "rs")) == ([queued], [running])
    live.sh(f"qdel {queued}")
    assert_deletes(live, f"qdel {running}", running)
    assert batchtools_jobs(live, "p") == batchtools_jobs(live, "rs") == []
    assert live.read("job.log") == "/r\n"


# clustermq

CLUSTERMQ = ["-N cmq6101", "-j y", "-o /dev/null", "-cwd", "-V", "-t 1-2"]
WORKER = "echo $$ $NSLOTS $CMQ_AUTH > worker$SGE_TASK_ID; exec sleep 600"


def assert_deletes_workers(live, command, slots):
    workers = [live.wait_for_line(f"worker{task}").split() for task in (1, 2)]
    assert [worker[1:] for worker in workers] == [[slots, "word"]] * 2
    live.sh(command)
    assert live.wait_for_end(1)["state"] == "deleted"
    assert not any(is_alive(int(worker[0])) for worker in workers)


def test_clustermq_deletes_its_workers_by_name(live):
    directives = [*CLUSTERMQ, "-pe smp 2", "-l m_mem_free=1073741824"]
    live.sh("qsub", script(directives, WORKER, first_line=""), CMQ_AUTH="word")
    assert_deletes_workers(live, "qdel cmq6101", slots="2")


def test_clustermq_runs_with_its_template_for_open_cluster_scheduler(live):
    directives = [
        *CLUSTERMQ,
        "-terse",
        "-pe smp 2",
        "-bunit C",
        "-bamount 2",
        "-l mem_free=1073741824,q=all.q",
    ]
    reply = live.sh("qsub", script(directives, WORKER, first_line=""), CMQ_AUTH="word")
    job = re.match(r"\d+", reply)[0]
    assert_deletes_workers(live, f"qdel {job}", slots="2")


# ipyparallel


def test_ipyparallel_starts_and_stops_its_engines(live):
    directives = ["-V", "-S /bin/sh", "-N ipengine", "-t 1-2", "-q all.q"]
    body = 'echo $$ > "$IPP_PROFILE_DIR/engine$SGE_TASK_ID"; exec sleep 600'
    live.write("sge_engines", script(directives, body, first_line="#PBS -t 1-9\n#PBS -q other"))
    job = first_digits(live.sh("qsub sge_engines", IPP_PROFILE_DIR=str(live.work)))
    engines = [int(live.wait_for_line(f"engine{task}")) for task in (1, 2)]
    assert [state for _, state, _ in live.states()] == ["r", "r"]
    live.sh(f"qdel {job}")
    assert live.wait_for_end(job)["state"] == "deleted" and not any(map(is_alive, engines))


# Any client that runs as a job itself


def test_jobs_submit_jobs_and_wait_for_them(live):
    live.write(
        "nest.sh",
        """echo $JOB_ID $NSLOTS $SGE_TASK_ID >> chain
        [ $1 = 0 ] && exit 3
        qsub -sync y -V -cwd nest.sh $(($1 - 1))
        """,
    )
    assert live.run("qsub -sync y -cwd -pe smp 2 -t 5 nest.sh 2").returncode == 3
    # -V passes on nothing that describes the submitting job.
    assert live.read("chain") == "1 2 5\n2 1 undefined\n3 1 undefined\n"


def test_a_sandboxs_job_has_room_for_sockets_under_its_tmpdir(unstarted):
    """Dask and Parsl use `multiprocessing`, which adds 32 bytes to $TMPDIR."""
    unstarted.write("listen.py", "from multiprocessing.connection import Listener\nListener().close()\n")
    job = "qsub -sync y -cwd -j y -o out -t 1000000 -b y"
    done = unstarted.run(f"gridherd sandbox -- {job} {BIN}/python listen.py")
    assert done.returncode == 0, (done, unstarted.read("out"))
