"""What makes a directory the home of a system cluster on this machine. Only root writes it."""

import json
from dataclasses import asdict, dataclass, field

from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.records import parse_record

# The unit whose cgroup systemd leaves to the execd.
JOBS_UNIT = "gridherd-jobs.service"


@dataclass(frozen=True)
class System:
    # This machine's name in the cluster.
    name: str
    # Each is HOST:PORT. These were known when it joined; its execd learns of later ones.
    masters: list[str]
    # The account that this machine's master runs as. Empty if it has none.
    account: str
    # If a master runs here: the HOST:PORT that it binds, and those under which hosts reach it.
    listen: str | None = None
    addresses: list[str] = field(default_factory=list)
    # Whether systemd starts and stops the daemons.
    systemd: bool = False

    @property
    def runs_master(self) -> bool:
        return self.listen is not None


def read_system(home: Home) -> System | None:
    try:
        with open(home.system, "rb") as file:
            return parse_record(System, file.read())
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    except ValueError as error:
        raise OSError(f"{home.system} is damaged: {error}") from None


def write_system(home: Home, system: System) -> None:
    replace_file(home.system, json.dumps(asdict(system), indent=2).encode() + b"\n", 0o644)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
