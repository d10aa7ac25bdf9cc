"""The certificate authority that a cluster makes for itself, and the master's certificate from it."""

import ipaddress
import os
import secrets
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from gridherd.client.credentials import renewal_date
from gridherd.wire.files import replace_file, sync_file
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening

AUTHORITY_LIFE, MASTER_LIFE = timedelta(days=3650), timedelta(days=90)
# A client's clock may be behind.
_SKEW = timedelta(days=1)
_PEM = serialization.Encoding.PEM
_USAGES = """digital_signature content_commitment key_encipherment data_encipherment key_agreement
    key_cert_sign crl_sign encipher_only decipher_only""".split()

Key = ec.EllipticCurvePrivateKey
Pair = tuple[Key, x509.Certificate]


def own_certificate(
    home: Home, listening: Listening, now: datetime | None = None, file: str = "master.pem"
) -> str:
    """The path of the master's key and certificate. Whatever is past two thirds of its life is renewed."""
    now, path = now or datetime.now(UTC), f"{home.tls}/{file}"
    authority = own_authority(home, now)
    names = x509.SubjectAlternativeName(map(_general_name, _names(listening)))
    if found := _read(path):
        held = found[1].extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if held == names and found[1].issuer == authority[1].subject and _is_fresh(found[1], now):
            return path
    key = ec.generate_private_key(ec.SECP256R1())
    usage = ExtendedKeyUsageOID.SERVER_AUTH
    _write(path, key, issue(authority, "gridherd master", key.public_key(), usage, MASTER_LIFE, now, names))
    return path


def issue(
    authority: Pair,
    name: str,
    key: CertificatePublicKeyTypes,
    usage: x509.ObjectIdentifier,
    life: timedelta,
    now: datetime,
    names: x509.SubjectAlternativeName | None = None,
) -> x509.Certificate:
    builder = (
        _begin(_subject(name), key, life, now, "digital_signature")
        .issuer_name(authority[1].subject)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([usage]), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(authority[0].public_key()), critical=False
        )
    )
    if names:
        builder = builder.add_extension(names, critical=False)
    return builder.sign(authority[0], hashes.SHA256())


def authority_path(home: Home) -> str:
    return f"{home.tls}/authority.pem"


def own_authority(home: Home, now: datetime) -> Pair:
    """A renewal keeps the key and the name, so clients' copies work until their own date."""
    found = _read(path := authority_path(home))
    if not found or not _is_fresh(found[1], now):
        key = found[0] if found else ec.generate_private_key(ec.SECP256R1())
        name = found[1].subject if found else _subject(f"gridherd authority {secrets.token_hex(8)}")
        certificate = (
            _begin(name, key.public_key(), AUTHORITY_LIFE, now, "key_cert_sign")
            .issuer_name(name)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .sign(key, hashes.SHA256())
        )
        _write(path, *(found := (key, certificate)))
    replace_file(home.authority, found[1].public_bytes(_PEM), 0o644)
    return found


def _begin(
    name: x509.Name, key: CertificatePublicKeyTypes, life: timedelta, now: datetime, usage: str
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _SKEW)
        .not_valid_after(now + life)
        .add_extension(x509.KeyUsage(**{each: each == usage for each in _USAGES}), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def _is_fresh(certificate: x509.Certificate, now: datetime) -> bool:
    return certificate.not_valid_before_utc <= now < renewal_date(certificate)


def _names(listening: Listening) -> list[str]:
    machine = os.uname().nodename
    names = {
        *listening.names,
        listening.host,
        machine,
        machine.partition(".")[0],
        "localhost",
        "127.0.0.1",
        "::1",
    }
    if listening.is_everywhere:
        addresses = (address for interface in psutil.net_if_addrs().values() for address in interface)
        names |= {
            a.address.partition("%")[0] for a in addresses if a.family in (socket.AF_INET, socket.AF_INET6)
        }
        names = (names | {socket.getfqdn()}) - {listening.host}
    return sorted(names)


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _read(path: str) -> Pair | None:
    try:
        text = Path(path).read_bytes()
    except FileNotFoundError:
        return None
    try:
        key, certificate = (
            serialization.load_pem_private_key(text, None),
            x509.load_pem_x509_certificate(text),
        )
        if isinstance(key, Key):
            return key, certificate
    except (ValueError, TypeError):
        pass
    raise ValueError(f"{path} is damaged; restore it, or remove it to have a new one made")


def _write(path: str, key: Key, certificate: x509.Certificate) -> None:
    """In one file, so that no crash parts them."""
    secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    replace_file(path, secret + certificate.public_bytes(_PEM))
    sync_file(path)
