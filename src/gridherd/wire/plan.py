"""Which hosts a cluster runs on this machine. A personal cluster does not write this down."""

import json
import os
from dataclasses import asdict, dataclass, field

from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.locks import host_name, last_holder
from gridherd.wire.records import parse_record

# Stands for a host's name in the paths of the one process that plays all simulated hosts.
SIMULATOR = "simulator"


@dataclass(frozen=True)
class Plan:
    hosts: list[str] = field(default_factory=list)
    # None is what the machine has.
    slots: int | None = None
    memory: int | None = None
    tmp: str = "/tmp"
    simulated: bool = False


def write_plan(home: Home, plan: Plan) -> None:
    replace_file(home.plan, json.dumps(asdict(plan)).encode(), 0o644 if home.is_system else 0o600)


def read_plan(home: Home) -> Plan:
    try:
        with open(home.plan, "rb") as file:
            return parse_record(Plan, file.read())
    except FileNotFoundError:
        return Plan([_own_name(home)])
    except ValueError as error:
        raise OSError(f"{home.plan} is damaged: {error}") from None


def _own_name(home: Home) -> str:
    """A laptop's name changes with its network. It keeps the one under which its jobs are running."""
    for name in os.listdir(home.hosts) if os.path.isdir(home.hosts) else ():
        if (holder := last_holder(home.execd_lock(name))) and holder.is_local:
            return name
    return host_name()
