"""The rows of the last table in `docs/guarantees.md` that no feature's own tests provoke."""

import asyncio
import re
import shutil
import socket
import ssl
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from support.live import UNTIL_GO, wait_until
from support.model import ALICE
from support.served import Served, read_to_end

from gridherd.core.admission import Submit
from gridherd.core.control import on_delete
from gridherd.master.engine import Engine
from gridherd.master.office import Office
from gridherd.master.submission import submit
from gridherd.model.changes import Changes
from gridherd.model.spec import After, Dependency, JobSpec
from gridherd.shepherd.limits import Limits
from gridherd.spool.batch import to_batch
from gridherd.spool.location import Server, write_location
from gridherd.spool.store import Spool
from gridherd.wire.home import Home

ROOT = Path(__file__).parents[2]


def test_each_test_that_the_page_names_exists():
    named = re.findall(r"`(\w+/[\w/]+)::(\w+)`", (ROOT / "docs/guarantees.md").read_text())
    sources = {file: (ROOT / f"tests/{file}.py").read_text() for file, _ in named}
    assert len(named) > 40
    assert [name for file, name in named if f"def test_{name}(" not in sources[file]] == []


def test_two_tries_at_once_make_one_job_even_if_it_is_cancelled_on_arrival(tmp_path):
    async def scenario():
        home = Home(str(tmp_path))
        engine = Engine(Office(Spool(home.spool)), home)
        turning = asyncio.create_task(engine.run())
        failed = await submit(engine, Submit(JobSpec("failed", "true"), ALICE, "first"))
        on_delete(engine.state, failed, failed.tasks.everything(), ALICE, time.time())
        spec = JobSpec("next", "true", dependencies=(Dependency(After.SUCCESS, "failed"),))
        tries = asyncio.gather(*(submit(engine, Submit(spec, ALICE, "second")) for _ in range(2)))
        await asyncio.wait([tries, turning], return_when=asyncio.FIRST_COMPLETED)
        turning.cancel()
        await engine.close()
        return [job.id for job in tries.result()]

    assert asyncio.run(scenario()) == [2, 2]


def test_a_name_that_looks_like_sql_stays_a_name(cluster):
    name = "x');--"
    other, job = cluster.submit("-N other"), cluster.submit(f"-N {name}", key="' OR ''='")
    assert [found.id for found in cluster.spool.latest_jobs(name, "alice")] == [job]
    assert cluster.spool.latest_jobs("other", "' OR ''='") == []
    assert (cluster.spool.job(job).spec.name, cluster.spool.job(other).spec.name) == (name, "other")


def test_a_jobs_secrets_and_a_token_are_on_no_command_line_and_in_no_log(live):
    secret = "correct-horse"
    token = live.json("token create")["token"]
    live.sh("qsub -cwd -v PASSWORD", f"# {secret}\necho $$ > pid; {UNTIL_GO}", PASSWORD=secret)
    job = psutil.Process(int(live.wait_for_line("pid")))
    assert job.environ()["PASSWORD"] == secret
    processes = [job, job.parent(), *map(psutil.Process, live.daemon_pids().values())]
    texts = [" ".join(process.cmdline()) for process in processes]
    live.write("go", "")
    live.wait_for_end(1)
    texts += [log.read_text() for log in Path(live.home.path).rglob("*.log")]
    assert len(texts) >= 6 and [text for text in texts if secret in text or token in text] == []


class Tapped:
    """A client's TLS connection, whose bytes the test keeps and may change."""

    def __init__(self, served):
        self.address = "127.0.0.1", urlsplit(served.url).port
        self.link, self.sent = socket.create_connection(self.address, 20), b""
        self._in, self._out = ssl.MemoryBIO(), ssl.MemoryBIO()
        context = ssl.create_default_context(cafile=served.ca_file)
        self._tls = context.wrap_bio(self._in, self._out, server_hostname="127.0.0.1")
        while not self._shakes_hands():
            self._in.write(self.link.recv(2**16))

    def _shakes_hands(self):
        try:
            self._tls.do_handshake()
        except ssl.SSLWantReadError:
            return False
        finally:
            self._flush(bytes)
        return True

    def _flush(self, change):
        self.link.sendall(data := change(self._out.read()))
        self.sent += data

    def send(self, request, change=bytes):
        self._tls.write(request)
        self._flush(change)


def test_a_request_that_is_changed_or_repeated_on_another_connection_does_nothing(tmp_path):
    with closing(Served(tmp_path, plain=False)) as served:
        head = f"POST /v1/tokens HTTP/1.1\r\nHost: master\r\nAuthorization: Bearer {served.owner}\r\n"
        request = f"{head}Connection: close\r\nContent-Length: 2\r\n\r\n{{}}".encode()

        def tokens():
            return served.call(served.owner, "GET", "/v1/tokens").text.count('"id"')

        changed, genuine = Tapped(served), Tapped(served)
        with changed.link, genuine.link, socket.create_connection(genuine.address, 20) as other:
            genuine.send(request)
            wait_until(lambda: tokens() == 2)
            changed.send(request, lambda data: data[:-20] + bytes([data[-20] ^ 1]) + data[-19:])
            other.sendall(genuine.sent)
            read_to_end(changed.link)
            read_to_end(other)
        assert tokens() == 2


def test_a_master_whose_lock_alone_is_lost_steps_down(unstarted, postgres):
    write_location(unstarted.home, Server(url := postgres.new_database()))
    live = unstarted.start()
    job = live.submit("true", "-h")
    election = f"application_name LIKE 'gridherd {live.daemon_pids()['master']} %'"
    postgres.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {election}", url)
    wait_until(
        lambda: re.search("stepping down.*serves epoch 2", Path(live.home.master_log).read_text(), re.S)
    )
    assert live.client.job(job)["state"] == "held"


def test_a_power_cut_in_a_commit_drops_that_commit_alone(tmp_path):
    with closing(Spool(str(tmp_path / "live"))) as spool:
        spool.take_over()
        assert spool.fetch("PRAGMA synchronous") == [(2,)]
        spool.commit(to_batch(Changes(last_job_id=1)))
        committed = (tmp_path / "live-wal").stat().st_size
        spool.commit(to_batch(Changes(last_job_id=2)))
        log = (tmp_path / "live-wal").read_bytes()
        for size in committed + 10, len(log) - 1, len(log):
            shutil.copy(tmp_path / "live", tmp_path / f"{size}")
            (tmp_path / f"{size}-wal").write_bytes(log[:size])
            with closing(Spool(str(tmp_path / f"{size}"))) as torn:
                assert torn.take_over().last_job_id == 1 + (size == len(log))


@pytest.mark.parametrize("step", [-86400, 86400])
def test_a_step_of_a_hosts_clock_breaches_no_limit_and_hides_none(monkeypatch, step):
    limits = Limits({"soft_limit": 1e-9, "hard_limit": 3600, "memory_limit": None, "leased": True})
    limits.renew_lease(time.clock_gettime(time.CLOCK_BOOTTIME) + 3600)
    stepped = time.time() + step
    monkeypatch.setattr(time, "time", lambda: stepped)
    assert [breach for breach, _ in limits.breaches()] == ["soft_time"]
