"""Saving a running Grid Engine cell's settings, in the layout of its own `save_sge_config.sh`."""

import glob
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from gridherd.cli.common import CommandFailed
from gridherd.dialects.gridengine.config.values import NOTHING_DEFINED
from gridherd.dialects.gridengine.root import MARK

PATIENCE = 60

_SINGLE = {
    "admin_hosts": "-sh",
    "submit_hosts": "-ss",
    "managers": "-sm",
    "operators": "-so",
    "centry": "-sc",
    "schedconf": "-ssconf",
    "sharetree": "-sstree",
    "configurations/global": "-sconf global",
    "execution/global": "-se global",
}
# The option that shows one object. With an `l` it lists them.
_NAMED = {
    "calendars": "-scal",
    "ckpt": "-sckpt",
    "configurations": "-sconf",
    "cqueues": "-sq",
    "execution": "-se",
    "hostgroups": "-shgrp",
    "pe": "-sp",
    "projects": "-sprj",
    "resource_quotas": "-srqs",
    "users": "-suser",
    "usersets": "-su",
}


def dump_cell(directory: str) -> str:
    """Return a sentence on what was done. Nothing is written until the cell has given every answer."""
    if os.path.lexists(directory) and (not os.path.isdir(directory) or os.listdir(directory)):
        raise CommandFailed(f"{directory} is not an empty directory, so no dump is written there")
    qconf = _find_qconf()
    files = {path: _ask(qconf, *options.split()) for path, options in _SINGLE.items()}
    for folder, option in _NAMED.items():
        for name in _ask(qconf, f"{option}l").split():
            files[f"{folder}/{quote(name, safe='@')}"] = _ask(qconf, option, os.fsdecode(name))
    files = {path: content for path, content in files.items() if content}
    for path, content in files.items():
        Path(directory, path).parent.mkdir(parents=True, exist_ok=True)
        Path(directory, path).write_bytes(content)
    return f"Saved {len(files)} files from {qconf} in {directory}"


def _find_qconf() -> str:
    """The first that a cell answers."""
    failures = []
    for program in dict.fromkeys(map(os.path.abspath, _candidates())):
        try:
            _ask(program, "-sconf", "global")
            return program
        except CommandFailed as failure:
            failures.append(f"\n  {failure}")
    raise CommandFailed(
        "no qconf of a running Grid Engine cell is in $SGE_ROOT or on the PATH; source the cell's settings.sh"
        + "".join(failures)
    )


def _candidates() -> Iterator[str]:
    root = _cell_environment().get("SGE_ROOT")
    for folder in (*os.get_exec_path(), *(sorted(glob.glob(f"{glob.escape(root)}/bin/*")) if root else ())):
        if os.path.isfile(program := os.path.join(folder, "qconf")) and os.access(program, os.R_OK | os.X_OK):
            with open(program, "rb") as file:
                if b"gridherd.cli.thin" not in file.read(2**13):
                    yield program


def _cell_environment() -> dict[str, str]:
    # With no home, gridherd's qconf cannot answer even from behind a wrapper, such as pyenv's.
    environment = {**os.environ, "GRIDHERD_HOME": os.devnull}
    if (root := environment.get("SGE_ROOT")) and os.path.isfile(os.path.join(root, MARK)):
        return {name: value for name, value in environment.items() if not name.startswith("SGE_")}
    return environment


def _ask(qconf: str, *arguments: str) -> bytes:
    command = [qconf, *arguments]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=_cell_environment(),
            timeout=PATIENCE,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CommandFailed(f"{' '.join(command)} gave no answer in {PATIENCE} s") from None
    except OSError as error:
        raise CommandFailed(f"cannot run {qconf}: {error.strerror}") from None
    complaint = " ".join(done.stderr.decode(errors="replace").split())
    if done.returncode and not NOTHING_DEFINED.fullmatch(complaint):
        raise CommandFailed(f"{' '.join(command)} failed: {complaint or f'exit code {done.returncode}'}")
    return done.stdout
