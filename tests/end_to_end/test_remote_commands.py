"""The commands against a cluster that listens with TLS, from a home that has no cluster."""

import re
import shlex
import socket
from contextlib import closing
from pathlib import Path

import pytest
from support.live import UNTIL_GO, USER, kill, wait_until

from gridherd.master.remote.routes import ROUTES
from gridherd.wire import frames
from gridherd.wire.exchange import Exchange
from gridherd.wire.locks import host_name
from gridherd.wire.remote import BadRemote, Remote

SECRET = "s3cret"


@pytest.fixture(scope="module")
def shared(over_tls):
    token = over_tls.client.create_token(user="stranger")["token"]
    over_tls.stranger = over_tls.afar | {"GRIDHERD_TOKEN": token}
    return over_tls


def remote_of(variables):
    return Remote(*(variables[f"GRIDHERD_{name}"] for name in ("URL", "TOKEN", "CA_FILE")))


def typed(variables, line, **claims):
    """All that a command prints, without the cost of a process."""
    (name, *arguments), printed = shlex.split(line), b""
    with closing(Exchange(remote_of(variables))) as exchange:
        exchange.post(f"/internal/commands/{name}", {"arguments": arguments, **claims})
        while (frame := exchange.next_frame())[0] != frames.EXIT:
            printed += frame[1]
    assert frame[1] == b"0", printed
    return printed.decode()


def test_a_job_gets_the_cells_defaults_and_not_the_token(shared):
    (defaults := Path(shared.home.cell_defaults)).write_text("-v SITE=yes\n")
    output = shared.output_of(
        "echo $SITE $OWN $SGE_O_HOST; env | grep GRIDHERD_[TUC]; true", "-V", OWN="1", **shared.afar
    )
    defaults.unlink()
    assert output == f"yes 1 {host_name()}\n"


def test_the_host_that_a_command_claims_is_not_believed(shared):
    job = int(typed(shared.afar, "qsub -terse -h -b y true", host="claimed", key="claim"))
    assert shared.sh(f"condor_q {job} -af User") == f"{USER}@{host_name()}\n"


def test_qrsh_carries_its_streams(shared):
    text = "".join(f"{number}\n" for number in range(300_000))
    assert shared.outcome("qrsh -now n 'cat; exit 3'", text, **shared.afar) == (3, text, "")


def test_waiting_goes_on_through_a_restart(shared):
    waiting = [
        shared.spawn(f"qsub -sync y -cwd -b y 'echo > began; {UNTIL_GO}'", **shared.afar),
        shared.spawn(f"qrsh -now n -cwd 'echo > begun; {UNTIL_GO}; echo done'", **shared.afar),
    ]
    job = int(waiting[0].stdout.readline().split()[2])
    wait_until(lambda: shared.read("began") and shared.read("begun"))
    kill(shared.daemon_pids()["master"])
    shared.up()
    shared.write("go", "")
    assert [child.communicate()[0] for child in waiting] == [
        f"Job {job} exited with exit code 0.\n",
        "done\n",
    ]
    (shared.work / "go").unlink()


def test_tokens_are_made_listed_and_revoked(shared):
    token = shared.sh("gridherd token create --scope read,admin --expires 2h --label 'for tests'").strip()
    own = shared.afar | {"GRIDHERD_TOKEN": token}
    id, user, scopes, *_ = shared.sh("gridherd token list | grep 'for tests'", **own).split()
    assert (user, scopes) == (USER, "read,admin")
    assert shared.outcome("qsub -b y true", **own) == (
        1,
        "",
        "qsub: this needs a token with the scope submit\n",
    )
    shared.sh(f"gridherd token revoke {id}", **own)
    assert "revoked" in shared.run("qstat", **own).stderr


def test_another_user_sees_what_is_public_by_any_road(shared):
    (shared.work / SECRET).mkdir()
    secrets = f"-N public -wd $PWD/{SECRET} -v {SECRET}={SECRET} -ac {SECRET}={SECRET} -M {SECRET}@x"
    shared.write(f"{SECRET}.sh", f"# {SECRET}\n$1\n")
    first, running, failed = map(
        int,
        shared.sh(
            f"qsub -terse {secrets} -o {SECRET} {SECRET}.sh 'true {SECRET}';"
            f"qsub -terse {secrets} {SECRET}.sh 'sleep 100' {SECRET};"
            f"qsub -terse {secrets} -o /{SECRET}/{SECRET} {SECRET}.sh"
        ).split(),
    )
    shared.write(
        "p.sub",
        f'executable = /bin/echo\narguments = {SECRET}\nenvironment = "A={SECRET}"\n+Own = "{SECRET}"\n'
        f"+AccountingGroup = Own\n+JobBatchName = Own\n"
        f'requirements = ProcId == 0 || Machine == "{SECRET}"\nqueue 4',
    )
    cluster = int(shared.sh("condor_submit -terse p.sub").partition(".")[0])
    shared.sh(f"condor_qedit {cluster} Edit '\"{SECRET}\"'; condor_hold {cluster}.1 -reason {SECRET}")
    shared.sh(f"condor_rm {cluster}.2 -reason {SECRET}")
    for job, state in (first, "succeeded"), (running, "running"), (failed, "error"):
        shared.wait_for_state(job, state)
    wait_until(lambda: next(shared.client.attempts(running))["stdout"])

    roads = [
        *(f"qstat {xml} -j {jobs}" for xml in ("", "-xml") for jobs in ("", "'*'")),
        *(f"condor_q -allusers {how}" for how in ("-l", "-json", "-nobatch", "", "-hold", "-better-analyze")),
        "condor_q -allusers -af Args Arguments Own Edit Environment HoldReason",
        "condor_history",
        "condor_history -l",
    ]
    for road in roads:
        assert SECRET in typed(shared.afar, road), road
        assert SECRET not in (shown := typed(shared.stranger, road)) and shown, road
    for road in "qstat -u * -r -f -s prsz -xml", "qacct -j *", "qhost -j", "condor_status -l":
        assert "node1" in (shown := typed(shared.stranger, road)) and SECRET not in shown, road
    for tool in "condor_q -allusers", "condor_history":
        oracle = f"{tool} -af ClusterId -constraint 'regexp(\"{SECRET}\", Args ?: Arguments)'"
        assert typed(shared.afar, oracle) and not typed(shared.stranger, oracle)

    remote = remote_of(shared.stranger)
    paths = {
        route.path.replace("{id}", str(job))
        for route in ROUTES
        if route.method == "GET"
        for job in (first, running, failed, cluster)
    }
    for path in (*paths, "/v1/jobs?finished=9"):
        with closing(remote.connection(20)) as connection:
            connection.request("GET", re.sub("{.*?}", "1", path), headers=remote.headers)
            response = connection.getresponse()
            text = response.readline() if path.endswith("/watch") else response.read()
            assert response.status < 500 and SECRET.encode() not in text, path

    shared.sh("qconf -ao stranger")
    assert SECRET in shared.sh(f"qstat -j {running}", **shared.stranger)
    shared.sh(f"qdel {running} {failed} {cluster}", **shared.stranger)
    shared.sh("qconf -do stranger")


@pytest.mark.parametrize(
    ("command", "variables", "words"),
    [
        ("qstat", {"GRIDHERD_CA_FILE": ""}, "set GRIDHERD_CA_FILE"),
        ("qstat", {"GRIDHERD_CA_FILE": "/nowhere"}, "cannot read certificates from /nowhere"),
        ("gridherd jobs", {"GRIDHERD_TOKEN": ""}, "needs a token in GRIDHERD_TOKEN"),
        ("gridherd up", {}, "GRIDHERD_URL is set"),
        ("condor_submit_dag a.dag", {}, "GRIDHERD_URL is set"),
    ],
)
def test_what_cannot_work_says_why(shared, command, variables, words):
    code, _, error = shared.outcome(command, **shared.afar | variables)
    assert code == 1 and words in error


def test_a_cluster_that_is_down_is_not_started(shared):
    with socket.create_server(("127.0.0.1", 0)) as freed:
        url = f"https://127.0.0.1:{freed.getsockname()[1]}"
    for command in "qstat", "gridherd wait 1":
        code, _, error = shared.outcome(command, **shared.afar | {"GRIDHERD_URL": url})
        assert code == 1 and url in error


@pytest.mark.parametrize(
    "url",
    [
        "http://example.org",
        "http://localhost.example.org",
        "host:1",
        "https://a:b",
        "https://u@h",
        "https://h/x",
    ],
)
def test_a_url_that_is_unsafe_or_malformed_is_refused(url):
    with pytest.raises(BadRemote):
        Remote(url, "token")
