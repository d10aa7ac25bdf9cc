"""Sending and receiving files, with both ends in this process."""

import errno
import http.server
import os
import socket
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridherd.dialects.htcondor.files import parse_remaps
from gridherd.transfer import channel, chores, manifest
from gridherd.transfer.channel import Channel, pack
from gridherd.transfer.receiving import Receiver, copy
from gridherd.transfer.sending import Sender


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "source").mkdir()
    return path


@pytest.fixture
def target(tmp_path):
    (path := tmp_path / "target").mkdir()
    return path


def fill(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def contents(directory):
    return {
        str(path.relative_to(directory)): path.read_text() for path in directory.rglob("*") if path.is_file()
    }


def items(directory, *names, **more):
    return [{"path": str(directory / name), "name": name, **more} for name in names]


def test_modes_odd_names_and_empty_directories_survive(source, target):
    odd = os.fsdecode(b"d/caf\xe9 \n;=")
    fill(source, {odd: "1", "d/run": "2", "d/empty": ""})
    (source / "d/run").chmod(0o4750)
    (source / "d/nothing").mkdir(0o500)
    os.mkfifo(source / "d/pipe")
    assert copy({"items": items(source, "d")}, {"directory": str(target)}) == (2, None)
    assert contents(target) == {odd: "1", "d/run": "2", "d/empty": ""}
    assert (target / "d/run").stat().st_mode & 0o7777 == 0o750
    assert (target / "d/nothing").is_dir() and not (target / "d/pipe").exists()


@pytest.mark.parametrize("name", ["link", "up/secret", "../secret", "d", "pipe"])
def test_nothing_is_read_from_outside_the_sandbox(tmp_path, source, target, name):
    fill(tmp_path, {"secret": "x", "source/good": "1", "source/d/plain": "2"})
    (source / "link").symlink_to(tmp_path / "secret")
    (source / "d/link").symlink_to("../../secret")
    (source / "up").symlink_to("..")
    os.mkfifo(source / "pipe")
    listed = [{"path": f"{source}/{name}", "name": "taken"}, *items(source, "good")]
    plan = {"items": listed, "within": str(source), "partial": True}
    _, failure = copy(plan, {"directory": str(target), "partial": True})
    assert failure.code == (errno.EINVAL if name == "pipe" else errno.EACCES)
    assert contents(target) == {"good": "1"} | ({"taken/plain": "2"} if name == "d" else {})


def test_a_link_to_nothing_is_skipped_unless_it_is_listed(source, target):
    fill(source, {"d/f": "x"})
    (source / "d/.#f").symlink_to("alice@node1.1234")
    assert copy({"items": items(source, "d")}, {"directory": str(target)})[1] is None
    assert os.listdir(target / "d") == ["f"]
    assert copy({"items": items(source, "d/.#f")}, {"directory": str(target)})[1].code == errno.ENOENT


def test_a_loop_of_links_is_an_error(source, target):
    (source / "d").mkdir()
    (source / "d/again").symlink_to(".")
    assert copy({"items": items(source, "d")}, {"directory": str(target)})[1].code == errno.ELOOP
    assert not list(target.iterdir())


@pytest.mark.parametrize("name", ["../out", "a/../../out", "{root}/out", "", ".", "a\0b"])
def test_no_name_leads_out_of_the_directory(tmp_path, source, target, name):
    fill(source, {"f": "x"})
    listed = [{"path": str(source / "f"), "name": name.format(root=tmp_path)}]
    assert copy({"items": listed}, {"directory": str(target)})[1]
    assert contents(tmp_path) == {"source/f": "x"}


def test_a_link_in_the_way_is_replaced_unless_its_owner_named_it(tmp_path, source, target):
    fill(tmp_path, {"source/a": "new", "source/b": "new", "source/c": "new", "one": "old", "two": "old"})
    (target / "a").symlink_to("../one")
    (target / "named").symlink_to("../two")
    plan = {"directory": str(target), "remaps": {"b": "named", "c": os.devnull}}
    assert copy({"items": items(source, "a", "b", "c")}, plan)[1] is None
    assert [(tmp_path / name).read_text() for name in ("one", "two", "target/a")] == ["old", "new", "new"]
    assert not os.path.isfile(os.devnull)


def test_only_new_and_changed_files_at_the_top_go_back(tmp_path, source, target):
    fill(source, {"same": "1", "changed": "1"})
    manifest.write(noted := str(tmp_path / "manifest"), str(source))
    fill(source, {"changed": "2", ".new": "3", "d/below": "4", "own": "5"})
    (source / "outside").symlink_to(noted)
    (source / "dangling").symlink_to("nowhere")
    new = {"path": str(source), "name": "", "only": "new", "shallow": True}
    plan = {"items": [new], "manifest": noted, "private": ["own"], "within": str(source)}
    assert copy(plan, {"directory": str(target)})[1] is None
    assert contents(target) == {"changed": "2", ".new": "3"}


def test_a_damaged_file_is_not_put_in_place(source, target):
    fill(source, {"f": "good"})
    fill(target, {"f": "old"})
    with Receiver({"directory": str(target), "partial": True}) as receiver:
        for kind, payload in Sender({"items": items(source, "f")}).frames():
            receiver.take(kind, b"evil" if kind == channel.DATA else payload)
        receiver.commit()
    assert "checksum" in receiver.failure.text
    assert contents(target) == {"f": "old"}


def test_a_transfer_that_is_cut_off_anywhere_leaves_no_trace(source, target):
    fill(source, {"d/a": "1", "f": "new"})
    fill(target, {"f": "old"})
    frames = list(Sender({"items": items(source, "d", "f")}).frames())
    for count in range(len(frames) + 1):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            for sent in frames[:count]:
                Channel(ours.fileno()).put(*sent)
            ours.shutdown(socket.SHUT_WR)
            with pytest.raises(ConnectionError), Receiver({"directory": str(target)}) as receiver:
                receiver.receive(Channel(theirs.fileno()))
        assert os.listdir(target) == ["f"] and contents(target) == {"f": "old"}


def test_a_checkpoint_replaces_the_last_one_whole_or_not_at_all(source, target):
    fill(source, {"a": "1", "b": "2"})
    plan = {"directory": str(target / "saved"), "replace": True, "durable": True}
    copy({"items": items(source, "a")}, plan)
    assert copy({"items": items(source, "b", "gone")}, plan)[1].code == errno.ENOENT
    assert os.listdir(target / "saved") == ["a"]
    copy({"items": items(source, "b")}, plan)
    assert os.listdir(target / "saved") == ["b"]
    assert len(os.listdir(target)) == 2


def test_a_file_that_cannot_be_written_is_named_and_spares_the_rest(source, target):
    fill(source, {"a": "1", "b": "2"})
    (target / "a").mkdir()
    _, failure = copy({"items": items(source, "a", "b")}, {"directory": str(target), "partial": True})
    assert failure.text == f"writing to file {target}/a: (errno 21) Is a directory"
    assert contents(target) == {"b": "2"}


def test_a_frame_with_a_name_is_data_and_nothing_else(target):
    with Receiver({"directory": str(target)}) as receiver:
        receiver.take(channel.FILE, pack(["$(touch x)", 0o6777]))
        receiver.take(channel.SUM, bytes(4))
        receiver.commit()
    assert [(path.name, path.stat().st_mode & 0o7777) for path in target.iterdir()] == [("$(touch x)", 0o777)]


class Files(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", "9" if self.path == "/short" else "4")
        self.end_headers()
        self.wfile.write(b"data")


def test_urls(source, target, monkeypatch):
    def fetch(url):
        _, failure = copy({"items": [{"path": url, "name": "f", "url": True}]}, {"directory": str(target)})
        return failure.text.partition(": (")[2] if failure else (target / "f").read_text()

    monkeypatch.setenv("no_proxy", "*")
    fill(source, {"a b": "local"})
    assert fetch(f"file://{source}/a%20b") == "local"
    assert fetch("osdf:///x") == "errno 93) Only file, http and https URLs are supported"
    with http.server.HTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            found = [
                fetch(f"http://127.0.0.1:{server.server_port}/{name}") for name in ("f", "gone", "short")
            ]
        finally:
            server.shutdown()
    assert found == [
        "data",
        "errno 2) HTTP Error 404: Not Found",
        "errno 5) The server sent less than it had announced",
    ]


def test_remaps_as_people_write_them():
    assert parse_remaps(" a = r/b ; ./d/ =e;; a=later; bare; u=file:///x%20y") == {
        "a": "r/b",
        "d": "e",
        "u": "/x y",
    }


@given(st.dictionaries(*[st.text("ab;=\\", min_size=1)] * 2))
def test_escaped_remaps_are_read_back(remaps):
    def escaped(text):
        return text.replace("\\", "\\\\").replace(";", "\\;").replace("=", "\\=")

    assert parse_remaps(";".join(f"{escaped(name)}={escaped(to)}" for name, to in remaps.items())) == remaps


def test_a_result_is_delivered_to_a_directory_that_may_be_written_and_not_read(tmp_path, monkeypatch):
    (box := tmp_path / "box").mkdir()
    (source := tmp_path / "result").write_text("42")
    real_open = os.open

    # A mode would not stop root, who may be running this.
    def refusing_open(path, *arguments, **options):
        if path == str(box):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refusing_open)
        chores._do("deliver", str(box / "result"), [str(source)])
    assert (box / "result").read_text() == "42"
