"""A row of the table of routes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from gridherd.core.roles import Role
from gridherd.master.engine import Engine
from gridherd.model.api.queries import Parameters
from gridherd.model.tokens import Scope


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[[Engine, web.Request], Awaitable[web.StreamResponse]]
    summary: str
    # A token needs one of these.
    scopes: tuple[Scope, ...]
    # Types, or `bytes` for a file's content. With `lines`, the answer is one of its type on each line.
    answer: object = None
    body: object = None
    status: int = 200
    lines: bool = False
    # By default a manager where the scope is `admin`, and else any user.
    role: Role | None = None
    query: type[Parameters] | None = None
    # The parameter in other routes' paths that its answer's `id` is for.
    names: str | None = None
    # The statuses of its problems, beyond those that its method, path and body imply.
    failures: tuple[int, ...] = ()
