"""The writer of event logs, through crashes, full disks and file servers that do not answer."""

import errno
import json
import os
import threading
from contextlib import ExitStack, contextmanager

import pytest
from support.live import wait_until

from gridherd.scribe import appending, desk
from gridherd.scribe.journal import Journal
from gridherd.scribe.postings import read_posting

# Equal events are not repeats: a job can be held twice in a second.
POSTINGS = [(1, b"held\n"), (2, b"freed\n"), (3, b"held\n")]
WHOLE = b"old\nheld\nfreed\nheld\n"


@contextmanager
def journal_in(directory):
    with ExitStack() as stack:
        yield Journal(*(stack.enter_context(open(directory / half, "a+b")).fileno() for half in "ab"))


def posting(position, *paths, zone=None):
    sent = {
        "position": position,
        "job": position,
        "zone": zone,
        "xml": False,
        "entries": [[0, "", " ", "\n"]],
    }
    return read_posting(json.dumps(sent | {"logs": {str(path): [7] for path in paths}}))


@pytest.mark.parametrize("gone", [0, 1])
def test_wherever_a_write_was_cut_off_the_next_scribe_completes_it(tmp_path, gone):
    log = tmp_path / "log"
    for size in range(len(WHOLE[:9] if gone else b"old\n"), len(WHOLE) + 1):
        log.write_bytes(b"old\n")
        with journal_in(tmp_path) as journal:
            journal.forget_before(9)
            appending.append(str(log), POSTINGS, journal)
            journal.forget_before(1 + gone)
        os.truncate(log, size)
        for _ in range(2):
            with journal_in(tmp_path) as journal:
                appending.append(str(log), POSTINGS[gone:], journal)
        assert log.read_bytes() == WHOLE


def test_journal_is_emptied_while_postings_keep_coming(tmp_path):
    with journal_in(tmp_path) as journal:
        for position in range(1, 500):
            journal.note("log", [(position, 0)])
            journal.forget_before(position - 5)
    assert sum((tmp_path / half).stat().st_size for half in "ab") < 400
    with journal_in(tmp_path) as journal:
        assert all(journal.earlier_offsets(position, "log") == [0] for position in range(494, 500))


def test_full_disk_leaves_no_part_of_an_event(tmp_path, monkeypatch):
    def write(descriptor, text, real=os.write):
        if log.stat().st_size > 4:
            raise OSError(errno.ENOSPC, "full")
        return real(descriptor, text[:3])

    (log := tmp_path / "log").write_bytes(b"old\n")
    with (
        journal_in(tmp_path) as journal,
        monkeypatch.context() as patch,
        pytest.raises(OSError, match="full"),
    ):
        patch.setattr(os, "write", write)
        appending.append(str(log), POSTINGS, journal)
    assert log.read_bytes() == b"old\n"


def test_directory_that_hangs_holds_up_no_other(tmp_path, monkeypatch):
    def append(path, *arguments, real=appending.append):
        if "dead" in path:
            revived.wait()
        real(path, *arguments)

    def told(kind):
        scribe.supervise()
        return sorted(position for message in news for position in message.get(kind, ()))

    monkeypatch.setattr(appending, "append", append)
    monkeypatch.setattr(desk, "STUCK_SECONDS", 0.05)
    monkeypatch.setattr(desk, "DEAD_SECONDS", 600)
    monkeypatch.setattr(desk, "SYNC_SECONDS", 0)
    revived, news, dead = threading.Event(), [], tmp_path / "dead"
    dead.mkdir()
    with journal_in(tmp_path) as journal:
        scribe = desk.Desk(journal, lambda **message: news.append(message))
        scribe.take(*posting(1, *(dead / str(number) for number in range(100))))
        scribe.take(*posting(2, tmp_path / "log"))
        wait_until(lambda: told("finished") == [2])
        assert told("written") == [2]

        monkeypatch.setattr(desk, "DEAD_SECONDS", 0.05)
        assert set(told("written")) == {1, 2}
        assert {
            "trouble": [1, 7, f"events for {dead}/0 are delayed: its file system does not answer"]
        } in news

        revived.set()
        wait_until(lambda: told("finished") == [1, 2])
    assert {path.read_text().count("\n") for path in dead.iterdir()} == {1} and len(os.listdir(dead)) == 100


def test_time_is_in_the_submitters_zone():
    before = os.environ.get("TZ")
    try:
        assert posting(1, zone="XST-5:30")[0].text([7]) == b"007 1970-01-01 05:30:00\n"
    finally:
        posting(1, zone=before)
