"""RSL jobs on real daemons, from the request to the removal of their files."""

import json
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.live import LiveCluster, kill, wait_until
from support.served import Served

from gridherd import ApiError, Client, Command
from gridherd.model.tokens import Scope


class Files(BaseHTTPRequestHandler):
    """A request for a path with `slow` in it is not answered until the gate opens."""

    def do_GET(self):
        self.wait()
        self.answer(self.server.files.get(self.path))

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.wait()
        self.server.files[self.path] = content
        self.answer(b"")

    def wait(self):
        self.server.asked.append(self.path)
        if "slow" in self.path:
            self.server.gate.wait()

    def answer(self, content):
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.files, server.asked, server.gate = {}, [], threading.Event()
        server.url, server.handle_error = f"http://127.0.0.1:{server.server_port}", lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.gate.set()
        server.shutdown()


@pytest.fixture(scope="module")
def site(tmp_path_factory, forker):
    with closing(LiveCluster(root := tmp_path_factory.mktemp("gateway"), forker=forker)) as site:
        site.start()
        (scratch := root / "scratch").mkdir()
        site.write("site.toml", f'[site]\nscratch = "{scratch}"\ncheck_files = true\n')
        site.sh("gridherd config apply site.toml")
        site.scratch, site.grid = scratch, Client(home=site.home.path).grid
        yield site
        assert not list(scratch.iterdir())


def shell(script, more=""):
    return f"&(executable=/bin/sh)(arguments=-c ^%{script}%)(directory=$(SCRATCH_DIRECTORY)){more}"


def ended(site, rsl):
    return site.grid.wait(site.grid.submit(rsl, capture=True).id, timeout=30)


def test_run_returns_both_streams_and_the_code(site):
    rsl = shell("echo out; echo err >&2; exit 3", "(two_phase=yes)")
    assert site.outcome(f"gridherd grid run {shlex.quote(rsl)}") == (3, "out\n", "err\n")


def test_a_file_is_read_as_users_save_it(site):
    site.write("a job.rsl", b"\xef\xbb\xbf&(executable=/bin/echo)\r\n\r\n (arguments='a b' c)\r\n")
    before = site.json("jobs"), list(Path(site.home.grid).glob("*"))
    assert site.json("grid translate 'a job.rsl'")["arguments"] == ["a b", "c"]
    assert "executable = /bin/echo\n" in site.sh("gridherd grid translate < 'a job.rsl'")
    assert (site.json("jobs"), list(Path(site.home.grid).glob("*"))) == before


def test_bad_rsl_gives_the_position_and_the_error(site):
    code, _, said = site.outcome("gridherd grid submit '&(executable=a)(b'")
    assert code == 1 and "line 1, column" in said and "GRAM error 48" in said
    site.write("bad.rsl", "&(executable=a)\n(count=none)")
    assert "bad.rsl: line 2, column" in site.run("gridherd grid run bad.rsl").stderr


@pytest.mark.parametrize(
    ("code", "rsl"),
    [
        (4, "&(executable=/bin/true)(directory={work}/missing)"),
        (11, "&(executable=/bin/true)(directory={work})(stdin=missing)"),
        (5, "&(executable=missing)(directory={work})"),
        (72, "&(executable=site.toml)(directory={work})"),
        (41, "&(executable=true)(directory=/bin)(dry_run=yes)"),
    ],
)
def test_a_request_that_fails_its_checks_makes_no_job(site, code, rsl):
    before = list(site.client.jobs(1))
    with pytest.raises(ApiError, match=f"GRAM error {code} "):
        site.grid.submit(rsl.format(work=site.work))
    assert list(site.client.jobs(1)) == before


def test_a_missing_scratch_space_is_refused(site):
    site.scratch.rmdir()
    try:
        with pytest.raises(ApiError, match="GRAM error 136 "):
            site.grid.submit(shell("true"))
    finally:
        site.scratch.mkdir()


def test_files_are_staged_in_and_out_and_cleaned_up(site, web):
    web.files |= {"/program": b"#!/bin/sh\ncat - data\necho result > made\n", "/in": b"1\n", "/data": b"2\n"}
    site.write("litter", "")
    job = ended(
        site,
        f"&(executable={web.url}/program)(stdin={web.url}/in)(stdout={web.url}/out)(count=2)"
        f"(directory=$(SCRATCH_DIRECTORY))(file_stage_in=({web.url}/data data))"
        f"(file_stage_out=(made {web.url}/made)(data file://{site.work}/copy))(file_clean_up={site.work}/litter)",
    )
    assert (job.state, job.state_code, job.exit_code) == ("DONE", 8, 0)
    assert web.files["/out"] == b"".join(site.grid.output(job.id)) == b"1\n2\n" * 2
    assert (web.files["/made"], site.read("copy")) == (b"result\n", "2\n")
    assert not (site.work / "litter").exists()
    shown = site.sh(f"gridherd show {job.id}")
    assert all(part in shown for part in ("(count=2)", "STAGE_IN", "STAGE_OUT", "DONE", "Job terminated"))


def test_output_that_goes_to_the_scratch_directory_is_returned(site):
    job = ended(site, shell("echo out; echo err >&2", "(stdout=both)(stderr=both)"))
    assert [b"".join(site.grid.output(job.id, name)) for name in ("stdout", "stderr")] == [b"out\nerr\n", b""]


@pytest.mark.parametrize(
    ("code", "rsl"),
    [
        (43, "&(executable={url}/missing)"),
        (44, "&(executable=/bin/true)(stdin={url}/missing)"),
        (135, shell("true", "(file_stage_in=({url}/missing a))")),
        (5, "&(executable=$(SCRATCH_DIRECTORY)/missing)"),
        (73, shell("true", "(stdout=missing/out)")),
        (17, shell("kill -9 $$")),
    ],
)
def test_a_job_fails_with_the_code_of_its_cause(site, web, code, rsl):
    job = ended(site, rsl.format(url=web.url))
    assert (job.state, job.failure_code, job.exit_code) == ("FAILED", code, None)


def test_a_program_that_cannot_start_is_not_left_on_hold(site, web):
    web.files["/program"] = b"#!/missing\n"
    assert ended(site, f"&(executable={web.url}/program)").failure_code == 5


def test_one_missing_result_costs_no_other(site, web):
    job = ended(site, shell("echo > b", f"(file_stage_out=(a {web.url}/a)(b {web.url}/b))"))
    assert (job.failure_code, web.files) == (155, {"/b": b"\n"})


def test_two_phases(site):
    first, second = (site.grid.submit(shell("true", "(two_phase=60)"), request_key="two") for _ in range(2))
    assert first == second and (first.state, first.failure_code) == ("UNSUBMITTED", 110)
    assert not list(site.client.jobs(0))
    for _ in range(2):
        assert site.grid.commit(first.id).failure_code == 0
    assert site.grid.wait(first.id).state == "DONE"

    late, unwanted = (site.grid.submit(shell("true", f"(two_phase={seconds})")) for seconds in (1, 60))
    assert site.grid.cancel(unwanted.id).failure_code == 8
    assert site.grid.wait(late.id).failure_code == 111
    with pytest.raises(ApiError, match="GRAM error 111 "):
        site.grid.commit(late.id)


def test_a_key_makes_one_job(site):
    with ThreadPoolExecutor(4) as pool:
        (id,) = set(pool.map(lambda _: site.grid.submit(shell("true"), request_key="once").id, range(4)))
    assert site.grid.wait(id).state == site.grid.cancel(id).state == "DONE"
    assert site.grid.submit(shell("true"), request_key="once").id == id


@pytest.mark.parametrize(
    ("state", "rsl"),
    [
        ("STAGE_IN", shell("true", "(file_stage_in=({url}/slow a))")),
        ("ACTIVE", shell("sleep 60")),
        ("STAGE_OUT", shell("echo > a", "(file_stage_out=(a {url}/slow))")),
    ],
)
def test_a_job_can_be_cancelled_in_any_state(site, web, state, rsl):
    id = site.grid.submit(rsl.format(url=web.url)).id
    wait_until(lambda: site.grid.status(id).state == state and (web.asked or state == "ACTIVE"))
    assert site.grid.cancel(id).failure_code == 8
    assert not list(site.scratch.iterdir())


def test_no_release_starts_a_job_before_its_files_are_there(site, web):
    web.files["/slow"] = b"there\n"
    id = site.grid.submit(shell("cat a", f"(file_stage_in=({web.url}/slow a))"), capture=True).id
    wait_until(lambda: web.asked)
    site.run(f"condor_release {id}; qrls {id}")
    assert site.sh(f"condor_q {id} -af JobStatus; qhold {id} >/dev/null") == "5\n"
    web.gate.set()
    wait_until(lambda: site.grid.status(id).state == "SUSPENDED")
    assert "qhold" in site.sh(f"gridherd grid status {id}")
    site.sh(f"qrls {id}")
    assert site.grid.wait(id, timeout=30).exit_code == 0


def test_a_job_s_directory_expires(site):
    job = ended(site, shell("echo", "(expiration=1)"))
    wait_until(lambda: not Path(site.home.grid, str(job.id)).exists())
    assert site.grid.status(job.id).state == "DONE"
    assert "finished" in site.client.job(job.id)["trace"]["event_log"]


def test_staging_and_run_go_on_after_crashes(site, web):
    web.files["/slow-in"] = b"kept\n"
    rsl = shell("cat a", f"(file_stage_in=({web.url}/slow-in a))(file_stage_out=(a {web.url}/slow-out))")
    uncommitted = site.grid.submit(shell("true", "(two_phase=60)"))
    run = site.spawn(f"gridherd grid run {shlex.quote(rsl)}")
    for path in "/slow-in", "/slow-out":
        wait_until(lambda path=path: path in web.asked)
        kill(site.daemon_pids()["master"])
        site.up()
        wait_until(lambda path=path: web.asked.count(path) == 2)
        opened, web.gate = web.gate, threading.Event()
        opened.set()
    assert (run.communicate()[0], run.returncode, web.files["/slow-out"]) == ("kept\n", 0, b"kept\n")
    assert site.grid.status(uncommitted.id).failure_code == 111


def test_without_checks_or_a_shared_file_system(live, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    # The job ends with its first node.
    waits = f"until [ $_CONDOR_PROCNO = 1 -o -s {live.home.grid}/3/stdout.1 ]; do sleep 0.02; done"
    live.write("mpi", f"#!/bin/sh\necho node $_CONDOR_PROCNO\n{waits}\n")
    (live.work / "mpi").chmod(0o755)
    live.write("data", "data\n")
    policy = f'scratch = "{scratch}"\nshared_filesystem = false\nmax_run_time = "3s"\n'
    live.write("site.toml", f'[site]\n{policy}mpi_script = "{live.work}/mpi"\n')
    live.sh("gridherd config apply site.toml")
    live.grid = Client(home=live.home.path).grid
    slow = live.grid.submit(shell("sleep 60"))

    files = f"(file_stage_in=({live.work}/data a))(file_stage_out=(b {live.work}/b)(out {live.work}/out))"
    job = ended(live, shell("cat a; cp a b", f"(stdout=out){files}"))
    assert (job.failure, b"".join(live.grid.output(job.id))) == (None, b"data\n")
    assert live.read("b") == live.read("out") == "data\n"
    assert "shared_filesystem: ShouldTransferFiles" in live.sh(f"gridherd show {job.id}")

    job = ended(live, "&(executable=/bin/true)(job_type=mpi)(count=2)")
    assert (job.failure, b"".join(live.grid.output(job.id))) == (None, b"node 0\nnode 1\n")
    assert ended(live, "&(executable=/missing)").failure_code == 135
    removed = live.grid.wait(slow.id, timeout=30)
    assert removed.failure_code == 9 and "max_run_time" in removed.failure
    assert not list(scratch.iterdir())


def test_a_job_and_its_trace_are_its_owner_s(tmp_path):
    with closing(Served(tmp_path)) as served:
        owner, other = (
            Client(served.url, token=token) for token in (served.owner, served.token(*Scope, user="other"))
        )
        id = owner.grid.submit("&(executable=/bin/true)").id
        assert owner.job(id).trace.request == "&(executable=/bin/true)"
        (sent := Path(served.home.sent(id))).parent.mkdir(parents=True)
        sent.write_text("$ condor_submit\n" + "x" * 2**20)
        assert owner.job(id).trace.sent.endswith(f"x\n[The rest is in {sent}]\n")
        assert other.job(id).trace is None
        for call in other.grid.status, other.grid.cancel, other.grid.commit:
            with pytest.raises(ApiError, match="GRAM error 156 "):
                call(id)
        assert owner.grid.status(id).state == "PENDING"
        assert owner.job(owner.submit(Command(command=["true"])).id).trace is None
        for field in "grid", "rulings":
            body = {"format": "command", "command": ["true"], field: {}}
            assert (
                json.loads(served.call(served.owner, "POST", "/v1/jobs", body).text)["field"] == f"/{field}"
            )
