"""Who is calling: the kernel's word, never the request's."""

import grp
import os
import pwd
import socket
import struct
from functools import cache

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from gridherd.master.engine import Engine
from gridherd.model.spec import Identity

_CREDENTIALS = struct.Struct("iII")


def guard(engine: Engine) -> Middleware:
    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if (caller := caller_of(request)).uid != os.geteuid():
            raise web.HTTPForbidden(
                text=f"this is another user's personal cluster, and you are {caller.user}"
            )
        return await handler(request)

    return admit


def caller_of(request: web.Request) -> Identity:
    if (connection := request.get_extra_info("socket")) is None:
        raise web.HTTPBadRequest(text="the connection has closed")
    _, uid, gid = _CREDENTIALS.unpack(
        connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    )
    return identify(uid, gid)


@cache
def identify(uid: int, gid: int) -> Identity:
    """A container may run under ids that have no names."""
    try:
        user = pwd.getpwuid(uid).pw_name
    except KeyError:
        user = f"uid{uid}"
    try:
        group = grp.getgrgid(gid).gr_name
    except KeyError:
        group = f"gid{gid}"
    return Identity(uid, user, gid, group)
