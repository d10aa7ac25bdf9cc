"""The limits on TCP, shortened."""

import socket
import time
from contextlib import ExitStack, closing

import pytest
from support.live import wait_until
from support.served import Served, read_to_end

from gridherd.master.access.connections import CONNECTIONS
from gridherd.master.access.guard import SMALL_REQUEST_BYTES
from gridherd.master.app import MAX_HEADERS, MAX_REQUEST_BYTES
from gridherd.master.reports import views
from gridherd.model.tokens import Scope
from gridherd.spool.database import CommitFailed
from gridherd.spool.store import Spool

SHORT = 0.5
HELD = {"format": "command", "command": ["true"], "hold": True}


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:
        yield lambda **limits: stack.enter_context(
            closing(Served(tmp_path, **{"plain": False, "tick": 0.02} | limits))
        )


def head(token, request="POST /v1/control", **headers):
    headers |= {"Host": "master", "Authorization": f"Bearer {token}"}
    lines = (f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"{request} HTTP/1.1\r\n{''.join(lines)}\r\n".encode()


def sending(served, data):
    link = served.remote().connect(20)
    link.sendall(data)
    return link


def status(link):
    return int(link.recv(2**16).split()[1])


def without_tls(served):
    return socket.create_connection(("127.0.0.1", served.port), 20)


def test_a_handshake_that_stalls_is_dropped(serve):
    with without_tls(serve(handshake=0.05)) as link:
        assert read_to_end(link) == b""


def test_a_connection_is_dropped_wherever_it_stalls(serve):
    served = serve(idle=SHORT, body=SHORT)
    served.json("POST", "jobs", HELD)
    whole = head(served.owner, Content_Length=100)
    with sending(served, head(served.owner, "GET /v1/jobs/1/watch")) as quiet_stream:
        stalled = [sending(served, sent) for sent in (b"", whole[:30], whole + b"{")]
        answered = sending(served, head(served.owner, "GET /v1/status"))
        for link in stalled:
            with link:
                assert read_to_end(link) == b""
        with answered:
            assert read_to_end(answered).startswith(b"HTTP/1.1 200")
        served.json("POST", "control", {"action": "remove", "ids": ["1"]})
        assert b'"deleted"' in read_to_end(quiet_stream)


def test_a_trickle_is_no_progress_but_a_slow_body_is(serve):
    served = serve(plain=True, idle=SHORT, body=SHORT, body_bytes=1000)
    for start in head(served.owner)[:-2] + b"X: ", head(served.owner, Content_Length=10_000):
        with sending(served, start) as link, pytest.raises(OSError):
            for _ in range(500):
                link.sendall(b"x")
                time.sleep(0.02)
    with sending(served, head(served.owner, "POST /v1/transactions", Content_Length=30_002)) as link:
        for _ in range(30):
            link.sendall(b" " * 1000)
            time.sleep(0.02)
        link.sendall(b"{}")
        assert status(link) == 201


def test_an_answer_that_is_not_read_is_given_up(serve):
    served = serve(unread=SHORT)
    served.json("POST", "jobs", HELD | {"command": ["echo", *["x" * 100_000] * 10]})
    with sending(served, head(served.owner, "GET /v1/jobs/1") * 20) as link:
        assert status(link) == 200
        wait_until(lambda: not served.app[CONNECTIONS].count)
        assert len(read_to_end(link)) < 20_000_000


def test_a_body_is_refused_before_it_is_sent(serve):
    served = serve()
    reader, endless = served.token(Scope.READ, Scope.CONTROL), {"Transfer_Encoding": "chunked"}
    for token, size, expected in [
        ("unknown", 10, 401),
        (served.owner, MAX_REQUEST_BYTES + 1, 413),
        (reader, SMALL_REQUEST_BYTES + 1, 413),
        (served.owner, SMALL_REQUEST_BYTES + 1, 100),
    ]:
        with sending(served, head(token, Content_Length=size, Expect="100-continue")) as link:
            assert status(link) == expected
    chunk = b"%x\r\n%s\r\n" % (2**20, b" " * 2**20)
    with sending(served, head(reader, **endless) + chunk * 5) as link:
        assert status(link) == 413


def test_malformed_requests_are_refused_and_not_logged(serve, caplog):
    served = serve()
    many = {f"X{number}": "1" for number in range(MAX_HEADERS)}
    for request in head(served.owner, **many), head(served.owner * 200), b"\0 rubbish\r\n\r\n":
        with sending(served, request) as link:
            assert status(link) == 400
    with without_tls(served) as link:
        link.sendall(head(served.owner))
        assert b"HTTP" not in read_to_end(link)
    assert not caplog.text


def test_a_malformed_chunk_is_refused_however_late_it_comes(serve, caplog):
    served = serve()
    with sending(served, head(served.owner, Transfer_Encoding="chunked", Expect="100-continue")) as link:
        assert status(link) == 100
        link.sendall(b"1\r\n{\r\nnonsense\r\n")
        answer = read_to_end(link)
    assert answer.startswith(b"HTTP/1.1 400") and answer.count(b"HTTP/1") == 1 and not caplog.text


def test_a_fault_of_the_master_is_a_problem_or_breaks_an_answer_that_has_begun(serve, monkeypatch, caplog):
    served = serve(plain=True)
    served.json("POST", "jobs", HELD)
    monkeypatch.setattr(views, "job_summary", lambda job: 1 / 0)
    monkeypatch.setattr(views, "job_reasons", lambda job, reasons: 1 / 0)
    response = served.call(served.owner, "GET", "/v1/jobs/1/why")
    assert response.status == 500 and '"code":"failed"' in response.text and "ZeroDivision" in caplog.text
    with sending(served, head(served.owner, "GET /v1/jobs")) as link:
        assert b"problem" not in read_to_end(link)


def test_a_failed_commit_that_reached_the_disk_is_told_as_done(serve, monkeypatch):
    served, commit = serve(plain=True), Spool.commit

    def fail_afterwards(*arguments):
        monkeypatch.undo()
        commit(*arguments)
        raise CommitFailed("the sync failed")

    at = f"transactions/{served.json('POST', 'transactions')['id']}"
    (job,) = served.json("POST", f"{at}/jobs", [HELD])
    monkeypatch.setattr(Spool, "commit", fail_afterwards)
    assert served.json("POST", f"{at}/commit")["submitted"] == [job]
    assert served.json("GET", "status")["unfinished_jobs"] == 1


def test_callers_without_a_token_cannot_crowd_out_others(serve):
    served = serve(connections=5)
    served.json("POST", "jobs", HELD)
    with ExitStack() as stack:
        stream = stack.enter_context(
            sending(served, head(served.owner, "GET /v1/jobs/1/watch", Connection="close"))
        )
        assert status(stream) == 200
        crowd = [stack.enter_context(without_tls(served)) for _ in range(20)]
        served.json("POST", "control", {"action": "remove", "ids": ["1"]})
        assert all(read_to_end(link) == b"" for link in crowd[:16])
        assert b'"deleted"' in read_to_end(stream)


def test_one_user_cannot_take_all_connections(serve):
    served = serve(connections=3, requests_of_a_user=2)
    served.json("POST", "jobs", HELD)
    greedy = served.token(user="greedy")
    with ExitStack() as stack:
        tokens = greedy, greedy, greedy, served.owner
        watches = (sending(served, head(token, "GET /v1/jobs/1/watch")) for token in tokens)
        assert [status(stack.enter_context(link)) for link in watches] == [200, 200, 429, 200]
        with without_tls(served) as one_too_many:
            assert read_to_end(one_too_many) == b""
    wait_until(lambda: not served.app[CONNECTIONS].count)
    assert served.json("GET", "status", token=greedy)["unfinished_jobs"] == 1
