"""`/metrics`, `/health` and the logs, of real masters."""

import json
import os
import re
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support.live import UNTIL_GO, USER, kill, wait_until
from support.metrics import metrics_of, parse_metrics
from support.served import Served

from gridherd.master.monitoring import health
from gridherd.model.tokens import Scope
from gridherd.spool.ballast import Ballast
from gridherd.spool.database import CommitFailed
from gridherd.spool.store import Spool
from gridherd.wire.log_files import LONGEST_BYTES

ROOT = Path(__file__).parents[2]
HELD = {"format": "command", "command": ["true"], "hold": True}


@pytest.fixture
def served(tmp_path):
    with closing(Served(tmp_path)) as served:
        yield served


def health_of(served):
    response = served.call(None, "GET", "/health")
    return response.status, json.loads(response.text)["status"]


def scrape(served):
    return parse_metrics(served.call(served.owner, "GET", "/metrics").text)


def test_metrics_follow_jobs_and_hosts(unstarted):
    live = unstarted.start(hosts=2, slots=1)
    kill(live.daemon_pids()["node2"])
    wait_until(lambda: metrics_of(live)['gridherd_hosts{state="down"}'] == 1)
    array, last, _ = live.submit(UNTIL_GO, "-t 1-3"), live.submit("exit 1"), live.submit("true", "-h")
    expected = {
        **{f'gridherd_jobs{{state="{state}"}}': 1 for state in ("running", "waiting", "held")},
        'gridherd_tasks{state="waiting"}': 4,
        'gridherd_hosts{state="up"}': 1,
        'gridherd_host_up{host="node2"}': 0,
        'gridherd_host_slots_used{host="node1"}': 1,
        'gridherd_health{status="ok"}': 1,
    }
    found = metrics_of(live)
    assert {name: found[name] for name in expected} == expected
    assert 0 < found["gridherd_oldest_waiting_job_seconds"] < 120
    assert found["gridherd_pass_seconds_count"] >= found["gridherd_commit_seconds_count"] >= 3

    live.write("go", "")
    live.wait_for_end(array), live.wait_for_end(last)
    found = metrics_of(live)
    assert found['gridherd_task_events_total{event="succeeded"}'] == 3
    assert found['gridherd_task_events_total{event="failed"}'] == 1
    assert found["gridherd_wait_seconds_count"] == 4
    assert found['gridherd_jobs{state="running"}'] == found["gridherd_oldest_waiting_job_seconds"] == 0


def test_full_logs_are_rotated_and_tell_of_each_job(live):
    logs = master, execd = Path(live.home.master_log), Path(live.home.execd_log("node1"))
    for log in logs:
        os.truncate(log, LONGEST_BYTES)
    live.wait_for_end(job := live.submit("exit 3", "-N align"))
    wait_until(lambda: all("ended" in log.read_text() for log in logs))
    assert re.findall(f" job {job}: (.*)", master.read_text() + execd.read_text()) == [
        f"task 1 submitted by {USER} as 'align'",
        "task 1 started on node1",
        "task 1 ended: exited with code 3",
        f"task 1, attempt 1 starts for {USER}",
        "task 1, attempt 1 ended: exited with code 3",
    ]
    assert all(os.path.getsize(f"{log}.1") >= LONGEST_BYTES for log in logs)


def test_metrics_need_the_scope_read(served):
    assert served.call(served.token(Scope.READ, user="prometheus"), "GET", "/metrics").status == 200
    assert served.call(served.token(Scope.SUBMIT, Scope.ADMIN), "GET", "/metrics").status == 403


def test_the_manual_and_the_alerts_name_the_metrics_that_there_are(served):
    text = served.call(served.owner, "GET", "/metrics").text
    names = {*re.findall(r"# TYPE gridherd_(\w+)", text), "standbys"}
    table = (ROOT / "docs/monitoring.md").read_text().partition("| Metric |")[2].partition("\n\n")[0]
    assert {name for row in table.splitlines()[2:] for name in re.findall(r"\w+", row.split("|")[1])} == names
    alerts = (ROOT / "examples/monitoring/alerts.yml").read_text()
    assert {name.removesuffix("_bucket") for name in re.findall(r"gridherd_(\w+)", alerts)} < names


def test_a_master_is_unhealthy_from_a_failed_commit_to_the_next_good_one(served, monkeypatch):
    def fail(*_):
        raise CommitFailed("the sync failed")

    served.json("POST", "jobs", HELD)
    assert health_of(served) == (200, "ok") and scrape(served)['gridherd_jobs{state="held"}'] == 1
    with monkeypatch.context() as patch:
        patch.setattr(Spool, "commit", fail)
        assert served.call(served.owner, "POST", "/v1/jobs", HELD).status == 507
    assert health_of(served) == (503, "cannot_commit")
    found = scrape(served)
    assert found["gridherd_commit_failures_total"] == found['gridherd_jobs{state="held"}'] == 1

    with monkeypatch.context() as patch:
        patch.setattr(health, "FAILURE_SECONDS", 0)
        assert health_of(served) == (200, "ok")
    served.json("POST", "jobs", HELD)
    assert health_of(served) == (200, "ok") and scrape(served)['gridherd_jobs{state="held"}'] == 2


def test_a_full_disk_is_told_and_keeps_the_master_in_service(served, monkeypatch):
    monkeypatch.setattr(Ballast, "has_room_for", lambda *_: False)
    assert health_of(served) == (200, "no_room")


def test_a_spool_that_hangs_is_told_and_not_asked_again(served, monkeypatch):
    asked, goes_on = [], threading.Event()
    monkeypatch.setattr(Ballast, "has_room_for", lambda *_: asked.append(1) or goes_on.wait())
    monkeypatch.setattr(health, "PATIENCE", 0.01)
    monkeypatch.setattr(health, "STALL_SECONDS", 0.1)
    try:
        wait_until(lambda: health_of(served) == (503, "stalled"))
        assert scrape(served)['gridherd_health{status="stalled"}'] == 1 and len(asked) == 1
    finally:
        goes_on.set()
    wait_until(lambda: health_of(served) == (200, "ok"))
