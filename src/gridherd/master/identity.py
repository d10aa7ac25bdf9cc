"""Who is calling, by the word of the kernel or of a token and never of the request, and what they may do."""

import grp
import os
import pwd
import socket
import struct
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

from aiohttp import web

from gridherd.core.privacy import J, public_ad, public_job
from gridherd.core.roles import Role, role_of
from gridherd.master.engine import Engine
from gridherd.model.grid import GridIdentity
from gridherd.model.issuers import GridScope
from gridherd.model.job_ad import JobAd
from gridherd.model.jobs import Job
from gridherd.model.problems import Problem
from gridherd.model.spec import Identity
from gridherd.model.tokens import GRID_SCOPES, GridToken, Scope, Token

TOKEN = web.RequestKey("token", Token)
_CREDENTIALS = struct.Struct("iII")


class Caller(NamedTuple):
    identity: Identity
    role: Role
    # None on the master's own socket, where no scope is needed.
    token: Token | None = None

    @property
    def may_submit(self) -> bool:
        is_mapped_to_owner = self.identity.grid is not None and self.identity.uid == os.geteuid()
        return self.role is Role.OWNER or is_mapped_to_owner

    @property
    def controls_all(self) -> bool:
        return self.role >= Role.OPERATOR

    def has(self, scope: Scope) -> bool:
        return self.token is None or scope in self.token.scopes

    def require(self, *scopes: Scope) -> None:
        """Any one of them will do."""
        if isinstance(self.token, GridToken):
            # Fetching a job's files is part of `submit`, but no part of `compute.create`.
            only_reads = Scope.READ in scopes and Scope.ADMIN not in scopes
            wanted = [Scope.READ] if only_reads else scopes
            self.require_on_grid(*(need for scope in wanted for need in GRID_SCOPES.get(scope, ())))
        elif not any(map(self.has, scopes)):
            raise Problem(
                403, "insufficient_scope", f"this needs a token with the scope {' or '.join(scopes)}"
            )

    def require_on_grid(self, *scopes: GridScope) -> None:
        """A grid token needs one of them. Other callers pass."""
        if isinstance(self.token, GridToken) and self.token.granted.isdisjoint(scopes):
            needs = f"this needs a token with the scope {' or '.join(scopes)}"
            raise Problem(403, "insufficient_scope", needs if scopes else "a grid token is only for jobs")

    def sees_all_of(self, job: Job) -> bool:
        """Whether they may read its script, arguments, environment, context and files, and control it."""
        return self.controls_all or job.belongs_to(self.identity)

    def sees_all_of_user(self, uid: int, grid: GridIdentity | None) -> bool:
        """`grid` is the token's that the job was sent with: `spec.grid_identity`."""
        return self.controls_all or self.identity.answers_for(uid, grid)

    def view_of(self, job: J) -> J:
        """The job, or a copy with only what is public.

        Pass each job through this before a report or a constraint reads it. `JobAd`, `core.ads`,
        `why_waiting` and the reports take the copy as they take the job. For its attempts from the
        history there is `core.privacy.seen_with`.
        """
        return job if self.sees_all_of(job) else public_job(job)

    def view_of_ad(self, ad: JobAd) -> JobAd:
        return ad if self.sees_all_of(ad.job) else public_ad(ad)

    def require_may_edit(self, attributes: Iterable[str]) -> None:
        """An operator only reprioritises. With any other edit they could run a program as the job's owner."""
        if self.role is Role.OPERATOR and any(name.lower() != "jobprio" for name in attributes):
            raise Problem(
                403, "forbidden", f'"{self.identity.user}" must be manager to edit more than JobPrio'
            )

    def require_own(self, job: Job) -> None:
        if self.sees_all_of(job):
            return
        if grid := self.identity.grid:
            raise Problem(403, "not_yours", f'job {job.id} was not sent with a token of "{grid.subject}"')
        raise Problem(
            403, "not_yours", f"job {job.id} is {job.owner.user}'s, and you are {self.identity.user}"
        )


def caller_in(engine: Engine, request: web.Request) -> Caller:
    role, token = role_in(engine, identity := caller_of(request)), request.get(TOKEN)
    return Caller(identity, max(role, Role.USER) if token else role, token)


def role_in(engine: Engine, who: Identity) -> Role:
    """A grid user is a plain user, whoever they are mapped to."""
    return Role.USER if who.grid else role_of(engine.state.settings, who, os.geteuid())


def is_remote(request: web.Request) -> bool:
    return _socket_of(request).family != socket.AF_UNIX


def caller_of(request: web.Request) -> Identity:
    if TOKEN in request or is_remote(request):
        return request[TOKEN].holder
    _, uid, gid = _CREDENTIALS.unpack(
        _socket_of(request).getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    )
    return identify(uid, gid)


def _socket_of(request: web.Request) -> socket.socket:
    connection: socket.socket | None = request.get_extra_info("socket")
    if connection is None:
        raise web.HTTPBadRequest(text="the connection has closed")
    return connection


def identify_name(user: str) -> Identity:
    """Someone without an account here gets a negative uid, which no process has."""
    try:
        found = pwd.getpwnam(user)
    except KeyError:
        uid = -2 - int.from_bytes(blake2b(user.encode(), digest_size=7).digest())
        return Identity(uid, user, uid, user)
    return identify(found.pw_uid, found.pw_gid)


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
    except (KeyError, OverflowError):
        return "/"
