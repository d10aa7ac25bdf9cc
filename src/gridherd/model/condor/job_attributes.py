"""The attributes of a job ad that come from gridherd's own records. None stands for an absent one."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from gridherd.classad import Expr, Value, parse
from gridherd.model.attempts import Attempt
from gridherd.model.condor.procs import HoldCode, HoldReason, Status, Universe
from gridherd.model.condor.rounding import rounded_up
from gridherd.model.quantities import parse_size
from gridherd.model.reasons import say_outcome
from gridherd.model.resources import GPU, MEMORY_SPELLINGS, SLOTS

if TYPE_CHECKING:
    from gridherd.model.condor.job_ad import Getter, JobAd

KIB, MIB = 2**10, 2**20
# In MiB.
DEFAULT_MEMORY = 128
_HELD_BY_QHOLD = HoldReason("via qhold or qsub -h", HoldCode.USER_REQUEST)


def slot_name(attempt: Attempt) -> str:
    return f"slot1_{attempt.slot}@{attempt.machine_name}"


def engine_hold(attempt: Attempt | None) -> HoldReason | None:
    if not (attempt and (standing := attempt.standing) and standing.held):
        return None
    code = HoldCode(standing.hold_code) if standing.hold_code in list(HoldCode) else HoldCode.UNSPECIFIED
    return HoldReason(standing.reason, code, standing.hold_subcode)


def hold_of(ad: "JobAd") -> HoldReason | None:
    if ad.status is not Status.HELD:
        return None
    if ad.task in ad.job.progress.in_error:
        known = [error.outcome for error in ad.job.progress.errors if error.task == ad.task]
        return HoldReason(say_outcome(known[-1]) if known else "in the error state", HoldCode.UNSPECIFIED)
    return ad.proc.hold or engine_hold(ad.attempt) or _HELD_BY_QHOLD


def _whole(instant: float | None) -> int | None:
    return None if instant is None else int(instant)


def _since(ad: "JobAd") -> int:
    return int(max(ad.proc.since or ad.job.submission.submitted_at, _started(ad) if ad.run else 0))


def _started(ad: "JobAd") -> float:
    return ad.run.started_at if ad.run else ad.proc.runs.last_start or 0


def _last_status(ad: "JobAd") -> int | None:
    if ad.run:
        return int(Status.IDLE if ad.status is Status.RUNNING else Status.RUNNING)
    return ad.proc.last_status and int(ad.proc.last_status)


def _starts(ad: "JobAd") -> int:
    earlier = max(ad.proc.runs.starts, 0 if ad.job.spec.ads else ad.job.progress.runs[ad.task])
    return earlier + bool(ad.attempt and ad.attempt.process)


def _matches(ad: "JobAd") -> int | None:
    return ad.proc.runs.matches + bool(ad.run) or None


def _checkpoints(ad: "JobAd") -> int:
    return ad.proc.runs.checkpoints + (ad.run.checkpoints.succeeded if ad.run else 0)


def _executing_since(ad: "JobAd") -> int | None:
    if ad.run is None:
        return _whole(ad.proc.runs.last_start) if ad.proc.runs.starts else None
    return _whole(ad.run.executing_since)


def _memory(ad: "JobAd", unit: int) -> int | None:
    return math.ceil(max(ad.proc.runs.peak_memory, ad.run.peak_memory if ad.run else 0) / unit) or None


def _of_hold(field: str, find: Callable[["JobAd"], HoldReason | None]) -> "Getter":
    def getter(ad: "JobAd") -> Value | None:
        found: str | int | None = getattr(find(ad), field, None)
        return int(found) if isinstance(found, int) else found

    return getter


def _hold_code(ad: "JobAd") -> int | None:
    """A pool has codes that gridherd never gives."""
    if (why := hold_of(ad)) and ad.attempt and ad.attempt.standing and why == engine_hold(ad.attempt):
        return ad.attempt.standing.hold_code
    return int(why.code) if why else None


def _holds_by_reason(ad: "JobAd") -> Expr | None:
    counts = (f"{code.name.title().replace('_', '')} = {count}" for code, count in ad.proc.holds.items())
    return parse(f"[{'; '.join(counts)}]") if ad.proc.holds else None


def _global_id(ad: "JobAd") -> str:
    job = ad.job
    return f"{job.spec.origin.host}#{job.id}.{ad.proc_id}#{int(job.submission.submitted_at)}"


def _rounded(getter: Callable[["JobAd"], int | None]) -> "Getter":
    return lambda ad: (size := getter(ad)) and rounded_up(size)


def _resident(ad: "JobAd") -> int | None:
    return _memory(ad, KIB)


def _disk(ad: "JobAd") -> int | None:
    return math.ceil(ad.proc.runs.disk / KIB) or None


# Neither a submitter nor `condor_qedit` can set these.
KEPT_BY_SERVER: dict[str, "Getter"] = {
    "MyType": lambda ad: "Job",
    "TargetType": lambda ad: "Machine",
    "ClusterId": lambda ad: ad.job.submission.id,
    "ProcId": lambda ad: ad.proc_id,
    "GlobalJobId": _global_id,
    "TotalSubmitProcs": lambda ad: ad.job.spec.ads.count if ad.job.spec.ads else len(ad.job.tasks),
    "Owner": lambda ad: ad.job.submission.owner.user,
    "User": lambda ad: f"{ad.job.owner.user}@{ad.job.spec.origin.host}",
    "QDate": lambda ad: int(ad.job.submission.submitted_at),
    "JobStatus": lambda ad: int(ad.status),
    "LastJobStatus": _last_status,
    "EnteredCurrentStatus": _since,
    "CompletionDate": lambda ad: _whole(ad.proc.since) if ad.proc.ended is Status.COMPLETED else None,
    "HoldReason": _of_hold("text", hold_of),
    "HoldReasonCode": _hold_code,
    "HoldReasonSubCode": _of_hold("subcode", hold_of),
    "LastHoldReason": _of_hold("text", lambda ad: ad.proc.last_hold),
    "LastHoldReasonCode": _of_hold("code", lambda ad: ad.proc.last_hold),
    "LastHoldReasonSubCode": _of_hold("subcode", lambda ad: ad.proc.last_hold),
    "NumHolds": lambda ad: sum(ad.proc.holds.values()) or None,
    "NumHoldsByReason": _holds_by_reason,
    "ReleaseReason": lambda ad: ad.proc.release_reason,
    "RemoveReason": lambda ad: ad.proc.remove_reason,
    "NumJobStarts": _starts,
    "NumJobMatches": _matches,
    "NumShadowStarts": _matches,
    "JobRunCount": _matches,
    "NumJobCompletions": lambda ad: ad.proc.runs.completions,
    "NumCkpts": _checkpoints,
    "CheckpointNumber": lambda ad: count - 1 if (count := _checkpoints(ad)) else None,
    "JobStartDate": lambda ad: int(ad.proc.runs.first_start or _started(ad)) or None,
    "JobCurrentStartDate": lambda ad: int(_started(ad)) or None,
    "LastMatchTime": lambda ad: int(_started(ad)) or None,
    "JobCurrentStartExecutingDate": _executing_since,
    "ShadowBday": lambda ad: int(ad.run.started_at) if ad.run else None,
    "CurrentHosts": lambda ad: 1 + ad.run.parts_started if ad.run else 0,
    "RemoteHost": lambda ad: slot_name(ad.run) if ad.run else None,
    "LastRemoteHost": lambda ad: ad.proc.runs.last_host,
    "RemoteWallClockTime": lambda ad: float(int(ad.proc.runs.wall_s)),
    "LastRemoteWallClockTime": lambda ad: (
        float(int(ad.proc.runs.last_wall_s)) if ad.proc.runs.matches else None
    ),
    "TotalSuspensions": lambda ad: ad.proc.suspensions,
    "CumulativeSuspensionTime": lambda ad: int(ad.proc.suspended_s),
    "LastSuspensionTime": lambda ad: _since(ad) if ad.status is Status.SUSPENDED else 0,
    "RemoteUserCpu": lambda ad: float(int(ad.proc.runs.last_user_s)),
    "RemoteSysCpu": lambda ad: float(int(ad.proc.runs.last_system_s)),
    "CumulativeRemoteUserCpu": lambda ad: float(int(ad.proc.runs.user_s)),
    "CumulativeRemoteSysCpu": lambda ad: float(int(ad.proc.runs.system_s)),
    "BytesRecvd": lambda ad: float(ad.proc.runs.received) if ad.proc.runs.matches else None,
    "BytesSent": lambda ad: float(ad.proc.runs.sent) if ad.proc.runs.matches else None,
    "ExitCode": lambda ad: ad.proc.runs.exit_code,
    "ExitSignal": lambda ad: ad.proc.runs.signal,
    "ExitBySignal": lambda ad: ad.proc.runs.signal is not None,
    "ExitStatus": lambda ad: 0,
}
# Once there is a measurement, it takes the place of the submitter's estimate.
MEASURED: dict[str, "Getter"] = {
    "MemoryUsage": lambda ad: _memory(ad, MIB),
    "ResidentSetSize": _rounded(_resident),
    "ResidentSetSize_RAW": _resident,
    "ImageSize": _rounded(_resident),
    "ImageSize_RAW": _resident,
    "DiskUsage": _rounded(_disk),
    "DiskUsage_RAW": _disk,
}
DEFAULTS: dict[str, Value] = {
    "JobUniverse": int(Universe.VANILLA),
    "JobPrio": 0,
    "RequestCpus": 1,
    "RequestMemory": DEFAULT_MEMORY,
    "Requirements": True,
    "Rank": 0.0,
    "MinHosts": 1,
    "MaxHosts": 1,
    "NumRestarts": 0,
    "NumSystemHolds": 0,
    "LeaveJobInQueue": False,
}
# They can be looked up, but are no part of a whole ad.
UNLISTED: dict[str, Expr | Value] = {"ServerTime": parse("time()")}


def _cpus(ad: "JobAd") -> int:
    if ad.attempt:
        return ad.attempt.grant.slots
    request = ad.job.spec.request
    return request.slots[0][0] if request.pe else int(float(dict(request.resources).get(SLOTS, 1)))


def _asked_memory(ad: "JobAd") -> int:
    asked = (parse_size(text) for name, text in ad.job.spec.request.resources if name in MEMORY_SPELLINGS)
    return math.ceil(max(filter(math.isfinite, asked), default=0) * _cpus(ad) / MIB)


def _asked_gpus(ad: "JobAd") -> int | None:
    asked = dict(ad.job.spec.request.resources).get(GPU, "")
    return int(asked) if asked.isdigit() else None


def _stream(ad: "JobAd", name: str) -> str | None:
    if ad.attempt and ad.attempt.process:
        return str(getattr(ad.attempt.process, name))
    paths: dict[str, str] = getattr(ad.job.spec, name)
    return paths.get("")


# In place of what a submit file would have said, for a job that came through `qsub`.
FROM_SPEC: dict[str, "Getter"] = {
    "Cmd": lambda ad: ad.job.spec.command,
    "Args": lambda ad: " ".join(ad.job.spec.arguments),
    "Iwd": lambda ad: ad.job.spec.directory or ad.job.spec.origin.variables.get("HOME"),
    "In": lambda ad: ad.job.spec.stdin.get("", "/dev/null"),
    "Out": lambda ad: _stream(ad, "stdout"),
    "Err": lambda ad: _stream(ad, "stderr"),
    "JobBatchName": lambda ad: ad.job.spec.name,
    "JobPrio": lambda ad: ad.job.spec.priority,
    "AcctGroup": lambda ad: ad.job.spec.terms.group or ad.job.spec.project,
    "AccountingGroup": lambda ad: ad.job.spec.account if ad.job.spec.terms.group else None,
    "maxRunTime": lambda ad: ad.job.spec.terms.max_run_time,
    "maxQTime": lambda ad: ad.job.spec.terms.max_queue_time,
    "RequestCpus": _cpus,
    "RequestMemory": _asked_memory,
    "RequestGPUs": _asked_gpus,
    "ImageSize": lambda ad: 0,
    "SgeTaskId": lambda ad: ad.task if ad.job.spec.array else None,
}

# What another user may look up, in lower case.
PUBLIC = frozenset(
    name.lower()
    for name in (
        *KEPT_BY_SERVER,
        *MEASURED,
        *UNLISTED,
        *"JobUniverse JobPrio JobBatchName AcctGroup AccountingGroup MinHosts MaxHosts SgeTaskId".split(),
        *"RequestCpus RequestMemory RequestDisk RequestGPUs NumRestarts NumSystemHolds".split(),
        *"DAGManJobId DAGNodeName DAG_NodesDone DAG_NodesTotal".split(),
    )
)
