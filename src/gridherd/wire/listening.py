"""Where a master listens on TCP. It is kept in the cluster's directory, for each restart."""

import ipaddress
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.records import parse_record


@dataclass(frozen=True)
class Listening:
    host: str
    # The master replaces 0 by the port that it got.
    port: int
    plain: bool = False
    # The site's files. Without them, the cluster makes its own.
    certificate: str | None = None
    key: str | None = None
    # Other names under which clients reach the master.
    names: list[str] = field(default_factory=list)

    @property
    def is_everywhere(self) -> bool:
        return self.host in ("0.0.0.0", "::")

    @property
    def has_own_authority(self) -> bool:
        return not self.plain and not self.certificate

    @property
    def url(self) -> str:
        host = self.names[0] if self.names else os.uname().nodename if self.is_everywhere else self.host
        return f"{'http' if self.plain else 'https'}://{f'[{host}]' if ':' in host else host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_listening(home: Home) -> Listening | None:
    try:
        with open(home.listening, "rb") as file:
            return parse_record(Listening, file.read())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise OSError(f"{home.listening} is damaged: {error}") from None


def write_listening(home: Home, listening: Listening | None) -> None:
    if listening:
        replace_file(
            home.listening, json.dumps(asdict(listening)).encode(), 0o644 if home.is_system else 0o600
        )
    else:
        with suppress(FileNotFoundError):
            os.unlink(home.listening)


def public_address(home: Home) -> tuple[str | None, str | None]:
    """The URL, and the file with the certificate of the cluster's own authority."""
    if (listening := read_listening(home)) is None:
        return None, None
    # In a system cluster, users can read only root's copy.
    ca_file = home.trusted if home.is_system else home.authority
    return listening.url, ca_file if listening.has_own_authority else None


def address_for_jobs(home: Home) -> tuple[str | None, str | None]:
    """The same, if a job on another machine can safely use it."""
    listening = read_listening(home)
    if listening is None or listening.plain or is_loopback(listening.host):
        return None, None
    return public_address(home)
