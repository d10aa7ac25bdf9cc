"""Logs of jobs that really run, as HTCondor's own reader finds them."""

import random
from collections import Counter
from contextlib import suppress

import htcondor2
import psutil
from support.live import kill, wait_until


def events(live, name):
    with htcondor2.JobEventLog(str(live.work / name)) as log:
        return list(log.events(stop_after=0))


def test_each_event_is_there_once_however_writer_and_master_are_killed(live):
    rng, count = random.Random(2), 600
    lines = "executable = /bin/true\nshould_transfer_files = NO\nlog = xml\nlog_xml = true\ndagman_log = text"
    live.sh("condor_submit", f"{lines}\nqueue {count}\n")
    for ended in range(20, count - 100, 40):
        wait_until(lambda ended=ended: live.read("text").count("Job terminated.") >= ended)
        master = psutil.Process(live.daemon_pids()["master"])
        writers = [child.pid for child in master.children()]
        with suppress(ProcessLookupError):
            kill(*rng.choice([writers, writers, [master.pid], [master.pid, *writers]]))
        live.up()

    for name in "xml", "text":
        live.sh(f"condor_wait -wait 60 {name}")
        found = Counter((int(event.type), event.proc) for event in events(live, name) if event.type != 6)
        assert found == Counter((code, proc) for code in (0, 1, 5) for proc in range(count))


def test_parallel_job_tells_of_each_node(live):
    for xml in "false", "true":
        lines = "universe = parallel\nmachine_count = 2\nexecutable = /bin/true\nshould_transfer_files = NO"
        lines += f'\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"\nlog = {xml}\nlog_xml = {xml}\nqueue\n'
        live.sh(f"condor_submit && condor_wait -wait 60 {xml}", lines)

        found = [(int(event.type), event.get("Node")) for event in events(live, xml) if event.type != 6]
        assert (found[0], found[-1]) == ((0, None), (5, None))
        assert Counter(found[1:-1]) == Counter([(1, None), (14, 0), (14, 1), (15, 0), (15, 1)])


def test_condor_wait_refuses_what_it_cannot_follow(unstarted):
    unstarted.write("log", "")
    for arguments, message in {
        ".": "Couldn't open .: Is a directory",
        "-wait soon log": "-wait must be a number of seconds",
        "-num 0 log": "-num must be greater than zero",
        "-echo:JSON log": "condor_wait: -echo:JSON is not supported",
        "log 1 2": "Extra argument: 2",
    }.items():
        code, out, error = unstarted.outcome(f"condor_wait {arguments}")
        assert (code, out, error.splitlines()[0]) == (1, "", message)
