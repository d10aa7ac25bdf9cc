"""What has become of a job in a pool, from its events or, where those are missing, from its ad."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any

from msgspec.structs import replace

from gridherd.dialects.htcondor.event_log.reading import Code, LoggedEvent
from gridherd.model.attempts import Cause, Outcome, Usage
from gridherd.model.condor.job_attributes import KIB
from gridherd.model.condor.procs import HoldCode, Status

ATTRIBUTES = (
    "ClusterId ProcId JobStatus NumJobStarts JobCurrentStartExecutingDate JobCurrentStartDate "
    "EnteredCurrentStatus RemoteHost LastRemoteHost AllRemoteHosts RequestCpus HoldReason HoldReasonCode "
    "HoldReasonSubCode RemoveReason ExitBySignal ExitCode ExitSignal RemoteUserCpu RemoteSysCpu "
    "ResidentSetSize"
).split()
# The route removes a job with one of these reasons, which then stands in the pool's own records.
REASONS = {
    Cause.ENGINE_EVICTED: "gridherd: evicted",
    Cause.RESCHEDULED: "gridherd: released after it had begun",
    Cause.MEMORY_LIMIT: "gridherd: held for its memory",
    Cause.TIME_LIMIT: "gridherd: held for its time",
}

_SHADOW_EXCEPTION, _RECONNECT_FAILED = 7, 24
_SYSTEM_POLICY, _OUT_OF_DISK = 26, 104
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?Z?", re.ASCII)
_HOST = re.compile(r"^\tSlotName: (?:\S*@)?(\S+)|[?&]alias=([^&>\s]+)|host: <([^:>?\s]+)", re.MULTILINE)
_CPUS = re.compile(r"^\tCpus = (\d{1,9})$", re.MULTILINE)
_CODES = re.compile(r"^\tCode (\d{1,9}) Subcode (-?\d{1,10})$", re.MULTILINE)
_CPU_TIMES = re.compile(r"Usr (\d+) (\d+):(\d+):(\d+), Sys (\d+) (\d+):(\d+):(\d+)  -  Run Remote Usage")
_RESIDENT = re.compile(r"^\t(\d{1,18})  -  ResidentSetSize of job", re.MULTILINE)


class Phase(Enum):
    IDLE = auto()
    RUNNING = auto()
    HELD = auto()
    # It began, and has left its host. A hold or a removal may be about to follow.
    INTERRUPTED = auto()
    OVER = auto()


@dataclass(slots=True)
class Life:
    phase: Phase = Phase.IDLE
    started_at: float | None = None
    ended_at: float | None = None
    # For each node, its host and cpus.
    nodes: dict[int, tuple[str, int]] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    hold_reason: str = ""
    hold_codes: tuple[int, int] = (0, 0)
    # Once it is over, or is to be removed with this outcome.
    outcome: Outcome | None = None

    @property
    def hosts(self) -> tuple[tuple[str, int], ...]:
        slots: dict[str, int] = {}
        for _, (host, cpus) in sorted(self.nodes.items()):
            slots[host] = slots.get(host, 0) + cpus
        return tuple(slots.items())

    def note(self, event: LoggedEvent, now: float) -> None:
        if self.phase is Phase.OVER:
            return
        at, why = _time_of(event, now), event.text.split("\n")[1].strip()
        self._note_usage(event)
        if event.code in (Code.EXECUTE, Code.NODE_EXECUTE):
            self._note_start(event, at)
        elif event.code == Code.TERMINATED and (status := event.status) is not None:
            self._end(_finished(status), at)
        elif event.code == Code.ABORTED:
            self._end(self._removed("" if why == "..." else why), at)
        elif event.code == Code.HELD:
            codes = _CODES.findall(event.text)
            self._hold(why, *(map(int, codes[-1]) if codes else (0, 0)))
        elif event.code == Code.RELEASED and self.started_at is None:
            self.phase = Phase.IDLE
        elif event.code == Code.RELEASED:
            self.phase, self.outcome = Phase.INTERRUPTED, self.outcome or Outcome(Cause.RESCHEDULED)
        elif (
            event.code in (Code.EVICTED, _SHADOW_EXCEPTION, _RECONNECT_FAILED) and self.phase is Phase.RUNNING
        ):
            self.phase, self.ended_at = Phase.INTERRUPTED, at

    @classmethod
    def of_ad(cls, ad: Mapping[str, Any], now: float) -> "Life":
        """From `ATTRIBUTES`, as `condor_q -json` or `condor_history -json` prints them."""

        def number(name: str) -> int:
            return int(found) if isinstance(found := ad.get(name), int | float) else 0

        life, status = cls(), number("JobStatus")
        since = number("EnteredCurrentStatus") or now
        life.usage = Usage(
            0, number("RemoteUserCpu"), number("RemoteSysCpu"), number("ResidentSetSize") * KIB
        )
        if number("NumJobStarts") or status == Status.COMPLETED:
            life.phase = Phase.INTERRUPTED if status == Status.IDLE else Phase.RUNNING
            life.started_at = number("JobCurrentStartExecutingDate") or number("JobCurrentStartDate") or since
            slots = str(ad.get("AllRemoteHosts") or ad.get("RemoteHost") or ad.get("LastRemoteHost") or "")
            hosts = (slot.rpartition("@")[2] for slot in slots.split(",") if slot)
            life.nodes = {node: (host, number("RequestCpus") or 1) for node, host in enumerate(hosts)}
        if status == Status.COMPLETED:
            life._end(
                _finished(-number("ExitSignal") if ad.get("ExitBySignal") else number("ExitCode")), since
            )
        elif status == Status.REMOVED:
            life._end(life._removed(str(ad.get("RemoveReason", ""))), since)
        elif status == Status.HELD:
            life._hold(str(ad.get("HoldReason", "")), number("HoldReasonCode"), number("HoldReasonSubCode"))
        return life

    def _note_start(self, event: LoggedEvent, at: float) -> None:
        # A parallel job's own event follows those of its nodes, and names no host.
        if found := _HOST.findall(event.text):
            cpus = _CPUS.search(event.text)
            self.nodes[event.id[2]] = "".join(found[-1]), int(cpus[1]) if cpus else 1
        if event.code == Code.EXECUTE:
            self.phase, self.started_at, self.ended_at = Phase.RUNNING, self.started_at or at, None
            self.outcome = None

    def _note_usage(self, event: LoggedEvent) -> None:
        if event.code == Code.IMAGE_SIZE and (resident := _RESIDENT.search(event.text)):
            self.usage = replace(self.usage, peak_memory=max(self.usage.peak_memory, int(resident[1]) * KIB))
        elif event.code in (Code.EVICTED, Code.TERMINATED) and (times := _CPU_TIMES.search(event.text)):
            parts = list(map(int, times.groups()))
            self.usage = replace(self.usage, user_s=_seconds(*parts[:4]), system_s=_seconds(*parts[4:]))

    def _hold(self, reason: str, code: int, subcode: int) -> None:
        self.phase, self.hold_reason, self.hold_codes = Phase.HELD, reason, (code, subcode)
        by_policy = code in (HoldCode.STARTD_HELD_JOB, _SYSTEM_POLICY) and "memory" in reason.lower()
        if code in (HoldCode.JOB_DURATION_EXCEEDED, HoldCode.JOB_EXECUTE_EXCEEDED):
            self.outcome = Outcome(Cause.TIME_LIMIT, signal=9, detail=reason)
        elif (code == HoldCode.JOB_OUT_OF_RESOURCES and subcode != _OUT_OF_DISK) or (
            by_policy and self.started_at
        ):
            self.outcome = Outcome(Cause.MEMORY_LIMIT, signal=9, detail=reason)

    def _removed(self, reason: str) -> Outcome:
        for cause, text in REASONS.items():
            if reason.startswith(text):
                return self.outcome or Outcome(cause)
        return Outcome(Cause.ENGINE_CANCELLED, detail=reason)

    def _end(self, outcome: Outcome, at: float) -> None:
        self.phase, self.outcome, self.ended_at = Phase.OVER, outcome, self.ended_at or at
        if self.started_at:
            self.usage = replace(self.usage, wall_s=max(self.ended_at - self.started_at, 0))


def _finished(status: int) -> Outcome:
    return (
        Outcome(Cause.FINISHED, signal=-status) if status < 0 else Outcome(Cause.FINISHED, exit_code=status)
    )


def _seconds(days: int, hours: int, minutes: int, seconds: int) -> int:
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _time_of(event: LoggedEvent, now: float) -> float:
    """The old form of a date has no year, and is not read."""
    try:
        found = _TIME.search(event.text.partition("\n")[0])
        return min(datetime.fromisoformat(found[0]).timestamp(), now) if found else now
    except ValueError:
        return now
