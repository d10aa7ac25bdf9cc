"""The `/v1` routes for tokens."""

from aiohttp import web
from msgspec.structs import asdict

from gridherd.master.access.identity import caller_in
from gridherd.master.access.keyring import KEYRING
from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.remote.problems import body_of
from gridherd.model.reasons import say_time
from gridherd.model.tokens import CreatedToken, NewToken, Token, TokenView


async def create(engine: Engine, request: web.Request) -> web.Response:
    wanted = await body_of(request, NewToken)
    token, secret = await request.app[KEYRING].create(caller_in(engine, request), wanted)
    response = json_response(CreatedToken(**asdict(_view(token)), token=secret), 201)
    response.headers["Cache-Control"] = "no-store"
    return response


async def list_all(engine: Engine, request: web.Request) -> web.Response:
    return json_response(list(map(_view, request.app[KEYRING].visible_to(caller_in(engine, request)))))


async def revoke(engine: Engine, request: web.Request) -> web.Response:
    revoked = await request.app[KEYRING].revoke(caller_in(engine, request), request.match_info["token_id"])
    return json_response(list(map(_view, revoked)))


def _view(token: Token) -> TokenView:
    times = say_time(token.created_at), say_time(token.expires_at)
    return TokenView(token.id, token.holder.user, list(token.scopes), token.label, *times)
