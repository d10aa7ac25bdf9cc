"""`$SGE_ROOT`: the files and variables by which Grid Engine's clients find a cell."""

import shlex
from collections.abc import Iterable

from gridherd.wire.home import Home

CELL = "default"
# Tells this directory from a real Grid Engine's.
MARK = "gridherd"


def arch_name(machine: str) -> str:
    return "lx-" + {"x86_64": "amd64", "aarch64": "arm64", "i686": "x86"}.get(machine, machine)


def commands_directory(home: Home, arch: str) -> str:
    return f"{home.sge_root}/bin/{arch}"


def variables(home: Home, arch: str) -> dict[str, str]:
    return {"GRIDHERD_HOME": home.path, "SGE_ROOT": home.sge_root, "SGE_CELL": CELL, "SGE_ARCH": arch}


def settings_files(home: Home, arch: str, master_host: str) -> dict[str, str]:
    """The plain files under `$SGE_ROOT`, by path."""
    quoted = {name: shlex.quote(value) for name, value in variables(home, arch).items()}
    commands = shlex.quote(commands_directory(home, arch))
    common = f"{home.sge_root}/{CELL}/common"
    return {
        f"{home.sge_root}/{MARK}": "",
        f"{common}/act_qmaster": f"{master_host}\n",
        f"{common}/cluster_name": "gridherd\n",
        f"{common}/settings.sh": _lines(f"export {name}={value}" for name, value in quoted.items())
        + f'export PATH={commands}:"$PATH"\n',
        f"{common}/settings.csh": _lines(f"setenv {name} {value}" for name, value in quoted.items())
        + f'setenv PATH {commands}:"$PATH"\n',
    }


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
