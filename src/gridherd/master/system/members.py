"""Invitations, and the certificates that are given for them."""

import logging
import os
import secrets
import time

from aiohttp import web
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec

from gridherd import __version__
from gridherd.client.credentials import as_text, key_digest
from gridherd.core.membership import master_addresses, on_invite, on_join, on_remove
from gridherd.core.roles import Role
from gridherd.master.access.identity import caller_in
from gridherd.master.access.keyring import digest_of
from gridherd.master.bodies import json_response, record_in
from gridherd.master.engine import Engine
from gridherd.master.system.authority import Authority
from gridherd.model.membership import (
    PIN_BYTES,
    SECRET_BYTES,
    CertificateRequest,
    Certified,
    Introduction,
    Invited,
    MemberStatus,
    NewInvitation,
    Ticket,
)
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import AdminHost, Member, SubmitHost
from gridherd.spool.database import CommitFailed
from gridherd.wire.home import Home
from gridherd.wire.system import System
from gridherd.wire.versions import PROTOCOL

log = logging.getLogger(__name__)


class Members:
    def __init__(self, engine: Engine, home: Home, system: System) -> None:
        self._engine, self._home, self._system = engine, home, system
        self.authority = Authority(home, engine.spool)
        # When the certificate ends that each host has last shown or been given.
        self.certified_until: dict[str, float] = {}

    @property
    def masters(self) -> tuple[str, ...]:
        """This one's come first."""
        return tuple(dict.fromkeys((*self._system.addresses, *master_addresses(self._engine.state.settings))))

    async def invite(self, request: web.Request) -> web.Response:
        caller = caller_in(self._engine, request)
        # Whoever runs a host can speak for any user.
        if not caller.may_be_anyone:
            raise web.HTTPForbidden(text="denied: only root on an admin host can invite a machine")
        wanted = await record_in(request, NewInvitation)
        ticket = Ticket(self.authority.digest[:PIN_BYTES], secrets.token_bytes(SECRET_BYTES))
        invitation = on_invite(self._engine.state, digest_of(ticket.secret.hex()), wanted, time.time())
        await self._engine.commit()
        log.info("%s has invited %s host", caller.identity.user, "an admin" if wanted.is_admin else "a")
        return json_response(Invited(self.masters, str(ticket), invitation.expires_at))

    def statuses(self) -> list[MemberStatus]:
        settings, hosts = self._engine.state.settings, self._engine.state.hosts
        return [
            MemberStatus(
                name,
                bool(member.addresses),
                name in settings.all(AdminHost),
                name in settings.all(SubmitHost),
                (hosts[name].version or None) if name in hosts else None,
                self.certified_until.get(name),
                hosts[name].why_closed if name in hosts else "its execd has never linked",
            )
            for name, member in sorted(settings.all(Member).items())
        ]

    async def show(self, _: web.Request) -> web.Response:
        statuses = self.statuses()
        await self._engine.commit()
        return json_response({"members": statuses})

    async def remove(self, request: web.Request) -> web.Response:
        caller, name = caller_in(self._engine, request), request.match_info["name"]
        if caller.role < Role.MANAGER:
            raise web.HTTPForbidden(
                text=f'denied: "{caller.identity.user}" must be manager for this operation'
            )
        running = on_remove(self._engine.state, name, time.time(), force="force" in request.query)
        await self._engine.commit()
        log.info("%s has removed host %s", caller.identity.user, name)
        return json_response({"running": running})

    async def introduce(self, _: web.Request) -> web.Response:
        return json_response(Introduction(self.authority.text, time.time(), __version__, PROTOCOL))

    async def certify(self, request: web.Request) -> web.Response:
        asked = await record_in(request, CertificateRequest)
        signing_request = _read_signing_request(asked.signing_request)
        try:
            self._enrol(asked, key_digest(signing_request.public_key()).hex())
            await self._engine.commit()
        except Refused as refusal:
            raise web.HTTPConflict(text=str(refusal)) from None
        except CommitFailed:
            raise web.HTTPInsufficientStorage(text="the master cannot write to its spool") from None
        certificate = self.authority.certify(asked.name, signing_request)
        self.certified_until[asked.name] = certificate.not_valid_after_utc.timestamp()
        return json_response(Certified(as_text(certificate), self.authority.text, self.masters))

    def _enrol(self, asked: CertificateRequest, key: str) -> None:
        """A certificate for a member's own key is of no use to anyone else, so it takes no secret."""
        state = self._engine.state
        if (member := state.settings.all(Member).get(asked.name)) and member.key == key:
            return
        if asked.secret is None:
            raise Refused(Refusal.SETTING, f'"{asked.name}" has been removed from the cluster')
        is_standby = asked.addresses and asked.name != self._system.name
        if is_standby and not os.path.exists(self._home.spool_location):
            raise Refused(Refusal.SETTING, "this cluster's spool is SQLite, and a standby needs PostgreSQL")
        on_join(
            state,
            Member(asked.name, key=key, addresses=asked.addresses),
            digest_of(asked.secret),
            time.time(),
        )
        log.info("host %s has used an invitation", asked.name)


MEMBERSHIP = web.AppKey("membership", Members)


def _read_signing_request(text: str) -> x509.CertificateSigningRequest:
    try:
        request = x509.load_pem_x509_csr(text.encode())
        if isinstance(request.public_key(), ec.EllipticCurvePublicKey) and request.is_signature_valid:
            return request
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        pass
    raise web.HTTPBadRequest(text="that is no signed request for an elliptic-curve key")
