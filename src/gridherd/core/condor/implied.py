"""The requirements that a job implies, by HTCondor's rules.

A job that names a host's attribute in its own requirements has said what it wants of it, and gets
no clause for it. Memory and disk are the exceptions.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gridherd.classad import is_name, parse, quote
from gridherd.model.condor.columns import Columns
from gridherd.model.condor.job_attributes import DEFAULT_MEMORY
from gridherd.model.condor.procs import Universe

SYSTEM_NAMES = {"opsys", "opsysandver", "opsyslongname", "opsysshortname", "opsysname", "opsyslegacy"}
_SAME_FILES = "(TARGET.FileSystemDomain == MY.FileSystemDomain)"
_URL_IN_LIST = re.compile(r'[",] *+([A-Za-z][A-Za-z0-9+.-]*+)://')
_USUAL = ("RequestDisk", "RequestMemory", "RequestCpus")
_USUAL_KEYS = [name.lower() for name in _USUAL]
_AT_THE_SUBMITTER = (str(Universe.LOCAL.value), str(Universe.SCHEDULER.value))
_READ = (
    "Requirements JobUniverse ShouldTransferFiles WantTransferPluginMethods SuccessCheckpointExitCode".split()
)


class Platform(NamedTuple):
    """Of the host that a job comes from."""

    architecture: str
    file_system: str
    nt_domain: str | None = None


def imply_requirements(columns: Columns, platform: Platform) -> None:
    others = [name for name in columns.names if _is_request(name) and name.lower() not in _USUAL_KEYS]
    names = [*_READ, *_USUAL, *sorted(others, key=str.lower)]

    def rule(*texts: str | None) -> str | None:
        given = dict(zip(names, texts, strict=True))
        given["RequestMemory"] = given["RequestMemory"] or str(DEFAULT_MEMORY)
        job = {name: text for name, text in given.items() if text}
        own = job.get("Requirements", "")
        named = {name for _, name in parse(own).references} if own else set()
        clauses = [clause for clause in _clauses(job, named, platform) if clause not in own]
        return " && ".join([f"({own})", *clauses] if own else clauses) if clauses else own

    columns.derive("WantTransferPluginMethods", ["TransferInput"], _url_schemes)
    columns.derive("Requirements", names, rule)


def _url_schemes(inputs: str | None) -> str | None:
    schemes = sorted({scheme.lower() for scheme in _URL_IN_LIST.findall(inputs or "")})
    return quote(",".join(schemes)) if schemes else None


def _is_request(name: str) -> bool:
    return name.lower().startswith("request") and is_name(name[7:]) and name.lower() != "requestedchroot"


def _clauses(job: Mapping[str, str], named: set[str], platform: Platform) -> Iterator[str]:
    if "arch" not in named:
        yield f"(TARGET.Arch == {quote(platform.architecture)})"
    if named.isdisjoint(SYSTEM_NAMES):
        yield '(TARGET.OpSys == "LINUX")'
    for name, text in job.items():
        if _is_request(name) and _asks_for_some(resource := name[7:], text, named):
            is_pattern = isinstance(parse(text).constant, str)
            yield f"regexp({name},TARGET.{resource})" if is_pattern else f"(TARGET.{resource} >= {name})"
    if job["JobUniverse"] in _AT_THE_SUBMITTER:
        return
    if job["ShouldTransferFiles"] == '"NO"':
        if "filesystemdomain" not in named:
            yield _SAME_FILES
    elif "hasfiletransfer" not in named:
        transfer = f"({' && '.join(_transfer_clauses(job))})"
        may_share = job["ShouldTransferFiles"] == '"IF_NEEDED"' and "filesystemdomain" not in named
        yield f"({_SAME_FILES} || {transfer})" if may_share else transfer
    if "SuccessCheckpointExitCode" in job:
        yield "TARGET.HasSelfCheckpointTransfers"


def _asks_for_some(resource: str, text: str, named: set[str]) -> bool:
    if (resource := resource.lower()) == "disk":
        return True
    value = parse(text).constant
    if text == "undefined" or (isinstance(value, int | float) and value <= (resource == "cpus")):
        return False
    return resource == "memory" or resource not in named


def _transfer_clauses(job: Mapping[str, str]) -> Iterator[str]:
    yield "TARGET.HasFileTransfer"
    methods = parse(job.get("WantTransferPluginMethods", '""')).constant
    for method in filter(None, methods.split(",")) if isinstance(methods, str) else ():
        yield f"stringListIMember({quote(method)},TARGET.HasFileTransferPluginMethods)"
