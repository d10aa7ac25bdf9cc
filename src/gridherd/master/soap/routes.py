"""The routes. The rest, and lxml with it, is loaded by the first call: most clusters never get one."""

from typing import TYPE_CHECKING

from aiohttp import web

from gridherd.master.engine import Engine

if TYPE_CHECKING:
    from gridherd.master.soap.plans import Plan


def soap_routes(engine: Engine) -> list[web.RouteDef]:
    plans: dict[str, Plan] = {}

    async def post(request: web.Request) -> web.StreamResponse:
        from gridherd.master.soap.serve import serve

        return await serve(engine, plans, request)

    async def get(request: web.Request) -> web.Response:
        from gridherd.master.soap.serve import describe

        return await describe(request)

    # BirdBath's clients know the second path of each.
    return [
        web.post("/soap", post),
        web.post("/", post),
        web.get("/soap", get),
        web.get("/condorSchedd.wsdl", get),
    ]
