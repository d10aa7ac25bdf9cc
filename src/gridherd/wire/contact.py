"""What a system cluster's execd knows of its masters. It is kept for the next execd, and for `status`."""

import json
from dataclasses import asdict, dataclass, field

from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.records import parse_record


@dataclass(frozen=True)
class Contact:
    masters: list[str] = field(default_factory=list)
    # The highest that it has seen.
    epoch: int = 0
    # The process id of the execd, while a master has it.
    linked_pid: int | None = None
    # Why it has no link, if it knows.
    trouble: str | None = None


def read_contact(home: Home, name: str) -> Contact:
    try:
        with open(home.contact(name), "rb") as file:
            return parse_record(Contact, file.read())
    except (FileNotFoundError, ValueError):
        return Contact()


def write_contact(home: Home, name: str, contact: Contact) -> None:
    replace_file(home.contact(name), json.dumps(asdict(contact)).encode(), 0o644)
