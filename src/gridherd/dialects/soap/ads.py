"""ClassAds as lists of items, each with a name, a type and its value as text."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gridherd.classad import ERROR, UNDEFINED, Expr, Value, parse, unparse
from gridherd.dialects.htcondor.quoting import split_arguments
from gridherd.dialects.htcondor.reports.version import versions
from gridherd.dialects.htcondor.sent_ads import expression_of
from gridherd.dialects.soap.schema import UNIVERSES, Kind
from gridherd.model.api.operations import AttributeValue, Expression
from gridherd.model.api.problems import Problem
from gridherd.model.condor.job_ad import is_kept_by_server
from gridherd.model.condor.procs import Status, Universe

# The server keeps these too, but they are how a job is submitted on hold.
_READ_AT_ADMISSION = "jobstatus", "holdreason", "holdreasoncode"
_FIRST = {"MyType": "Job", "TargetType": "Machine"}
_ZEROS = """
    JobPrio JobNotification ImageSize CompletionDate CurrentHosts ExitStatus NumCkpts NumJobStarts NumRestarts
    NumSystemHolds CumulativeSuspensionTime
""".split()
_FALSE = "NiceUser ExitBySignal PeriodicHold PeriodicRemove PeriodicRelease OnExitHold FilesRetrieved".split()
_TEMPLATE: dict[str, Expr | Value] = {
    **dict.fromkeys(_ZEROS, 0),
    **dict.fromkeys(("RemoteWallClockTime", "RemoteUserCpu", "RemoteSysCpu"), 0.0),
    **dict.fromkeys(("MinHosts", "MaxHosts", "StageInStart", "StageInFinish"), 1),
    **dict.fromkeys(_FALSE, False),
    **dict.fromkeys(("In", "Out", "Err"), os.devnull),
    "JobStatus": int(Status.IDLE),
    "CoreSize": -1,
    "ShouldTransferFiles": "YES",
    "WhenToTransferOutput": "ON_EXIT",
    "OnExitRemove": True,
    "LeaveJobInQueue": parse("FilesRetrieved =?= false"),
}


class Item(NamedTuple):
    name: str
    type: str
    value: str


def items_of(attributes: Iterable[tuple[str, Expr | Value]], now: float) -> list[Item]:
    first: dict[str, Expr | Value] = {**_FIRST, "ServerTime": int(now)}
    rest = (pair for pair in attributes if pair[0] not in first)
    return [item for name, value in (*first.items(), *rest) if (item := _item(name, value))]


def _item(name: str, value: Expr | Value) -> Item | None:
    plain = value.constant if isinstance(value, Expr) else value
    if plain is UNDEFINED:
        return None
    if isinstance(plain, bool):
        return Item(name, Kind.BOOLEAN, str(plain).upper())
    if isinstance(plain, int | str):
        return Item(name, Kind.INTEGER if isinstance(plain, int) else Kind.STRING, str(plain))
    if isinstance(plain, float) and math.isfinite(plain):
        return Item(name, Kind.FLOAT, fixed if float(fixed := f"{plain:f}") == plain else repr(plain))
    return Item(name, Kind.ERROR if plain is ERROR else Kind.EXPRESSION, unparse(value, old=True))


def attributes_of(items: Iterable[Item]) -> dict[str, AttributeValue]:
    """Those that are the submitter's to set. Clients add to a template, so a name's last item counts."""
    return {
        name: value if type == Kind.STRING else None if type == Kind.UNDEFINED else Expression(value)
        for key, (name, type, value) in {item.name.lower(): item for item in items}.items()
        if key in _READ_AT_ADMISSION or not (is_kept_by_server(key) or key == "servertime")
    }


def text_of(items: Iterable[Item], name: str) -> str:
    """The value of a name's last item, whatever its type."""
    return ["", *(item.value for item in items if item.name.lower() == name.lower())][-1]


def input_files(items: list[Item]) -> list[str]:
    """Those that a job takes from its submitter."""
    listed = [name.strip() for name in text_of(items, "TransferInput").split(",")]
    for name, switch in ("In", "TransferIn"), ("Cmd", "TransferExecutable"):
        if text_of(items, switch).strip().lower() not in ("false", "0"):
            listed.append(text_of(items, name))
    return [name for name in dict.fromkeys(listed) if name not in ("", os.devnull) and "://" not in name]


def template(
    given: Mapping[str, Value], universe: str, arguments: str, requirements: str, now: float
) -> list[Item]:
    """Raises `Problem`."""
    if UNIVERSES[universe] not in list(Universe):
        supported = ", ".join(known.name for known in Universe)
        raise Problem(422, "bad_value", f"the {universe} universe is not supported, only {supported}")
    try:
        split_arguments(arguments, new=True)
    except ValueError as error:
        raise Problem(422, "bad_value", f"args: {error}") from None
    wanted = Expression(requirements.strip() or "true")
    ad: dict[str, Expr | Value] = {
        **given,
        "JobUniverse": UNIVERSES[universe],
        "Arguments": arguments,
        "Requirements": parse(expression_of("Requirements", wanted, "requirements")),
        **dict.fromkeys(("QDate", "EnteredCurrentStatus"), int(now)),
        **dict(zip(("CondorVersion", "CondorPlatform"), versions().splitlines(), strict=True)),
    }
    return items_of((ad | _TEMPLATE).items(), now)
