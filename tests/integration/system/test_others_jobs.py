"""Every command, route and SOAP operation of a system cluster, tried by one user on another's jobs.

Whatever is added to the master fails here until it has a row.
"""

import re
from contextlib import closing

import pytest
from support import soap
from support.many_users import ANN, BEN, Shared

from gridherd.dialects.soap.schema import INT, OPERATIONS
from gridherd.master.commands.serve import COMMANDS
from gridherd.master.soap.serve import HANDLERS

SECRET, KEY = "s3cret", "annskey"
NOT_OWNER = f'denied: "{BEN}" must be at least owner of job 1 to change job attributes'
NO_DELETION = f'{BEN} - you do not have the necessary privileges to delete the job "1"'
NO_CHANGE = f'{BEN} - you have no permission to modify job "1"'
# Job 1 is from `qsub`, 2 from `condor_submit`, 3 from `qrsh`, and 4 has ended. Grid Engine's words and
# exit codes are those of version 8.1.9.
LINES = {
    "qdel 1": (1, NO_DELETION),
    f"qdel -f -u {ANN}": (1, NO_DELETION),
    "qdel public": (1, f"The job public of user(s) {BEN} does not exist"),
    "qhold 1": (18, NOT_OWNER),
    "qrls -u '*'": (18, NOT_OWNER),
    "qalter -N mine 1": (1, NOT_OWNER),
    "qalter -w v 1": (1, NOT_OWNER),
    "qalter -p -5 1": (1, NOT_OWNER),
    **{f"qmod {option} 1": (1, NO_CHANGE) for option in ("-sj", "-usj", "-cj", "-f -rj", "-s")},
    **{
        f"qmod {option} '*'": (1, f'{BEN} - you have no permission to modify queue "all.q@login"')
        for option in ("-d", "-sq", "-rq")
    },
    "qresub 1": (4, f"job rejected: {BEN}@login is not allowed to resubmit jobs of user {ANN}"),
    "qresub 4": (4, "is not allowed to resubmit"),
    "qsub -verify -hold_jid 1 -b y true": (0, "true"),
    "qrsh -inherit login true": (1, f"it is not {BEN}'s"),
    "qlogin -verify": (0, BEN),
    "qrsub -d 60": (1, 'must be manager or in userset "arusers"'),
    "qrdel 1": (1, "does not exist"),
    "qrstat -u '*'": (0, ""),
    "qconf -am bin": (1, "must be manager"),
    "qstat -u '*' -r -ext": (0, "public"),
    "qstat -j 1,2,3": (0, "public"),
    "qstat -j 1,2,3 -xml": (0, "public"),
    "qstat -j": (0, "Waiting because"),
    "qacct -j 4": (1, "not found"),
    "qhost -j": (0, "login"),
    "qquota -u '*'": (0, ""),
    "qselect": (0, "all.q"),
    **{
        f"condor_{verb} 2.0": (1, "Permission denied")
        for verb in ("hold", "release", "rm", "suspend", "continue", "vacate_job")
    },
    f"condor_rm {ANN}": (1, "Couldn't find/remove"),
    "condor_release -constraint true": (1, "Couldn't find/release"),
    "condor_qedit 2.0 Mine 1": (1, ""),
    "condor_prio -p 5 2": (1, "Couldn't find any such job"),
    "condor_transfer_data -all": (0, "Fetching"),
    "condor_submit executable=/bin/true -dry-run - -queue 1": (0, "dry-run"),
    "condor_q -allusers -long": (0, ANN),
    "condor_q -allusers -hold": (0, ANN),
    "condor_q -allusers -better-analyze": (0, "002"),
    "condor_q -allusers -af Owner -constraint 'Own is undefined && ClusterId == 2'": (0, ANN),
    "condor_history -long": (0, ANN),
    "condor_status -submitters": (0, ANN),
    "condor_version": (0, "CondorVersion"),
}
JOB = {"format": "command", "command": ["/bin/true"]}
REMOVAL = {"action": "remove", "ids": ["1", "2"]}
RSL = {"rsl": "&(executable=/bin/true)"}
JOBS, TRANSACTION = "/v1/jobs/{id}", "/v1/transactions/{transaction}"
# The status, and the body to send. Those that make something new are sent an empty one.
ROUTES = {
    **{
        f"GET /v1/{path}": (200, None)
        for path in "openapi.json status jobs procs history events tokens usage usage/records".split()
    },
    **{f"GET /v1/{path}": (200, None) for path in ("hosts", "usage/series", "timeline")},
    **{f"GET /v1/{path}": (200, None) for path in ("search", "search/ids")},
    **{f"GET {JOBS}{path}": (200, None) for path in ("", "/attempts", "/why", "/watch")},
    **{f"GET /v1/{path}": (403, None) for path in ("doctor", "config")},
    **{f"POST /v1/{path}": (403, {}) for path in ("config", "config/gridengine", "hosts/{name}/drain")},
    **{f"POST /v1/{path}": (422, {}) for path in ("jobs", "grid/jobs")},
    "POST /v1/dry-run": (200, JOB),
    "POST /v1/grid/translate": (200, RSL),
    "POST /v1/control": (200, REMOVAL),
    "POST /v1/transactions": (201, {}),
    "POST /v1/tokens": (403, {"user": ANN}),
    "DELETE /v1/tokens/{token_id}": (404, None),
    f"POST {JOBS}/checkpoint": (403, None),
    f"GET {JOBS}/files": (403, None),
    f"GET {JOBS}/procs/{{proc}}/file": (403, None),
    f"DELETE {JOBS}/procs/{{proc}}/files": (403, None),
    **{f"GET /v1/grid/jobs/{{id}}{path}": (404, None) for path in ("", "/stdout", "/stderr")},
    **{f"POST /v1/grid/jobs/{{id}}/{verb}": (404, None) for verb in ("commit", "cancel")},
    f"PATCH {TRANSACTION}": (404, {}),
    f"DELETE {TRANSACTION}": (404, None),
    f"POST {TRANSACTION}/jobs": (404, [JOB]),
    f"POST {TRANSACTION}/control": (404, REMOVAL),
    f"POST {TRANSACTION}/commit": (404, None),
    f"POST {TRANSACTION}/files": (404, [{"name": "a", "size": 1, "sha256": "0" * 64}]),
    f"PUT {TRANSACTION}/files/{{file}}": (404, b"a"),
    f"GET {TRANSACTION}/files/{{file}}": (404, None),
    "POST /internal/dags": (200, {"job": 2, "removals": [[2, "mine"]], "attributes": {"DAG_Status": 1}}),
    "GET /internal/explanations/{id}": (403, None),
    "GET /internal/host": (403, None),
    "POST /internal/snapshot": (403, None),
    "POST /internal/deputies/{ticket}": (410, None),
    "POST /internal/sessions/{name}/{side}": (403, None),
    "POST /internal/transfers/{attempt}/{occasion}": (410, None),
    **{f"GET /{path}": (200, None) for path in ("condorSchedd.wsdl", "metrics", "health")},
}
TESTED_APART = {"POST /internal/commands/{name}", "POST /soap", "GET /soap", "POST /"}
SOAP_VALUES = {
    INT: 2,
    "Transaction": {"id": 1},
    "ClassAdStruct": soap.strings(Cmd="/bin/true"),
    "UniverseType": "VANILLA",
    "HashType": "NOHASH",
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(Shared(tmp_path_factory.mktemp("others"))) as cluster:
        ann = cluster.user(ANN)
        options = f"-N public -v A={SECRET} -ac A={SECRET} -o /{SECRET} -wd /{SECRET} -b y /{SECRET} {SECRET}"
        ann.sh(f"qsub -h {options}", key=KEY)
        ann.condor_submit(
            f"arguments={SECRET}", f'+Own="{SECRET}"', f'requirements=Name=="{SECRET}"', count=2
        )
        ann.sh(f"condor_hold -reason {SECRET} 2.1")
        ann.call(
            "POST",
            "/internal/commands/qrsh",
            {"arguments": ["-now", "n", "-N", "session", SECRET], "key": "3"},
        )
        ann.condor_submit(f"arguments={SECRET}")
        ann.sh(f"condor_rm -reason {SECRET} 4")
        cluster.values = {
            "transaction": ann.json("POST", "transactions")["id"],
            "token_id": ann.json("POST", "tokens", {})["id"],
            "id": "2",
            "proc": "0",
            "name": "3",
            "attempt": "2.1.1.0",
            "occasion": "inputs",
            "side": "job",
        }
        cluster.before = all_of(ann)
        assert all(SECRET in str(job) for job in cluster.before)
        yield cluster


def all_of(ann):
    return [ann.json("GET", f"jobs/{id}") for id in range(1, 5)]


@pytest.fixture
def ben(cluster):
    yield cluster.user(BEN)
    assert all_of(cluster.user(ANN)) == cluster.before


def test_each_command_has_a_row():
    assert {line.split()[0] for line in LINES} == set(COMMANDS)


@pytest.mark.parametrize("line", LINES)
def test_a_command_neither_reads_nor_changes_them(ben, line):
    code, text = ben.run(line, environment={"JOB_ID": "1", "SGE_TASK_ID": "undefined"})
    assert code == LINES[line][0] and LINES[line][1] in text, (code, text)
    assert SECRET not in text


def test_each_route_has_a_row(cluster):
    served = {f"{r.method} {r.resource.canonical}" for r in cluster.app.router.routes() if r.method != "HEAD"}
    assert served == ROUTES.keys() | TESTED_APART


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_neither_reads_nor_changes_them(cluster, ben, route):
    (method, path), (status, body) = route.split(), ROUTES[route]
    path = re.sub(r"{(\w+)}", lambda name: cluster.values.get(name[1], "1"), path)
    code, text = ben.call(method, path + "?name=a" * path.endswith("/file"), body)
    assert code == status and SECRET not in text, text


@pytest.mark.parametrize("name", HANDLERS)
def test_an_operation_of_soap_neither_reads_nor_changes_them(ben, name):
    arguments = {
        field.name: 0 if field.name == "jobId" else SOAP_VALUES.get(field.type, "true")
        for field in OPERATIONS[name].arguments
        if not (field.type == "Transaction" and field.optional)
    }
    code, text = ben.call("POST", "/soap", soap.request(name, soap.written(arguments)))
    assert code == 200 and SECRET not in text


def test_a_request_key_finds_nothing_of_another_user(ben):
    code, text = ben.run("qsub", key=KEY, cursor="1 0", interrupted=True)
    assert code == 1 and "no longer knows job 1" in text
    assert int(ben.sh("qsub -terse -w n -h -b y true", key=KEY)) > 4


def test_a_successor_is_not_told_why_another_user_s_job_failed(cluster, ben):
    def reason(user):
        return user.json("GET", f"jobs/{user.qsub('-hold_jid_ok 4')}")["outcome"]

    assert f"{ANN} asked for it" in reason(cluster.user(ANN))
    assert "(private)" in reason(ben)


def test_nobody_waits_at_the_session_of_a_job_to_come(ben):
    assert ben.call("POST", "/internal/sessions/999/job").code == 404
    assert ben.call("POST", "/internal/sessions/4/user").code == 403
