"""The `/v1` routes that submit and control jobs."""

from aiohttp import web

from gridherd.master.access.identity import caller_in
from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.remote import operations
from gridherd.master.remote.problems import body_of
from gridherd.master.remote.transactions import Transactions, unknown_transaction
from gridherd.model.api.operations import AnyControl, AnyNewJob, TransactionTimeout

TRANSACTIONS = web.AppKey("transactions", Transactions)


def transaction_in(request: web.Request) -> str:
    """SOAP's are out of reach. They gather their jobs elsewhere, so a commit from here would lose those."""
    if not (id := request.match_info["transaction"]).isalnum():
        raise unknown_transaction()
    return id


async def submit(engine: Engine, request: web.Request) -> web.Response:
    job = await body_of(request, AnyNewJob)
    return json_response(await operations.submit_now(engine, caller_in(engine, request), job), 201)


async def dry_run(engine: Engine, request: web.Request) -> web.Response:
    job = await body_of(request, AnyNewJob)
    return json_response(await operations.dry_run(engine, caller_in(engine, request), job))


async def control(engine: Engine, request: web.Request) -> web.Response:
    wanted = await body_of(request, AnyControl)
    return json_response(await operations.control_now(engine, caller_in(engine, request), wanted))


async def begin(engine: Engine, request: web.Request) -> web.Response:
    wanted = await body_of(request, TransactionTimeout)
    return json_response(
        request.app[TRANSACTIONS].begin(caller_in(engine, request), wanted.timeout_s).status, 201
    )


async def extend(engine: Engine, request: web.Request) -> web.Response:
    wanted, id = await body_of(request, TransactionTimeout), transaction_in(request)
    transaction = await request.app[TRANSACTIONS].extend(caller_in(engine, request), id, wanted.timeout_s)
    return json_response(transaction.status)


async def submit_within(engine: Engine, request: web.Request) -> web.Response:
    jobs, id = await body_of(request, list[AnyNewJob]), transaction_in(request)
    return json_response(await request.app[TRANSACTIONS].submit(caller_in(engine, request), id, jobs))


async def control_within(engine: Engine, request: web.Request) -> web.Response:
    wanted, id = await body_of(request, AnyControl), transaction_in(request)
    transaction = await request.app[TRANSACTIONS].control(caller_in(engine, request), id, wanted)
    return json_response(transaction.status)


async def commit(engine: Engine, request: web.Request) -> web.Response:
    id = transaction_in(request)
    return json_response(await request.app[TRANSACTIONS].commit(caller_in(engine, request), id))


async def abort(engine: Engine, request: web.Request) -> web.Response:
    await request.app[TRANSACTIONS].abort(caller_in(engine, request), transaction_in(request))
    return web.Response(status=204)
