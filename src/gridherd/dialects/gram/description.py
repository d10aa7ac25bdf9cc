"""A job's ads as a submit description, in the commands that an administrator would write.

An attribute that has no command, or a value that its command cannot carry, is written as `+Name`.
"""

import os
import re
from collections.abc import Callable, Iterator

from gridherd.classad import parse, unparse
from gridherd.dialects.htcondor.pool.literals import expression
from gridherd.dialects.htcondor.quoting import split_arguments
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.job_ad import is_kept_by_server
from gridherd.model.condor.procs import NODE, Universe

# From an attribute's text to a command's value, or None if the command cannot carry it.
Writer = Callable[[str], str | None]

_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\udc80-\udcff]|\A\s|[\s\\]\Z|\$\$")
_MACRO = re.compile(r"\$(?=\w*\()")


def _line(text: str) -> str | None:
    return None if _UNWRITABLE.search(text) else _MACRO.sub("$(DOLLAR)", text).replace(NODE, "$(Node)")


def _string(text: str) -> str | None:
    return _line(value) if isinstance(value := parse(text).constant, str) and value else None


def _path(text: str) -> str | None:
    # `condor_submit` reads a relative path from where it is run.
    return line if (line := _string(text)) and line.startswith("/") else None


def _stream(text: str) -> str | None:
    return line if (line := _string(text)) and " " not in line else None


def _enclosed(text: str) -> str | None:
    return (
        _line('"' + value.replace('"', '""') + '"')
        if isinstance(value := parse(text).constant, str)
        else None
    )


def _universe(text: str) -> str | None:
    return Universe(int(text)).name.lower() if text.isdecimal() else None


_COMMANDS: dict[str, tuple[str, Writer]] = {
    "JobUniverse": ("universe", _universe),
    "Cmd": ("executable", _path),
    "Arguments": ("arguments", _enclosed),
    "Environment": ("environment", _enclosed),
    "Iwd": ("initialdir", _path),
    "In": ("input", _stream),
    "Out": ("output", _stream),
    "Err": ("error", _stream),
    "UserLog": ("log", _path),
    "Requirements": ("requirements", expression),
    "Rank": ("rank", expression),
    "JobPrio": ("priority", expression),
    "RequestCpus": ("request_cpus", expression),
    "RequestMemory": ("request_memory", expression),
    "RequestDisk": ("request_disk", expression),
    "RequestGPUs": ("request_gpus", expression),
    "ShouldTransferFiles": ("should_transfer_files", _string),
    "WhenToTransferOutput": ("when_to_transfer_output", _string),
    "TransferExecutable": ("transfer_executable", expression),
    "TransferIn": ("transfer_input", expression),
    "TransferOut": ("transfer_output", expression),
    "TransferErr": ("transfer_error", expression),
    "TransferInput": ("transfer_input_files", _string),
    "TransferOutput": ("transfer_output_files", _string),
    "PeriodicHold": ("periodic_hold", expression),
    "PeriodicRelease": ("periodic_release", expression),
    "PeriodicRemove": ("periodic_remove", expression),
    "OnExitHold": ("on_exit_hold", expression),
    "OnExitRemove": ("on_exit_remove", expression),
    "MaxHosts": ("machine_count", expression),
}
# What `condor_submit` works out by itself.
_DERIVED = frozenset(
    "minhosts wantioproxy jobrequiressandbox filesystemdomain transferinputsizemb diskusage diskusage_raw "
    "imagesize imagesize_raw executablesize executablesize_raw".split()
)
_USUAL = {
    **dict.fromkeys(("jobprio", "jobnotification"), "0"),
    **dict.fromkeys(("leavejobinqueue", "streamout", "streamerr"), "false"),
    "rank": "0.0",
}


def describe(ads: ProcAds) -> str:
    names = {name.lower(): name for name in (*ads.common, *ads.varying)}
    commands = {name.lower(): (name, *how) for name, how in _COMMANDS.items()}
    columns = {key: _column(ads, key) for key in names}
    for key in _unsaid(ads):
        columns.pop(key, None)
    if ads.text("ShouldTransferFiles", 0) == '"YES"':
        columns.setdefault("transferout", ["true"])
    lines: list[tuple[str, str]] = []
    for key, (name, command, write) in commands.items():
        if key in columns and None not in (values := [write(text) for text in columns[key]]):
            lines += _for_each_proc(command, name, [value or "" for value in values])
            del columns[key]
        elif key == "cmd":
            # One is required, and `+Cmd` takes its place.
            lines.append((command, "/bin/false"))
    for key, texts in columns.items():
        lines += _for_each_proc(f"+{names[key]}", names[key], [expression(text) for text in texts])
    return "".join(f"{name} = {value}\n" for name, value in lines) + f"queue {ads.count}\n"


def arguments_of(ads: ProcAds) -> list[str]:
    """Those of the first proc."""
    for name in "Arguments", "Args":
        if isinstance(value := parse(ads.text(name, 0) or "undefined").constant, str) and value:
            return split_arguments(value, new=name == "Arguments")
    return []


def _column(ads: ProcAds, key: str) -> list[str]:
    """One text for all procs, or one for each."""
    held = ads.by_name[key]
    return [held] if isinstance(held, str) else [text or "undefined" for text in held]


def _unsaid(ads: ProcAds) -> Iterator[str]:
    for key, held in ads.by_name.items():
        if key in _DERIVED or is_kept_by_server(key) or _USUAL.get(key) == held:
            yield key
    for stream in "in", "out", "err":
        if ads.by_name.get(stream) == unparse(os.devnull):
            yield f"transfer{stream}"
    if ads.text("JobUniverse", 0) != str(Universe.PARALLEL.value):
        yield "maxhosts"


def _for_each_proc(command: str, name: str, values: list[str]) -> list[tuple[str, str]]:
    """HTCondor deprecates a second `queue`, so what differs between procs is a macro."""
    if len(values) == 1:
        return [(command, values[0])]
    stem = values[0].removesuffix("0")
    if all(value == f"{stem}{proc}" for proc, value in enumerate(values)):
        return [(command, f"{stem}$(Process)")]
    macros = [(f"{name}_of_{proc}", value) for proc, value in enumerate(values)]
    return [*macros, (command, f"$({name}_of_$(Process))")]
