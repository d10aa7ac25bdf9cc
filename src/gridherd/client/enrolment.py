"""Getting a host's certificate from a master: the first for an invitation, later ones for the same key."""

import http.client
import ssl
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from cryptography import x509

from gridherd.client import credentials
from gridherd.client.errors import Error, Unreachable
from gridherd.model.codec import decode, encode
from gridherd.model.membership import (
    CERTIFICATES,
    INTRODUCTION,
    CertificateRequest,
    Certified,
    Introduction,
    Ticket,
)
from gridherd.wire.home import Home
from gridherd.wire.system import System, split_address

T = TypeVar("T")

PATIENCE = 10.0
# Certificates are dated back by a day, but jobs' times and accounts come from each host's clock.
MOST_SKEW = 300.0
_LONGEST_ANSWER = 2**16


def find_master(addresses: Sequence[str], ticket: Ticket) -> tuple[str, Introduction]:
    """The first that answers, if it shows the ticket's authority. It has not yet proved anything."""
    anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
    failures: list[Error] = []
    for address in addresses:
        try:
            found = _ask(address, anyone, INTRODUCTION, None, Introduction)
            _check_authority(address, found, ticket)
        except Error as failure:
            failures.append(failure)
            continue
        if abs(ahead := time.time() - found.now) > MOST_SKEW:
            raise Error(
                f"this machine's clock is {abs(ahead):.0f} s {'ahead of' if ahead > 0 else 'behind'} "
                "the master's; set it, and give the same line again"
            )
        return address, found
    raise Error("\n".join(map(str, failures)))


def ask_for_certificate(address: str, authority: str, request: CertificateRequest) -> Certified:
    return _ask(address, credentials.trusting(authority), CERTIFICATES, encode(request), Certified)


def renew(home: Home, system: System, address: str) -> None:
    """It shows no certificate, so a host that was switched off past its expiry can renew too."""
    request = CertificateRequest(system.name, credentials.signing_request(home))
    credentials.keep(home, ask_for_certificate(address, Path(home.trusted).read_text(), request))


def _check_authority(address: str, found: Introduction, ticket: Ticket) -> None:
    try:
        # All of the text will be trusted, so it must hold nothing else.
        (authority,) = x509.load_pem_x509_certificates(found.authority.encode())
    except ValueError:
        raise Error(f"what answers at {address} is no gridherd master") from None
    is_alone = credentials.as_text(authority) == found.authority
    if not (is_alone and credentials.key_digest(authority.public_key()).startswith(ticket.pin)):
        raise Error(f"the master at {address} is of another cluster than the one that made this line")


def _ask(address: str, tls: ssl.SSLContext, path: str, body: str | None, kind: type[T]) -> T:
    connection = http.client.HTTPSConnection(*split_address(address), context=tls, timeout=PATIENCE)
    try:
        connection.request("POST" if body else "GET", path, body)
        answer = (response := connection.getresponse()).read(_LONGEST_ANSWER)
        if response.status in (409, 507):
            raise Error(answer.decode(errors="replace"))
        return decode(answer, kind)
    except ssl.SSLCertVerificationError as error:
        raise Error(f"the certificate of {address} is not accepted: {error.verify_message}") from None
    except (ssl.SSLError, ValueError, http.client.BadStatusLine):
        raise Unreachable(f"what answers at {address} is no gridherd master") from None
    except (OSError, http.client.HTTPException) as error:
        raise Unreachable(
            f"no master answers at {address}: {getattr(error, 'strerror', None) or error}"
        ) from None
    finally:
        connection.close()
