"""The master's routes."""

from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from gridherd.master import api, config, moves
from gridherd.master.commands.serve import command_routes
from gridherd.master.engine import Engine
from gridherd.master.hosts import serve_host
from gridherd.master.identity import guard
from gridherd.model.refusals import Refused
from gridherd.spool.store import CommitFailed
from gridherd.wire.frames import MAX_FILE_BYTES

# A byte of a script takes up to six in JSON.
MAX_REQUEST_BYTES = 7 * MAX_FILE_BYTES


@web.middleware
async def _word_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except CommitFailed as failure:
        raise web.HTTPInsufficientStorage(text=str(failure)) from None
    except Refused as refusal:
        raise web.HTTPConflict(text=str(refusal)) from None
    except ConnectionError:
        # The caller has gone, as with `qstat | head`.
        return web.Response()


def make_app(engine: Engine) -> web.Application:
    app = web.Application(middlewares=[guard(engine), _word_errors], client_max_size=MAX_REQUEST_BYTES)
    app.add_routes(
        [
            web.get("/v1/status", partial(api.get_status, engine)),
            web.get("/v1/jobs", partial(api.list_jobs, engine)),
            web.get("/v1/jobs/{id}", partial(api.get_job, engine)),
            web.get("/v1/jobs/{id}/attempts", partial(api.list_attempts, engine)),
            web.get("/v1/jobs/{id}/why", partial(api.get_reasons, engine)),
            web.get("/v1/jobs/{id}/watch", partial(api.watch_job, engine)),
            web.post("/v1/jobs/{id}/checkpoint", partial(moves.checkpoint, engine)),
            web.post("/v1/hosts/{name}/drain", partial(moves.drain, engine)),
            web.get("/v1/config", partial(config.show, engine)),
            web.post("/v1/config", partial(config.apply, engine)),
            web.post("/v1/config/gridengine", partial(config.import_gridengine, engine)),
            # Between gridherd's own programs, and no part of the API.
            *command_routes(engine),
            web.get("/internal/host", partial(serve_host, engine)),
        ]
    )
    return app
