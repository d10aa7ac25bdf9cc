"""A host's key and certificate. The key is made on the host and never leaves it."""

import ssl
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes

from gridherd.model.membership import Certified
from gridherd.wire.files import replace_file, sync_file
from gridherd.wire.home import Home

_PEM = serialization.Encoding.PEM


def key_digest(key: CertificatePublicKeyTypes) -> bytes:
    return sha256(
        key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    ).digest()


def renewal_date(certificate: x509.Certificate) -> datetime:
    """After two thirds of its life."""
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return end - (end - start) / 3


def make_key(home: Home) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.PrivateFormat.PKCS8
    replace_file(home.host_key, key.private_bytes(_PEM, form, serialization.NoEncryption()))
    sync_file(home.host_key)


def signing_request(home: Home) -> str:
    key = serialization.load_pem_private_key(Path(home.host_key).read_bytes(), None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise ValueError(f"{home.host_key} is no key that gridherd has made")
    request = x509.CertificateSigningRequestBuilder().subject_name(x509.Name([])).sign(key, hashes.SHA256())
    return request.public_bytes(_PEM).decode()


def own_certificate(home: Home) -> x509.Certificate:
    return x509.load_pem_x509_certificate(Path(home.host_certificate).read_bytes())


def trusted_digest(home: Home) -> bytes:
    return key_digest(x509.load_pem_x509_certificate(Path(home.trusted).read_bytes()).public_key())


def keep(home: Home, certified: Certified) -> None:
    for path, text in (home.trusted, certified.authority), (home.host_certificate, certified.certificate):
        replace_file(path, text.encode(), 0o644)
        sync_file(path)


def trusting(authority: str) -> ssl.SSLContext:
    """The authority gives servers' certificates to masters only, so names and addresses do not matter."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version, context.check_hostname = ssl.TLSVersion.TLSv1_3, False
    context.load_verify_locations(cadata=authority)
    return context


def mutual(home: Home) -> ssl.SSLContext:
    context = trusting(Path(home.trusted).read_text())
    context.load_cert_chain(home.host_certificate, home.host_key)
    return context


def as_text(certificate: x509.Certificate) -> str:
    return certificate.public_bytes(_PEM).decode()
