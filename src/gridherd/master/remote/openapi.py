"""The table of routes and the model's types, as an OpenAPI 3.1 document."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import msgspec

from gridherd import __version__
from gridherd.master.remote.route import Route
from gridherd.model.api.operations import ProblemDetails
from gridherd.model.api.queries import Id

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_PATH_PARAMETER = re.compile(r"\{(\w+)(?::[^}]*)?\}")
_NUMBERS = ("id", "proc", "file")
_BYTES: Json = {"application/octet-stream": {}}
# A request whose URL or headers are too long is refused before any route sees it.
_UNREAD: Json = {"text/plain": {}}
_FAILURES = {
    400: "The request is malformed",
    401: "The token is missing, unknown or expired",
    403: "The token lacks the scope, or its user the right",
    404: "What the path names does not exist",
    409: "The cluster's state does not allow it now",
    413: "A limit of size is passed",
    422: "A value is not acceptable",
    429: "A limit of number is passed",
    507: "The master's disk, or a quota, is full",
}


def document(routes: Sequence[Route]) -> Json:
    kinds = [ProblemDetails, *(kind for route in routes for kind in (route.body, route.answer) if kind)]
    schemas, components = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    schema_of = dict(zip(kinds, schemas, strict=True))
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(_path(route), {})[route.method.lower()] = _operation(route, routes, schema_of)
    problem = {"application/problem+json": {"schema": schema_of[ProblemDetails]}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "gridherd", "version": __version__, "summary": "Submit, control and follow jobs"},
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {
                f"Problem{status}": {
                    "description": _FAILURES.get(status, HTTPStatus(status).phrase),
                    "content": problem | _UNREAD if status == 400 else problem,
                }
                for status in sorted({status for route in routes for status in _failures(route)})
            },
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "From `gridherd token create`."}
            },
        },
    }


def _path(route: Route) -> str:
    return _PATH_PARAMETER.sub(r"{\1}", route.path)


def _id(route: Route) -> str:
    return "_".join([route.method.lower(), *re.findall(r"[a-z]+", _path(route).removeprefix("/v1"))])


def _operation(route: Route, routes: Sequence[Route], schema_of: dict[object, Json]) -> Json:
    success: Json = {"description": "One of these on each line" if route.lines else "Done"}
    if route.answer:
        success["content"] = _content(route.answer, schema_of, lines=route.lines)
    if route.names:
        success["links"] = {
            _id(other): {"operationId": _id(other), "parameters": {route.names: "$response.body#/id"}}
            for other in routes
            if f"{{{route.names}}}" in other.path
        }
    operation: Json = {
        "operationId": _id(route),
        "summary": route.summary,
        # Any one of them will do.
        "security": [{"token": [scope.value]} for scope in route.scopes],
        "parameters": [*map(_in_path, _PATH_PARAMETER.findall(route.path)), *_in_query(route)],
        "responses": {str(route.status): success}
        | {str(status): {"$ref": f"#/components/responses/Problem{status}"} for status in _failures(route)},
    }
    if route.body:
        operation["requestBody"] = {
            "required": not _may_be_empty(route.body),
            "content": _content(route.body, schema_of),
        }
    return operation


def _content(kind: object, schema_of: dict[object, Json], *, lines: bool = False) -> Json:
    if kind is bytes:
        return _BYTES
    return {"application/x-ndjson" if lines else "application/json": {"schema": schema_of[kind]}}


def _failures(route: Route) -> list[int]:
    # Even a read waits for the commit of what it tells.
    statuses = {400, 401, 403, 413, 422, 429, 507, *route.failures}
    statuses |= {404} if "{" in route.path else set()
    statuses |= {409} if route.method != "GET" else set()
    return sorted(statuses)


def _in_path(name: str) -> Json:
    schema = msgspec.json.schema(Id if name in _NUMBERS else str)
    return {"name": name, "in": "path", "required": True, "schema": schema}


def _in_query(route: Route) -> list[Json]:
    if route.query is None:
        return []
    shape = msgspec.json.schema(route.query)["$defs"][route.query.__name__]
    parameters = []
    for name, schema in shape["properties"].items():
        # In a URL, None is said by leaving the parameter out.
        given = schema["anyOf"][0] if schema.get("default", 0) is None else schema
        described = {"description": schema["description"]} if "description" in schema else {}
        parameters.append(
            {"name": name, "in": "query", "required": name in shape["required"], "schema": given} | described
        )
    return parameters


def _may_be_empty(kind: Any) -> bool:
    try:
        msgspec.convert({}, kind)
    except msgspec.ValidationError:
        return False
    return True
