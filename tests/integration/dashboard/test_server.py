"""The dashboard's server, without a browser."""

import os
import signal
import socket
from contextlib import ExitStack, closing

import psutil
import pytest
from support.dashboard import Dashboard
from support.live import UNTIL_GO, LiveCluster, wait_until
from support.served import read_to_end
from support.system import Site

from gridherd.dashboard.server import THREADS

HOLD = {"action": "hold", "ids": ["1"]}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, forker):
    with closing(LiveCluster(tmp_path_factory.mktemp("dashboard"), forker=forker).start()) as live:
        live.wait_for_end(live.submit("echo hello; echo oops >&2"))
        yield live


@pytest.fixture(scope="module")
def dashboard(shared):
    yield (running := Dashboard(shared))
    running.stop()


def long_poll(dashboard):
    link = socket.create_connection(("127.0.0.1", dashboard.port), 30)
    request = "GET /v1/events?after=now&wait=30 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    link.sendall(f"{request}Authorization: Bearer {dashboard.token}\r\n\r\n".encode())
    return link


def sockets_of(dashboard):
    return len(psutil.Process(dashboard.process.pid).net_connections("unix"))


def test_it_listens_on_loopback_only(dashboard):
    links = psutil.Process(dashboard.process.pid).net_connections()
    assert [tuple(link.laddr) for link in links if link.status == "LISTEN"] == [("127.0.0.1", dashboard.port)]


def test_a_link_works_once_and_its_key_is_no_token(dashboard):
    link = dashboard.new_link()
    assert dashboard.ask("GET", "/v1/status", Authorization=f"Bearer {link.partition('=')[2]}").status == 401
    first, second = dashboard.trade(link), dashboard.trade(link)
    assert dashboard.ask("GET", "/v1/status", Authorization=f"Bearer {first.json['token']}").status == 200
    assert "Set-Cookie" not in first.headers
    assert (second.status, second.json["code"]) == (401, "bad_key")


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer "}, {"Authorization": "Bearer \xff"}])
def test_nothing_of_the_cluster_is_told_without_a_token(dashboard, headers):
    for request in ("GET", "/v1/status"), ("GET", "/output/1"), ("POST", "/v1/control", HOLD):
        answer = dashboard.ask(*request, **headers)
        assert (answer.status, answer.json["code"]) == (401, "signed_out")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "site.example"},
        {"Host": "127.0.0.1.site.example"},
        {"Origin": "http://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_site_is_refused_even_with_a_token_and_spends_no_key(dashboard, headers):
    link = dashboard.new_link()
    assert dashboard.call("/v1/status", **headers).status == 403
    assert dashboard.ask("GET", "/", **headers).status == 403
    assert dashboard.trade(link, **headers).status == 403
    assert dashboard.trade(link).status == 200


def test_ssh_may_forward_another_port(dashboard):
    assert dashboard.call("/v1/status", Host="localhost:9", Origin="http://localhost:9").status == 200


def test_every_answer_carries_the_content_policy(dashboard):
    for path in "/", "/static/app.js", "/v1/jobs", "/v1/jobs/99", "/output/1", "/nowhere":
        headers = dashboard.call(path).headers
        assert "script-src 'self';" in headers["Content-Security-Policy"], path
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")


@pytest.mark.parametrize(
    "path",
    [
        "/static/",
        "/static/../server.py",
        "/internal/host",
        "/v1/../metrics",
        "/v1/%2e%2e/metrics",
        "/output/a",
    ],
)
def test_only_the_page_and_the_api_are_served(dashboard, path):
    assert dashboard.call(path).status == 404


def test_bad_requests_are_refused_quietly(dashboard):
    for body in b"", b"[", b'{"key": 1}', b'{"key": "\xff"}':
        assert dashboard.ask("POST", "/session", body).status == 422
    assert dashboard.ask("POST", "/session", b" " * 2000).status == 413
    for query in "path=a", "stream=stdin", "offset=-1", "task=x":
        assert dashboard.call(f"/output/1?{query}").status == 422
    with socket.create_connection(("127.0.0.1", dashboard.port), 30) as link:
        link.sendall(b"no HTTP at all\r\n\r\n")
        assert b" 400 " in read_to_end(link)


def test_calls_and_their_problems_are_passed_on(shared, dashboard):
    job = shared.submit("true", "-a 203501010000")
    assert dashboard.call("/v1/control", HOLD | {"ids": [str(job)]}).status == 200
    assert dashboard.call(f"/v1/jobs/{job}").json["state"] == shared.client.job(job)["state"] == "held"
    problem = dashboard.call("/v1/jobs/99").json
    assert (problem["status"], problem["code"], problem["field"]) == (404, "not_found", "id")
    assert dashboard.call(f"/output/{job}").json["path"] is None


def test_output_is_read_by_stream_and_offset(dashboard):
    assert dashboard.call("/output/1").json["text"] == "hello\n"
    assert dashboard.call("/output/1?task=&stream=stderr&offset=1").json["text"] == "ops\n"
    assert dashboard.call("/output/1?task=2").status == dashboard.call("/output/99").status == 404


def test_a_tasks_output_grows_and_its_loss_is_told(shared, dashboard):
    job = shared.submit(f"echo $SGE_TASK_ID; {UNTIL_GO}; echo done", "-t 1-2 -o $'é \\xff$TASK_ID'")
    at = f"/output/{job}?task=2"
    first = wait_until(lambda: (piece := dashboard.call(at).json)["text"] and piece)
    shared.write("go", "")
    shared.wait_for_end(job)
    assert (first["text"], dashboard.call(f"{at}&offset={first['next']}").json["text"]) == ("2\n", "done\n")
    os.unlink(first["path"])
    assert "No such file" in dashboard.call(at).json["detail"]


def test_pages_that_leave_while_they_wait_for_events_leave_nothing_behind(dashboard):
    idle = sockets_of(dashboard)
    with ExitStack() as pages:
        for _ in range(THREADS // 2):
            pages.enter_context(long_poll(dashboard))
        wait_until(lambda: sockets_of(dashboard) == idle + THREADS // 2, 20)
    wait_until(lambda: sockets_of(dashboard) == idle, 20)


def test_a_port_that_is_taken_is_told(shared, dashboard):
    code, _, errors = shared.outcome(f"gridherd dashboard --port {dashboard.port}")
    assert code == 1 and f"port {dashboard.port}: Address already in use" in errors


def test_it_outlasts_the_master(live):
    idle = sockets_of(dashboard := Dashboard(live))
    with long_poll(dashboard) as link:
        wait_until(lambda: sockets_of(dashboard) > idle)
        live.sh("gridherd down")
        assert b'"unreachable"' in read_to_end(link)
    for path in "/v1/status", "/output/1":
        assert dashboard.call(path).json["code"] == "unreachable"
    live.up()
    assert dashboard.call("/v1/status").status == 200


def test_an_interrupt_stops_it_while_a_page_waits(shared):
    idle = sockets_of(dashboard := Dashboard(shared))
    with long_poll(dashboard):
        wait_until(lambda: sockets_of(dashboard) > idle)
        dashboard.process.send_signal(signal.SIGINT)
        assert dashboard.process.wait(20) == 0


def test_from_afar_it_has_the_tokens_rights(unstarted):
    afar = unstarted.start_for_other_machines()
    unstarted.submit("true", "-h")
    made = unstarted.client.create_token(scopes=["read"])
    dashboard = Dashboard(unstarted, **afar | {"GRIDHERD_TOKEN": made["token"]})
    assert dashboard.call("/v1/jobs/1").json["state"] == "held"
    assert dashboard.call("/v1/control", HOLD).json["code"] == "insufficient_scope"
    assert dashboard.call("/output/1").json["code"] == "output_elsewhere"
    unstarted.client.revoke_token(made["id"])
    refusal = dashboard.call("/v1/status")
    assert (refusal.status, refusal.json["code"]) == (502, "bad_token")
    dashboard.stop()
    assert unstarted.outcome("gridherd dashboard", **afar | {"GRIDHERD_TOKEN": made["token"]})[:2] == (1, "")


def test_in_a_system_cluster_each_user_has_only_their_own_rights(as_root):
    with Site() as site:
        head = site.init()
        head.sh("qsub -sync y -b y echo s3cret", "alice")
        alice, bob, root = (Dashboard(head, user=user) for user in ("alice", "bob", "root"))
        assert alice.call("/output/1").json["text"] == "s3cret\n"
        assert b"s3cret" in alice.call("/v1/jobs/1").body and b"s3cret" not in bob.call("/v1/jobs/1").body
        assert "private" in bob.call("/output/1").json["detail"]
        assert "root opens no user's files" in root.call("/output/1").json["detail"]
        assert alice.ask("GET", "/v1/status", Authorization=f"Bearer {bob.token}").status == 401
