"""Where a cluster's spool is, if not in its home's SQLite file."""

import importlib.util
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from urllib.parse import parse_qs, urlsplit

from gridherd.spool.database import UnusableSpool
from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.records import parse_record

SQLITE = "sqlite"
PASSWORD_VARIABLE = "PGPASSWORD"


@dataclass(frozen=True)
class Server:
    url: str
    password: str | None = field(default=None, repr=False)


def parse_location(text: str) -> Server | None:
    """None is SQLite. No error quotes the text, which may hold a password."""
    if (text := text.strip()).lower() == SQLITE:
        return None
    scheme, _, rest = text.partition("://")
    if scheme.lower() not in ("postgresql", "postgres"):
        raise ValueError(f"give `{SQLITE}`, or a URL such as postgresql://USER@HOST/DATABASE")
    user, at, _ = rest.partition("@")
    if (at and ":" in user) or {"password", "sslpassword"} & parse_qs(urlsplit(text).query).keys():
        raise ValueError(
            f"all users can see a command line, so give the password in ${PASSWORD_VARIABLE}, not in the URL"
        )
    return Server(f"postgresql://{rest}", os.environ.get(PASSWORD_VARIABLE) or None)


def require_driver() -> None:
    if importlib.util.find_spec("psycopg") is None:
        raise UnusableSpool("PostgreSQL's driver is missing; run `pip install 'gridherd[postgres]'`")


def read_location(home: Home) -> Server | None:
    try:
        with open(home.spool_location, "rb") as file:
            return parse_record(Server, file.read())
    except FileNotFoundError:
        return None
    except ValueError:
        raise UnusableSpool(f"{home.spool_location} is damaged") from None


def name_of_spool(home: Home) -> str:
    with suppress(UnusableSpool):
        if server := read_location(home):
            return server.url
    return home.spool


def write_location(home: Home, server: Server | None) -> None:
    if server:
        replace_file(home.spool_location, json.dumps(asdict(server)).encode())
    else:
        with suppress(FileNotFoundError):
            os.unlink(home.spool_location)
