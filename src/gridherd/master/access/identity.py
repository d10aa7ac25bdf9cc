"""Who is calling, by the word of the kernel, a host or a token and not the request, and what they may do."""

import socket
from collections.abc import Iterable
from typing import NamedTuple

from aiohttp import web

from gridherd.core.privacy import J, public_ad, public_job
from gridherd.core.roles import ROOT, Role, Tenancy, role_of, why_no_jobs, why_no_submit_host
from gridherd.master.access.accounts import ACCOUNTS, Account, home_of, identify
from gridherd.master.engine import Engine
from gridherd.model.api.problems import Problem
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.grid import GridIdentity
from gridherd.model.issuers import GridScope
from gridherd.model.jobs import Job
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import Settings
from gridherd.model.spec import Identity, JobSpec
from gridherd.model.tokens import GRID_SCOPES, GridToken, Scope, Token
from gridherd.wire.locks import host_name
from gridherd.wire.sockets import peer_of


class Word(NamedTuple):
    """What a host says of the process at the other end of a connection that it carries."""

    # From the host's certificate.
    host: str
    uid: int
    user: str
    gid: int


class Recognised(NamedTuple):
    identity: Identity
    # The one that vouches for them, or that did when their token was made.
    host: str | None
    home: str


TOKEN = web.RequestKey("token", Token)
WORD = web.RequestKey("word", Word)
RECOGNISED = web.RequestKey("known", Recognised)


class Caller(NamedTuple):
    identity: Identity
    role: Role
    # None on the master's own socket and a host's, where no scope is needed.
    token: Token | None = None
    # The host by whose word they are known.
    host: str | None = None
    # Why they can have no jobs.
    barred: str | None = None
    home: str = "/"
    # The master's name among the hosts of a system cluster.
    master_host: str | None = None

    @classmethod
    def of(cls, known: Recognised, token: Token | None, settings: Settings, tenancy: Tenancy) -> "Caller":
        who, host, home = known
        role = role_of(settings, who, tenancy, host)
        role = max(role, Role.USER) if token else role
        barred = why_no_jobs(settings, who, tenancy, host)
        if host or not token:
            barred = barred or why_no_submit_host(settings, host or tenancy.host)
        return cls(who, role, token, host, barred, home, tenancy.host)

    @property
    def in_system_cluster(self) -> bool:
        return self.master_host is not None

    @property
    def submit_host(self) -> str:
        """Where their paths are."""
        return (None if self.token else self.host) or self.master_host or host_name()

    @property
    def may_submit(self) -> bool:
        return self.barred is None

    @property
    def may_be_anyone(self) -> bool:
        """Those who could take any user's place without the cluster's help."""
        is_root = self.in_system_cluster and self.identity.uid == ROOT and self.role is Role.MANAGER
        return is_root or self.role is Role.OWNER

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

        Pass each job through this before a report or a constraint reads it. `JobAd`, `core.condor.ads`,
        `why_waiting` and the reports take the copy as they take the job. For its attempts from the
        history there is `core.privacy.seen_with`.
        """
        return job if self.sees_all_of(job) else public_job(job)

    def view_of_ad(self, ad: JobAd) -> JobAd:
        return ad if self.sees_all_of(ad.job) else public_ad(ad)

    def editing(self, attributes: Iterable[str]) -> "Caller":
        """An operator only reprioritises others' jobs. Any other edit could run a program as the owner."""
        if self.role is not Role.OPERATOR or all(name.lower() == "jobprio" for name in attributes):
            return self
        if self.may_submit:
            return self._replace(role=Role.USER)
        raise Problem(403, "forbidden", f'"{self.identity.user}" must be manager to edit more than JobPrio')

    def check_priority(self, spec: JobSpec) -> None:
        """Raises `Refused`. `JobPrio` needs no such check, as it orders only one user's own jobs."""
        if spec.priority > 0 and not self.controls_all and not self.identity.grid:
            raise Refused(Refusal.PRIORITY)

    def require_runs(self, job: Job) -> None:
        """For what only a job's own processes do. No role stands in for them."""
        if self.identity.uid != job.owner.uid:
            raise Problem(403, "not_yours", f"job {job.id} does not run as {self.identity.user}")

    def require_own(self, job: Job) -> None:
        if self.sees_all_of(job):
            return
        if grid := self.identity.grid:
            raise Problem(403, "not_yours", f'job {job.id} was not sent with a token of "{grid.subject}"')
        raise Problem(
            403, "not_yours", f"job {job.id} is {job.owner.user}'s, and you are {self.identity.user}"
        )


def caller_in(engine: Engine, request: web.Request) -> Caller:
    return Caller.of(request[RECOGNISED], request.get(TOKEN), engine.state.settings, engine.tenancy)


def caller_of(request: web.Request) -> Identity:
    return request[RECOGNISED].identity


def is_remote(request: web.Request) -> bool:
    """Whether it needs a token."""
    return WORD not in request and _socket_of(request).family != socket.AF_UNIX


async def recognise(request: web.Request, tenancy: Tenancy) -> Recognised:
    """Raises `Problem`."""
    accounts, is_system = request.app[ACCOUNTS], tenancy.is_system
    if token := request.get(TOKEN):
        who = token.holder
        account = await accounts.find(who.user) if who.uid >= 0 else None
        # The uid may be someone else's by now.
        if is_system and who.uid >= 0:
            _agreeing(account, who.uid, f'the token is for "{who.user}"')
        return Recognised(who, token.host, account.home if account else "/")
    if word := request.get(WORD):
        account = _agreeing(await accounts.find(word.user), word.uid, f'on {word.host} you are "{word.user}"')
        return Recognised(account.in_group(word.gid), word.host, account.home)
    uid, gid = peer_of(_socket_of(request))
    if not is_system:
        return Recognised(identify(uid, gid), None, home_of(uid))
    account = _agreeing(await accounts.find(uid), uid, "you are a user")
    return Recognised(account.in_group(gid), None, account.home)


def _agreeing(account: Account | None, uid: int, claim: str) -> Account:
    """Jobs belong to uids, and roles and limits to names."""
    if account and account.identity.uid == uid:
        return account
    here = f"gives that name the uid {account.identity.uid}" if account else "has no such account"
    raise Problem(403, "unknown_account", f"denied: {claim} with uid {uid}, but the master's host {here}")


def _socket_of(request: web.Request) -> socket.socket:
    connection: socket.socket | None = request.get_extra_info("socket")
    if connection is None:
        raise web.HTTPBadRequest(text="the connection has closed")
    return connection
