"""What every request passes first: who is it from, and may they use this route?

Over TCP, nothing but `/health` is answered without a valid token, and no body is read. A route of the table
needs one of its scopes. The commands and SOAP each have one route for many operations, so they check
scopes themselves, with `Caller.require`. Whose job it is, is for each handler to ask the `Caller`.
"""

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from gridherd import __version__
from gridherd.core.roles import Role
from gridherd.master.access.connections import CONNECTIONS
from gridherd.master.access.identity import RECOGNISED, TOKEN, WORD, Caller, caller_in, is_remote, recognise
from gridherd.master.access.keyring import KEYRING
from gridherd.master.engine import Engine
from gridherd.master.monitoring import health
from gridherd.master.remote.routes import ADMIN, ROUTES
from gridherd.master.turns import Turns
from gridherd.model import explanation
from gridherd.model.api.problems import Problem
from gridherd.model.condor import dags
from gridherd.model.membership import INVITATIONS, MEMBERS
from gridherd.model.tokens import Scope
from gridherd.transfer import porter
from gridherd.wire import deputy, relay
from gridherd.wire.versions import VERSION_HEADER, why_incompatible

COMMANDS = "/internal/commands/{name}"
SESSIONS = "/internal/sessions/{name}/{side}"
TRANSFERS = porter.ROUTE
# What a job's own processes call, or its owner's. Each handler checks whose job it is.
OF_JOBS = deputy.ROUTE, SESSIONS, TRANSFERS, dags.ROUTE, explanation.PATH
_ENDLESS = deputy.ROUTE, SESSIONS, TRANSFERS
# For a caller who can neither submit nor configure.
SMALL_REQUEST_BYTES = 4 * 2**20
_ROUTES = {(route.method, route.path): route for route in ROUTES}


def guard(engine: Engine) -> Middleware:
    turns = Turns()

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == health.PATH and request.method in (hdrs.METH_GET, hdrs.METH_HEAD):
            return await handler(request)
        # Or a master that has been replaced would answer from what it remembers.
        await engine.office.confirm()
        if word := request.app[CONNECTIONS].word_on(request.protocol):
            request[WORD] = word
        if is_remote(request):
            request[TOKEN] = token = await request.app[KEYRING].find(_bearer(request))
            request.app[CONNECTIONS].begin(request, token)
        _check_version(request)
        request[RECOGNISED] = await recognise(request, engine.tenancy)
        request = _let_in(caller := caller_in(engine, request), request)
        if request.headers.get(hdrs.EXPECT, "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        if not caller.in_system_cluster or _is_local_administrator(caller):
            return await handler(request)
        uid = caller.identity.uid
        with request.app[CONNECTIONS].allowances.holding(uid, _bytes_held_by(request)):
            return await turns.take(uid, handler(request))

    return admit


async def put_off_continue(request: web.Request) -> None:
    """By itself aiohttp would invite a body before it is known who sends it."""


def _check_version(request: web.Request) -> None:
    protocol, _, version = request.headers.get(VERSION_HEADER, "").partition(" ")
    is_given = protocol.isdecimal() and len(protocol) < 10 and version.isprintable()
    if is_given and (reason := why_incompatible("this command", version, int(protocol), __version__)):
        raise Problem(400, "bad_request", reason)


def _bearer(request: web.Request) -> str:
    scheme, _, secret = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    if scheme.lower() != "bearer":
        raise Problem(
            401,
            "no_token",
            "send a grid token, or one from `gridherd token create`, as `Authorization: Bearer`",
        )
    return secret.strip()


def _let_in(caller: Caller, request: web.Request) -> web.Request:
    user, resource = caller.identity.user, request.match_info.route.resource
    if caller.role is Role.NOBODY and caller.in_system_cluster:
        raise web.HTTPForbidden(text=f'denied: no host can speak for "{user}", the account of the master')
    if caller.role is Role.NOBODY:
        raise web.HTTPForbidden(text=f"this is another user's personal cluster, and you are {user}")
    path, needed = resource.canonical if resource else "", Role.USER
    if route := _ROUTES.get((hdrs.METH_GET if request.method == hdrs.METH_HEAD else request.method, path)):
        caller.require(*route.scopes)
        needed = route.role or (Role.MANAGER if route.scopes == ADMIN else Role.USER)
    elif path.startswith("/v1/"):
        raise web.HTTPNotFound(text=f"{path} is missing from the table of routes")
    elif request.path.startswith("/internal/") and path != COMMANDS:
        needed = _role_for_internal(caller, path)
        if caller.token and (path, request.match_info.get("side")) != (SESSIONS, relay.USER):
            raise web.HTTPNotFound(text="the routes of gridherd's daemons are not served on TCP")
        caller.require(Scope.SUBMIT)
    if caller.role < needed:
        raise web.HTTPForbidden(text=f'denied: "{user}" must be {needed.name.lower()} for this operation')
    if caller.token and path == SESSIONS:
        request.app[CONNECTIONS].make_session(request)
    # Other routes take their bodies as streams, or have limits of their own.
    is_read_whole = path == COMMANDS or (route and route.body is not bytes)
    return _with_limit(caller, request) if is_read_whole and request.body_exists else request


def _role_for_internal(caller: Caller, path: str) -> Role:
    # Their handlers say who may use them.
    if path.startswith((INVITATIONS, MEMBERS)):
        return Role.USER
    if path in OF_JOBS:
        return Role.USER if caller.may_submit or caller.in_system_cluster else Role.OWNER
    # The rest are between daemons. A host is known by its certificate, and never by a word for a user.
    return Role.USER if _is_local_administrator(caller) else Role.OWNER


def _is_local_administrator(caller: Caller) -> bool:
    return caller.may_be_anyone and caller.host is None and caller.token is None


def _bytes_held_by(request: web.Request) -> int:
    path = resource.canonical if (resource := request.match_info.route.resource) else ""
    route = _ROUTES.get((request.method, path))
    if not request.body_exists or path in _ENDLESS or (route and route.body is bytes):
        return 0
    return min(request.content_length or request.client_max_size, request.client_max_size)


def _with_limit(caller: Caller, request: web.Request) -> web.Request:
    submits = caller.in_system_cluster and caller.may_submit and caller.has(Scope.SUBMIT)
    manages = caller.role >= Role.MANAGER and (caller.has(Scope.SUBMIT) or caller.has(Scope.ADMIN))
    brings_files = submits or manages
    most = request.client_max_size if brings_files else SMALL_REQUEST_BYTES
    if (request.content_length or 0) > most:
        raise Problem(413, "too_large", f"the body is too large: the limit is {most >> 20} MiB")
    return request if brings_files else request.clone(client_max_size=most)
