"""Who is calling, by the kernel's word and never the request's, and which routes they may use."""

import grp
import os
import pwd
import socket
import struct
from functools import cache
from typing import NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from gridherd.core.roles import Role, role_of
from gridherd.master.engine import Engine
from gridherd.model.spec import Identity

_CREDENTIALS = struct.Struct("iII")


class Caller(NamedTuple):
    identity: Identity
    role: Role

    @property
    def may_submit(self) -> bool:
        return self.role is Role.OWNER

    @property
    def controls_all(self) -> bool:
        return self.role >= Role.OPERATOR


def caller_in(engine: Engine, request: web.Request) -> Caller:
    return Caller(identity := caller_of(request), role_in(engine, identity))


def guard(engine: Engine) -> Middleware:
    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        role = role_in(engine, caller := caller_of(request))
        if role is Role.NOBODY:
            raise web.HTTPForbidden(
                text=f"this is another user's personal cluster, and you are {caller.user}"
            )
        if role < (needed := _role_for(request)):
            raise web.HTTPForbidden(
                text=f'denied: "{caller.user}" must be {needed.name.lower()} for this operation'
            )
        return await handler(request)

    return admit


def role_in(engine: Engine, who: Identity) -> Role:
    return role_of(engine.state.settings, who, os.geteuid())


def _role_for(request: web.Request) -> Role:
    """Each command looks closer."""
    if (request.method, request.path) == ("GET", "/v1/config"):
        return Role.OPERATOR
    if request.path.startswith(
        ("/internal/commands/", "/v1/jobs", "/v1/control", "/v1/transactions", "/v1/hosts/", "/v1/status")
    ):
        return Role.OPERATOR
    of_jobs = request.path.startswith(("/internal/host", "/internal/sessions/", "/internal/transfers/"))
    return Role.OWNER if of_jobs else Role.MANAGER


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


@cache
def home_of(who: Identity) -> str:
    try:
        return pwd.getpwuid(who.uid).pw_dir
    except KeyError:
        return "/"
