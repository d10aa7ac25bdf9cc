"""SciTokens and the WLCG's tokens, by their two profiles. A bad one raises `Problem`."""

import re
from typing import Annotated, NamedTuple

import jwt
import msgspec
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from gridherd.model.api.problems import Problem
from gridherd.model.grid import GridIdentity
from gridherd.model.issuers import GridScope
from gridherd.model.reasons import say_time
from gridherd.model.settings import Issuer

PublicKey = RSAPublicKey | EllipticCurvePublicKey
ALGORITHMS: dict[str, type[PublicKey]] = {"RS256": RSAPublicKey, "ES256": EllipticCurvePublicKey}
# How far an issuer's clock may be ahead. As the WLCG advises, there is no such grace at expiry.
CLOCK_SKEW = 60
ANY_WLCG, ANY_SCITOKENS = "https://wlcg.cern.ch/jwt/v1/any", "ANY"
# Older releases of HTCondor and of scitokens-cpp write the plural.
_SCITOKENS_2 = "scitoken:2.0", "scitokens:2.0"
_CLAIMS_OF_SCITOKENS_1 = frozenset("iss sub aud exp nbf iat jti ver scope".split())
_GRANTS = {
    # A narrower path has no meaning for jobs, so it grants nothing.
    **{scope + path: (scope,) for scope in GridScope for path in ("", ":/")},
    "condor:/READ": (GridScope.READ,),
    "condor:/WRITE": (GridScope.CREATE, GridScope.MODIFY, GridScope.CANCEL),
}
_Name = Annotated[str, msgspec.Meta(pattern=r"^[ -~]{1,255}\Z")]
_Time = Annotated[float, msgspec.Meta(ge=0, lt=2**37)]


class _Claims(msgspec.Struct, frozen=True):
    iss: str
    sub: _Name
    aud: str | list[str]
    exp: _Time
    nbf: _Time = 0
    iat: _Time = 0
    scope: str = ""
    ver: str = "scitoken:1.0"
    wlcg_version: str | None = msgspec.field(default=None, name="wlcg.ver")
    groups: tuple[_Name, ...] = msgspec.field(default=(), name="wlcg.groups")


class Unverified(NamedTuple):
    """Only good for finding the key."""

    issuer: str
    algorithm: str
    kid: str | None


class Verified(NamedTuple):
    who: GridIdentity
    scopes: frozenset[GridScope]
    expires_at: float


def bad_token(why: str) -> Problem:
    return Problem(401, "bad_token", why)


def quoted(text: object) -> str:
    """What a stranger wrote, fit for a terminal."""
    return ascii(text)[:200]


def peek(token: str) -> Unverified:
    try:
        parts = jwt.decode_complete(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise bad_token("the token is neither this cluster's nor a well-formed JSON Web Token") from None
    algorithm, issuer = parts["header"].get("alg"), parts["payload"].get("iss")
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise bad_token(f"the token's algorithm is {quoted(algorithm)}, and not {' or '.join(ALGORITHMS)}")
    if not isinstance(issuer, str):
        raise bad_token("the token names no issuer")
    return Unverified(issuer, algorithm, parts["header"].get("kid"))


def verify(token: str, keys: list[PublicKey], issuer: Issuer, now: float) -> Verified:
    payload = _signed_payload(token, keys)
    try:
        given = msgspec.json.decode(payload, type=dict[str, object])
        claims = msgspec.convert(given, _Claims)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise bad_token(f"the token's claims are not valid: {error}") from None
    if claims.iss != issuer.url:
        raise bad_token(f"the token's issuer is {quoted(claims.iss)}, and not {issuer.url}")
    _check_version(claims, set(given))
    _check_audience(claims, issuer)
    if claims.exp <= now:
        raise Problem(401, "expired_token", f"the token expired at {say_time(claims.exp)}")
    if (start := max(claims.nbf, claims.iat)) > now + CLOCK_SKEW:
        raise bad_token(f"the token is not valid before {say_time(start)}, and it is {say_time(now)} here")
    scopes = frozenset(scope for word in claims.scope.split(" ") for scope in _GRANTS.get(word, ()))
    # By both profiles, an issuer speaks for just one virtual organisation.
    return Verified(GridIdentity(issuer.url, claims.sub, claims.groups, issuer.name), scopes, claims.exp)


def _signed_payload(token: str, keys: list[PublicKey]) -> bytes:
    for key in keys:
        # The key decides the algorithm, and never the token.
        fitting = [name for name, kind in ALGORITHMS.items() if isinstance(key, kind)]
        try:
            payload: bytes = jwt.PyJWS().decode(token, key, fitting)
        except jwt.PyJWTError:
            continue
        return payload
    raise bad_token("the token's signature is not its issuer's")


def _check_version(claims: _Claims, names: set[str]) -> None:
    if claims.wlcg_version is not None:
        if not re.fullmatch(r"1\.[0-9]+", claims.wlcg_version):
            raise bad_token(f"the token's wlcg.ver is {quoted(claims.wlcg_version)}, and only 1.x is known")
    elif claims.ver in ("scitoken:1.0", "scitokens:1.0"):
        if unknown := names - _CLAIMS_OF_SCITOKENS_1:
            raise bad_token(
                f"a token without wlcg.ver or ver = scitoken:2.0 cannot have the claim {quoted(min(unknown))}"
            )
    elif claims.ver not in _SCITOKENS_2:
        raise bad_token(f"the token's ver is {quoted(claims.ver)}, and not scitoken:1.0 or scitoken:2.0")


def _check_audience(claims: _Claims, issuer: Issuer) -> None:
    anyone = ANY_SCITOKENS if claims.wlcg_version is None else ANY_WLCG
    accepted = {*issuer.audiences, anyone} if issuer.any_audience else set(issuer.audiences)
    if accepted.isdisjoint([claims.aud] if isinstance(claims.aud, str) else claims.aud):
        raise bad_token(
            f"the token's audience is {quoted(claims.aud)}; ask for one with {' or '.join(issuer.audiences)}"
        )
