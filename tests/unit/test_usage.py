"""Usage records and reports, on the real core, spool and file system."""

import asyncio
import errno
import os
import shutil
from itertools import count

import pytest
from lxml import etree
from msgspec.structs import replace
from support.engine import Engine
from support.model import BOB, START

from gridherd.cli.commands.usage import inert_cell
from gridherd.core.roles import Role
from gridherd.dialects.gratia import NAMESPACE, duration, record_xml
from gridherd.master.access.identity import Caller
from gridherd.master.usage import recorder, tray
from gridherd.master.usage.recorder import Recorder
from gridherd.master.usage.reports import _seen_by
from gridherd.model.api.usage import RunsWanted, accounting_group, usage_record
from gridherd.model.attempts import Cause, Outcome, Process, Usage
from gridherd.model.codec import encode
from gridherd.model.grid import Grid, GridIdentity
from gridherd.model.routing import Allocation
from gridherd.model.settings import GLOBAL, SitePolicy
from gridherd.spool import usage
from gridherd.spool.database import CommitFailed

GRID = Grid(GridIdentity("https://issuer.example", "a<b>&\x01\udcff", ("/cms/prod",), "cms"))


class Crash(BaseException):
    pass


def catch_up(cluster):
    asyncio.run(Recorder(Engine(cluster)).catch_up())


def fields(text):
    return {
        element.get(f"{{{NAMESPACE}}}description") or etree.QName(element).localname: element.text
        for element in etree.fromstring(text).iter()
    }


def collect(directory, *names):
    found = []
    for path in sorted(directory.glob("*.xml")):
        record = fields(path.read_bytes())
        found.append(" ".join(record[name] for name in names or ["LocalJobId"]))
        path.unlink()
    return found


def record_in(cluster, directory):
    cluster.configure(SitePolicy(GLOBAL, usage_records=directory and str(directory)))


def run_jobs(cluster, number):
    jobs = [cluster.submit() for _ in range(number)]
    for job in jobs:
        cluster.finish(job)
    return list(map(str, jobs))


@pytest.fixture
def records(cluster, tmp_path):
    (directory := tmp_path / "usage é").mkdir()
    cluster.add_hosts(slots=4)
    record_in(cluster, directory)
    return directory


def test_each_run_of_a_job_task_or_proc_has_a_record_and_only_the_first_counts_as_a_job(cluster, records):
    cluster.delete(cluster.submit("-h"))
    cluster.finish(cluster.submit("-t 2-3"), code=3)
    cluster.finish(cluster.queue(2))
    cluster.finish(again := cluster.submit(), code=99)
    cluster.advance(60)
    cluster.delete(again)
    cluster.finish(cluster.submit(), outcome=Outcome(Cause.BAD_DIRECTORY))
    catch_up(cluster)
    expected = ["2.2 3 1", "2.3 3 1", "3.0 0 1", "3.1 0 1", "4 99 1", "4 137 0"]
    assert collect(records, "LocalJobId", "Status", "Njobs") == expected
    assert not os.listdir(records)


@pytest.mark.parametrize("after_it", [False, True])
def test_a_crash_at_any_step_gives_a_quick_collector_each_record_once(
    cluster, records, monkeypatch, after_it
):
    monkeypatch.setattr(usage, "RUNS_READ", 2)
    left, collected = [0], []

    def fatal(call):
        def step(*arguments):
            left[0] -= 1
            if left[0] == 0 and not after_it:
                raise Crash
            call(*arguments)
            collected.extend(collect(records))
            if left[0] == 0:
                raise Crash

        return step

    def write_in_halves(path, content):
        with open(path, "wb", buffering=0) as file:
            fatal(file.write)(content[:100])
            file.write(content[100:])

    monkeypatch.setattr(tray.Path, "write_bytes", write_in_halves)
    monkeypatch.setattr(tray, "sync_path", fatal(lambda path: None))
    monkeypatch.setattr(os, "rename", fatal(os.rename))
    monkeypatch.setattr(cluster.spool, "commit", fatal(cluster.spool.commit))
    for steps in count(1):
        jobs, crashes = run_jobs(cluster, 3), 0
        # The second crash hits the recovery from the first.
        for left[0] in steps, steps % 3 + 1, 0:
            try:
                catch_up(cluster)
                break
            except Crash:
                crashes += 1
        left[0] = 0
        assert collected == jobs, steps
        collected.clear()
        if not crashes:
            break
    assert steps > 20


def test_records_wait_for_a_missing_directory(cluster, records):
    records.rmdir()
    jobs = run_jobs(cluster, 2)
    with pytest.raises(FileNotFoundError):
        catch_up(cluster)
    assert cluster.spool.usage.backlog() == (2, START)
    records.mkdir()
    catch_up(cluster)
    assert collect(records) == jobs
    assert cluster.spool.usage.backlog() == (0, None)


@pytest.mark.parametrize("fault", ["full", "removed", "full, then removed", "full, then moved"])
def test_a_fault_between_two_renames_loses_and_doubles_nothing(cluster, records, monkeypatch, fault):
    jobs, collected, rename = run_jobs(cluster, 3), [], os.rename

    def rename_one(*paths):
        if collected and fault != "removed":
            raise OSError(errno.ENOSPC, "full")
        rename(*paths)
        collected.extend(collect(records))
        if fault == "removed":
            shutil.rmtree(records)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(os, "rename", rename_one)
        catch_up(cluster)
    if "then" in fault:
        shutil.rmtree(records)
    if fault == "full, then moved":
        record_in(cluster, records := records.with_name("other"))
    records.mkdir(exist_ok=True)
    catch_up(cluster)
    assert collected + collect(records) == jobs


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_commit_that_fails_is_made_again(cluster, records, monkeypatch, is_stored):
    jobs, commit, calls = run_jobs(cluster, 2), cluster.spool.commit, count()

    def fail_every_other(batch):
        if (fails := next(calls) % 2 == 0) <= is_stored:
            commit(batch)
        if fails:
            raise CommitFailed

    monkeypatch.setattr(recorder, "RETRY_SECONDS", 0)
    monkeypatch.setattr(cluster.spool, "commit", fail_every_other)
    catch_up(cluster)
    assert collect(records) == jobs


def test_only_what_ends_while_the_directory_is_set_has_a_record(cluster, records):
    record_in(cluster, None)
    run_jobs(cluster, 1)
    record_in(cluster, records)
    jobs = run_jobs(cluster, 1)
    cluster.configure(SitePolicy(GLOBAL, usage_records=str(records), arch="X86_64"))
    catch_up(cluster)
    assert collect(records) == jobs


def test_a_record_has_the_identity_group_and_real_host_and_text_stays_text(cluster, records):
    process = Process(0, "", "", allocation=Allocation("9.0", START, (("worker7", 1),)))
    cluster.finish(cluster.submit("-A group_cms.alice"), process=process, usage=Usage(152, 3661.5))
    runs, _ = cluster.spool.usage.runs(RunsWanted(), 1, 0)
    ((_, job, past),) = runs.decoded()
    job = replace(job, spec=replace(job.spec, grid=GRID, name="]]></JobName><!--"))
    expected = {
        "JobName": job.spec.name,
        "DN": "a<b>&\ufffd\ufffd",
        "VOName": "/cms/prod",
        "ReportableVOName": "cms",
        "AuthTokenIssuer": "https://issuer.example",
        "AccountingGroup": "group_cms.alice",
        "Host": "worker7",
        "WallDuration": "PT2M32.0S",
        "EndTime": "2027-01-15T08:00:00Z",
    }
    assert fields(record_xml(usage_record("c", job, past))).items() >= expected.items()
    runs.jobs[job.id] = encode(job)
    for role, vo in (Role.USER, None), (Role.OPERATOR, "cms"):
        (seen,) = _seen_by(Caller(BOB, role), "c", runs)
        assert (seen.vo, bool(seen.subject), seen.group) == (vo, bool(vo), "group_cms")


def test_sums_take_in_a_period_without_its_end(cluster, records):
    for options in "-A g.alice", "-A g.alice", "", "-A g.alice":
        cluster.finish(cluster.submit(options), code=1, usage=Usage(10, 2, 1))
        cluster.advance(100)
    wanted = RunsWanted(since=START + 100, until=START + 300, user="alice")
    assert sorted(cluster.spool.usage.sums(wanted, 4, 0)[0]) == [
        ("alice", group, (1, 1, 0, 10, 10, 3)) for group in ("", "g")
    ]
    assert cluster.spool.usage.sums(RunsWanted(group="g"), 4, 0) == (
        [("alice", "g", (3, 3, 0, 30, 30, 9))],
        None,
    )


def test_each_attempt_that_began_has_a_run_number(cluster, records):
    cluster.finish(job := cluster.submit(), code=99)
    cluster.advance(60)
    cluster.finish(job, outcome=Outcome(Cause.LOST), process=Process(1, "", ""))
    cluster.finish(cluster.submit(), outcome=Outcome(Cause.BAD_DIRECTORY))
    assert cluster.spool.fetch("SELECT run FROM history ORDER BY position") == [(1,), (2,), (0,)]


@pytest.mark.parametrize(
    ("account", "project", "group"),
    [
        ("a.b.j.doe", "p", "a.b"),
        ("j.doe", None, ""),
        ("sge", "p", "p"),
        (None, None, ""),
        ("lab", "p", "lab"),
    ],
)
def test_the_group_comes_from_the_account_or_else_the_project(account, project, group):
    assert accounting_group("j.doe", account, project) == group


def test_durations_carry_over():
    assert list(map(duration, (0, 59.9999, 90061.25))) == ["PT0.0S", "PT1M0.0S", "PT25H1M1.25S"]


def test_no_cell_is_a_formula():
    cells = ["=1", " @a", "a;+1", "a-b", -1]
    assert list(map(inert_cell, cells)) == ["'=1", "' @a", "a;'+1", "a-b", -1]


def test_each_proc_counts_in_its_own_group(cluster, records):
    job = cluster.queue(3, AccountingGroup=['"a.alice"', '"b.alice"', "undefined"])
    for task in 1, 2, 3:
        cluster.finish(job, task)
    for group in "a", "b", "":
        ((_, submission, past),) = cluster.spool.usage.runs(RunsWanted(group=group), 3, 0)[0].decoded()
        assert usage_record("c", submission, past).group == group
