"""What a grid token may do on a master without hosts, whose owner is the user that it is mapped to."""

import json
import os
import pwd
import subprocess
import time
from contextlib import closing

import pytest
from support.issuer import AUDIENCE, LoopbackIssuer
from support.live import BIN, wait_until
from support.served import Served, read_to_end
from support.soap import Soap, strings

from gridherd import Client, Command
from gridherd.master.access.connections import CONNECTIONS
from gridherd.master.issuers import sign_in
from gridherd.master.remote.routes import ADMIN, ROUTES
from gridherd.model.grid import GridIdentity
from gridherd.model.spec import Identity

OWNER = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
JOB = {"format": "command", "command": ["echo", "secret"], "hold": True}
PLAIN = "executable = /bin/true\nqueue"
CLUSTER = {"format": "htcondor", "text": f"hold = true\n{PLAIN}"}


class Gateway(Served):
    def __init__(self, path, issuer):
        super().__init__(path, tick=0.02)
        self.issuer, self._path = issuer, path
        self.map_users()

    def map_users(self, more=""):
        text = f"""
            [issuer.vo]
            url = "{self.issuer.url}"
            audiences = ["{AUDIENCE}"]
            map = [
                {{ subject = "gone", user = "no-such-account" }},
                {{ subject = "pilot*", user = "{OWNER.pw_name}" }},
                {more}
            ]
        """
        self.json("POST", "config", {"text": text, "path": "site.toml"})

    def code(self, token, method, path, body=None):
        """None if it succeeds."""
        response = self.call(token, method, f"/v1/{path}", body)
        return json.loads(response.text)["code"] if response.status >= 300 else None

    def run(self, token, command, stdin=""):
        env = {"PATH": f"{BIN}:/usr/bin:/bin", "GRIDHERD_URL": self.url, "BEARER_TOKEN": token}
        options = {"env": env, "cwd": self._path, "input": stdin, "stdout": subprocess.PIPE, "text": True}
        return subprocess.run(command, shell=True, stderr=subprocess.STDOUT, check=False, **options).stdout

    def job(self, id):
        return self._engine.state.jobs[int(id)]

    def submit(self, token, job=JOB):
        return self.json("POST", "jobs", job, token)["id"]

    def soap(self, token):
        soap = Soap(None, token)
        soap.exchange = lambda *call: (200, self.call(token, *call).text.encode("latin-1"))
        return soap


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, closing(LoopbackIssuer()) as issuer:
        # Root is no grid user.
        patch.setattr(os, "geteuid", lambda: OWNER.pw_uid)
        with closing(Gateway(tmp_path_factory.mktemp("grid"), issuer)) as site:
            yield site


def test_every_way_of_submitting_gives_the_job_the_tokens_identity(site):
    token = site.issuer.token(sub="pilot 7", wlcg_groups=["/vo"])
    ids = [site.submit(token), site.submit(token, CLUSTER)]
    within = f"transactions/{site.json('POST', 'transactions', {}, token)['id']}"
    ids.append(site.json("POST", f"{within}/jobs", [JOB], token)[0]["id"])
    assert site.code(site.issuer.token(), "POST", f"{within}/commit") == "unknown_transaction"
    site.json("POST", f"{within}/commit", token=token)
    soap = site.soap(token)
    transaction = {"transaction": soap.do("beginTransaction", duration=60)}
    ids.append(cluster := soap.do("newCluster", **transaction))
    proc = soap.do("newJob", **transaction, clusterId=cluster)
    soap.do("submit", **transaction, clusterId=cluster, jobId=proc, jobAd=strings(Cmd="/bin/true"))
    soap.do("commitTransaction", **transaction)
    ids.append(site.run(token, "qsub -terse -V -b y true 2>/dev/null"))
    assert token not in site.job(ids[-1]).spec.environment.values()
    ids.append(site.run(token, f"qresub {ids[-1]}").partition("Your job ")[2].split()[0])
    for option in "", "-spool":
        ids.append(site.run(token, f"condor_submit -terse {option} 2>/dev/null", PLAIN).split(".")[0])
    assert len(set(ids)) == 8
    for id in ids:
        assert site.job(id).spec.grid.identity == GridIdentity(site.issuer.url, "pilot 7", ("/vo",), "vo")
        assert (site.job(id).owner.uid, site.job(id).owner.grid) == (OWNER.pw_uid, None)


def test_each_scope_allows_just_its_own_operations(site):
    for scope in "create", "read", "modify", "cancel":
        token, id = site.issuer.token(scope=f"compute.{scope}"), site.submit(site.issuer.token(), CLUSTER)
        calls = [
            ("create", "POST", "jobs", JOB),
            ("read", "GET", f"jobs/{id}", None),
            ("read", "GET", f"jobs/{id}/files", None),
            ("modify", "POST", f"jobs/{id}/checkpoint", None),
            ("modify", "POST", "control", {"action": "edit", "ids": [id], "attributes": {"A": 1}}),
            ("modify", "POST", "control", {"action": "release", "ids": [id]}),
            ("read", "GET", f"grid/jobs/{id}", None),
            ("create", "POST", "grid/translate", {"rsl": "&(executable=/bin/true)"}),
            ("cancel", "POST", f"grid/jobs/{id}/cancel", None),
            ("cancel", "POST", "control", {"action": "remove", "ids": [id]}),
        ]
        for needed, *call in calls:
            assert (site.code(token, *call) == "insufficient_scope") == (needed != scope), (scope, call)
        said = site.soap(token).call("removeJobs", constraint="false")[1]
        assert ("the scope compute" in said) == (scope != "cancel")
        for needed, command in ("modify", "qhold"), ("cancel", "qdel"), ("cancel", "condor_rm"):
            answer = site.call(token, "POST", f"/internal/commands/{command}", {"arguments": ["0"]})
            assert (answer.status == 403) == (needed != scope)
            assert (f"scope compute.{needed}" in answer.text) == (needed != scope)


def test_it_has_none_of_the_owners_rights(site):
    token = site.issuer.token(scope="admin condor:/READ condor:/WRITE condor:/ADMINISTRATOR")
    for route in (route for route in ROUTES if route.scopes == ADMIN):
        assert site.call(token, route.method, route.path.format_map({"name": 1, "token_id": 1})).status == 403
    id = site.submit(token)
    site.run(site.owner, f"qhold -h o {id}")
    for command, why in [
        ("qconf -am friend", "only for jobs"),
        ("qmod -d all.q", "only for jobs"),
        ("qrsub -d 60", "must be operator"),
        (f"qrls -h o {id}", "must be operator"),
        (f"qalter -h O {id}", "must be operator"),
        (f"qalter -p 5 {id}", "priority above 0"),
        ("qsub -p 5 -b y true", "priority above 0"),
    ]:
        assert why in site.run(token, command)
    assert "modified job name" in site.run(token, f"qalter -N mine {id}")
    assert site.job(id).spec.grid.identity.subject == "pilot"


@pytest.mark.parametrize("whose", ["the owner's", "another subject's"])
def test_a_job_under_the_same_login_name_is_not_its_own(site, whose):
    token = site.issuer.token(sub="pilot stranger")
    other = site.owner if whose == "the owner's" else site.issuer.token()
    plain, cluster = site.submit(other, JOB | {"request_key": "k"}), site.submit(other, CLUSTER)
    site.json("POST", "control", {"action": "release", "ids": [cluster]}, other)
    site.json("POST", "control", {"action": "hold", "ids": [cluster], "reason": "secret"}, other)
    before = [repr(site.job(id)) for id in (plain, cluster)]
    for path in f"jobs/{plain}", "events":
        assert "secret" in site.call(other, "GET", f"/v1/{path}").text
        assert "secret" not in site.call(token, "GET", f"/v1/{path}").text
    assert site.json("POST", "control", {"action": "remove", "constraint": "true"}, token)["count"] == 0
    said = site.run(
        token, f"qdel {plain}; qalter -N x {plain}; qresub {plain}; qrls {plain}; qmod -sj {plain}"
    )
    assert said.count(f'denied: job {plain} was not sent with a token of "pilot stranger"') == 5
    said = site.run(
        token, f"qdel '*'; condor_rm -all; condor_qedit {cluster} A 1; condor_release {cluster}.0"
    )
    assert "Permission denied" in said
    assert [repr(site.job(id)) for id in (plain, cluster)] == before
    own = site.submit(token, JOB | {"request_key": f"k{'' if other is site.owner else 2}"})
    assert own != plain
    assert site.json("POST", "control", {"action": "remove", "ids": [own]}, token)["count"] == 1


def test_an_rsl_job_and_its_request_key_are_one_subjects(site):
    first, second = site.issuer.token(), site.issuer.token(sub="pilot 2")
    wanted = {"rsl": "&(executable=/bin/true)(two_phase=60)", "request_key": "nightly"}
    one, again, other = (site.json("POST", "grid/jobs", wanted, who)["id"] for who in (first, first, second))
    assert one == again != other
    for method, step in ("GET", ""), ("POST", "/commit"), ("POST", "/cancel"), ("GET", "/stdout"):
        assert site.call(second, method, f"/v1/grid/jobs/{one}{step}").status == 404
    site.json("POST", f"grid/jobs/{one}/commit", token=site.issuer.token(jti="renewed"))
    assert site.job(one).spec.grid_identity.subject == "pilot"
    assert site.job(one).spec.grid.gram


def test_who_is_not_let_in_is_told_why(site, monkeypatch, caplog):
    with closing(LoopbackIssuer()) as stranger:
        tokens = {
            stranger.token(): (401, "does not trust the token's issuer"),
            site.issuer.token(exp=1): (401, "expired at 1970"),
            site.issuer.token(sub="someone"): (403, "no login name for"),
            site.issuer.token(sub="gone"): (403, "has no account here"),
            site.issuer.token(scope="storage.read:/"): (403, "the scope compute.read"),
        }
        for token, (status, why) in tokens.items():
            answer = site.call(token, "GET", "/v1/status")
            assert answer.status == status
            assert why in answer.text
            assert token[-20:] not in answer.text + caplog.text
        assert not stranger.asked
    monkeypatch.setattr(sign_in, "identify_name", lambda name: Identity(0, name, 0, name))
    assert "who is root" in site.call(site.issuer.token(), "GET", "/v1/status").text


def test_an_open_stream_ends_at_expiry_and_at_a_ban(site):
    def watching(token):
        link = site.remote().connect(20)
        link.sendall(f"GET /v1/jobs/{id}/watch HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n".encode())
        assert b" 200 " in link.recv(2**16)
        return link

    id, token = site.submit(site.owner), site.issuer.token(sub="pilot astray")
    with watching(token) as banned, watching(site.issuer.token(exp=(end := time.time() + 2))) as expiring:
        read_to_end(expiring)
        assert time.time() >= end
        site.map_users('{ subject = "pilot astray", ban = true }')
        read_to_end(banned)
    assert site.code(token, "GET", "status") == "banned"


def test_a_command_that_waits_goes_on_with_a_renewed_token(site, tmp_path):
    id = site.submit(site.issuer.token())
    (path := tmp_path / "token").write_text(site.issuer.token(exp=(end := time.time() + 4)))
    env = {"GRIDHERD_URL": site.url, "BEARER_TOKEN_FILE": str(path)}
    with subprocess.Popen([f"{BIN}/gridherd", "wait", str(id)], env=env, stdout=-1, stderr=-2) as waiting:
        wait_until(lambda: site.app[CONNECTIONS].count or time.time() > end - 1)
        path.write_text(site.issuer.token())
        wait_until(lambda: time.time() > end + 0.2)
        site.json("POST", "control", {"action": "remove", "ids": [id]})
        assert b"token" not in waiting.communicate()[0]


def test_the_python_client_finds_the_token_in_a_file(site, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(site.issuer.token(sub="pilot from a file") + "\n")
    monkeypatch.setenv("BEARER_TOKEN_FILE", str(tmp_path / "token"))
    with Client(site.url) as client:
        id = client.submit(Command(command=["true"])).id
    assert site.job(id).spec.grid.identity.subject == "pilot from a file"


def test_a_job_that_is_not_rsl_has_a_trace_too(site):
    id = site.submit(token := site.issuer.token(sub="pilot 9"))
    site.json("POST", "control", {"action": "remove", "ids": [id]}, token)
    trace = site.json("GET", f"jobs/{id}", token=token)["trace"]
    assert (trace["subject"], trace["request"]) == ("pilot 9", "echo secret")
    events = [line.split()[1] for line in trace["event_log"].splitlines()]
    assert events == ["submitted", "held", "removed", "finished"]
    assert site.json("GET", f"jobs/{id}", token=site.issuer.token(sub="pilot 10"))["trace"] is None
