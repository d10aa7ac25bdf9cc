"""The options with which `gridherd up` is told where to listen."""

import os
import re

import click

from gridherd.wire.listening import Listening, is_loopback

_HOST = r"(?:(?:[A-Za-z0-9_-]{1,63}\.){0,20}[A-Za-z0-9_-]{1,63})"
_IPV6 = r"[0-9A-Fa-f.]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*"


def to_listening(
    address: str | None, plain: bool, certificate: str | None, key: str | None, names: tuple[str, ...]
) -> Listening | None:
    if address is None:
        if plain or certificate or key or names:
            raise click.UsageError("--plain-http, --tls-cert, --tls-key and --tls-name need --listen")
        return None
    found = re.fullmatch(rf"(?:({_HOST})|\[({_IPV6})\]):([0-9]{{1,5}})", address.strip())
    if not found or int(found[3]) > 65535:
        raise click.UsageError(
            f"--listen takes HOST:PORT, such as 0.0.0.0:8443 or [::1]:8443, not {address!r}"
        )
    host = (found[1] or found[2]).lower()
    if plain and not is_loopback(host):
        raise click.UsageError(f"--plain-http is only for loopback, such as 127.0.0.1, and {host} is not")
    if plain and (certificate or key or names):
        raise click.UsageError("--plain-http takes no --tls-cert, --tls-key or --tls-name")
    if key and not certificate:
        raise click.UsageError("--tls-key needs --tls-cert")
    for name in names:
        if not re.fullmatch(f"{_HOST}|{_IPV6}", name):
            raise click.UsageError(f"--tls-name takes a host's name or address, not {name!r}")
    # Links are kept, as tools that renew certificates point them elsewhere.
    certificate, key = (path and os.path.abspath(path) for path in (certificate, key))
    return Listening(host, int(found[3]), plain, certificate, key, list(names))
