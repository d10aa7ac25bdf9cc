from contextlib import closing

import pytest
from support.live import LiveCluster, kill, wait_until
from support.rest import call, post

HELD = {"format": "command", "command": ["true"], "hold": True}
IDLE = {"format": "ads", "attributes": {"Cmd": "/bin/true", "Requirements": "Nowhere"}}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, forker):
    with closing(LiveCluster(tmp_path_factory.mktemp("rest"), forker=forker)) as live:
        yield live.start()


def values(live, job, names):
    return live.sh(f"condor_q {job} -af {names}").splitlines()


def test_each_format_runs(shared):
    work = str(shared.work)
    jobs = [
        {"format": "command", "command": ["echo", "$HOME *"], "stdout": "a"},
        {
            "format": "qsub",
            "script": "#$ -o b\r\necho $1 $V\r\n",
            "options": ["-v", "V=2"],
            "arguments": ["1"],
        },
        {
            "format": "htcondor",
            "text": "executable = /bin/echo\narguments = $(x) $(y) $ENV(HOME)\noutput = c\nqueue x from list",
            "files": {"list": "one\n"},
            "macros": {"y": "two"},
        },
        {
            "format": "ads",
            "attributes": {"Cmd": "/bin/echo", "Args": "$(Process)", "Out": "d$(Process)"},
            "procs": 2,
        },
    ]
    for job in jobs:
        assert (
            shared.wait_for_end(post(shared, "jobs", job | {"directory": work})["id"])["state"] == "succeeded"
        )
    assert list(map(shared.read, ["a", "b", "c", "d1"])) == [
        "$HOME *\n",
        "1 2\n",
        "one two UNDEFINED\n",
        "1\n",
    ]


def test_a_key_makes_one_job(shared):
    assert post(shared, "jobs", IDLE | {"request_key": "k"}) == post(
        shared, "jobs", IDLE | {"request_key": "k"}
    )


def test_a_dry_run_returns_the_completed_job_and_submits_nothing(shared):
    before = shared.client.status()["unfinished_jobs"]
    (ad,) = post(shared, "dry-run", IDLE)["ads"]
    assert (
        ad["Requirements"]["expression"].startswith("(Nowhere) && (TARGET.Arch ==") and "DiskUsage_RAW" in ad
    )
    assert shared.client.status()["unfinished_jobs"] == before


@pytest.mark.parametrize(
    ("body", "status", "code", "field", "words"),
    [
        (b"{", 400, "bad_json", None, "not JSON"),
        (HELD | {"comand": 1}, 422, "bad_value", "/comand", "unknown field"),
        (HELD | {"array": {"last": 0}}, 422, "bad_value", "/array/last", ">= 1"),
        (HELD | {"resources": {"nope": 1}}, 422, "unknown_resource", "/resources", '"nope"'),
        (
            {"format": "qsub", "script": "true", "options": ["-@", "/etc/passwd"]},
            422,
            "bad_option",
            "/options",
            "only the script",
        ),
        (
            {"format": "qsub", "script": "true", "options": ["-sync", "y"]},
            422,
            "bad_option",
            "/options",
            "-sync",
        ),
        ({"format": "ads", "attributes": {"Cmd": ""}}, 422, "bad_attribute", "/attributes", "needs a Cmd"),
        (HELD | {"slots": 2, "resources": {"slots": 1}}, 422, "bad_resources", None, "both"),
        (
            {"format": "qsub", "script": "true", "options": ["STDIN", "-h"]},
            422,
            "bad_option",
            "/options",
            "no option",
        ),
        (
            {"format": "htcondor", "text": "include : /etc/passwd\nqueue"},
            422,
            "bad_description",
            "/text",
            "only the files",
        ),
        (
            {"format": "htcondor", "text": "executable = x\nqueue from id |"},
            422,
            "bad_description",
            "/text",
            "no command",
        ),
        (
            {"format": "ads", "attributes": {"Cmd": "x", "Rank": "1 +"}},
            422,
            "bad_attribute",
            "/attributes",
            "Rank",
        ),
        (
            {"format": "ads", "attributes": {"A": "$(a)"}, "macros": {"a": "$(a)"}},
            422,
            "bad_macro",
            "/attributes/A",
            "itself",
        ),
    ],
)
def test_a_failure_has_its_reason_code_and_field(shared, body, status, code, field, words):
    found, problem = call(shared, "POST", "jobs", body)
    assert (found, problem["code"], problem["field"]) == (status, code, field) and words in problem["detail"]


@pytest.mark.parametrize(
    ("method", "route", "body", "field"),
    [
        ("POST", "jobs?dry_run=true", HELD, "dry_run"),
        ("GET", "jobs/1/why?task=1", None, "task"),
        ("POST", "transactions/any/commit", {"dry_run": True}, "/dry_run"),
        ("POST", "control", {"action": "remove", "ids": [], "constraint": "true"}, "/ids"),
    ],
)
def test_what_would_be_passed_over_is_refused(shared, method, route, body, field):
    status, problem = call(shared, method, route, body)
    assert (status, problem["field"]) == (422, field)


def test_an_unknown_route_is_named(shared):
    assert "no route PUT /v1/jobs" in call(shared, "PUT", "jobs")[1]["detail"]


def test_an_ad_is_read_as_it_was_sent(shared):
    own = {
        "Text": "/Expr(A)/",
        "Sum": {"expression": 'A + size("a\\b") * 1.5'},
        "Plain": [1, -2.5, "a", True, None],
        "Mixed": {"expression": "{ A,1 }"},
        "Nothing": None,
    }
    job = {"format": "ads", "attributes": {"Cmd": "x", "Iwd": "below", **own}, "directory": "/top"}
    (ad,) = post(shared, "dry-run", job)["ads"]
    assert {name: ad[name] for name in own} == own and ad["Iwd"] == "/top/below"


def test_a_call_returns_once_the_event_log_tells_of_it(shared):
    job = IDLE | {"attributes": IDLE["attributes"] | {"UserLog": str(shared.work / "calls.log")}}
    first = post(shared, "jobs", job)["id"]
    assert shared.read("calls.log").count("Job submitted") == 1
    post(shared, "control", {"action": "hold", "ids": [first]})
    assert "Job was held" in shared.read("calls.log")
    at = f"transactions/{post(shared, 'transactions')['id']}"
    post(shared, f"{at}/jobs", [job])
    post(shared, f"{at}/commit")
    assert shared.read("calls.log").count("Job submitted") == 2


def test_a_job_for_windows_needs_an_nt_domain(shared):
    job = {"format": "ads", "attributes": {"Cmd": "a.exe", "Requirements": 'OpSys == "WINDOWS"'}}
    status, problem = call(shared, "POST", "jobs", job)
    assert (status, problem["code"], problem["field"]) == (422, "no_nt_domain", "/attributes")
    shared.write("site.toml", '[cluster]\nnt_domain = "LAB"')
    shared.sh("gridherd config apply site.toml")
    assert values(shared, post(shared, "jobs", job)["id"], "NTDomain") == ["LAB"]


def test_control_says_what_changed_and_why_the_rest_did_not(shared):
    job = post(shared, "jobs", IDLE | {"procs": 4})["id"]
    post(shared, "control", {"action": "hold", "ids": [f"{job}.0"]})
    done = post(shared, "control", {"action": "hold", "ids": [job, 99999], "constraint": "ProcId < 3"})
    assert done["changed"] == [{"job": job, "first": 1, "last": 2}]
    assert {(left["code"], left["first"]) for left in done["unchanged"]} == {
        ("already_held", 0),
        ("not_matched", 3),
        ("not_found", None),
    }
    edit = {
        "action": "edit",
        "constraint": f"ClusterId == {job}",
        "attributes": {"Rank": "1 + 1", "Tag": "1 + 1"},
    }
    assert post(shared, "control", edit)["count"] == 4 and values(shared, f"{job}.3", "Rank Tag") == [
        "2 1 + 1"
    ]
    assert (
        call(shared, "POST", "control", edit | {"attributes": {"Owner": "x"}})[1]["field"]
        == "/attributes/Owner"
    )


def test_a_transaction_is_unseen_until_its_commit_which_can_be_repeated(shared):
    at = f"transactions/{post(shared, 'transactions')['id']}"
    first, second = post(shared, f"{at}/jobs", [IDLE, HELD])
    post(shared, f"{at}/jobs", [HELD | {"after_success": [second["id"]]}])
    post(shared, f"{at}/control", {"action": "hold", "ids": [first["id"]]})
    assert call(shared, "GET", f"jobs/{first['id']}")[0] == 404
    result = post(shared, f"{at}/commit")
    assert values(shared, first["id"], "JobStatus") == ["5"] and post(shared, f"{at}/commit") == result
    assert "depends on the success" in str(shared.client.why(result["submitted"][2]["id"]))


def test_a_transaction_with_one_bad_operation_changes_nothing(shared):
    victim = post(shared, "jobs", IDLE)["id"]
    at = f"transactions/{post(shared, 'transactions')['id']}"
    (job,) = post(shared, f"{at}/jobs", [HELD])
    assert call(shared, "POST", f"{at}/jobs", [HELD, HELD | {"name": "a/b"}])[1]["field"] == "/1/name"
    post(shared, f"{at}/control", {"action": "remove", "ids": [victim]})
    post(shared, f"{at}/control", {"action": "hold", "ids": [99999]})
    status, problem = call(shared, "POST", f"{at}/commit")
    assert (status, problem["code"]) == (409, "not_found") and "operation 3" in problem["detail"]
    assert values(shared, victim, "JobStatus") == ["1"] and call(shared, "GET", f"jobs/{job['id']}")[0] == 404
    assert call(shared, "DELETE", at)[0] == 204 and call(shared, "POST", f"{at}/commit")[0] == 404


def test_an_idle_transaction_is_aborted_and_frees_its_place(live):
    assert post(live, "transactions", {"timeout_s": 1e9})["timeout_s"] == 3600
    post(live, "transactions", {"timeout_s": 1})
    while call(live, "POST", "transactions")[0] == 201:
        pass
    wait_until(lambda: call(live, "POST", "transactions")[0] == 201)


@pytest.mark.parametrize("committed", [False, True])
def test_a_crash_leaves_all_of_a_transaction_or_none(live, committed):
    at = f"transactions/{post(live, 'transactions')['id']}"
    ids = [job["id"] for job in post(live, f"{at}/jobs", [HELD] * 3)]
    result = committed and post(live, f"{at}/commit")
    kill(live.client.status()["master"]["pid"])
    live.up()
    assert [job["id"] for job in live.client.jobs(0)] == (ids if committed else [])
    assert (
        call(live, "POST", f"{at}/commit")[1] == result
        if committed
        else call(live, "POST", f"{at}/commit")[0] == 404
    )
    assert post(live, "jobs", HELD)["id"] == 4
