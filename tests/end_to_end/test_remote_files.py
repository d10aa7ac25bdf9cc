"""Files through `gridherd.Client` and the commands, with a master that listens with TLS."""

import os
import shutil
from pathlib import Path

import pytest
from support.live import wait_until

from gridherd import ApiError, Client, Error, JobAds, SubmitDescription
from gridherd.client import fetching, uploading

LARGE = os.urandom(3 * 2**20)
COPY = JobAds(attributes={"Cmd": "/bin/cat", "In": "in", "Out": "out"})


@pytest.fixture
def client(over_tls, tmp_path, monkeypatch):
    for name, value in over_tls.afar.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    with Client() as client:
        yield client
        client.remove(constraint="true")
    wait_until(lambda: not list(Path(over_tls.home.proc_files).glob("*")))


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def contents(directory):
    files = (path for path in Path(directory).rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_text() for path in files}


def run(client, job, inputs):
    id = client.submit(job, inputs=inputs).id
    assert client.wait(id, timeout=60).state == "succeeded"
    return id


def test_inputs_go_and_outputs_come_back_under_their_own_names(client, tmp_path):
    script = "#!/bin/sh\ncat in 'dé {1}'/*/a; mkdir -p made/empty; cp run.sh made; echo $1 > r\n"
    write({"run.sh": script, "0/in": "zero\n", "1/in": "one\n", "dé {1}/sub/a": "a\n"})
    Path("run.sh").chmod(0o755)
    text = (
        "executable = run.sh\narguments = $(Process)\ninitialdir = $(Process)\noutput = logs/out\n"
        "log = ../log\ntransfer_input_files = in, ../dé {1}\ntransfer_output_files = r, made\n"
        f'transfer_output_remaps = "r = {tmp_path}/r$(Process); made/run.sh = copy"\nqueue 2'
    )
    job = run(client, SubmitDescription(text=text), ["."])
    client.fetch_outputs(job, "back", proc=1, keep=True)
    assert tmp_path / "back/1/logs/out" in client.fetch_outputs(job, "back")
    found = contents("back")
    assert found.pop("log").count("Job terminated.") == 2
    assert found == {
        "0/logs/out": "zero\na\n",
        "r0": "0\n",
        "0/copy": script,
        "1/logs/out": "one\na\n",
        "r1": "1\n",
        "1/copy": script,
    }
    assert Path("back/0/made/empty").is_dir() and os.access("back/0/copy", os.X_OK)
    assert list(client.query(job=job)) == []


def test_only_the_callers_word_puts_a_file_outside_the_directory(client, tmp_path):
    job = run(client, JobAds(attributes=COPY.attributes | {"Out": "../out"}), {"in": b"x"})
    with pytest.raises(Error, match="outside"):
        client.fetch_outputs(job, "a/b")
    assert client.fetch_outputs(job, "a/b", remaps={"../out": "../../o"}, keep=True) == [tmp_path / "o"]
    client.fetch_outputs(job, "a/b", anywhere=True)
    assert contents(".") == {"o": "x", "a/out": "x"}


def test_another_user_reads_no_file(over_tls, client):
    job = run(client, COPY, {"in": b"x"})
    with Client(token=over_tls.client.create_token(user="stranger")["token"]) as stranger:
        for route, method, name in (
            ("files", "GET", None),
            ("procs/0/file", "GET", "in"),
            ("procs/0/files", "DELETE", None),
        ):
            with pytest.raises(ApiError) as refusal:
                list(stranger._calls.connection.call(f"jobs/{job}/{route}", method, name=name))
            assert refusal.value.code == "not_yours"


def test_an_upload_goes_on_from_where_it_broke(client, monkeypatch):
    whole, offsets = uploading._rest_of, []

    def breaking(source, status):
        offsets.append(status.received)
        yield from whole(source, status) if offsets[1:] else [LARGE[: 2**21]]
        if not offsets[1:]:
            raise OSError

    monkeypatch.setattr(uploading, "_rest_of", breaking)
    (out,) = client.fetch_outputs(run(client, COPY, {"in": LARGE}))
    assert out.read_bytes() == LARGE and len(offsets) == 2


@pytest.mark.parametrize(("left", "offsets"), [(LARGE[:1000], [1000]), (bytes(1000), [1000, 0])], ids="ab")
def test_a_fetch_goes_on_from_what_is_left_if_that_is_right(client, monkeypatch, left, offsets):
    job, whole, asked = run(client, COPY, {"in": LARGE}), fetching.Fetcher._chunks, []

    def interrupted(*_):
        yield left
        raise KeyboardInterrupt

    monkeypatch.setattr(fetching.Fetcher, "_chunks", interrupted)
    with pytest.raises(KeyboardInterrupt):
        client.fetch_outputs(job)
    assert not Path("out").exists()
    monkeypatch.setattr(fetching.Fetcher, "_chunks", lambda *given: asked.append(given[2]) or whole(*given))
    client.fetch_outputs(job)
    assert asked == offsets and os.listdir() == ["out"] and Path("out").read_bytes() == LARGE


def test_the_commands_move_the_files_themselves(over_tls, client, tmp_path):
    # By this path, only the command finds the files, and not the master.
    here = "/proc/self/cwd"
    write({"run.sh": "#!/bin/sh\ncat data/a -; echo $1 > r\n", "data/a": "a\n", "in": "in\n"})
    text = (
        f"executable = {here}/run.sh\narguments = $(Process)\ninitialdir = {here}\ninput = in\n"
        'output = logs/$(Process)\ntransfer_input_files = data\ntransfer_output_remaps = "r = r$(Process)"\n'
        "queue 2\n"
    )
    told = over_tls.sh(f"cd {tmp_path}; condor_submit -spool", text, **over_tls.afar)
    assert told.startswith("Submitting job(s)..\n2 job(s) submitted to cluster ")
    shutil.rmtree(tmp_path)
    client.wait(job := int(told.split()[-1].rstrip(".")), timeout=60)
    tmp_path.mkdir()
    assert (
        over_tls.sh(
            f"cd {tmp_path}; {over_tls.home.sge_root}/bin/*/condor_transfer_data {job}", **over_tls.afar
        )
        == "Fetching data files...\n"
    )
    assert contents(tmp_path) == {"logs/0": "a\nin\n", "logs/1": "a\nin\n", "r0": "0\n", "r1": "1\n"}


def test_a_missing_input_submits_nothing(over_tls, client):
    code, _, error = over_tls.outcome(
        "condor_submit -spool", "executable = /bin/true\ninput = gone\nqueue", **over_tls.afar
    )
    assert code == 1 and f"nothing is submitted: cannot read {over_tls.work}/gone: No such file" in error
    assert list(client.query()) == []
