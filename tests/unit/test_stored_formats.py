"""What each release has stored can be read by this one. With `--postgres`, backups are restored there."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict
from typing import get_args

import pytest
from promises import records, spool
from support.commands import output
from support.model import START, FakeHost

from gridherd.cli.dagman.journal import Journal
from gridherd.dialects.toml.tables import show_settings
from gridherd.master.reports.views import job_summary
from gridherd.model.attempts import Cause
from gridherd.model.codec import decode, encode, tag_of
from gridherd.model.condor.dags import DagJob
from gridherd.model.courses import Leg
from gridherd.model.hosts import Launch
from gridherd.model.jobs import Hold
from gridherd.model.settings import AnySetting
from gridherd.routes.store import Store
from gridherd.spool.backup import open_database
from gridherd.spool.courses import unexpired_courses
from gridherd.spool.location import Server, read_location
from gridherd.spool.restoring import restore
from gridherd.spool.schema import TABLES
from gridherd.spool.store import Spool
from gridherd.spool.tokens import stored_tokens
from gridherd.wire.contact import Contact, read_contact
from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening, read_listening
from gridherd.wire.locks import Holder, last_holder
from gridherd.wire.plan import Plan, read_plan
from gridherd.wire.system import System, read_system

# By number: the name, the state, the exit code, and the letters of its lines in `qstat`.
JOBS = {
    1: ("succeeded", "succeeded", 0, ""),
    2: ("failed", "failed", 3, ""),
    3: ("overran", "failed", 1, ""),
    4: ("cancelled", "cancelled", 1, ""),
    5: ("deleted_waiting", "deleted", 1, ""),
    6: ("deleted_running", "deleted", 1, ""),
    7: ("running", "running", None, "r"),
    8: ("suspended", "suspended", None, "s"),
    9: ("checkpointed", "running", None, "Rr"),
    10: ("parallel", "running", None, "r"),
    11: ("array", "running", None, "r qw hqw"),
    12: ("waiting", "waiting", None, "qw"),
    13: ("dependent", "waiting", None, "hqw"),
    14: ("held", "held", None, "hqw"),
    15: ("error", "error", None, "Eqw"),
    16: ("later", "waiting", None, "qw"),
    17: ("booked", "waiting", None, "qw"),
    18: ("cluster", "running", None, "r r hRq"),
    19: ("kept", "succeeded", 0, ""),
    20: ("routed_waiting", "waiting", None, "qw"),
    21: ("routed_running", "running", None, "r"),
    22: ("grid_done", "succeeded", 0, ""),
    23: ("grid", "running", None, "r"),
}
ID = {name: id for id, (name, *_) in JOBS.items()}


@pytest.fixture(params=sorted(spool.DIRECTORY.glob("*.sql")), ids=lambda path: path.stem)
def backup(request, tmp_path):
    spool.load(request.param, path := tmp_path / "backup")
    return path


@pytest.fixture(params=["upgraded", "restored"])
def site(request, backup, tmp_path, server):
    """Its hosts still run what they ran, and have called the new master."""
    home = Home(str(tmp_path))
    if request.param == "upgraded":
        with closing(sqlite3.connect(backup.rename(home.spool))) as database:
            database.executescript("DROP TABLE backup; DROP TABLE files")
    else:
        with open(backup, "rb") as file:
            restore(home, file, server, force=False)
        assert read_listening(home) == Listening("192.0.2.1", 8443)
    with closing(Spool(home.spool, open_database(home, read_location(home)))) as opened:
        site = spool.Site(opened)
        site.hosts = {name: FakeHost(host.facts) for name, host in site.state.hosts.items()}
        for (record,) in opened.fetch("SELECT record FROM running"):
            attempt = decode(record, records.IN_SPOOL["running"])
            site.hosts[attempt.host].inbox.append(Launch(attempt))
            site.hosts[attempt.host].take_instruction()
        site.restart_master()
        yield site


def summary(site, id):
    return job_summary(site.state.jobs.get(id) or site.spool.job(id))


def rows(site, command):
    return [line.split() for line in output(site, command).splitlines()]


def is_within(part, whole):
    if isinstance(part, dict):
        return all(key in whole and is_within(value, whole[key]) for key, value in part.items())
    if isinstance(part, list):
        return len(part) <= len(whole) and all(map(is_within, part, whole))
    return part == whole


def test_no_field_of_any_record_is_lost(site):
    """A reader skips a field that it does not know, so a renamed one would vanish without an error."""
    for table, kind in records.IN_SPOOL.items():
        found = site.spool.fetch(f"SELECT record FROM {table}")
        assert found, table
        for (record,) in found:
            assert is_within(json.loads(record), json.loads(encode(decode(record, kind)))), record


def test_reports_show_each_job(site):
    lines = rows(site, "qstat -u '*'")[2:]
    for id, expected in JOBS.items():
        job, letters = summary(site, id), " ".join(line[4] for line in lines if line[0] == str(id))
        assert (job.name, job.state, job.exit_code, letters) == expected

    tasks = summary(site, ID["array"]).tasks
    assert (tasks.succeeded, tasks.failed, tasks.running, tasks.waiting, tasks.dropped) == (1, 1, 1, 2, 1)
    queued = output(site, f"condor_q {ID['cluster']} -af ProcId JobStatus Arguments Colour")
    assert queued == "1 2 1 undefined\n2 5 2 red\n4 2 4 undefined\n"
    assert output(site, f"condor_history {ID['cluster']} -af ProcId JobStatus") == "3 3\n0 4\n"
    assert output(site, f"condor_q {ID['kept']} -af JobStatus ExitCode") == "4 0\n"
    assert [line[:3] for line in rows(site, "qacct -o")[2:]] == [
        ["alice", "210", "140.000"],
        ["bob", "60", "40.000"],
    ]
    assert rows(site, "qrstat")[2][:4] == ["1", "booked", "alice", "w"]


def test_what_no_report_lists_is_kept(site):
    assert site.spool.job(1).spec.environment["TEXT"] == "é\udcff"
    assert site.attempt(ID["checkpointed"]).legacy.checkpoints == 2
    assert site.attempt(ID["routed_waiting"]).standing.engine_id == "77"
    assert site.state.jobs[ID["grid"]].spec.grid_identity.subject == "subject-1"
    assert {course.job: course.leg for course in unexpired_courses(site.spool)} == {
        22: Leg.OVER,
        23: Leg.QUEUED,
    }
    assert [(token.label, token.holder.user) for token in stored_tokens(site.spool)] == [("laptop", "alice")]
    assert site.spool.receipt("transaction-1", 1000).submitted[0].name == "succeeded"
    assert [
        entry.kind for entry in site.spool.journal.after(0, 4)
    ] == "submitted started ended finished".split()
    shown = show_settings(site.state.settings)
    assert all(
        text in shown for text in ('policy = "fair_share"', '[queue."spare.q".on."@first"]', "ban = true")
    )


def test_the_work_goes_on_and_nothing_runs_twice(site):
    before = {id for host in site.hosts.values() for id in host.processes}
    site.release(ID["held"], hold=Hold.OPERATOR)
    site.release(ID["held"])
    site.release(ID["array"])
    site.clear_error(ID["error"])
    output(site, f"condor_release {ID['cluster']}")
    for moment in START, START + 86400, START + 30 * 86400:
        site.advance(moment - site.now)
        while running := site.running():
            site.finish(running[0])

    assert not site.state.jobs
    unfinished = [id for id, (_, _, code, _) in JOBS.items() if code is None]
    assert [id for id in unfinished if summary(site, id).state != "succeeded"] == [ID["array"], ID["cluster"]]
    assert summary(site, ID["array"]).tasks.succeeded == 4
    assert site.causes(ID["running"]) == [Cause.FINISHED]
    starts = {id: count for host in site.hosts.values() for id, count in host.starts.items()}
    assert before < starts.keys() and set(starts.values()) == {1}
    assert site.submit(key="new") > max(JOBS)


def test_the_next_fixture_would_fill_each_table_with_each_kind_of_setting():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(spool.dump())
        first = {table: database.execute(f"SELECT * FROM {table}") for table in TABLES}
        assert [table for table, cursor in first.items() if not cursor.fetchone()] == []
        columns = {table: [column[0] for column in cursor.description] for table, cursor in first.items()}
        assert {table for table in TABLES if "record" in columns[table]} == records.IN_SPOOL.keys()
        kinds = {kind for (kind,) in database.execute("SELECT kind FROM settings")}
        assert kinds == set(map(tag_of, get_args(AnySetting)))


def test_the_directorys_files_may_have_keys_of_a_later_version(tmp_path):
    home = Home(str(tmp_path))
    files = [
        (home.plan, Plan(["node1"], 4), read_plan),
        (home.listening, Listening("::", 1), read_listening),
        (home.spool_location, Server("postgresql:///spool"), read_location),
        (home.system, System("node1", ["head:7444"], "gridherd"), read_system),
        (home.contact("node1"), Contact(["head:7444"], 3), lambda home: read_contact(home, "node1")),
        (home.master_lock, Holder("node1", "boot", 7), lambda home: last_holder(home.master_lock)),
    ]
    assert {type(record) for _, record, _ in files} == set(records.JSON_FILES)
    for path, record, read in files:
        replace_file(path, json.dumps(asdict(record) | {"later": True}).encode())
        assert read(home) == record


def test_a_routes_store_of_a_later_format_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "route.db")) as database:
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(sqlite3.Error, match="format 2; install a newer gridherd"):
        Store(str(path))
    assert path.read_bytes() == before


def test_a_dags_journal_of_a_later_format_is_refused_untouched(tmp_path):
    journal = Journal(str(path := tmp_path / "x.dag.lock"))
    journal.begin(job := DagJob(1, START, "alice", "x.dag+1", "1.0", "X86_64"), ["x.dag"], {"x.dag": ""})
    assert journal.read()[0].job == job
    path.write_text(later := '{"format":2}\n{"type":"new"}\n')
    with pytest.raises(OSError, match="format 2; install a newer gridherd"):
        journal.read()
    assert path.read_text() == later
