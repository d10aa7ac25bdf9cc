"""Every string and number of a request, swapped for one that a program could send by mistake."""

import json
import re
from contextlib import closing
from urllib.parse import quote

import pytest
from support.live import LiveCluster

from gridherd import ApiError, Client, JobAds
from gridherd.master.remote.routes import ROUTES

STRINGS = ["", "a\0b", "\udc80", "\ud800", "a\nb", "é€😀", "9" * 5000, "²", "{0}%s'\"\\", "1e999", "-1"]
NUMBERS = [0, -1, 2**31, 2**63 - 1, 2**64, 1e308, float("nan")]
ADS = {"Cmd": "/bin/true", "Requirements": "Nowhere", "Args": "a", "JobBatchName": "b", "AcctGroup": "g"}
ADS |= {"RequestCpus": 1, "ImageSize": 1, "JobPrio": 1, "Mine": [1, "s"], "Rank": {"expression": "1"}}
COMMAND = {
    "format": "command",
    "command": ["true", "a"],
    "hold": True,
    "name": "n",
    "environment": {"A": "b"},
}
COMMAND |= {"stdout": "o", "array": {"first": 1, "last": 2, "step": 1}, "max_running": 1, "slots": 1}
COMMAND |= {"resources": {"h_rt": 1, "h_vmem": "1G"}, "queues": ["all.q"], "after": [1, "n"], "account": "a"}
REQUESTS = {
    "json": ("jobs", COMMAND | {"after_success": [1, "first"], "priority": 0, "directory": "/"}),
    "qsub": (
        "jobs",
        {"format": "qsub", "script": "true", "name": "n", "options": ["-h", "-N", "n", "-p", "0"]},
    ),
    "htcondor": (
        "jobs",
        {
            "format": "htcondor",
            "text": "executable = /bin/true\nhold = true\nbatch_name = $(a)\npriority = $(b)\nqueue from f",
            "macros": {"a": "n", "b": "1"},
            "files": {"f": "item"},
        },
    ),
    "ads": ("jobs", {"format": "ads", "attributes": ADS, "procs": [{"Own": 1}]}),
    "hold": (
        "control",
        {"action": "hold", "ids": [1, "1.0"], "constraint": "true", "reason": "r", "subcode": 1},
    ),
    "edit": (
        "control",
        {"action": "edit", "ids": [1], "attributes": {"RequestCpus": 1, "JobPrio": 1, "A": "s"}},
    ),
    "release": ("control", {"action": "release", "ids": [1], "reason": "r"}),
    "begin": ("transactions", {"timeout_s": 1}),
    "token": ("tokens", {"user": "u", "label": "l", "lifetime_s": 1}),
    "config": ("config", {"path": "p", "text": "x", "dry_run": True}),
    "import": ("config/gridengine", {"files": {"f": "x"}, "dry_run": True}),
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, forker):
    with closing(LiveCluster(tmp_path_factory.mktemp("awkward"), forker=forker)) as live:
        live.start()
        first = {"format": "ads", "attributes": ADS | {"JobBatchName": "first"}}
        assert status_of(live, "POST", "/v1/jobs", first) == 201
        assert live.submit("true", "-h -N first")
        yield live


def status_of(live, method, path, body=None):
    try:
        with live.client.exchange(method, path, body and json.dumps(body).encode(), timeout=60) as response:
            response.read()
            return response.status
    except ApiError as error:
        return error.status


def variants(value):
    """With one leaf or one key swapped."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: other} for other in variants(item))
        yield from ({**value, key: item} for key in STRINGS)
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in variants(item))
    elif not isinstance(value, bool):
        yield from STRINGS if isinstance(value, str) else NUMBERS


@pytest.mark.parametrize("name", REQUESTS)
def test_no_body_makes_the_master_fail(shared, name):
    route, body = REQUESTS[name]
    assert status_of(shared, "POST", f"/v1/{route}", body) < 300 or route.startswith("config")
    assert [
        other for other in variants(body) if status_of(shared, "POST", f"/v1/{route}", other) >= 500
    ] == []
    for listing in "events", "jobs", "jobs/1", "jobs/1/why":
        assert status_of(shared, "GET", f"/v1/{listing}") == 200


def test_a_size_is_not_rounded_up_beyond_64_bits(shared):
    with Client(home=shared.home.path) as client:
        job = client.submit(JobAds(attributes=ADS | {"ImageSize": 2**63 - 1})).id
        assert [ad["ImageSize"] for ad in client.query(job=job)] == [2**63 - 1]


def test_no_path_or_parameter_makes_the_master_fail(shared):
    failed = []
    for route in ROUTES:
        for text in STRINGS[1:]:
            value = quote(text, safe="", errors="surrogatepass")
            paths = [re.sub(r"\{[^}]*\}", value, route.path)] * ("{" in route.path)
            for name in route.query.__struct_fields__ if route.query else ():
                plain = re.sub(r"\{[^}]*\}", "1", route.path)
                paths += [f"{plain}?{name}={value}", f"{plain}?{value}=1"]
            failed += [path[:80] for path in paths if status_of(shared, route.method, path) >= 500]
    assert failed == []
