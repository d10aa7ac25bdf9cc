"""Where a system cluster's master listens, and where its hosts call it."""

import ipaddress
import re
import socket
from dataclasses import replace

import click
import psutil

from gridherd.cli.common import CommandFailed
from gridherd.model.membership import ADDRESS_PATTERN, MOST_ADDRESSES
from gridherd.wire.sockets import bind_port
from gridherd.wire.system import System, join_address, split_address

PORT = 7444


def parse_address(text: str, source: str, port: int = PORT) -> str:
    for address in text.strip(), f"{text.strip()}:{port}":
        if re.match(ADDRESS_PATTERN, address) and split_address(address)[1] <= 65535:
            return address
    raise click.UsageError(f"{source} needs HOST:PORT, such as 10.0.0.1:{PORT} or [::1]:{PORT}, not {text!r}")


def with_master(system: System, listen: str | None, addresses: tuple[str, ...], account: str) -> System:
    host, port = split_address(parse_address(listen or f"0.0.0.0:{PORT}", "--bind"))
    try:
        with bind_port(host, port) as probe:
            port = probe.getsockname()[1]
    except OSError as error:
        raise CommandFailed(f"{error}; give another --bind") from None
    here = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    public = [parse_address(each, "--address", port) for each in addresses] or [
        join_address(each, port) for each in (host != here and _own_addresses(host == "::")) or [here]
    ]
    if len(public) > MOST_ADDRESSES and addresses:
        raise click.UsageError(f"a master has at most {MOST_ADDRESSES} addresses")
    return replace(
        system,
        masters=[join_address(here, port)],
        account=account,
        listen=join_address(host, port),
        addresses=public[:MOST_ADDRESSES],
    )


def _own_addresses(with_ipv6: bool) -> list[str]:
    families = (socket.AF_INET, socket.AF_INET6) if with_ipv6 else (socket.AF_INET,)
    found = [
        ipaddress.ip_address(each.address)
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family in families
    ]
    return [str(each) for each in found if not each.is_loopback and not each.is_link_local]
