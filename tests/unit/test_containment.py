"""What an execd believes of a shepherd, and what it enforces. A cgroup here is a directory of plain files."""

import asyncio
import json
import os
import signal
import subprocess
import time
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from gridherd.execd import cgroups
from gridherd.execd.assignment import PATIENCE, Assignment
from gridherd.execd.cgroups import SHEPHERDS_MEMORY, Cgroup, Counters
from gridherd.execd.charge import Bounds, Charge
from gridherd.execd.custody import Custody
from gridherd.execd.pool import Pool
from gridherd.execd.records import LONGEST_RECORD, ShepherdRecord
from gridherd.execd.shepherd import Shepherd
from gridherd.model.attempts import AttemptId, Cause, Wishes
from gridherd.shepherd import processes, scratch

ATTEMPT, GIB = "1.1.1.0", 2**30
RUNNING = ShepherdRecord(ATTEMPT, pid=5, paths=("", "", ""), started_at=1)
FINISHED = ShepherdRecord(ATTEMPT, started_at=1, ended_at=2, exit_code=0)


@pytest.fixture
def box(tmp_path):
    for name in "memory.max memory.swap.max memory.peak memory.events cpu.max cpu.stat".split():
        (tmp_path / name).touch()
    return tmp_path


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, time=time.time, monotonic=lambda: clock.now)
    monkeypatch.setattr("gridherd.execd.assignment.time", clock)
    return clock


def watched(cgroup=None, **bounds):
    """An attempt whose shepherd does nothing."""
    custody = Mock(Custody, cgroup=cgroup and Cgroup(str(cgroup)), is_frozen=False)
    charge = Charge("7:7", bounds=Bounds(ATTEMPT, memory_name="h_vmem", **bounds))
    return Assignment(Mock(Shepherd, charge=charge, custody=custody))


def cause_of(assignment):
    record = assignment.completed(RUNNING)
    assert assignment.shepherd.dismiss.called == bool(record)
    return record and record.cause


@pytest.mark.parametrize(
    "lie",
    [
        {"attempt": "../1"},
        {"pid": -1},
        {"cause": "host_restarted"},
        {"usage": {"user_s": -1}},
        {"usage": {"wall_s": float("nan")}},
        {"usage": {"peak_memory": 2**64}},
        {"detail": "x" * 9000},
        {"paths": ["", "\ud800", ""]},
        {"checkpoints": {"events": [{"at": 1}] * 11}},
        {"checkpoints": {"events": [{"at": float("inf")}]}},
        {"exit_code": "0"},
    ],
)
def test_a_shepherd_that_says_the_impossible_is_ended(tmp_path, lie):
    shepherd = Shepherd(tmp_path, 1)
    shepherd.on_record, shepherd.dismiss = Mock(), Mock()
    shepherd.data_received(json.dumps({"attempt": ATTEMPT}).encode() + b"\n")
    shepherd.data_received(json.dumps({"attempt": ATTEMPT} | lie).encode() + b"\n")
    assert (shepherd.on_record.call_count, shepherd.dismiss.call_count) == (1, 1)


def test_a_line_without_end_is_not_kept(tmp_path):
    (shepherd := Shepherd(tmp_path, 1)).dismiss = Mock()
    shepherd.data_received(b" " * (LONGEST_RECORD + 1))
    assert shepherd.dismiss.called


@pytest.mark.parametrize(("claimed", "found"), [(ATTEMPT, [AttemptId(1, 1, 1)]), ("2.1.1.0", [])])
def test_a_slate_speaks_only_for_its_own_attempt_and_names_no_path(tmp_path, claimed, found):
    (kept := tmp_path / "gridherd-a").mkdir()
    (tmp_path / "a.charge").write_text(json.dumps({"bounds": {"attempt": ATTEMPT}}))
    slate = {"attempt": claimed, "ended_at": 2, "exit_code": 0, "tmp": str(tmp_path), "queue_fault": "none"}
    (tmp_path / "a.slate").write_text(json.dumps(slate))
    adopted, reports = [], []
    asyncio.run(Pool(tmp_path, 1024, None, reports.append).adopt(adopted.append, rebooted=False))
    assert adopted == [report.attempt for report in reports] == found
    assert kept.exists() and not any(report.result.queue_fault for report in reports)


def test_the_execd_ends_a_job_that_outlasts_its_limit_or_its_deletion(clock):
    late, deleted = watched(time_limit_at=100, grace=5), watched(grace=5)
    clock.now = 100
    deleted.kill(at_once=False)
    for clock.now, causes in (
        (104 + PATIENCE, [None, None]),
        (105 + PATIENCE, [Cause.TIME_LIMIT, Cause.DELETED]),
    ):
        late.enforce(1)
        deleted.enforce(1)
        assert [cause_of(late), cause_of(deleted)] == causes


def test_the_execd_ends_a_leased_job_within_the_masters_margin(clock):
    leased, other = watched(leased=True), watched()
    for left, cause in (-0.5, None), (-1.5, Cause.LEASE_EXPIRED):
        leased.enforce(left)
        other.enforce(left)
        assert (cause_of(leased), cause_of(other)) == (cause, None)


def test_a_claim_to_be_in_the_epilog_buys_no_more_than_an_epilogs_time(clock):
    assignment = watched(leased=True, epilogues=300)
    for clock.now, cause in (0, None), (300, None), (300 + PATIENCE, Cause.TIME_LIMIT):
        assignment.hear(ShepherdRecord(ATTEMPT, is_winding_up=True))
        assignment.enforce(-10)
        assert cause_of(assignment) == cause


def test_the_execd_ends_a_job_that_it_finds_over_its_memory_twice_running():
    assignment = watched(memory=GIB)
    assert assignment.needs_census
    for used, cause in (2 * GIB, None), (GIB, None), (2 * GIB, None), (2 * GIB, Cause.MEMORY_LIMIT):
        assignment.enforce_by(None, used)
        assert cause_of(assignment) == cause


def test_a_suspended_job_is_held_only_after_its_warning(clock):
    assignment = watched(suspension_delay=60)
    assignment.steer(Wishes(suspended=True))
    assert not assignment.needs_census
    clock.now = 60
    assignment.enforce_by(None, 0)
    assert assignment.shepherd.custody.hold_still.called


def test_limits_are_set_for_each_job_and_lifted_for_the_next(box):
    def limits():
        return [(box / name).read_text() for name in ("memory.max", "memory.swap.max", "cpu.max")]

    (cgroup := Cgroup(str(box))).limit(float(GIB), 4)
    assert limits() == [str(GIB + SHEPHERDS_MEMORY), "0", "400000 100000"]
    cgroup.limit(None, 0)
    assert limits() == ["max", "max", "max 100000"]


@pytest.mark.parametrize(("shortages", "why"), [(2, "h_vmem allows 1 GiB"), (1, "its host ran out")])
def test_a_memory_kill_is_the_cause_even_if_the_script_then_succeeds(box, shortages, why):
    assignment = watched(box, memory=GIB, counters=Counters(shortages=1, memory_kills=1))
    (box / "memory.events").write_text("oom 1\noom_kill 1\n")
    assignment.enforce(1)
    assert not assignment.killed and assignment.corrected(FINISHED).report().result.outcome.succeeded
    (box / "memory.events").write_text(f"oom {shortages}\noom_kill 2\n")
    assignment.enforce(1)
    assert assignment.killed
    for record in assignment.corrected(FINISHED), assignment.completed(RUNNING):
        assert record.cause is Cause.MEMORY_LIMIT and record.detail.endswith(why)


def test_a_job_is_charged_what_its_cgroup_has_counted_since_the_last(box):
    assignment = watched(box, counters=Counters(user_s=1, peak_memory=500))
    (box / "cpu.stat").write_text("user_usec 3000000\nsystem_usec 500000\n")
    for peak, charged in (500, 0), (900, 900):
        (box / "memory.peak").write_text(f"{peak}\n")
        usage = assignment.corrected(FINISHED).usage
        assert (usage.user_s, usage.system_s, usage.peak_memory) == (2, 0.5, charged)


def test_a_delegated_cgroup_is_vacated_before_it_hands_controllers_down(tmp_path, monkeypatch):
    files = {"controllers": "cpu io memory", "subtree_control": "cpu", "procs": f"{os.getpid()}\n"}
    for name, text in files.items():
        (tmp_path / f"cgroup.{name}").write_text(text)
    (moved := tmp_path / "gridherd-daemons/cgroup.procs").parent.mkdir()
    moved.touch()
    monkeypatch.setenv("GRIDHERD_CGROUP", str(tmp_path))
    assert cgroups.find_parent(tmp_path, is_system=False).path == tmp_path
    assert (moved.read_text(), (tmp_path / "cgroup.subtree_control").read_text()) == (
        str(os.getpid()),
        "+memory",
    )
    monkeypatch.setenv("GRIDHERD_CGROUP", str(tmp_path / "missing"))
    with pytest.raises(OSError, match="GRIDHERD_CGROUP: can't use"):
        cgroups.find_parent(tmp_path, is_system=False)


def test_under_systemd_jobs_get_the_cgroup_of_a_unit_of_their_own(tmp_path, monkeypatch):
    moved = (unit := tmp_path / "gridherd-jobs.service") / "gridherd-daemons/cgroup.procs"
    moved.parent.mkdir(parents=True)
    moved.touch()
    for name, text in {"controllers": "memory", "subtree_control": "", "procs": "77\n"}.items():
        (unit / f"cgroup.{name}").write_text(text)
    mount = SimpleNamespace(mountpoint=str(tmp_path), fstype="cgroup2")
    monkeypatch.delenv("GRIDHERD_CGROUP", raising=False)
    monkeypatch.setattr(cgroups.psutil, "disk_partitions", lambda _: [mount])
    monkeypatch.setattr(cgroups, "_own_cgroup", lambda top: top / "gridherd-execd.service")
    assert cgroups.find_parent(tmp_path, is_system=True).path == unit
    assert (moved.read_text(), (unit / "cgroup.subtree_control").read_text()) == ("77", "+memory")
    assert list(tmp_path.iterdir()) == [unit]


def test_a_pid_is_not_signalled_for_an_earlier_process_or_boot():
    with subprocess.Popen(["sleep", "600"]) as heir:
        start = processes.start_of(heir.pid)
        processes.send({heir.pid: start - 1}, signal.SIGKILL)
        Custody(1, Charge(boot="earlier", pid=heir.pid, start=start)).kill()
        processes.send({heir.pid: start}, signal.SIGTERM)
    assert heir.returncode == -signal.SIGTERM


def test_a_link_in_place_of_a_scratch_root_is_not_followed(tmp_path):
    (precious := tmp_path / "home/1.1.all.q").mkdir(parents=True)
    (tmp_path / "root").symlink_to(precious.parent)
    scratch.clear(f"{tmp_path}/root/1.1.all.q", [])
    assert precious.exists()
