"""The files beside a DAG file. Each path is relative to the current directory."""

import glob
import os
import sys
import time
from contextlib import suppress

from gridherd.cli.dagman.journal import is_locked
from gridherd.cli.setup.sge_root import ARCH
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.root import commands_directory
from gridherd.dialects.htcondor.dag.graph import BadDag
from gridherd.dialects.htcondor.dag.options import Options, submit_file
from gridherd.dialects.htcondor.dag.parser import parse_dag
from gridherd.dialects.htcondor.dag.reports import rescue_file
from gridherd.dialects.htcondor.dag.run import Run
from gridherd.dialects.htcondor.submit.surroundings import Answer
from gridherd.wire import frames, questions
from gridherd.wire.home import find_home

LAST_RESCUE = 999
_OF_LAST_RUN = ("condor.sub", "lib.out", "lib.err", "dagman.log")
_IN_THE_WAY = """
Some file(s) needed by condor_dagman already exist. Either:
- Rename them
- Use the "-f" option to force them to be overwritten
\tor
- Use the "-update_submit" option to update the submit file and continue."""


def read_text(path: str) -> str:
    """Raises ValueError."""
    if (answer := Answer.of(questions.answer(questions.CONTENT + os.path.join(".", path)))).code:
        raise ValueError(answer.problem)
    return answer.text


def rescue_path(path: str, number: int) -> str:
    return f"{path}.rescue{number:03d}"


def chosen_rescue(options: Options) -> int:
    """The number of the rescue file to resume from, or 0."""
    if "dorescuefrom" in options or not options.number("autorescue"):
        return options.number("dorescuefrom")
    return max(_rescues(options.path), default=0)


def sources(path: str, rescue: int) -> list[str]:
    return [path, rescue_path(path, rescue)] if rescue else [path]


def write_rescue(run: Run, path: str) -> str:
    rescue = rescue_path(path, min(max(_rescues(path), default=0) + 1, LAST_RESCUE))
    with open(rescue + ".tmp", "wb") as file:
        file.write(frames.to_bytes(rescue_file(run, path, time.time())))
        file.flush()
        os.fsync(file.fileno())
    os.replace(rescue + ".tmp", rescue)
    return rescue


def prepare(options: Options) -> int:
    """Check the DAG and write FILE.condor.sub. Return the number of the rescue file that it will use.

    Raises `CommandError`, with nothing changed, and OSError.
    """
    path, force = options.path, "force" in options
    home = find_home()
    text = submit_file(options, f"{commands_directory(home, ARCH)}/condor_dagman", home.path)
    rescue = 0 if force else chosen_rescue(options)
    try:
        parse_dag(sources(path, rescue), read_text)
    except BadDag as error:
        raise CommandError(f"ERROR: {error}") from None
    existing = [name for ending in _OF_LAST_RUN if os.path.lexists(name := f"{path}.{ending}")]
    if existing and not (force or rescue or "update_submit" in options):
        raise CommandError("".join(f'ERROR: "{name}" already exists.\n' for name in existing) + _IN_THE_WAY)
    if is_locked(f"{path}.lock"):
        raise CommandError(f"ERROR: {path} is running already; {path}.lock is locked")
    for name in [*existing, f"{path}.lock"] if force else ():
        with suppress(FileNotFoundError):
            os.unlink(name)
    if force or "dorescuefrom" in options:
        _put_aside(path, rescue)
    with open(f"{path}.condor.sub", "wb") as file:
        file.write(frames.to_bytes(text))
    return rescue


def _put_aside(path: str, kept: int) -> None:
    if newer := [rescue_path(path, number) for number in sorted(_rescues(path)) if number > kept]:
        print(f"Renaming rescue DAGs newer than number {kept}", file=sys.stderr)
    for name in newer:
        print(f"Renaming {name}", file=sys.stderr)
        os.replace(name, name + ".old")


def _rescues(path: str) -> list[int]:
    return [int(name[-3:]) for name in glob.glob(f"{glob.escape(path)}.rescue[0-9][0-9][0-9]")]
