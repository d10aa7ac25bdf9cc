"""Uploads and downloads, call by call."""

import hashlib
import os
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
from support.live import LiveCluster, kill, wait_until
from support.rest import call, post

# It exists on no machine.
AWAY = "/home/of/the/client"
SCRIPT = b"#!/bin/sh\ncat in data/*; echo oops >&2; echo made > result\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory, forker):
    with closing(LiveCluster(tmp_path_factory.mktemp("uploads"), forker=forker)) as live:
        yield live.start()


class Open:
    def __init__(self, live, **lifetime):
        self.live, self.route = live, f"transactions/{post(live, 'transactions', lifetime)['id']}"

    def declare(self, name, content):
        file = {"name": name, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        return call(self.live, "POST", f"{self.route}/files", [file])

    def put(self, id, content, offset=0):
        return call(self.live, "PUT", f"{self.route}/files/{id}?offset={offset}", content)

    def upload(self, files):
        for name, content in files.items():
            assert self.put(self.declare(name, content)[1][0]["id"], content)[0] == 200
        return self

    def add(self, job):
        job = {"format": "htcondor", "text": job} if isinstance(job, str) else {"format": "ads", **job}
        return call(self.live, "POST", f"{self.route}/jobs", [job | {"spool": True, "directory": AWAY}])

    def commit(self):
        return call(self.live, "POST", f"{self.route}/commit")

    def run(self, job):
        status, answer = self.add(job)
        assert status == 200, answer
        id = post(self.live, f"{self.route}/commit")["submitted"][0]["id"]
        assert self.live.wait_for_end(id)["state"] == "succeeded"
        return id

    def abort(self):
        assert call(self.live, "DELETE", self.route)[0] == 204


@pytest.fixture(autouse=True)
def leaves_no_files(shared):
    yield
    post(shared, "control", {"action": "remove", "constraint": "true"})
    wait_until(lambda: not list(Path(shared.home.proc_files).glob("*")))


def listing(live, job, proc=0):
    (found,) = live.client.call(f"jobs/{job}/files", proc=proc)
    return {file["name"]: file for file in found["files"]}


def fetch(live, job, name, proc=0, **headers):
    path = f"/v1/jobs/{job}/procs/{proc}/file?name={quote(os.fsencode(name))}"
    with live.client.exchange("GET", path, headers=headers) as response:
        return response.read()


def test_a_job_runs_on_its_uploads_and_waits_until_it_is_fetched(shared):
    inputs = {"run.sh": SCRIPT, "in": b"1\n", f"{AWAY}/data/a": b"2\n", "data/b": b"3\n"}
    job = (
        Open(shared)
        .upload(inputs)
        .run(
            "executable = run.sh\ntransfer_input_files = in, data\noutput = logs/out\n"
            "error = /elsewhere/err\n"
            'log = logs/events\ntransfer_output_remaps = "result = kept/r"\nqueue'
        )
    )
    files = listing(shared, job)
    assert {name: (file["role"], file["target"]) for name, file in files.items()} == {
        **{name: ("input", name) for name in ("run.sh", "in", "data/a", "data/b")},
        "_condor_stdout": ("output", "logs/out"),
        "_condor_stderr": ("output", "/elsewhere/err"),
        "result": ("output", "kept/r"),
        "events": ("log", f"{AWAY}/logs/events"),
    }
    assert files["result"]["sha256"] == hashlib.sha256(b"made\n").hexdigest()
    assert fetch(shared, job, "logs/out") == fetch(shared, job, "_condor_stdout") == b"1\n2\n3\n"
    parts = [fetch(shared, job, "result", Range=f"bytes={part}") for part in ("1-2", "3-", "-2", "2-99")]
    assert parts == [b"ad", b"e\n", b"e\n", b"de\n"]
    assert shared.sh(f"condor_q {job} -af JobStatus") == "4\n"
    assert call(shared, "DELETE", f"jobs/{job}/procs/0/files")[0] == 204
    assert shared.sh(f"condor_q {job} -af JobStatus") == ""
    wait_until(lambda: not os.listdir(shared.home.proc_files))


def test_a_description_matches_and_measures_only_uploads(shared):
    job = (
        Open(shared)
        .upload({"a.in": b"a" * 2_000_000, "b.in": b"b", ".c.in": b"", "d/e.in": b""})
        .run(
            "executable = /bin/cat\ntransfer_executable = false\ninput = $(f)\noutput = $(f).out\n"
            "queue f matching *.in /etc/*"
        )
    )
    assert shared.sh(f"condor_q {job} -af In TransferInputSizeMB") == "a.in 2\nb.in 1\n"
    assert fetch(shared, job, "b.in.out", 1) == b"b"


def test_ads_run_a_program_of_the_host_and_write_only_in_the_spool(shared):
    out = shared.work / "out"
    attributes = {"Cmd": "/bin/cat", "In": "in", "Out": {"expression": f'strcat("{out}", ProcId)'}}
    job = Open(shared).upload({"in": b"x"}).run({"attributes": attributes, "procs": 2})
    assert fetch(shared, job, f"{out}1", 1) == b"x"
    assert not list(shared.work.iterdir())


def test_a_spooled_ad_that_was_read_can_be_submitted_again(shared):
    text = "executable = bin/run\ninput = data/in\noutput = results/out\nlog = logs/log\nqueue"
    files = {"bin/run": b"#!/bin/sh\ncat\n", "data/in": b"first"}
    first = Open(shared).upload(files).run(text)
    (ad,) = call(shared, "GET", f"procs?job={first}")[1]["ads"]
    post(shared, "control", {"action": "remove", "ids": [first], "force": True})
    again = Open(shared).upload(files | {"data/in": b"second"}).run({"attributes": ad})
    assert fetch(shared, again, "results/out") == b"second"
    assert b"Job terminated" in fetch(shared, again, f"{AWAY}/logs/log")


@pytest.mark.parametrize("line", ["transfer_input_files = /etc/passwd", "input = ../../../../etc/passwd"])
def test_a_file_of_the_server_is_no_input(shared, line):
    transaction = Open(shared).upload({"run.sh": SCRIPT})
    transaction.add(f"executable = run.sh\n{line}\nqueue")
    status, problem = transaction.commit()
    assert (status, problem["code"]) == (409, "missing_file") and "etc/passwd" in problem["detail"]
    assert "declare it first" in transaction.add("executable = /bin/true\nqueue")[1]["detail"]
    transaction.abort()


def test_a_commit_waits_for_whole_and_right_files(shared):
    transaction = Open(shared)
    transaction.declare("in", b"abcdef")
    transaction.add({"attributes": {"Cmd": "/bin/cat", "In": "in", "Out": "out"}})

    def refusal():
        problem = transaction.commit()[1]
        assert '"in"' in problem["detail"]
        return problem["code"]

    assert transaction.put(0, b"abc")[1]["received"] == 3
    assert refusal() == "incomplete"
    assert transaction.put(0, b"ef", 4)[1]["code"] == "bad_offset"
    assert transaction.put(0, b"defg", 3)[1]["code"] == "too_large"
    assert transaction.put(0, b"dex", 3)[1]["code"] == refusal() == "wrong_checksum"
    assert transaction.put(0, b"abcd")[0] == 200
    assert call(shared, "GET", f"{transaction.route}/files/0")[1]["received"] == 4
    assert transaction.put(0, b"def", 3)[0] == 200
    shared.wait_for_end(job := transaction.commit()[1]["submitted"][0]["id"])
    assert fetch(shared, job, "out") == b"abcdef"


@pytest.mark.parametrize("name", ["../x", "a/../../x", "a\0b", ".", "/", "x" * 256, "d/", "a/" * 200 + "a"])
def test_a_bad_name_is_refused(shared, name):
    status, problem = (transaction := Open(shared)).declare(name, b"x")
    assert (status, problem["code"], problem["field"]) == (422, "bad_file_name", "/0/name")
    transaction.abort()


def test_a_declaration_may_be_repeated_but_not_changed(shared):
    transaction = Open(shared).upload({"d/f": b"x"})
    assert transaction.declare("./d//f", b"x")[1] == [{"id": 0, "name": "d/f", "size": 1, "received": 1}]
    for name in "d/f", "d", "d/f/g":
        assert transaction.declare(name, b"y")[1]["code"] == "already_exists"
    transaction.abort()


def test_a_proc_in_its_spool_reaches_neither_other_files_nor_other_procs(shared):
    shared.write("secret", "secret")
    script = f"#!/bin/sh\necho $1 >> in; ln -s {shared.work} d; ln -s d/secret link; mkfifo pipe\n"
    job = (
        Open(shared)
        .upload({"run.sh": script.encode(), "in": b""})
        .run(
            "universe = local\nexecutable = run.sh\narguments = $(Process)\n"
            "transfer_input_files = in\nqueue 2"
        )
    )
    assert [fetch(shared, job, "in", proc) for proc in (0, 1)] == [b"0\n", b"1\n"]
    assert set(listing(shared, job)) == {"in", "run.sh"}
    for name in "link", "d/secret", "pipe", "../spool.manifest", f"{shared.work}/secret", "", "%00":
        assert call(shared, "GET", f"jobs/{job}/procs/0/file?name={name}")[1]["code"] == "unknown_file"


def test_a_log_that_goes_with_its_proc_is_not_missed(shared):
    transaction = Open(shared)
    job = transaction.add({"attributes": {"Cmd": "/bin/true", "UserLog": "log"}})[1][0]["id"]
    post(shared, f"{transaction.route}/control", {"action": "remove", "ids": [job]})
    transaction.commit()
    # It returns once its own event is written, which is after the others.
    shared.sh("condor_submit", "executable = /bin/true\nlog = log\nhold = true\nqueue")
    assert "not logged" not in shared.sh(f"gridherd show {job}")


def test_a_refused_commit_takes_its_procs_files_back(shared):
    transaction = Open(shared, timeout_s=1).upload({"run.sh": SCRIPT})
    transaction.add("executable = run.sh\nqueue 2")
    post(shared, f"{transaction.route}/control", {"action": "hold", "ids": [999]})
    assert transaction.commit()[0] == 409
    assert all(name.startswith("uploads-") for name in os.listdir(shared.home.proc_files))


def test_the_quota_counts_open_transactions_and_spooled_files_across_a_restart(shared):
    shared.write("quota.toml", '[cluster]\nspool_quota = "1M"\n')
    shared.sh("gridherd config apply quota.toml")
    part = bytes(400_000)
    job = Open(shared).upload({"in": part}).run({"attributes": {"Cmd": "/bin/cat", "In": "in", "Out": "out"}})
    kill(shared.daemon_pids()["master"])
    shared.up()
    status, problem = (first := Open(shared)).declare("more", part)
    assert (status, problem["code"]) == (507, "over_quota") and "spool_quota of 1" in problem["detail"]
    call(shared, "DELETE", f"jobs/{job}/procs/0/files")
    assert first.declare("more", part * 2)[0] == 200
    second = Open(shared)
    assert second.declare("more", part)[0] == 507
    shared.write("in", part)
    refused = shared.run("condor_submit -spool", "executable = /bin/cat\ninput = in\nqueue")
    assert refused.returncode == 1 and "spool_quota" in refused.stderr
    first.abort()
    assert second.declare("more", part)[0] == 200
    second.abort()
