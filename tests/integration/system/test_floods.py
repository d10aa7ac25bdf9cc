"""One user's flood does not lock out another. No test is timed: each looks at the order of events."""

import json
import select
import threading
from contextlib import ExitStack, closing

import pytest
from support.many_users import ANN, BEN, Shared

from gridherd.master import turns
from gridherd.master.access import accounts
from gridherd.master.commands import condor_submit

CONNECTIONS = 120
JOB = {"format": "command", "command": ["/bin/true"]}
COSTLY = "size(string(split(strcat(ProcId, " + '"' + "a " * 200 + '"' + ")))) == 0"


@pytest.fixture
def cluster(tmp_path):
    with closing(Shared(tmp_path, connections_of_a_user=CONNECTIONS, bodies_of_a_user=2**20)) as cluster:
        yield cluster


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def begin(stack, user, count, name, *arguments):
    """Return their sockets, with the answers unread."""
    connections = [stack.enter_context(closing(user.connect())) for _ in range(count)]
    for key, connection in enumerate(connections):
        request = {"arguments": arguments, "key": str(key), "directory": "/"}
        connection.request("POST", f"/internal/commands/{name}", json.dumps(request))
    return [connection.sock for connection in connections]


def answered(links):
    return len(select.select(links, [], [], 0)[0])


def test_idle_connections_use_up_only_their_own_user_s_allowance(cluster, stack):
    ben = cluster.user(BEN)
    for _ in range(CONNECTIONS):
        stack.enter_context(closing(ben.connect()))
    with closing(ben.connect()) as extra:
        assert b"429" in extra.sock.recv(1000)
    cluster.user(ANN).qsub()


def test_costly_listings_take_turns_with_another_user_s_commands(cluster, stack):
    ben = cluster.user(BEN)
    ben.condor_submit(count=20_000)
    flood = begin(stack, ben, 100, "condor_q", "-af", "ProcId", "-constraint", COSTLY)
    ann = cluster.user(ANN)
    for _ in range(5):
        ann.sh(f"qdel {ann.qsub()}")
    assert answered(flood) == 0


def test_a_user_s_requests_together_get_the_turns_of_one(cluster, stack):
    """The other user brings a quarter as much work in all, as one request."""
    ben, ann = cluster.user(BEN), cluster.user(ANN)
    small, large = ben.condor_submit(count=100), ann.condor_submit(count=1500)
    flood = begin(stack, ben, 60, "condor_q", str(small), "-af", "ProcId", "-constraint", COSTLY)
    ann.sh(f"condor_q {large} -af ProcId -constraint '{COSTLY}'")
    assert answered(flood) < len(flood)


def test_a_constraint_that_would_stop_the_master_is_refused_and_changes_nothing(cluster, monkeypatch):
    ben = cluster.user(BEN)
    id = ben.condor_submit(count=100_000)
    monkeypatch.setattr(turns, "LONGEST_STEP", 0.05)
    code, text = ben.run(f"condor_rm -constraint '{COSTLY} || true'")
    assert code == 1 and "more work" in text
    transaction = ben.json("POST", "transactions")["id"]
    ben.json("POST", f"transactions/{transaction}/control", {"action": "remove", "constraint": COSTLY})
    assert "too_costly" in ben.call("POST", f"/v1/transactions/{transaction}/commit").text
    assert id in cluster.state.jobs


def test_slow_submissions_leave_threads_for_others(cluster, stack, monkeypatch):
    expand, begun, over = condor_submit.expand, threading.Event(), threading.Event()
    stack.callback(over.set)

    def slowly(description, surroundings):
        if surroundings.user == BEN:
            begun.set()
            over.wait()
        return expand(description, surroundings)

    monkeypatch.setattr(condor_submit, "expand", slowly)
    flood = begin(stack, cluster.user(BEN), 100, "condor_submit", "executable=/bin/true", "-queue", "1")
    begun.wait()
    cluster.user(ANN).condor_submit()
    assert answered(flood) == 0


def test_a_slow_directory_holds_up_only_the_user_who_is_looked_up(cluster, stack, monkeypatch):
    look_up, begun, over = accounts.look_up, threading.Event(), threading.Event()
    stack.callback(over.set)

    def slowly(user):
        if user == BEN:
            begun.set()
            over.wait()
        return look_up(user)

    monkeypatch.setattr(accounts, "look_up", slowly)
    flood = begin(stack, cluster.user(BEN), 20, "qstat")
    begun.wait()
    cluster.user(ANN).qsub()
    assert answered(flood) == 0


def test_bodies_under_way_are_limited_for_each_user(cluster, stack):
    connections = [stack.enter_context(closing(cluster.user(BEN).connect())) for _ in range(2)]
    for connection in connections:
        connection.request("POST", "/v1/jobs", headers={"Content-Length": str(2**19 + 1)})
    (refused,) = select.select([connection.sock for connection in connections], [], [])[0]
    assert b"429" in refused.recv(1000)
    cluster.user(ANN).json("POST", "jobs", JOB | {"environment": {"A": "a" * 2**19}})


def test_a_user_s_jobs_and_edits_fill_only_their_own_quota(cluster):
    cluster.json("POST", "config", {"path": "site.toml", "text": 'cluster.queue_quota = "100K"'})
    ben, large = cluster.user(BEN), "a" * 60_000
    id = ben.condor_submit()
    ben.sh(f"condor_qedit {id} A '\"{large}\"'")
    code, text = ben.run(f"qsub -v A={large} -b y true")
    assert code == 25 and "queue_quota" in text
    assert "queue_quota" in ben.run(f"condor_qedit {id} B '\"{large}\"'").text
    transaction = ben.json("POST", "transactions")["id"]
    ben.json("POST", f"transactions/{transaction}/jobs", [JOB] * 20)
    assert "too_many_jobs" in ben.call("POST", f"/v1/transactions/{transaction}/commit").text
    cluster.user(ANN).qsub(f"-v A={large}")
    ben.sh(f"condor_rm {id}")
    assert len(ben.json("POST", f"transactions/{transaction}/commit")["submitted"]) == 20


def test_open_transactions_are_limited_for_each_user(cluster):
    assert {cluster.user(BEN).call("POST", "/v1/transactions").code for _ in range(101)} == {201, 429}
    cluster.user(ANN).json("POST", "transactions")
