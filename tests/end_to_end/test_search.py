"""`/v1/search`, on a master with no hosts."""

import json
from contextlib import closing
from urllib.parse import urlencode

import pytest
from support.served import Served

from gridherd.master.reports import search
from gridherd.model.tokens import Scope

NAMES = ["beta", "Alpha", "Übung", "gamma_1", "alpha-2", "100%", "delta", "beta"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Jobs 1 and 5 are deleted, 2 is held, 7 is cancelled as it needed 5, and the others wait."""
    with closing(Served(tmp_path_factory.mktemp("search"))) as served:
        for id, name in enumerate(NAMES, 1):
            job = {"format": "command", "command": ["true"], "name": name, "hold": id == 2}
            served.json("POST", "jobs", job | {"after_success": [5] * (id == 7)})
        served.json("POST", "control", {"action": "remove", "ids": [1, 5]})
        yield served


@pytest.fixture(autouse=True)
def many_slices(monkeypatch):
    monkeypatch.setattr(search, "SLICE", 2)


def ask(served, route="search", token=None, **wanted):
    return json.loads(served.call(token or served.owner, "GET", f"/v1/{route}?{urlencode(wanted)}").text)


def ids(served, **wanted):
    return [job["id"] for job in ask(served, **wanted)["jobs"]]


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ({}, [8, 7, 6, 5, 4, 3, 2, 1]),
        ({"text": "ALPHA"}, [5, 2]),
        ({"text": " -2  alp "}, [5]),
        ({"text": "übung"}, [3]),
        ({"text": "%"}, [6]),
        ({"text": "_"}, [4]),
        ({"text": "7"}, [7]),
        ({"text": "²"}, []),
        ({"text": b"\xff\0"}, []),
        ({"owner": "nobody"}, []),
        ({"states": "held,cancelled"}, [7, 2]),
        ({"sort": "name", "order": "ascending"}, [6, 2, 5, 1, 8, 7, 4, 3]),
        ({"sort": "state", "order": "ascending"}, [3, 4, 6, 8, 2, 1, 5, 7]),
        ({"sort": "owner", "limit": 2}, [8, 7]),
    ],
)
def test_unfinished_and_finished_jobs_are_searched_and_sorted_as_one(served, wanted, found):
    assert ids(served, **wanted) == found


@pytest.mark.parametrize("offset", range(10))
def test_a_page_is_a_slice_of_the_whole(served, offset):
    assert ids(served, sort="name", offset=offset, limit=3) == ids(served, sort="name")[offset : offset + 3]


def test_the_counts_heed_all_of_the_filter_but_its_states(served):
    found = ask(served, text="beta", states="waiting")
    assert found["total"] == 1
    assert {state: n for state, n in found["counts"].items() if n} == {"waiting": 1, "deleted": 1}


def test_a_job_is_listed_under_the_state_that_it_shows(served):
    for job in ask(served)["jobs"]:
        assert job["id"] in ids(served, states=job["state"], owner=job["owner"])


@pytest.mark.parametrize(("searched", "found"), [(2, [7, 5]), (3, [7, 5, 1])])
def test_it_says_whether_there_are_older_jobs(served, monkeypatch, searched, found):
    monkeypatch.setattr(search, "FINISHED_SEARCHED", searched)
    assert ids(served, states="deleted,cancelled") == found
    assert ask(served)["has_older"] == (1 not in found)


def test_the_ids_are_of_unfinished_jobs_that_the_caller_may_control(served):
    other = served.token(*Scope, user="other")
    assert ask(served, "search/ids", text="alpha") == {"ids": [2]}
    assert ask(served, "search/ids", other) == {"ids": []}
    assert [ask(served, token=other)[key] for key in ("caller", "total")] == ["other", len(NAMES)]


@pytest.mark.parametrize("field", ["states", "sort", "order", "offset", "limit"])
def test_a_bad_value_is_named(served, field):
    problem = ask(served, **{field: "held,"})
    assert (problem["code"], problem["field"]) == ("bad_value", field)
