"""A system cluster's certificate authority, and the certificates of its masters and hosts."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from gridherd.client.credentials import key_digest
from gridherd.master.access import certificates
from gridherd.spool.authority import store_authority, stored_authority
from gridherd.spool.store import Spool
from gridherd.wire.files import replace_file
from gridherd.wire.home import Home

HOST_LIFE = timedelta(days=90)


class Authority:
    def __init__(self, home: Home, spool: Spool) -> None:
        """Makes one if the spool has none, and renews one that is old."""
        path = certificates.authority_path(home)
        if stored := stored_authority(spool):
            replace_file(path, stored)
        self._pair = certificates.own_authority(home, datetime.now(UTC))
        if (held := Path(path).read_bytes()) != stored:
            store_authority(spool, held)
        self.text = Path(home.authority).read_text()
        self.digest = key_digest(self._pair[1].public_key())
        self.expires_at = self._pair[1].not_valid_after_utc

    def certify(self, name: str, request: x509.CertificateSigningRequest) -> x509.Certificate:
        """It is good for a client only, so no host can pass for a master."""
        usage = ExtendedKeyUsageOID.CLIENT_AUTH
        return certificates.issue(self._pair, name, request.public_key(), usage, HOST_LIFE, datetime.now(UTC))
