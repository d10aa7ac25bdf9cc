"""Reading a request's body and parameters, and answering a failure as RFC 9457 has it."""

import re
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from gridherd.model.api.problems import Problem, pointer
from gridherd.model.api.queries import Parameters
from gridherd.model.codec import encode
from gridherd.model.patterns import is_number

P = TypeVar("P", bound=Parameters)

_PLACE = re.compile(r"(.*?)(?: - at `(?:key` in `)?\$(.*)`)?", re.DOTALL)
_NAMED = re.compile(r"(?:missing required|contains unknown) field `(.*)`", re.DOTALL)


async def body_of(request: web.Request, kind: Any) -> Any:
    """No body is an empty object."""
    try:
        return msgspec.json.decode(await request.read() or b"{}", type=kind)
    except msgspec.ValidationError as error:
        raise Problem(422, "bad_value", error, pointer(*_keys_at_fault(error))) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Problem(400, "bad_json", f"the body is not JSON: {error}") from None


def query_of(request: web.Request, kind: type[P]) -> P:
    if twice := [name for name in request.query if len(request.query.getall(name)) > 1]:
        raise Problem(422, "bad_value", f"the parameter {twice[0]} is given twice", twice[0])
    try:
        wanted = msgspec.convert(dict(request.query), kind, strict=False)
    except msgspec.ValidationError as error:
        raise Problem(422, "bad_value", error, "".join(_keys_at_fault(error))) from None
    # msgspec reads "null" as None, which would turn a caller's missing id into all jobs.
    if nulls := [name for name in request.query if getattr(wanted, name) is None]:
        raise Problem(422, "bad_value", f"the parameter {nulls[0]} must be a number", nulls[0])
    return wanted


def job_id_in(request: web.Request) -> int:
    if not is_number(text := request.match_info["id"]):
        raise Problem(422, "bad_id", "a job's id must be a whole number of at most 18 digits", "id")
    return int(text)


def _keys_at_fault(error: msgspec.ValidationError) -> list[str]:
    found = _PLACE.fullmatch(str(error))
    assert found
    # msgspec does not say which key of a map it was.
    return re.findall(r"\w+", (found[2] or "").partition("[...]")[0]) + _NAMED.findall(found[1])


def problem_of(error: web.HTTPError, request: web.Request) -> Problem:
    detail = error.text or error.reason
    if error is request.match_info.http_exception:
        detail = f"there is no route {request.method} {request.path}; /v1/openapi.json lists them"
    return Problem(error.status, _CODES.get(error.status, "failed"), detail)


def problem_response(problem: Problem) -> web.Response:
    text = encode(problem.details())
    return web.Response(status=problem.status, text=text, content_type="application/problem+json")


# Not Python's names for them, which change.
_CODES = {
    400: "bad_request",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
}
