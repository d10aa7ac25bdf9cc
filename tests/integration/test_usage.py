"""Usage records, `gridherd usage` and `gridherd doctor`, with real daemons."""

import json
import threading

from lxml import etree
from support.live import USER, kill, wait_until

TASKS = 300


def set_site(live, text):
    live.write("site.toml", f"[site]\n{text}\n")
    live.sh("gridherd config apply site.toml")


def test_a_collector_gets_each_record_once_while_the_master_is_killed(live):
    (records := live.work / "records").mkdir()
    set_site(live, f'usage_records = "{records}"')
    collected, over = [], threading.Event()

    def collect():
        for path in records.glob("*.xml"):
            collected.append(path.read_bytes())
            path.unlink()

    def keep_collecting():
        while not over.wait(0.001):
            collect()

    (collector := threading.Thread(target=keep_collecting)).start()
    try:
        job = live.submit("true", f"-t 1-{TASKS} -A =cms.{USER} -o /dev/null -j y")
        for _ in range(4):
            master, before = live.daemon_pids()["master"], len(collected)
            # At this moment the rest of the batch is being renamed.
            wait_until(lambda before=before: len(collected) > before or before >= TASKS)
            kill(master)
            live.up()
        live.wait_for_end(job)
        wait_until(lambda: live.json("doctor")[-1]["detail"] == "none")
    finally:
        over.set()
        collector.join()
    collect()
    ids = [etree.fromstring(text).findtext(".//{*}LocalJobId") for text in collected]
    assert sorted(ids) == sorted(f"{job}.{task + 1}" for task in range(TASKS))

    report = live.sh("gridherd usage --format xml --since 1h").encode()
    assert len(etree.fromstring(report)) == TASKS
    assert all(text.partition(b"\n")[2] in report for text in collected)
    (row,) = live.json("usage --by group")
    assert (row["user"], row["group"], row["jobs"], row["failed_runs"]) == (None, "=cms", TASKS, 0)
    assert live.sh("gridherd usage --format CSV").splitlines()[1].startswith(f"{USER},'=cms,{TASKS},")
    assert live.sh("gridherd usage").splitlines()[1].split()[:3] == [USER, "=cms", str(TASKS)]
    assert live.json("usage --until 2001-02-03") == live.json("usage --user nobody") == []
    for bad in "--since soon", "--since 1h --until 2h", "--by user --format xml", "--user $'\\xff'":
        assert live.run(f"gridherd usage {bad}").returncode == 2


def test_a_missing_directory_stalls_no_job_and_the_doctor_tells_of_it(unstarted):
    def failures():
        done = live.run("gridherd doctor --json")
        found = [finding["check"] for finding in json.loads(done.stdout) if finding["status"] == "failed"]
        assert done.returncode == bool(found)
        return found

    live, records = unstarted, unstarted.work / "records"
    assert failures() == ["master"]
    live.start()
    set_site(live, f'usage_records = "{records}"\nqueue = "all.q"')
    assert live.output_of("echo ran") == "ran\n"
    wait_until(lambda: failures() == ["usage_records", "usage backlog"])
    assert "No such file or directory. To do: " in live.run("gridherd doctor").stdout
    records.mkdir()
    wait_until(lambda: not failures())
    assert len(list(records.glob("*.xml"))) == 1
    live.sh("qmod -d all.q")
    assert failures() == ["queue"]
    live.write("route.toml", f'[route.pool]\nengine = "htcondor"\nbin = "{live.tmp}"\n')
    live.sh("gridherd config apply route.toml")
    assert failures() == ["route pool", "queue"]
