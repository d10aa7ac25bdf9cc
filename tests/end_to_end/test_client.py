import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest
from support.live import UNTIL_GO, LiveCluster, kill
from support.rest import call

import gridherd
from gridherd import ApiError, Client, Command, Expression, JobAds, QsubScript, SubmitDescription, Tasks
from gridherd.client import transport
from gridherd.wire.listening import Listening, write_listening

HELD = Command(command=["true"], hold=True)


def idle(procs=1, **attributes):
    return JobAds(attributes={"Cmd": "/bin/true", "Requirements": "Nowhere", **attributes}, procs=procs)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, forker):
    with closing(LiveCluster(tmp_path_factory.mktemp("client"), forker=forker)) as live:
        os.mkdir(live.home.path, 0o700)
        write_listening(live.home, Listening("127.0.0.1", 0, False))
        yield live.start()


@pytest.fixture
def client(shared):
    with Client(home=shared.home.path) as client:
        yield client


def kinds(client, job):
    return [event.kind for event in client.events(job=job, follow=False)]


def test_the_package_imports_nothing_until_a_name_is_used():
    code = "import sys; old = set(sys.modules); import gridherd; print(*set(sys.modules) - old)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "gridherd\n"
    assert all(hasattr(gridherd, name) for name in gridherd.__all__) and not hasattr(gridherd, "Calls")


def test_each_format_is_submitted_and_waited_for(shared, client):
    where = {"directory": str(shared.work)}
    jobs = [
        Command(command=["sh", "-c", "exit 3"], array=Tasks(last=2), **where),
        QsubScript(script="#$ -N named\ntrue", **where),
        SubmitDescription(text="executable = /bin/true\nqueue 2", **where),
        JobAds(attributes={"Cmd": "/bin/true", "Rank": Expression("1 + 1")}, **where),
    ]
    ended = [client.wait(job.id) for job in map(client.submit, jobs)]
    assert [(job.state, job.exit_code) for job in ended] == [("failed", 3)] + [("succeeded", 0)] * 3
    assert client.job(ended[1].id).attempts[0].exit_code == 0
    assert client.dry_run(jobs[2]).ads[1]["ProcId"] == 1
    assert (
        kinds(client, ended[1].id) == kinds(client, ended[3].id) == "submitted started ended finished".split()
    )


def test_an_error_has_the_masters_reason_code_and_field(client):
    before = list(client.query(attributes=["ClusterId"]))
    with pytest.raises(ApiError, match='unknown queue "nowhere"') as raised:
        client.submit_many([HELD, Command(command=["true"], queues=["nowhere"])])
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.field, error.status) == ("unknown_queue", "/1/queues", 422)
    with pytest.raises(ApiError) as raised:
        client.submit_many([HELD] * 501 + [Command()])
    assert (raised.value.code, raised.value.field) == ("no_command", "/501/command")
    assert list(client.query(attributes=["ClusterId"])) == before


def test_a_cluster_that_was_never_reached_is_not_waited_for(tmp_path):
    with pytest.raises(gridherd.Unreachable, match=str(tmp_path)):
        Client(home=tmp_path, timeout=1000).submit(HELD)


def test_control_tells_what_changed(client):
    job = client.submit(idle(3)).id
    assert client.hold(job, constraint="ProcId > 0", reason="because").count == 2
    assert [left.code for left in client.release(f"{job}.0", f"{job}.1").unchanged] == ["not_held"]
    client.edit(job, attributes={"Colour": "red"})
    assert list(client.query("JobStatus == 5", ["procid", "Colour", "Absent"], job=job)) == [
        {"procid": 2, "Colour": "red"}
    ]
    assert client.remove(job).count == 3
    events = list(client.events(job=job, follow=False))
    assert [(event.kind, event.procs) for event in events] == [
        ("submitted", [(0, 2)]),
        ("held", [(1, 2)]),
        ("released", [(1, 1)]),
        *((kind, [(0, 2)]) for kind in ("edited", "removed", "finished")),
    ]
    assert events[1].reason.startswith("because")
    assert list(client.events(events[3].cursor, job=job, follow=False)) == events[4:]


def test_a_block_is_one_transaction_of_its_own_thread(client):
    with client.transaction() as transaction, ThreadPoolExecutor() as other:
        job = client.submit(idle(2)).id
        assert client.hold(f"{job}.1") is None
        assert not list(client.query(job=job))
        assert client.job(other.submit(client.submit, HELD).result().id).state == "held"
    assert [ad["JobStatus"] for ad in client.query(job=job)] == [1, 5]
    assert transaction.result.changes[0].count == 1

    with pytest.raises(KeyError), client.transaction():
        client.remove(job)
        raise KeyError
    assert len(list(client.query(job=job))) == 2


@pytest.fixture
def lose_answer(monkeypatch):
    """The master's next answer on a path with that ending is lost."""

    def lose(ending):
        exchange, endings = transport.Transport.exchange, [ending]

        def lossy(self, method, path, *rest):
            if endings and path.rstrip("?").endswith(ending):
                endings.clear()
                with exchange(self, method, path, *rest):
                    raise ConnectionResetError
            return exchange(self, method, path, *rest)

        monkeypatch.setattr(transport.Transport, "exchange", lossy)

    return lose


def test_what_is_sent_again_happens_once(client, lose_answer):
    lose_answer("/v1/jobs")
    client.submit(idle(Twice=1))
    lose_answer("/commit")
    client.submit_many([idle(Twice=2)])
    assert list(client.query("Twice > 0", ["Twice"])) == [{"Twice": 1}, {"Twice": 2}]


def test_a_transaction_in_doubt_is_not_committed(client, lose_answer):
    lose_answer("/jobs")
    with (
        pytest.raises(gridherd.Unreachable, match="aborted"),
        client.transaction(),
        pytest.raises(gridherd.Unreachable),
    ):
        client.submit(idle(Doubt=True))
    assert not list(client.query("Doubt"))


def test_calls_share_a_connection(client, monkeypatch):
    job = client.submit(HELD).id
    monkeypatch.delattr(transport.Transport, "open")
    with pytest.raises(ApiError):
        client.job(10**9)
    assert client.remove(job).count == 1


def pages(live, route, between=lambda: None):
    after = ""
    while True:
        status, page = call(live, "GET", f"{route}&attributes=ClusterId,ProcId&limit=2{after}")
        # The first call takes what the master has kept from the page before. This one has only the cursor.
        assert call(live, "GET", f"{route}&attributes=ClusterId,ProcId&limit=2{after}") == (status, page)
        assert status == 200 and len(page["ads"]) <= 2, page
        yield from ((ad["ClusterId"], ad["ProcId"]) for ad in page["ads"])
        if page["next"] is None:
            return
        after = f"&after={page['next']}"
        between()


def test_pages_go_on_where_they_stopped_while_the_queue_changes(shared, client):
    tasks = Tasks(first=3, last=15, step=3)
    array = client.submit(Command(command=["true"], hold=True, array=tasks, directory=str(shared.work))).id
    cluster = client.submit(idle(4)).id
    mine, everything = f"constraint=ClusterId>={array}", [(array, n) for n in range(5)]
    everything += [(cluster, n) for n in range(4)]
    assert list(pages(shared, f"procs?{mine}", lambda: client.remove(f"{array}.0"))) == everything

    client.remove(f"{cluster}.0", f"{cluster}.1")
    client.release(array)
    client.wait(array)
    client.remove(f"{cluster}.2")
    ended = list(pages(shared, f"history?{mine}", lambda: client.remove(cluster)))
    assert sorted(ended) == everything[1:-1]
    assert (ended[0], ended[-1][0]) == ((cluster, 2), cluster)
    assert [proc for _, proc in pages(shared, f"history?job={cluster}")] == [3, 2, 1, 0]


def test_a_page_of_a_huge_array_ends_before_the_array_does(shared, client):
    job = client.submit(Command(command=["true"], hold=True, array=Tasks(last=5_000_000))).id
    _, page = call(shared, "GET", f"procs?job={job}&constraint=ProcId<0")
    assert page["ads"] == [] and page["next"]
    client.remove(job)
    assert kinds(client, job) == "submitted held removed finished".split()


@pytest.mark.parametrize(
    ("route", "code", "field"),
    [
        ("procs?constraint=1%2B", "bad_expression", "constraint"),
        ("procs?after=history-1-1", "bad_cursor", "after"),
        ("procs?job=null", "bad_value", "job"),
        ("procs?limit=0", "bad_value", "limit"),
        ("procs?limit=1&limit=2", "bad_value", "limit"),
        ("history?colour=red", "bad_value", "colour"),
        (f"history?job={10**30}", "bad_value", "job"),
        ("events?after=00000000-0", "bad_cursor", "after"),
    ],
)
def test_a_bad_parameter_is_named(shared, route, code, field):
    status, problem = call(shared, "GET", route)
    assert (status, problem["code"], problem["field"]) == (422, code, field)


def test_the_environment_names_a_cluster_where_others_jobs_show_only_what_is_public(
    shared, client, monkeypatch
):
    status, job = shared.json("status"), client.submit(idle(Secret="x")).id
    client.hold(job, reason="secret")
    monkeypatch.setenv("GRIDHERD_URL", status["url"])
    monkeypatch.setenv("GRIDHERD_TOKEN", shared.sh("gridherd token create --user visitor"))
    with pytest.raises(gridherd.Error, match="cannot trust"):
        Client().job(job)
    with pytest.raises(gridherd.Error, match="either"):
        Client(status["url"], home=shared.home.path)
    monkeypatch.setenv("GRIDHERD_CA_FILE", shared.home.authority)
    with Client() as visitor:
        for history in False, True:
            assert list(visitor.query(None, ["ClusterId", "Secret"], job=job, history=history)) == [
                {"ClusterId": job}
            ]
            assert not list(visitor.query('Secret == "x"', history=history))
            assert len(list(client.query('Secret == "x"', history=history))) == 1
            client.remove(job)
        assert [event.reason for event in visitor.events(job=job, follow=False)][:2] == [None, "(private)"]


def test_the_manuals_example_prints_what_it_says(shared):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    example = manual.partition("```python\n")[2].partition("```")[0]
    assert shared.sh("python -", example).splitlines() == re.findall(r"print.*  # (.*)", example)


def test_waiting_and_events_survive_a_restart(live):
    with Client(home=live.home.path) as client, ThreadPoolExecutor() as pool:
        events = client.events("now")
        job = client.submit(QsubScript(script=UNTIL_GO, directory=str(live.work))).id
        assert [event.kind for event in islice(events, 2)] == ["submitted", "started"]
        with pytest.raises(TimeoutError):
            client.wait(job, timeout=0)
        ended, rest = pool.submit(client.wait, job), pool.submit(list, islice(events, 2))
        kill(live.client.status()["master"]["pid"])
        live.write("go", "")
        live.up()
        assert ended.result().state == "succeeded"
        assert [(event.kind, event.exit_code) for event in rest.result()] == [("ended", 0), ("finished", 0)]
