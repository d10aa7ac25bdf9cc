"""Real masters on one PostgreSQL database, and backups of either kind of spool."""

import os
import signal
import socket
import stat
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.live import UNTIL_GO, LiveCluster, kill, wait_until
from support.metrics import metrics_of
from support.postgres import connect_to
from support.served import read_to_end

from gridherd.client import Unreachable
from gridherd.spool.database import Deposed
from gridherd.spool.location import Server, write_location
from gridherd.spool.store import Spool
from gridherd.wire.home import ShortPath
from gridherd.wire.locks import STANDING_BY, holder_of, note_of
from gridherd.wire.plan import Plan, write_plan


def serves(live):
    try:
        return live.client.status()
    except Unreachable:
        return None


def test_a_frozen_master_is_replaced_and_wakes_as_the_standby(unstarted, postgres, tmp_path, forker):
    url, first = postgres.new_database(), unstarted
    write_location(first.home, Server(url))
    first.start()
    held = first.submit("true", "-h")
    (tmp_path / "second").mkdir()
    with closing(second := LiveCluster(tmp_path / "second", forker=forker)):
        write_plan(second.home, Plan(["node2"], 1))
        assert "stands by" in second.sh(f"gridherd up --spool '{url}'")
        pids = [holder_of(each.home.master_lock).pid for each in (first, second)]
        assert [standby["pid"] for standby in first.client.status()["standbys"]] == pids[1:]
        assert f"pid {pids[1]}" in first.sh("gridherd doctor")
        assert metrics_of(first)["gridherd_standbys"] == 1

        os.kill(pids[0], signal.SIGSTOP)
        try:
            with closing(socket.socket(socket.AF_UNIX)) as asker, ShortPath(first.home.socket) as address:
                asker.connect(address)
                asker.sendall(f"GET /v1/jobs/{held} HTTP/1.1\r\nHost: master\r\n\r\n".encode())
                wait_until(lambda: serves(second))
                second.sh(f"qdel {held}")
                os.kill(pids[0], signal.SIGCONT)
                assert read_to_end(asker) == b""
        finally:
            os.kill(pids[0], signal.SIGCONT)
        wait_until(lambda: note_of(first.home.master_lock) == STANDING_BY)
        assert [standby["pid"] for standby in second.client.status()["standbys"]] == pids[:1]
        assert "stands by" in first.run("gridherd status").stdout
        first.sh("gridherd down")
    os.unlink(first.home.spool_location)


def test_a_master_that_froze_inside_a_transaction_holds_nobody_up(postgres):
    server = Server(postgres.new_database())
    with closing(old := connect_to(server)), closing(new := connect_to(server)):
        old.oust_writer()
        Spool("", old).take_over()
        with pytest.raises(Deposed), old.transaction():
            old.locked_epoch()
            old.change("UPDATE cluster SET last_job_id = 7", [()])
            new.oust_writer()
            assert Spool("", new).take_over().last_job_id == 0


def test_commits_are_synced_whatever_the_server_says(postgres):
    url = postgres.new_database()
    postgres.sql("ALTER ROLE gridherd SET synchronous_commit = off")
    try:
        with closing(connect_to(Server(url))) as database:
            assert database.fetch("SHOW synchronous_commit") == [("on",)]
    finally:
        postgres.sql("ALTER ROLE gridherd RESET synchronous_commit")


def test_a_crash_of_the_server_loses_and_doubles_nothing(unstarted, postgres):
    write_location(unstarted.home, Server(postgres.new_database()))
    live = unstarted.start()
    load = live.spawn('for n in $(seq 30); do qsub -terse -cwd -b y "echo $n >> ran" || exit; done')
    wait_until(lambda: live.read("ran"))
    postgres.restart(crash=True)
    assert len(set(load.communicate()[0].split())) == 30 and load.returncode == 0
    wait_until(lambda: (found := serves(live)) and not found["unfinished_jobs"])
    assert sorted(map(int, live.read("ran").split())) == list(range(1, 31))


def test_a_spool_that_cannot_be_used_is_named_and_forgotten(unstarted, postgres):
    latin = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    for url, cause in (latin, "UTF8"), (latin.replace("spool", "nosuch"), "does not exist"):
        assert cause in unstarted.run(f"gridherd up --spool '{url}'", PGPASSWORD="hush").stderr
        assert not os.path.exists(unstarted.home.spool_location)
    assert "hush" not in Path(unstarted.home.master_log).read_text()


def test_a_cluster_moves_to_postgres_and_back_while_a_job_runs(live, postgres):
    url, done = postgres.new_database(), live.submit("true")
    live.wait_for_end(done)
    job = live.submit(f"echo once >> ran; {UNTIL_GO}")
    live.wait_for_line("ran")
    assert "To move it" in live.run(f"gridherd up --spool '{url}'").stderr
    for number, spool in enumerate((url, "sqlite"), 1):
        live.sh(f"gridherd down; gridherd backup b{number} && gridherd restore b{number} --spool '{spool}'")
        live.up()
        assert live.client.status()["database"] == (url if spool == url else None)
        assert live.submit("true") == job + number
    live.write("go", "")
    assert live.wait_for_end(job)["state"] == "succeeded"
    assert (live.read("ran"), len(live.accounting(done))) == ("once\n", 1)


@pytest.mark.parametrize("server", ["sqlite", "postgres"], indirect=True)
def test_hosts_rejoin_an_older_backup_and_no_number_is_used_twice(live):
    ends, waits = (
        live.submit(f"echo once >> ran; {UNTIL_GO}"),
        live.submit("[ -e again ] || exec sleep 99", "-h"),
    )
    live.wait_for_line("ran")
    live.sh("gridherd backup saved")
    assert stat.S_IMODE((live.work / "saved").stat().st_mode) == 0o600
    assert "exists" in live.run("gridherd backup saved").stderr
    assert "`gridherd down` first" in live.run("gridherd restore saved --force").stderr
    live.sh(f"touch go; qrls {waits}")
    live.wait_for_end(ends)
    kill(live.daemon_pids()["master"])
    live.up()
    later = live.submit("true")

    live.sh("gridherd down; head -c 20000 saved > cut; touch empty again")
    for name in "cut", "empty", "ran":
        assert "no usable backup" in live.run(f"gridherd restore {name} --force").stderr
    assert "give --force" in live.run("gridherd restore saved").stderr
    live.sh("gridherd restore saved --force")
    live.up()
    assert live.submit("true") == later + 1
    live.sh(f"qrls {waits}")
    assert live.wait_for_end(waits)["state"] == "succeeded"
    assert live.wait_for_end(ends)["state"] == "failed"
    assert live.read("ran") == "once\n"


def test_a_master_prunes_the_history_and_what_was_sent(unstarted, postgres):
    write_location(unstarted.home, Server(url := postgres.new_database()))
    live = unstarted.start()
    old, _ = (live.wait_for_end(live.submit("true"))["id"] for _ in range(2))
    (sent := Path(live.home.sent(old))).parent.mkdir(parents=True)
    sent.touch()
    postgres.sql(f"UPDATE progress SET ended_at = {time.time() - 8 * 86400}", url)
    live.write("short.toml", "[cluster]\nhistory_days = 7\n")
    live.sh("gridherd config apply short.toml")
    wait_until(lambda: not sent.exists())
    assert live.run(f"qacct -j {old}").returncode == 1
