"""The two forms of an event. Users' text is made harmless here, and nowhere else."""

import re
from html import escape
from typing import NamedTuple

from gridherd.dialects.htcondor.event_log.reading import Code
from gridherd.model.condor.events import Entry

# HTCondor's older readers have buffers of 8 KiB.
LONGEST_LINE = 2000

Field = str | int | float | bool | dict[str, "Field"] | None

_UNFIT = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_TYPES = {
    Code.SUBMIT: "SubmitEvent",
    Code.EXECUTE: "ExecuteEvent",
    Code.EVICTED: "JobEvictedEvent",
    Code.TERMINATED: "JobTerminatedEvent",
    Code.IMAGE_SIZE: "JobImageSizeEvent",
    Code.ABORTED: "JobAbortedEvent",
    Code.SUSPENDED: "JobSuspendedEvent",
    Code.UNSUSPENDED: "JobUnsuspendedEvent",
    Code.HELD: "JobHeldEvent",
    Code.RELEASED: "JobReleaseEvent",
    Code.NODE_EXECUTE: "NodeExecuteEvent",
    Code.NODE_TERMINATED: "NodeTerminatedEvent",
    Code.REMOTE_ERROR: "RemoteErrorEvent",
    Code.FILE_TRANSFER: "FileTransferEvent",
}


class Told(NamedTuple):
    """An event in both forms, less the job's id."""

    code: Code
    at: float
    # Each line after the first is empty or indented, so none can pass for an event's end or start.
    lines: list[str]
    fields: dict[str, Field] = {}
    node: int = 0


def as_text(told: Told, cluster: int) -> Entry:
    body = "\n".join(map(_one_line, told.lines))
    return told.at, f"{told.code:03d} ({cluster:03d}.", f".{told.node:03d}) ", f" {body}\n...\n"


def as_xml(told: Told, cluster: int) -> Entry:
    before: dict[str, Field] = {
        "MyType": _TYPES[told.code],
        "EventTypeNumber": int(told.code),
        "Cluster": cluster,
    }
    return (
        told.at,
        f'<c>\n{_attributes(before)}    <a n="Proc"><i>',
        f'</i></a>\n{_attributes({"Subproc": told.node})}    <a n="EventTime"><s>',
        f"</s></a>\n{_attributes(told.fields)}</c>\n",
    )


def _one_line(text: str) -> str:
    if len(text) > LONGEST_LINE:
        text = text[:LONGEST_LINE] + "..."
    return _UNFIT.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def _attributes(fields: dict[str, Field], indent: str = "    ") -> str:
    given = ((name, value) for name, value in fields.items() if value is not None)
    return "".join(f'{indent}<a n="{name}">{_value(value, indent)}</a>\n' for name, value in given)


def _value(value: Field, indent: str) -> str:
    if isinstance(value, str):
        return f"<s>{escape(_one_line(value), quote=False)}</s>"
    if isinstance(value, bool):
        return '<b v="t"/>' if value else '<b v="f"/>'
    if isinstance(value, dict):
        return f"<c>\n{_attributes(value, indent + '    ')}{indent}</c>"
    return f"<i>{value}</i>" if isinstance(value, int) else f"<r>{value}</r>"
