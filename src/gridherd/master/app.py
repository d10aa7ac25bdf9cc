"""The master's routes."""

import asyncio
import logging
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from gridherd.client import host_link
from gridherd.master import dags
from gridherd.master.access.accounts import ACCOUNTS, Accounts
from gridherd.master.access.connections import CONNECTIONS, Connections, Limits
from gridherd.master.access.guard import guard, put_off_continue
from gridherd.master.access.identity import caller_of
from gridherd.master.access.keyring import KEYRING, Keyring
from gridherd.master.commands.serve import command_routes
from gridherd.master.deputies import transfers
from gridherd.master.deputies.summoning import Unavailable
from gridherd.master.engine import Engine
from gridherd.master.grid.gateway import Gateway
from gridherd.master.grid.handlers import GATEWAY
from gridherd.master.hosts import serve_host
from gridherd.master.monitoring.metrics import monitoring_routes
from gridherd.master.remote.handlers import TRANSACTIONS
from gridherd.master.remote.problems import body_of, problem_of, problem_response, query_of
from gridherd.master.remote.route import Route
from gridherd.master.remote.routes import ROUTES
from gridherd.master.remote.scans import SCANS, Scans
from gridherd.master.remote.transactions import Transactions
from gridherd.master.routes import explaining
from gridherd.master.snapshots import serve_snapshot
from gridherd.master.soap.routes import soap_routes
from gridherd.master.turns import FairThreads
from gridherd.master.usage.recorder import RECORDER, Recorder
from gridherd.master.usage.trends import TRENDS, Trends
from gridherd.model.api.operations import Body
from gridherd.model.api.problems import Problem
from gridherd.model.api.queries import Parameters
from gridherd.model.condor.dags import ROUTE as DAG_ROUTE
from gridherd.model.explanation import PATH as EXPLANATION_ROUTE
from gridherd.model.refusals import Refused
from gridherd.spool.backup import SNAPSHOT_ROUTE
from gridherd.spool.database import CommitFailed
from gridherd.wire.deputy import ROUTE as DEPUTY_ROUTE
from gridherd.wire.frames import MAX_FILE_BYTES

# A byte of a script takes up to six in JSON.
MAX_REQUEST_BYTES = 7 * MAX_FILE_BYTES
MAX_HEADERS = 64
# As in RFC 6750.
_CHALLENGES = {
    "no_token": 'Bearer realm="gridherd"',
    "bad_token": 'Bearer realm="gridherd", error="invalid_token"',
    "expired_token": 'Bearer realm="gridherd", error="invalid_token"',
    "issuer_unavailable": 'Bearer realm="gridherd"',
    "insufficient_scope": 'Bearer realm="gridherd", error="insufficient_scope"',
}

log = logging.getLogger(__name__)


@web.middleware
async def _word_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    allowed: dict[str, str] = {}
    try:
        return await handler(request)
    except Problem as failure:
        problem = failure
    except Unavailable as failure:
        problem = Problem(503, "files_unavailable", str(failure))
    except CommitFailed as failure:
        problem = Problem(507, "cannot_commit", failure)
    except Refused as refusal:
        problem = Problem(409, Problem.of(refusal).code, refusal)
    except web.HTTPError as error:
        problem = problem_of(error, request)
        allowed = {name: value for name, value in error.headers.items() if name == "Allow"}
    except ConnectionError:
        # The caller has gone, as with `qstat | head`.
        return web.Response()
    except Exception:
        log.exception("%s %r failed", request.method, request.path)
        problem = Problem(500, "failed", "this is a fault in gridherd; the master's log has its details")
    if request.writer.output_size and request.transport:
        # Only a broken connection can take back an answer that has begun.
        request.transport.abort()
    # gridherd's own commands print what they get.
    is_internal = request.path.startswith("/internal/")
    response = (
        web.Response(status=problem.status, text=str(problem)) if is_internal else problem_response(problem)
    )
    response.headers.update(allowed)
    if challenge := _CHALLENGES.get(problem.code):
        response.headers["WWW-Authenticate"] = challenge
    if problem.status in (401, 413, 429) or request.content.exception():
        response.force_close()
    return response


async def _serve(engine: Engine, route: Route, request: web.Request) -> web.StreamResponse:
    """What its handler would never look at is refused: `?dry_run=true` must not submit a job."""
    if request.query_string:
        query_of(request, route.query or Parameters)
    if route.body is None and request.body_exists:
        await body_of(request, Body)
    return await route.handler(engine, request)


async def _serve_deputy(engine: Engine, request: web.Request) -> web.StreamResponse:
    return await engine.deputies.serve(request, caller_of(request).uid)


async def _close_accounts(app: web.Application) -> None:
    app[ACCOUNTS].close()


def make_app(engine: Engine, limits: Limits) -> web.Application:
    app = web.Application(middlewares=[_word_errors, guard(engine)], client_max_size=MAX_REQUEST_BYTES)
    if engine.tenancy.is_system:
        asyncio.get_running_loop().set_default_executor(FairThreads(32, "worker", each=2))
    app[ACCOUNTS] = Accounts()
    app.on_cleanup.append(_close_accounts)
    app[TRANSACTIONS] = Transactions(engine)
    app[RECORDER] = Recorder(engine)
    app[GATEWAY] = Gateway(engine, app[TRANSACTIONS])
    app[SCANS] = Scans(engine)
    app[TRENDS] = Trends(engine)
    app[KEYRING] = Keyring(engine)
    app[CONNECTIONS] = Connections(app[KEYRING], limits, engine.tenancy)
    routes = [
        *(web.route(route.method, route.path, partial(_serve, engine, route)) for route in ROUTES),
        *soap_routes(engine),
        *monitoring_routes(engine),
        # Between gridherd's own programs, and no part of the API.
        *command_routes(engine),
        web.post(SNAPSHOT_ROUTE, partial(serve_snapshot, engine)),
        web.post(DAG_ROUTE, partial(dags.serve_dag, engine)),
        web.get(EXPLANATION_ROUTE, partial(explaining.explain, engine)),
        web.get(host_link.ROUTE, partial(serve_host, engine)),
        web.post(DEPUTY_ROUTE, partial(_serve_deputy, engine)),
        web.post(transfers.ROUTE, partial(transfers.serve_transfer, engine)),
    ]
    app.add_routes(web.route(r.method, r.path, r.handler, expect_handler=put_off_continue) for r in routes)
    return app


def make_runner(app: web.Application) -> web.AppRunner:
    logging.getLogger("aiohttp.server").addFilter(_is_no_bad_request)
    return web.AppRunner(
        app,
        access_log=None,
        handler_cancellation=True,
        shutdown_timeout=0.1,
        max_headers=MAX_HEADERS,
        # A small body must not turn into a large one.
        auto_decompress=False,
    )


def _is_no_bad_request(record: logging.LogRecord) -> bool:
    """Or anyone could fill the log, and a header that is quoted there may hold a token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
