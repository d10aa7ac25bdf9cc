"""What a master serves only in a system cluster."""

from functools import partial

from aiohttp import web

from gridherd.client import host_link
from gridherd.core.membership import master_addresses
from gridherd.master.engine import Engine
from gridherd.master.hosts import serve_host
from gridherd.master.system.host_port import HOST, HostPort
from gridherd.master.system.members import MEMBERSHIP, Members
from gridherd.model.changes import Changes
from gridherd.model.hosts import Masters
from gridherd.model.membership import INVITATIONS, MEMBERS
from gridherd.model.settings import Member
from gridherd.wire.home import Home
from gridherd.wire.system import System


def open_host_port(engine: Engine, home: Home, system: System, app: web.Application) -> HostPort:
    """`app` is the one that serves the master's socket, and must not have started."""
    members = app[MEMBERSHIP] = Members(engine, home, system)
    port = HostPort(engine, home, system, members)
    app.add_routes(
        [
            web.post(INVITATIONS, members.invite),
            web.get(MEMBERS, members.show),
            web.delete(MEMBERS + "/{name}", members.remove),
        ]
    )
    port.app.add_routes([web.get(host_link.ROUTE, partial(_serve_member, engine))])

    def follow(changes: Changes) -> None:
        changed = [setting for (kind, _), setting in changes.settings.items() if kind is Member]
        if changed:
            port.cut_revoked()
        if any(member is None or (isinstance(member, Member) and member.addresses) for member in changed):
            engine.links.send_to_all(Masters(master_addresses(engine.state.settings)))

    engine.followers.append(follow)
    return port


async def _serve_member(engine: Engine, request: web.Request) -> web.WebSocketResponse:
    return await serve_host(engine, request, certified=request[HOST])
