"""Every route that the router has, tried by callers who should not get far."""

import json
import re
from contextlib import closing

import pytest
from support import soap
from support.served import Served

from gridherd.dialects.soap.schema import INT, OPERATIONS
from gridherd.master.access.guard import COMMANDS as COMMAND_ROUTE
from gridherd.master.access.guard import SESSIONS
from gridherd.master.commands.rights import scope_of
from gridherd.master.commands.serve import COMMANDS
from gridherd.master.remote.routes import ROUTES
from gridherd.master.soap.serve import HANDLERS
from gridherd.model.tokens import Scope

SECRET = "s3cret"
JOB = {
    "format": "command",
    "name": "public",
    "command": [f"/{SECRET}", SECRET],
    "environment": {SECRET: SECRET},
    "hold": True,
}
REMOVAL = {"action": "remove", "ids": ["1"]}
BODIES = {
    "/v1/transactions/{transaction}/files": [{"name": "a", "size": 1, "sha256": "0" * 64}],
    "/v1/jobs": JOB,
    "/v1/dry-run": JOB,
    **{f"/v1/grid/{path}": {"rsl": "&(executable=/bin/true)"} for path in ("jobs", "translate")},
    "/v1/control": REMOVAL,
    "/v1/transactions/{transaction}/jobs": [JOB],
    "/v1/transactions/{transaction}/control": REMOVAL,
}
SOAP_VALUES = {
    INT: 1,
    "Transaction": {"id": 1},
    "ClassAdStruct": soap.strings(Cmd="/bin/true"),
    "UniverseType": "VANILLA",
    "HashType": "NOHASH",
}
# Another user gets 403 or 404 from any route that is not listed here.
OPEN_TO_OTHERS = {
    *(f"GET /v1/{path}" for path in "openapi.json status jobs procs history events tokens usage".split()),
    *(f"GET /v1/jobs/{{id}}{path}" for path in ("", "/attempts", "/why", "/watch")),
    "GET /v1/usage/records",
    "GET /v1/usage/series",
    "GET /v1/hosts",
    "GET /v1/search",
    "GET /v1/search/ids",
    "GET /v1/timeline",
    # Each of these reaches only what is the caller's own.
    *(f"POST /v1/{path}" for path in "control transactions tokens".split()),
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with closing(Served(tmp_path_factory.mktemp("routes"))) as served:
        served.json("POST", "jobs", JOB)
        served.values = {
            "transaction": served.json("POST", "transactions")["id"],
            "token_id": served.json("GET", "tokens")[0]["id"],
            "attempt": "1.1.1.0",
            "occasion": "inputs",
            "side": "user",
        }
        served.routes = [(route.method, route.resource.canonical) for route in served.app.router.routes()]
        served.stranger = served.token(*Scope, user="stranger")
        before = served.json("GET", "jobs/1")
        yield served
        assert served.json("GET", "jobs/1") == before
        assert served.json("GET", "status")["unfinished_jobs"] == 1


def attempt(served, token, method, path, **values):
    values = served.values | values
    filled = re.sub(r"{(\w+)}", lambda name: values.get(name[1], "1"), path)
    return served.call(token, method, filled, BODIES.get(path) if method == "POST" else None)


def command(served, token, name, *arguments):
    return served.call(token, "POST", f"/internal/commands/{name}", {"arguments": arguments})


def test_no_route_answers_without_a_valid_token(served):
    revoked = served.json("POST", "tokens", {"scopes": list(Scope)})
    served.json("DELETE", f"tokens/{revoked['id']}")
    guarded = [route for route in served.routes if route[1] != "/health"]
    for method, path in [*guarded, ("GET", "/nowhere"), ("POST", "/health"), ("GET", "/health/")]:
        for token in None, "gridherd_guessed", revoked["token"]:
            response = attempt(served, token, method, path)
            assert response.status == 401, (method, path)
            assert response.getheader("WWW-Authenticate").startswith("Bearer ")


def test_each_route_of_the_api_needs_one_of_its_scopes(served):
    table = {(route.method, route.path): route.scopes for route in ROUTES}
    assert {method for (method, _), scopes in table.items() if Scope.READ in scopes} == {"GET"}
    lacking = {
        scopes: served.token(*set(Scope) - set(scopes))
        for scopes in set(table.values())
        if set(Scope) - set(scopes)
    }
    for method, path in served.routes:
        if path.startswith("/v1/") and (token := lacking.get(table[method.replace("HEAD", "GET"), path])):
            response = attempt(served, token, method, path)
            assert response.status == 403, (method, path)
            assert "insufficient_scope" in response.getheader("WWW-Authenticate")


def test_another_user_reads_no_secret_and_changes_nothing(served):
    for method, path in served.routes:
        if path.startswith("/v1/"):
            response = attempt(served, served.stranger, method, path)
            is_open = f"{method.replace('HEAD', 'GET')} {path}" in OPEN_TO_OTHERS
            assert response.status in ((200, 201) if is_open else (403, 404)), (method, path, response.text)
            assert SECRET not in response.text, path
    assert SECRET in attempt(served, served.owner, "GET", "/v1/jobs/{id}").text
    assert (
        json.loads(attempt(served, served.stranger, "POST", "/v1/jobs").text)["code"] == "cannot_run_as_owner"
    )
    assert {token["user"] for token in served.json("GET", "tokens", token=served.stranger)} == {"stranger"}


def test_the_daemons_routes_are_not_served(served):
    internal = [
        route for route in served.routes if route[1].startswith("/internal/") and route[1] != COMMAND_ROUTE
    ]
    assert len(internal) > 3
    for method, path in internal:
        assert attempt(served, served.owner, method, path, side="job").status == 404, path
    for token in served.stranger, served.token(Scope.READ, Scope.CONTROL, Scope.ADMIN):
        assert attempt(served, token, "POST", SESSIONS).status == 403


def test_no_route_is_left_out_of_these_tests(served):
    others = {path for _, path in served.routes if not path.startswith(("/v1/", "/internal/"))}
    assert others == {"/soap", "/", "/condorSchedd.wsdl", "/metrics", "/health"}


def test_each_operation_of_soap_needs_its_scope_and_another_user_gets_nowhere(served):
    for name, (_, scopes) in HANDLERS.items():
        arguments = {field.name: SOAP_VALUES.get(field.type, "true") for field in OPERATIONS[name].arguments}
        # Without one, where that is allowed, a call takes effect at once.
        arguments |= {
            field.name: None
            for field in OPERATIONS[name].arguments
            if field.type == "Transaction" and field.optional
        }
        body = soap.request(name, soap.written(arguments | ({"jobId": 0} if "jobId" in arguments else {})))
        if others := set(Scope) - set(scopes):
            assert (
                "needs a token with the scope"
                in served.call(served.token(*others), "POST", "/soap", body).text
            )
        response = served.call(served.stranger, "POST", "/soap", body)
        assert response.status == 200 and SECRET not in response.text, name
        assert served.json("GET", "jobs/1")["story"][1:] == [], name


def test_each_command_needs_its_scope_and_another_user_may_only_look(served):
    lacking = {scope: served.token(*set(Scope) - {scope}) for scope in Scope}
    for name in COMMANDS:
        scope = scope_of(name, ["1"])
        assert (scope is Scope.ADMIN) == (name == "qconf"), f"{name} has no scope of its own"
        assert command(served, lacking[scope], name, "1").status == 403, name
        assert ("denied" in command(served, served.stranger, name, "1").text) == (scope is not Scope.READ), (
            name
        )
    assert "scope admin" in command(served, lacking[Scope.ADMIN], "qmod", "-d", "*").text
    assert "all.q" in command(served, lacking[Scope.ADMIN], "qconf", "-sql").text


def test_an_operator_edits_only_priorities(served):
    command(served, served.owner, "qconf", "-ao", "ops")
    operator = served.token(user="ops")
    for name, is_refused in ("Cmd", True), ("jobprio", False):
        edit = {"action": "edit", "constraint": "false", "attributes": {name: 1}}
        assert served.call(operator, "POST", "/v1/control", edit).status == (403 if is_refused else 200)
        assert (
            "must be manager" in command(served, operator, "condor_qedit", "9", name, "1").text
        ) == is_refused
