"""The master's routes."""

from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from gridherd.master import dags, transfers
from gridherd.master.commands.serve import command_routes
from gridherd.master.engine import Engine
from gridherd.master.hosts import serve_host
from gridherd.master.identity import guard
from gridherd.master.remote.handlers import TRANSACTIONS
from gridherd.master.remote.problems import problem_of, problem_response
from gridherd.master.remote.routes import ROUTES
from gridherd.master.remote.transactions import Transactions
from gridherd.model.dags import ROUTE as DAG_ROUTE
from gridherd.model.problems import Problem
from gridherd.model.refusals import Refused
from gridherd.spool.store import CommitFailed
from gridherd.wire.frames import MAX_FILE_BYTES

# A byte of a script takes up to six in JSON.
MAX_REQUEST_BYTES = 7 * MAX_FILE_BYTES


@web.middleware
async def _word_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    allowed: dict[str, str] = {}
    try:
        return await handler(request)
    except Problem as failure:
        problem = failure
    except CommitFailed as failure:
        problem = Problem(507, "cannot_commit", failure)
    except Refused as refusal:
        problem = Problem(409, Problem.of(refusal).code, refusal)
    except web.HTTPError as error:
        problem = problem_of(error)
        allowed = {name: value for name, value in error.headers.items() if name == "Allow"}
    except ConnectionError:
        # The caller has gone, as with `qstat | head`.
        return web.Response()
    # gridherd's own commands print what they get.
    if request.path.startswith("/internal/"):
        return web.Response(status=problem.status, text=str(problem))
    response = problem_response(problem)
    response.headers.update(allowed)
    return response


def make_app(engine: Engine) -> web.Application:
    app = web.Application(middlewares=[_word_errors, guard(engine)], client_max_size=MAX_REQUEST_BYTES)
    app[TRANSACTIONS] = Transactions(engine)
    app.add_routes(
        [
            *(web.route(route.method, route.path, partial(route.handler, engine)) for route in ROUTES),
            # Between gridherd's own programs, and no part of the API.
            *command_routes(engine),
            web.post(DAG_ROUTE, partial(dags.serve_dag, engine)),
            web.get("/internal/host", partial(serve_host, engine)),
            web.post(transfers.ROUTE, partial(transfers.serve_transfer, engine)),
        ]
    )
    return app
