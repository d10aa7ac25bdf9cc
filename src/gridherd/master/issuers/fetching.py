"""An issuer's public keys, from its file or by its discovery document. Each raises `NoKeys`."""

import asyncio
import os
import re
import ssl
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import aiohttp
import jwt
import msgspec
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ec import SECP256R1, EllipticCurvePublicKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from gridherd.master.issuers.claims import ALGORITHMS, PublicKey, quoted
from gridherd.model.issuers import is_safe_url
from gridherd.model.settings import Issuer

MOST_BYTES, MOST_SECONDS, MOST_REDIRECTS = 2**20, 10.0, 3
# As RFC 7518 demands.
LEAST_RSA_BITS = 2048
_DISCOVERY = "/.well-known/openid-configuration"
_PEM = re.compile(rb"-----BEGIN ((?:RSA )?PUBLIC KEY|CERTIFICATE)-----[^-]+-----END \1-----")
_BOM = b"\xef\xbb\xbf"


class NoKeys(Exception):
    pass


class Key(NamedTuple):
    # None for a key from PEM, which is tried on any token.
    kid: str | None
    public: PublicKey


class _Discovery(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


async def fetch(issuer: Issuer) -> bytes:
    try:
        async with asyncio.timeout(MOST_SECONDS):
            return await (asyncio.to_thread(_read, issuer.keys) if issuer.keys else _discover(issuer))
    except TimeoutError:
        raise NoKeys(f"there was no answer within {MOST_SECONDS:g} s") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise NoKeys(" ".join(str(error).split()) or type(error).__name__) from None


def keys_in(content: bytes) -> list[Key]:
    """Those that suit neither algorithm are passed over, as an issuer may publish any."""
    found: list[tuple[str | None, object]] = []
    if (content := content.removeprefix(_BOM).strip()).startswith(b"{"):
        for entry in _decoded(content, _KeySet, "the JSON is no JWKS").keys:
            with suppress(jwt.PyJWTError, ValueError, TypeError, KeyError):
                if entry.get("use", "sig") == "sig" and entry.get("alg", "RS256") in ALGORITHMS:
                    found.append((entry.get("kid"), jwt.PyJWK(entry).key))
    else:
        for block in _PEM.finditer(content):
            with suppress(ValueError, UnsupportedAlgorithm):
                found.append((None, _from_pem(block[0], is_certificate=block[1] == b"CERTIFICATE")))
    return [Key(kid, key) for kid, key in found if isinstance(key, PublicKey) and _is_fit(key)]


def _from_pem(block: bytes, *, is_certificate: bool) -> object:
    return (
        x509.load_pem_x509_certificate(block).public_key() if is_certificate else load_pem_public_key(block)
    )


def _is_fit(key: RSAPublicKey | EllipticCurvePublicKey) -> bool:
    return (
        key.key_size >= LEAST_RSA_BITS if isinstance(key, RSAPublicKey) else key.curve.name == SECP256R1.name
    )


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return _within_limit(file.read(MOST_BYTES + 1), path)


def _within_limit(content: bytes, source: str) -> bytes:
    if len(content) > MOST_BYTES:
        raise NoKeys(f"{source} is larger than {MOST_BYTES >> 20} MiB")
    return content


def _decoded(content: bytes, kind: type[Any], failure: str) -> Any:
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise NoKeys(f"{failure}: {error}") from None


def _trust(ca_file: str | None) -> ssl.SSLContext:
    """A directory is one of hashed names, as grid sites keep in /etc/grid-security/certificates."""
    try:
        if ca_file and os.path.isdir(ca_file):
            return ssl.create_default_context(capath=ca_file)
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise NoKeys(f"cannot read certificates from {ca_file}: {error.strerror}") from None


async def _discover(issuer: Issuer) -> bytes:
    connector = aiohttp.TCPConnector(ssl=await asyncio.to_thread(_trust, issuer.ca_file))
    # Uncompressed, or a small answer could turn into a large one.
    async with aiohttp.ClientSession(
        connector=connector, auto_decompress=False, headers={"Accept-Encoding": "identity"}
    ) as session:
        base = issuer.url.rstrip("/")
        try:
            found = await _get_discovery(session, base + _DISCOVERY, issuer)
        except NoKeys:
            if not (path := urlsplit(base).path):
                raise
            # Where RFC 8414 puts it.
            found = await _get_discovery(session, urljoin(base, _DISCOVERY + path), issuer)
        return await _get(session, found.jwks_uri, issuer)


async def _get_discovery(session: aiohttp.ClientSession, url: str, issuer: Issuer) -> _Discovery:
    found: _Discovery = _decoded(
        await _get(session, url, issuer), _Discovery, f"{url} is no discovery document"
    )
    if found.issuer.rstrip("/") != issuer.url.rstrip("/"):
        raise NoKeys(f"{url} is about another issuer, {quoted(found.issuer)}")
    return found


async def _get(session: aiohttp.ClientSession, url: str, issuer: Issuer) -> bytes:
    for _ in range(MOST_REDIRECTS + 1):
        if not is_safe_url(url, issuer.url):
            raise NoKeys(f"{quoted(url)} is not an https:// URL")
        async with session.get(url, allow_redirects=False) as response:
            if response.status in (301, 302, 303, 307, 308) and "Location" in response.headers:
                url = urljoin(url, response.headers["Location"])
                continue
            if response.status != 200:
                raise NoKeys(f"{quoted(url)} answered with status {response.status}")
            try:
                content = await response.content.readexactly(MOST_BYTES + 1)
            except asyncio.IncompleteReadError as whole:
                content = whole.partial
            return _within_limit(content, quoted(url))
    raise NoKeys(f"there were more than {MOST_REDIRECTS} redirections")
