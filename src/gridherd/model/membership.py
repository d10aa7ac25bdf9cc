"""How a machine comes into a system cluster: what is said, and the line that an administrator pastes."""

import base64
import zlib
from typing import Annotated, NamedTuple

from msgspec import Meta

from gridherd.model.api.views import View
from gridherd.model.codec import Record

INVITATIONS, MEMBERS = "/internal/invitations", "/internal/members"
# On the hosts' port, for callers without a certificate.
INTRODUCTION, CERTIFICATES = "/introduction", "/certificates"
LONGEST_INVITATION = 30 * 86400
# It fits a certificate's common name, a directory's name and a queue instance's.
NAME_PATTERN = r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z"
ADDRESS_PATTERN = r"\A(?:[A-Za-z0-9_.-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\]):[0-9]{1,5}\Z"
Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
Address = Annotated[str, Meta(pattern=ADDRESS_PATTERN)]

MOST_ADDRESSES = 8
PIN_BYTES, SECRET_BYTES = 20, 16
_PREFIX = "gh1"


class NewInvitation(Record, frozen=True):
    lifetime: Annotated[float, Meta(gt=0, le=LONGEST_INVITATION)]
    is_admin: bool = False
    replaces: Name | None = None


class Invited(Record, frozen=True):
    masters: tuple[str, ...]
    ticket: str
    expires_at: float


class Introduction(Record, frozen=True):
    """What a master tells anyone."""

    authority: str
    now: float
    version: str
    protocol: int


class CertificateRequest(Record, frozen=True):
    """A member that asks for the key that it joined with needs no secret."""

    name: Name
    signing_request: str
    secret: str | None = None
    # Of a master that runs on it.
    addresses: Annotated[tuple[Address, ...], Meta(max_length=MOST_ADDRESSES)] = ()


class Certified(Record, frozen=True):
    certificate: str
    authority: str
    masters: tuple[str, ...]


class MemberStatus(View, frozen=True):
    name: str
    is_master: bool
    is_admin: bool
    is_submit: bool
    # These two are known once it has called this master.
    version: str | None
    certified_until: float | None
    # Why it takes no jobs.
    why_closed: str | None


class Ticket(NamedTuple):
    """The last word of a join line."""

    # The start of the SHA-256 of the authority's public key.
    pin: bytes
    secret: bytes

    def __str__(self) -> str:
        body = self.pin + self.secret
        return _PREFIX + base64.b32encode(body + zlib.crc32(body).to_bytes(4)).decode().lower()

    @classmethod
    def parse(cls, text: str) -> "Ticket | None":
        """The checksum tells a mistyped ticket from another cluster's."""
        try:
            body = base64.b32decode(text[len(_PREFIX) :], casefold=True)
        except ValueError:
            return None
        ticket = cls(body[:PIN_BYTES], body[PIN_BYTES : PIN_BYTES + SECRET_BYTES])
        return ticket if len(ticket.secret) == SECRET_BYTES and str(ticket) == text.lower() else None


class Vouch(Record, frozen=True):
    """The first line of a connection that an execd carries for one of its host's users."""

    uid: int
    user: str
    gid: int
