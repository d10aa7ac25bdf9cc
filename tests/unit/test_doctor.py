import asyncio
import threading
from contextlib import closing

import pytest
from support.issuer import LoopbackIssuer

from gridherd.master.doctor import checks, issuers
from gridherd.master.doctor.snapshot import Snapshot
from gridherd.model.api.views import HostStatus, RouteStatus
from gridherd.model.routing import EngineKind
from gridherd.model.settings import (
    GLOBAL,
    ClusterSetting,
    Issuer,
    Queue,
    Route,
    Settings,
    SitePolicy,
    putting,
)

UP, DOWN = HostStatus("a", 1, 4, 0, 0, None), HostStatus("b", None, 4, 0, 0, None)


def troubles(site=None, hosts=(UP,), routes=(), **facts):
    route = Route("pool", engine=EngineKind.HTCONDOR)
    settings = putting(SitePolicy(GLOBAL, **site or {}), ClusterSetting(GLOBAL), Queue("q"), route)
    snapshot = Snapshot(Settings().edited(settings), hosts, routes, **facts)
    found = [finding for check in checks.CHECKS for finding in check(snapshot) if finding.status != "ok"]
    assert all(finding.advice for finding in found)
    return {finding.check: f"{finding.status}: {finding.detail}" for finding in found}


def pool(closed=None):
    return [RouteStatus("pool", "htcondor", "25.1", False, 1, 0, 0, closed, True)]


def test_each_path_is_checked(tmp_path):
    def site(directory, program):
        places = dict.fromkeys(("scratch", "usage_records", "worker_software"), str(directory))
        return places | {"wrapper": (str(program), "-x"), "mpi_script": str(program)}

    assert troubles(site(tmp_path, "/bin/sh")) == {}
    assert not list(tmp_path.iterdir())
    found = troubles(bad := site(tmp_path / "no", tmp_path))
    assert found.keys() == bad.keys() and all(text.startswith("failed") for text in found.values())
    assert troubles(bad, routes=pool())["worker_software"].startswith("warning")


@pytest.mark.parametrize(
    ("script", "mode", "cause"),
    [
        (b"#!/bin/sh\n", 0o644, "not executable"),
        (b"#!/bin/sh\r\n", 0o755, "Windows"),
        (b"#! /no\n", 0o755, "/no,"),
    ],
)
def test_a_wrapper_that_would_not_start_fails(tmp_path, script, mode, cause):
    (path := tmp_path / "wrap").write_bytes(script)
    path.chmod(mode)
    assert cause in troubles({"wrapper": (str(path),)})["wrapper"]


def test_a_host_that_is_down_fails_only_a_cluster_with_nothing_else():
    assert troubles(hosts=[UP, DOWN])["host b"].startswith("warning")
    assert troubles(hosts=[DOWN])["host b"].startswith("failed")
    assert troubles(hosts=[])["hosts"].startswith("failed")
    assert troubles(hosts=[], routes=pool()) == {}


def test_the_sites_queue_must_take_jobs():
    assert troubles({"queue": "q"}) == troubles({"queue": "pool"}, routes=pool()) == {}
    assert troubles({"queue": "pool"}, routes=pool("too old")).keys() == {"route pool", "queue"}
    assert "takes no jobs" in troubles({"queue": "q"}, closed_queues={"q"})["queue"]
    assert "there is no" in troubles({"queue": "other"})["queue"]


def test_a_backlog_matters_once_it_is_old_or_has_a_cause(tmp_path):
    site = {"usage_records": str(tmp_path)}
    assert troubles(site, backlog=3, backlog_age=1) == {}
    assert troubles(site, backlog=3, backlog_age=90)["usage backlog"].startswith("warning: 3 wait")
    assert troubles(site, backlog=3, recording_trouble="full")["usage backlog"].startswith("failed")


def test_a_check_that_hangs_fails(monkeypatch):
    monkeypatch.setattr(checks, "PATIENCE", 0.01)
    over = threading.Event()

    async def run():
        found = await checks.run_check(lambda snapshot: [over.wait()], None)
        over.set()
        return found

    assert [finding.status for finding in asyncio.run(run())] == ["failed"]


def test_each_issuer_must_give_a_usable_key(tmp_path):
    (empty := tmp_path / "empty.json").write_text('{"keys": []}')
    with closing(LoopbackIssuer()) as server:
        edits = putting(
            Issuer("good", url=server.url),
            Issuer("moved", url=f"{server.url}/elsewhere"),
            Issuer("empty", url=server.url, keys=str(empty)),
            Issuer("missing", url=server.url, keys=str(tmp_path / "no")),
        )
        found = issuers.issuers(Snapshot(Settings().edited(edits), [], []))
    assert [finding.status for finding in found] == ["ok", "failed", "failed", "failed"]
    assert "No such file" in found[-1].detail
