"""Completing a cluster's ads at admission, in the same way for every client.

Completing them again changes nothing, so a client may send back ads that it has read.
"""

import math
from collections import deque
from functools import partial
from typing import Any, NamedTuple

from gridherd.classad import BadExpression, parse, quote
from gridherd.core.condor.implied import Platform, imply_requirements
from gridherd.core.condor.nt_domain import nt_domain
from gridherd.model.condor.ads import ProcAds, readable, string_in
from gridherd.model.condor.columns import Columns
from gridherd.model.condor.job_attributes import DEFAULT_MEMORY
from gridherd.model.condor.procs import NODE, HoldCode
from gridherd.model.condor.rounding import rounded_up
from gridherd.model.refusals import Refusal, Refused

STDOUT, STDERR = "_condor_stdout", "_condor_stderr"
_MOST_RENAMED_NODES = 10_000
_SPOOLING = str(HoldCode.SPOOLING_INPUT.value)

# None of these is ever a string, so a string is the text of an expression.
_EXPRESSIONS = """
    Requirements Rank PeriodicHold PeriodicRelease PeriodicRemove PeriodicVacate PeriodicHoldSubCode
    OnExitHold OnExitRemove OnExitHoldSubCode LeaveJobInQueue AllowedJobDuration AllowedExecuteDuration
    RequestCpus RequestMemory RequestDisk RequestGPUs RetryRequestMemory MinHosts MaxHosts
    JobUniverse JobStatus HoldReasonCode JobPrio JobNotification JobMaxRetries JobSuccessExitCode
    SuccessCheckpointExitCode JobMaxVacateTime KillSigTimeout JobMaterializeLimit DeferralTime DeferralWindow
    DiskUsage ImageSize ExecutableSize TransferInputSizeMB TransferExecutable TransferIn TransferOut
    TransferErr StreamIn StreamOut StreamErr PreserveRelativePaths UserLogUseXML
""".lower().split()
_CHOICES = {
    "ShouldTransferFiles": ("IF_NEEDED", "YES", "NO"),
    "WhenToTransferOutput": ("ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS"),
}
_DEFAULTS = {
    "JobUniverse": "5",
    "JobPrio": "0",
    "JobNotification": "0",
    "Rank": "0.0",
    "MinHosts": "1",
    "MaxHosts": "1",
    "LeaveJobInQueue": "false",
    "ShouldTransferFiles": '"IF_NEEDED"',
    "ExecutableSize": "0",
    **dict.fromkeys(("In", "Out", "Err"), '"/dev/null"'),
}
# For each request: what it is when absent, and when it is `undefined`.
_REQUESTS: dict[str, tuple[str | None, str]] = {
    "RequestCpus": ("1", "1"),
    # Only the ad's view supplies the default, so that the scheduler can tell that nobody chose it.
    "RequestMemory": (None, "ifthenelse(MemoryUsage isnt undefined,MemoryUsage,(ImageSize + 1023) / 1024)"),
    "RequestDisk": ("MAX({ 1024,(TransferInputSizeMB + 1) * 1.25 }) * 1024", "DiskUsage"),
}


class _Precedent(NamedTuple):
    """How a cluster was completed. So is any with the same names, and the same texts in what was read."""

    platform: Platform
    names: tuple[str, ...]
    read: dict[str, str]
    changed: dict[str, str]
    removed: set[str]

    def follow(self, ads: ProcAds) -> ProcAds:
        common = ads.common | self.changed
        for name in self.removed:
            del common[name]
        return ProcAds(ads.count, common)


# Workflow tools submit thousands of clusters that differ only in arguments and paths.
_precedents: deque[_Precedent] = deque(maxlen=8)


def complete(ads: ProcAds, platform: Platform) -> ProcAds:
    """Raises `Refused`."""
    _check_command(ads)
    if ads.varying or len(ads.by_name) < len(ads.common):
        return _completed(_columns_of(ads), platform)
    given, names = ads.common, tuple(ads.common)
    # A copy, as other threads complete clusters too.
    for known in _precedents.copy():
        if known.names == names and known.platform == platform and known.read.items() <= given.items():
            return known.follow(ads)
    done = _completed(columns := _columns_of(ads), platform)
    read = {name: text for name, text in given.items() if name.lower() in columns.read}
    changed = {name: text for name, text in done.common.items() if name in read or name not in given}
    _precedents.appendleft(_Precedent(platform, names, read, changed, given.keys() - done.common.keys()))
    return done


def _completed(columns: Columns, platform: Platform) -> ProcAds:
    _fill_in(columns, platform)
    for name in "DiskUsage", "ImageSize", "ExecutableSize":
        columns.derive(f"{name}_RAW", [f"{name}_RAW", name], lambda raw, given: raw or given)
        columns.derive(name, [f"{name}_RAW"], _rounded)
    return columns.ads()


def preview(ads: ProcAds, platform: Platform) -> ProcAds:
    """The same but for the rounding, as `condor_submit -dry-run` shows it."""
    _check_command(ads)
    _fill_in(columns := _columns_of(ads), platform)
    columns.fill("RequestMemory", str(DEFAULT_MEMORY))
    (done := columns.ads()).check_readable()
    return done


def typed(name: str, text: str) -> str:
    """One attribute, as the table types it. Raises `Refused`."""
    return (_as_expression(name, text) or "undefined") if name.lower() in _EXPRESSIONS else text


def _columns_of(ads: ProcAds) -> Columns:
    ads.check_readable()
    return Columns(ads)


def _check_command(ads: ProcAds) -> None:
    held = ads.by_name.get("cmd")
    if not {None, '""', "undefined"}.isdisjoint(held if isinstance(held, tuple) else [held]):
        raise Refused(Refusal.AD, "a job needs a Cmd")


def _fill_in(columns: Columns, platform: Platform) -> None:
    for name in columns.names:
        if name.lower() in _EXPRESSIONS:
            columns.derive(name, [name], partial(_as_expression, name))
    for name in _CHOICES:
        columns.derive(name, [name], partial(_as_choice, name))
    for name, default in _DEFAULTS.items():
        columns.fill(name, default)
    for name, defaults in _REQUESTS.items():
        columns.derive(name, [name], partial(_request, *defaults))
    for name in "ImageSize", "DiskUsage":
        columns.derive(name, [name, "ExecutableSize"], lambda given, executable: given or executable)
    columns.derive("TransferInputSizeMB", ["TransferInputSizeMB", "DiskUsage"], _input_size)
    for name, default, needless_if in (
        ("WhenToTransferOutput", '"ON_EXIT"', '"NO"'),
        ("FileSystemDomain", quote(platform.file_system), '"YES"'),
    ):
        columns.derive(name, [name, "ShouldTransferFiles"], partial(_by_transfer, default, needless_if))
    if _SPOOLING in columns.texts("HoldReasonCode"):
        _rename_streams(columns)
    columns.derive("NTDomain", ["NTDomain", "Requirements"], partial(nt_domain, platform.nt_domain))
    imply_requirements(columns, platform)


def _as_expression(name: str, text: str | None) -> str | None:
    # A string may hold a string.
    while text and text[0] == '"' and isinstance(source := parse(text).constant, str):
        try:
            text = readable(name, parse(source, old=True).text) if source.strip() else None
        except BadExpression as error:
            raise Refused(Refusal.AD, f"{name} is not an expression: {error}") from None
    return text


def _as_choice(name: str, text: str | None) -> str | None:
    if text and text.upper()[1:-1] not in _CHOICES[name]:
        raise Refused(Refusal.AD, f"{name} must be one of {', '.join(map(quote, _CHOICES[name]))}")
    return text and text.upper()


def _request(if_absent: str | None, if_undefined: str, text: str | None) -> str | None:
    return if_undefined if text == "undefined" else text or if_absent


def _input_size(given: str | None, disk: str) -> str:
    return given or (str(math.ceil(int(disk) / 1024)) if disk.isdigit() else "(DiskUsage + 1023) / 1024")


def _by_transfer(default: str, needless_if: str, given: str | None, should: str) -> str | None:
    return given or (None if should == needless_if else default)


def _rounded(text: str) -> str:
    return str(rounded_up(int(text))) if text.isdigit() else text


def _rename_streams(columns: Columns) -> None:
    """A spooled job's directory is flat. Its streams get fixed names there, and their own on the way back."""
    streams = ["HoldReasonCode", "Out", "TransferOut", "Err", "TransferErr"]
    columns.derive("TransferOutputRemaps", ["TransferOutputRemaps", "MaxHosts", *streams], _remaps)
    # `Err` first, while it can still be seen to be the same file as `Out`.
    columns.derive("Err", streams, lambda *texts: _Streams(*texts).safe_err)
    columns.derive("Out", streams, lambda *texts: _Streams(*texts).safe_out)


class _Streams(NamedTuple):
    hold_code: str | None
    out: str
    sends_out: str | None
    err: str
    sends_err: str | None

    @property
    def safe_out(self) -> str:
        return self._safe(STDOUT, self.out, self.sends_out)

    @property
    def safe_err(self) -> str:
        return self.safe_out if self.err == self.out else self._safe(STDERR, self.err, self.sends_err)

    def _safe(self, name: str, text: str, is_sent: str | None) -> str:
        is_elsewhere = "/" in (path := string_in(text)) and path != "/dev/null"
        name += f".{NODE}" * (NODE in path)
        return quote(name) if self.hold_code == _SPOOLING and is_elsewhere and is_sent != "false" else text


def _remaps(given: str | None, hosts: str, *texts: Any) -> str | None:
    streams = _Streams(*texts)
    renamed = {streams.safe_out: streams.out, streams.safe_err: streams.err}
    remaps = [remap_text(string_in(safe), string_in(own)) for safe, own in renamed.items() if safe != own]
    if any(NODE in remap for remap in remaps):
        if not hosts.isdecimal() or int(hosts) > _MOST_RENAMED_NODES:
            raise Refused(
                Refusal.AD, f"a spooled job's streams can be named for at most {_MOST_RENAMED_NODES} nodes"
            )
        remaps = list(
            dict.fromkeys(remap.replace(NODE, str(n)) for remap in remaps for n in range(int(hosts)))
        )
    return quote(";".join(filter(None, [*remaps, string_in(given)]))) if remaps else given


def remap_text(name: str, path: str) -> str:
    return f"{_escaped(name)}={_escaped(path)}"


def _escaped(path: str) -> str:
    return path.replace("\\", "\\\\").replace(";", "\\;").replace("=", "\\=")
