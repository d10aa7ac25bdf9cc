"""What each kind of caller may do in a system cluster, with jobs of their own."""

import json
import os
import pwd
from contextlib import closing

import pytest
from support.many_users import ANN, BEN, Shared

JOB = {"format": "command", "command": ["/bin/true"], "hold": True}
OPERATOR, MANAGER = "sys", "sync"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(Shared(tmp_path_factory.mktemp("rights"))) as cluster:
        cluster.root = cluster.user("root", "office")
        cluster.root.sh(f"qconf -ao {OPERATOR}")
        cluster.root.sh(f"qconf -am {MANAGER}")
        yield cluster


@pytest.fixture
def ann(cluster):
    return cluster.user(ANN)


def test_a_user_submits_and_controls_their_own_jobs(cluster, ann):
    id = ann.qsub()
    for line in "qhold", "qrls", "qalter -N renamed -p -5 -h u", "qalter -h U", "qresub", "qdel":
        ann.sh(f"{line} {id}")
    id = ann.condor_submit()
    for line in (
        "condor_hold {}",
        "condor_release {}",
        "condor_qedit {} A 1",
        "condor_prio +5 {}",
        "condor_rm {}",
    ):
        ann.sh(line.format(id))
    token = ann.json("POST", "tokens", {})["token"]
    id = cluster.json("POST", "jobs", JOB, token)["id"]
    assert ann.json("GET", f"jobs/{id}")["owner"] == ANN
    assert cluster.json("POST", "control", {"action": "remove", "ids": [id]}, token)["count"] == 1


def test_a_job_comes_from_the_host_that_vouched_whatever_the_request_says(cluster, ann):
    assert (
        cluster.state.jobs[int(ann.sh("qsub -terse -w n -b y true", host="head"))].spec.origin.host == "login"
    )
    dag = ann.condor_submit()

    def offer(**node):
        request = {
            "job": dag,
            "offers": [{"key": "node", "origin": {"host": "head", "directory": "/"}} | node],
        }
        return json.loads(ann.call("POST", "/internal/dags", request).text[5:])["receipts"][0]["cluster"]

    id = offer(cluster=offer(), ads={"count": 1, "common": {"Cmd": '"/bin/true"'}})
    assert cluster.state.jobs[id].spec.origin.host == "login"


def test_a_dags_manager_sets_only_its_own_attributes(ann):
    dag = ann.condor_submit()
    for name, code in ("DAG_Status", 200), ("maxRunTime", 400), ("JobStatus", 400), ("DAG_Other", 400):
        assert ann.call("POST", "/internal/dags", {"job": dag, "attributes": {name: 2}}).code == code


def test_only_an_operator_raises_a_priority(cluster, ann):
    for line in "qsub -p 1 -b y true", "qsub -verify -p 1 -b y true", "qrsh -p 1 true":
        code, text = ann.run(line)
        assert code == 1 and "positive submission priority requires operator privileges" in text
    transaction = ann.json("POST", "transactions")["id"]
    script = {"format": "qsub", "script": "#$ -p 1\ntrue\n"}
    for job in JOB | {"priority": 1}, script:
        assert ann.call("POST", "/v1/jobs", job).code == 403
        assert ann.call("POST", f"/v1/transactions/{transaction}/jobs", [job]).code == 403
    id = ann.qsub("-p -10")
    assert ann.run(f"qalter -p 0 {id}") == (1, f'denied: "{ANN}" must be operator to increase job priority\n')
    cluster.user(OPERATOR, "office").sh(f"qalter -p 100 {id}")
    ann.sh(f"qalter -N kept {id}")
    assert cluster.state.jobs[id].spec.priority == 100
    assert "requires operator privileges" in ann.run(f"qresub {id}").text


def test_no_attribute_of_an_ad_is_a_priority_or_a_project(cluster, ann):
    cluster.json(
        "POST",
        "config",
        {"path": "site.toml", "text": f'[userset.a]\nentries=["{BEN}"]\n[project.p]\nacl=["a"]'},
    )
    assert "no access to project" in ann.run("qsub -P p -b y true").text
    id = ann.condor_submit("priority=1000", "accounting_group=p", f"accounting_group_user={BEN}")
    ann.sh(f"condor_qedit {id} JobPrio 2000")
    assert "no access to project" in ann.run(f"qalter -P p {id}").text
    job = cluster.state.jobs[id]
    assert (job.spec.priority, job.spec.project, job.owner.user) == (0, None, ANN)


@pytest.mark.parametrize(("letter", "role"), [("o", "operator"), ("s", "manager")])
def test_a_user_neither_sets_nor_lifts_a_higher_hold(cluster, ann, letter, role):
    id, denial = ann.qsub(), f'denied: "{ANN}" must be {role} to {{}} {role} hold\n'
    for command, code in ("qhold", 10), ("qresub", 10), ("qalter", 1):
        assert ann.run(f"{command} -h {letter} {id}") == (code, denial.format("set"))
    for id in ann.qsub(), ann.condor_submit("periodic_release=true"):
        cluster.root.sh(f"qhold -h {letter} {id}")
        assert ann.run(f"qrls -h {letter} {id}") == (10, denial.format("remove"))
        assert ann.run(f"qalter -h {letter.upper()} {id}") == (1, denial.format("remove"))
        for line in (
            "qrls {}",
            "qalter -h n {}",
            "condor_release {}",
            "condor_qedit {} JobStatus 1",
            "qmod -cj {}",
        ):
            ann.run(line.format(id))
        assert ann.json("POST", "control", {"action": "release", "ids": [id]})["count"] == 0
        assert cluster.state.jobs[id].held


def test_an_operator_edits_their_own_jobs_and_only_the_priorities_of_others(cluster, ann):
    operator = cluster.user(OPERATOR, "office")
    own, other = operator.condor_submit(), ann.condor_submit()
    assert "for 1 matching" in operator.sh(f"condor_qedit -constraint 'ClusterId >= {own}' Args '\"x\"'")
    assert (
        operator.json("POST", "control", {"action": "edit", "ids": [other], "attributes": {"A": 1}})["count"]
        == 0
    )
    operator.sh(f"condor_prio -p 1 {other}")
    operator.sh(f"qalter -v A=1 {operator.qsub()}")
    assert "must be manager" in operator.run(f"qalter -v A=1 {ann.qsub()}").text


def test_reservations_are_their_makers(cluster, ann):
    cluster.root.sh(f"qconf -au {ANN},{BEN} arusers")
    assert "must be operator" in ann.run("qrsub -maintenance -d 60").text
    id = cluster.root.sh("qrsub -terse -maintenance -d 60").strip()
    assert "privileges to delete the advance_reservation" in ann.run(f"qrdel {id}").text
    cluster.root.sh(f"qrdel {id}")


@pytest.mark.parametrize("user", ["root", MANAGER, OPERATOR])
def test_only_an_admin_host_s_word_gives_a_role_even_by_way_of_a_token(cluster, user):
    for host, status in ("login", 403), ("office", 200):
        caller = cluster.user(user, host)
        token = caller.json("POST", "tokens", {"scopes": ["admin"]})["token"]
        child = cluster.json("POST", "tokens", {"scopes": ["admin"]}, token)["token"]
        assert caller.call("GET", "/v1/config").code == status
        assert [cluster.call(each, "GET", "/v1/config").status for each in (token, child)] == [status] * 2
    assert len(cluster.user(user, "login").json("GET", "tokens")) == 2


def test_only_root_makes_tokens_for_others(cluster):
    assert cluster.user(MANAGER, "office").call("POST", "/v1/tokens", {"user": ANN}).code == 403
    assert cluster.user("root").call("POST", "/v1/tokens", {"user": ANN}).code == 403
    token = cluster.root.json("POST", "tokens", {"user": "stranger"})["token"]
    assert "no such account" in cluster.call(token, "POST", "/v1/jobs", JOB).text


def test_a_name_and_its_uid_must_agree_and_a_foreign_group_does_not_count(cluster):
    for claims in {"uid": pwd.getpwnam(BEN).pw_uid}, {"user": "stranger"}, {"uid": 0}:
        code, text = cluster.user(ANN, "office", **claims).run("qstat")
        assert code == 403 and "the master's host" in text
    assert cluster.state.jobs[cluster.user(ANN, gid=0).qsub()].owner.gid == pwd.getpwnam(ANN).pw_gid


def test_root_s_jobs_need_a_setting_and_an_admin_host(cluster):
    assert "root_jobs is off" in cluster.root.run("qsub -b y true").text
    assert cluster.root.call("POST", "/v1/jobs", JOB).code == 403
    cluster.json("POST", "config", {"path": "site.toml", "text": "cluster.root_jobs = true"})
    assert cluster.state.jobs[cluster.root.qsub()].owner.uid == 0
    assert "only from admin hosts" in cluster.user("root").run("qsub -b y true").text


def test_only_a_submit_host_submits(cluster):
    elsewhere = cluster.user(ANN, "node")
    assert '"node" is no submit host' in elsewhere.run("qsub -b y true").text
    assert cluster.call(elsewhere.json("POST", "tokens", {})["token"], "POST", "/v1/jobs", JOB).status == 403
    elsewhere.sh(f"qdel {cluster.user(ANN).qsub()}")


def test_the_master_s_account_has_no_jobs_and_no_host_speaks_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: pwd.getpwnam(BEN).pw_uid)
    monkeypatch.setattr(os, "getegid", lambda: pwd.getpwnam(BEN).pw_gid)
    with closing(Shared(tmp_path)) as cluster:
        assert "the master's own account" in cluster.call(cluster.owner, "POST", "/v1/jobs", JOB).text
        assert "no host can speak for" in cluster.user(BEN, "office").run("qstat").text
        assert cluster.user("root", "office").call("POST", "/v1/tokens", {"user": BEN}).code == 403
