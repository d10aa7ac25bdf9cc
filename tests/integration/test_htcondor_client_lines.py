"""HTCondor's clients that are not run here: a test sends what one does, and reads replies by its rules."""

import re
from itertools import dropwhile, takewhile
from xml.etree import ElementTree

from support.live import UNTIL_GO, is_alive, wait_until

ENDLESS = "echo $$ > {}/pid; exec sleep 600"


def write_program(live, name, body):
    live.write(name, f"#!/bin/bash\n{body}\n")
    (live.work / name).chmod(0o755)


def write_lines(live, name, *lines):
    live.write(name, "\n".join([*lines, ""]))


# Nextflow


def nextflow_submit(live, folder, body, *directives):
    (live.work / folder).mkdir()
    write_program(live, f"{folder}/.command.run", f"cd {live.work}; {body}")
    usual = "universe = vanilla", "executable = .command.run", "log = .command.log", "getenv = true"
    write_lines(live, f"{folder}/.command.condor", *usual, *directives, "queue")
    return re.split("[ -]", live.sh(f"cd {folder} && condor_submit --terse .command.condor"))[0]


def nextflow_states(live):
    _, *lines = dropwhile(lambda line: not line.startswith(" ID "), live.sh("condor_q -nobatch").splitlines())
    return {row[0]: row[5] for row in map(str.split, takewhile(str.strip, lines))}


def test_nextflow_follows_and_removes_its_tasks(live):
    sizes = "request_cpus = 3", "machine_count = 1", "request_memory = 2 GB", "request_disk = 10 MB"
    running = nextflow_submit(live, "a", f"{UNTIL_GO}; echo $? > .exitcode", *sizes)
    waiting = nextflow_submit(live, "b", "true", *sizes)
    held = nextflow_submit(live, "c", "true", "hold = true")
    assert nextflow_states(live) == {running: "R", waiting: "I", held: "H"}
    live.sh(f"condor_rm {waiting} {held}; touch go")
    wait_until(lambda: not nextflow_states(live))
    assert live.read(".exitcode") == "0\n"


def test_nextflows_time_limit_ends_a_task(live):
    limit = "periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 1"
    nextflow_submit(live, "a", ENDLESS.format(live.work), limit)
    pid = int(live.wait_for_line("pid"))
    wait_until(lambda: not nextflow_states(live))
    assert not is_alive(pid)


# Cromwell


def test_cromwell_runs_a_call_that_stays_until_it_is_removed(live):
    write_program(live, "script", "echo out; echo err >&2")
    write_lines(
        live,
        "submitFile",
        *(f"Iwd={live.work}", "requirements=", "leave_in_queue=true", "request_memory=512.0"),
        *("request_disk=256000.0", f"error={live.work}/stderr", f"output={live.work}/stdout"),
        *("log_xml=true", "request_cpus=1", f"executable={live.work}/script", "log=align.log", "queue"),
    )
    job = re.search(r"cluster (\d+)", live.sh("condor_submit submitFile"))[1]
    live.sh(f"condor_wait align.log && condor_q {job} && condor_rm {job}")
    assert (live.read("stdout"), live.read("stderr")) == ("out\n", "err\n")
    events = ElementTree.fromstring(f"<log>{live.read('align.log')}</log>")
    assert events.findtext("c/a[@n='ReturnValue']/i") == "0"


# nipype


def test_nipype_blocks_until_its_dag_has_run(live):
    for node in "01":
        write_program(live, f"node{node}.sh", f"cd {live.work}; {UNTIL_GO}; echo {node} >> order")
        write_lines(
            live,
            f"node{node}.submit",
            *("universe = vanilla", "notification = Never", "executable = /bin/bash"),
            *(f"arguments = {live.work}/node{node}.sh", f"output = node{node}.out"),
            *(f"error = node{node}.err", f"log = node{node}.log", "getenv = True", "queue"),
        )
    dag = live.work / "workflow-1a2b.dag"
    write_lines(live, dag, *(f"JOB {n} {live.work}/node{n}.submit" for n in "01"), "PARENT 1 CHILD 0")
    live.sh(f"condor_submit_dag -update_submit {dag}")
    lock = live.work / f"{dag}.lock"
    wait_until(lock.exists)
    assert live.read(f"{dag}.condor.sub")
    live.write("go", "")
    wait_until(lambda: not lock.exists())
    assert live.read("order") == "1\n0\n"


# ipyparallel


def test_ipyparallel_starts_and_stops_engines(live):
    write_program(live, "engine", f"echo $$ >> {live.work}/pids; exec sleep 600")
    write_lines(
        live,
        "htcondor_engines",
        *("universe = vanilla", f"executable = {live.work}/engine", "transfer_executable = False"),
        *("""arguments = "'--profile-dir=/a b' '--cluster-id='\"""", "queue 2"),
    )
    job = re.search(r"(\d+)\.$", live.sh("condor_submit htcondor_engines"))[1]
    wait_until(lambda: live.read("pids").count("\n") == 2)
    live.sh(f"condor_rm {job}")
    wait_until(lambda: not any(is_alive(int(pid)) for pid in live.read("pids").split()))
