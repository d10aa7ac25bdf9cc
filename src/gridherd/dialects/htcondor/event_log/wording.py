"""What a log says of each thing that happens to a proc."""

import math
import time
from collections.abc import Iterator

from gridherd.classad import quote
from gridherd.dialects.htcondor.event_log.forms import Field, Told
from gridherd.dialects.htcondor.event_log.reading import Code
from gridherd.model.attempts import Attempt, Cause, Outcome, Result, Transfer
from gridherd.model.condor.events import Happening, JobEvent
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.job_attributes import KIB, MIB, slot_name
from gridherd.model.condor.procs import HoldCode

# What a submit event repeats of the job's ad.
NOTES = ("dagnodename", "submiteventnotes", "submiteventusernotes")
_INPUT, _OUTPUT = 2, 5
_NEVER_STARTED = (Cause.BAD_COMMAND, Cause.BAD_DIRECTORY, Cause.BAD_FILE, Cause.BAD_TRANSFER)
_UNUSED = "Usr 0 00:00:00, Sys 0 00:00:00"


def tell(event: JobEvent, task: int) -> Iterator[Told]:
    """The words fit each of the event's tasks that has the same `NOTES`."""
    ad, at, reason = JobAd(event.job, task, event.proc), event.at, event.reason
    match event.happening:
        case Happening.SUBMITTED:
            yield _submitted(ad, at)
        case Happening.HELD:
            hold = event.proc.hold
            code, subcode = (int(hold.code), hold.subcode or 0) if hold else (0, 0)
            lines = [
                "Job was held.",
                f"\t{reason or 'Reason unspecified'}",
                f"\tCode {code} Subcode {subcode}",
            ]
            fields: dict[str, Field] = {"HoldReasonCode": code, "HoldReasonSubCode": subcode}
            yield Told(Code.HELD, at, lines, {"HoldReason": reason, **fields})
        case Happening.RELEASED:
            yield Told(Code.RELEASED, at, ["Job was released.", *_reason(reason)], {"Reason": reason or None})
        case Happening.ABORTED:
            yield Told(Code.ABORTED, at, ["Job was aborted.", *_reason(reason)], {"Reason": reason or None})
        case Happening.SUSPENDED:
            lines = ["Job was suspended.", "\tNumber of processes actually suspended: 1"]
            yield Told(Code.SUSPENDED, at, lines, {"NumberOfPIDs": 1})
        case Happening.RESUMED:
            yield Told(Code.UNSUSPENDED, at, ["Job was unsuspended."])
        case _:
            assert event.attempt
            yield from _of_attempt(event, ad, event.attempt)


def _of_attempt(event: JobEvent, ad: JobAd, attempt: Attempt) -> Iterator[Told]:
    at, result = event.at, event.result
    if result is None:
        if event.happening is Happening.EXECUTING:
            yield from _executing(ad, attempt, at)
        elif event.happening is Happening.GREW:
            yield _grew(attempt.peak_memory, at)
        else:
            yield from _transferred(Transfer(at, at, 0), _OUTPUT, attempt)
        return
    if attempt.id.part:
        yield _node_ended(attempt, result, at)
        return
    if attempt.grant.slots and result.usage.peak_memory > attempt.peak_memory:
        yield _grew(result.usage.peak_memory, min(at, result.outputs.started_at if result.outputs else at))
    if result.outputs:
        yield from _transferred(result.outputs, _OUTPUT, attempt)
    if _has_nodes(attempt) and result.outcome.cause is Cause.FINISHED:
        yield _node_ended(attempt, result, at)
    if event.happening is Happening.TERMINATED:
        yield _terminated(ad, attempt, result, at)
        return
    if result.outcome.cause in _NEVER_STARTED and not result.outcome.ran:
        yield _failed(attempt, result.outcome, at)
    yield _evicted(event, ad, attempt, result)


def _address(host: str) -> str:
    return f"<{host}:0?alias={host}>"


def _reason(text: str) -> list[str]:
    return [f"\t{text}"] if text else []


def _has_nodes(attempt: Attempt) -> bool:
    return bool(attempt.id.part or (attempt.grant.parallel and attempt.grant.parallel.node_slots))


def _submitted(ad: JobAd, at: float) -> Told:
    node, notes, user_notes = (ad.string(name, at) for name in NOTES)
    notes, host = notes or (node and f"DAG Node: {node}"), _address(ad.job.spec.origin.host)
    # The notes are told apart by their lines.
    lines = [f"    {note or ''}" for note in (notes, user_notes)[: 2 if user_notes else bool(notes)]]
    fields: dict[str, Field] = {"SubmitHost": host, "LogNotes": notes, "UserNotes": user_notes}
    return Told(Code.SUBMIT, at, [f"Job submitted from host: {host}", *lines], fields)


def _transferred(transfer: Transfer, kind: int, attempt: Attempt) -> Iterator[Told]:
    files, host = ("input files", _address(attempt.host)) if kind == _INPUT else ("output files", None)
    lines = [f"Started transferring {files}", *([f"\tTransferring to host: {host}"] if host else [])]
    yield Told(Code.FILE_TRANSFER, transfer.started_at, lines, {"Type": kind, "Host": host})
    yield Told(Code.FILE_TRANSFER, transfer.ended_at, [f"Finished transferring {files}"], {"Type": kind + 1})


def _allocated(ad: JobAd, attempt: Attempt, at: float) -> dict[str, int]:
    grant = attempt.grant
    cpus = (grant.parallel and grant.parallel.node_slots) or grant.shares[0].slots
    memory = (grant.limits.memory or 0) // MIB or ad.number("RequestMemory", at)
    return {
        "Cpus": cpus,
        "Disk": math.ceil(ad.number("RequestDisk", at) or 0),
        "Memory": math.ceil(memory or 0),
    }


def _executing(ad: JobAd, attempt: Attempt, at: float) -> Iterator[Told]:
    host, process, node = _address(attempt.machine_name), attempt.process, attempt.id.part
    if process and process.inputs and not node:
        yield from _transferred(process.inputs, _INPUT, attempt)
    lines, fields = [], dict[str, Field](ExecuteHost=host)
    if attempt.grant.slots:
        scratch, allocated = process.scratch if process else None, _allocated(ad, attempt, at)
        lines = [f"\tSlotName: {slot_name(attempt)}"]
        lines += [f"\tCondorScratchDir = {quote(scratch)}"] if scratch else []
        lines += [f"\t{name} = {amount}" for name, amount in allocated.items()]
        fields |= {"SlotName": slot_name(attempt), "ExecuteProps": {"CondorScratchDir": scratch, **allocated}}
    if not _has_nodes(attempt):
        yield Told(Code.EXECUTE, at, [f"Job executing on host: {host}", *lines], fields)
        return
    lines = [f"Node {node} executing on host: {host}", *lines]
    yield Told(Code.NODE_EXECUTE, at, lines, fields | {"Node": node}, node)
    if not node:
        yield Told(Code.EXECUTE, at, ["Job executing on host: MPI_job"], {"ExecuteHost": "MPI_job"})


def _grew(memory: int, at: float) -> Told:
    kilobytes, megabytes = math.ceil(memory / KIB), math.ceil(memory / MIB)
    lines = [
        f"Image size of job updated: {kilobytes}",
        f"\t{megabytes}  -  MemoryUsage of job (MB)",
        f"\t{kilobytes}  -  ResidentSetSize of job (KB)",
    ]
    fields: dict[str, Field] = {"Size": kilobytes, "MemoryUsage": megabytes, "ResidentSetSize": kilobytes}
    return Told(Code.IMAGE_SIZE, at, lines, fields)


def _failed(attempt: Attempt, outcome: Outcome, at: float) -> Told:
    code, slot = int(outcome.hold_code or HoldCode.UNSPECIFIED), slot_name(attempt)
    lines = [f"Error from starter on {slot}:", *_reason(outcome.detail)]
    fields: dict[str, Field] = {"Daemon": "starter", "ExecuteHost": slot, "ErrorMsg": outcome.detail}
    if code:
        lines.append(f"\tCode {code} Subcode {outcome.hold_subcode}")
        fields |= {"HoldReasonCode": code, "HoldReasonSubCode": outcome.hold_subcode}
    return Told(Code.REMOTE_ERROR, at, lines, fields)


class _Body:
    """The parts of an event that tells of an end, added to both forms at once."""

    def __init__(self, *lines: str) -> None:
        self.lines = list(lines)
        self.fields: dict[str, Field] = {}

    def add_status(self, outcome: Outcome) -> None:
        if outcome.signal is None:
            self.lines.append(f"\t(1) Normal termination (return value {outcome.exit_code or 0})")
            self.fields |= {"TerminatedNormally": True, "ReturnValue": outcome.exit_code or 0}
        else:
            self.lines += [f"\t(0) Abnormal termination (signal {outcome.signal})", "\t(0) No core file"]
            self.fields |= {"TerminatedNormally": False, "TerminatedBySignal": outcome.signal}

    def add_cpu(self, span: str, user: float, system: float) -> None:
        used = f"Usr {_duration(user)}, Sys {_duration(system)}"
        self.lines += [f"\t\t{used}  -  {span} Remote Usage", f"\t\t{_UNUSED}  -  {span} Local Usage"]
        self.fields |= {f"{span}RemoteUsage": used, f"{span}LocalUsage": _UNUSED}

    def add_bytes(self, span: str, whose: str, sent: int, received: int) -> None:
        for direction, count in ("Sent", sent), ("Received", received):
            self.lines.append(f"\t{count}  -  {span} Bytes {direction} By {whose}")
            self.fields[f"{span.removeprefix('Run')}{direction}Bytes"] = float(count)

    def add_resources(self, ad: JobAd, attempt: Attempt, result: Result, at: float) -> None:
        usage, allocated = result.usage, _allocated(ad, attempt, at)
        used: dict[str, float] = {
            "Cpus": round((usage.user_s + usage.system_s) / usage.wall_s, 2) if usage.wall_s else 0.0,
            "Disk (KB)": math.ceil(result.disk / KIB) or int(ad.number("DiskUsage", at) or 0),
            "Memory (MB)": math.ceil(max(usage.peak_memory, attempt.peak_memory) / MIB),
            "TimeExecute (s)": int(usage.wall_s),
            "TimeSlotBusy (s)": int(max(at - attempt.started_at, usage.wall_s)),
        }
        rows = [["Usage", "Request", "Allocated"]]
        for label, amount in used.items():
            name = label.partition(" ")[0]
            asked = math.ceil(ad.number(f"Request{name}", at) or 0) if name in allocated else None
            self.fields |= {f"{name}Usage": amount, f"Request{name}": asked, name: allocated.get(name)}
            given = ["", ""] if asked is None else [str(asked), str(allocated[name])]
            rows.append([f"{amount:.2f}" if amount % 1 else str(int(amount)), *given])
        # HTCondor's reader finds the columns by where their titles end.
        widths = [max(least, *map(len, column)) for least, *column in zip((8, 8, 9), *rows, strict=True)]
        for label, row in zip(
            ("Partitionable Resources", *(f"   {name}" for name in used)), rows, strict=True
        ):
            self.lines.append(f"\t{label:23} : {' '.join(map(str.rjust, row, widths))} ")


def _duration(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 1440} {minutes // 60 % 24:02d}:{minutes % 60:02d}:{second:02d}"


def _moved(attempt: Attempt, result: Result) -> tuple[int, int]:
    process = result.process or attempt.process
    inputs = process.inputs if process else None
    return result.outputs.bytes if result.outputs else 0, inputs.bytes if inputs else 0


def _node_ended(attempt: Attempt, result: Result, at: float) -> Told:
    body, spans = _Body(f"Node {attempt.id.part} terminated."), ("Run", "Total")
    body.add_status(result.outcome)
    for span in spans:
        body.add_cpu(span, result.usage.user_s, result.usage.system_s)
    for span in spans:
        body.add_bytes(span, "Node", *_moved(attempt, result))
    return Told(
        Code.NODE_TERMINATED, at, body.lines, body.fields | {"Node": attempt.id.part}, attempt.id.part
    )


def _terminated(ad: JobAd, attempt: Attempt, result: Result, at: float) -> Told:
    body, runs, outcome = _Body("Job terminated."), ad.proc.runs, result.outcome
    body.add_status(outcome)
    body.add_cpu("Run", runs.last_user_s, runs.last_system_s)
    body.add_cpu("Total", runs.user_s, runs.system_s)
    body.add_bytes("Run", "Job", *_moved(attempt, result))
    body.add_bytes("Total", "Job", runs.sent, runs.received)
    if attempt.grant.slots:
        body.add_resources(ad, attempt, result, at)
        killed, when = outcome.signal is not None, int(result.ended_at or at)
        how = f"signal {outcome.signal}" if killed else f"exit-code {outcome.exit_code}"
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when))
        body.lines += ["", f"\tJob terminated of its own accord at {stamp} with {how}."]
        body.fields["ToE"] = {
            "Who": "itself",
            "How": "OF_ITS_OWN_ACCORD",
            "HowCode": 0,
            "When": when,
            "ExitBySignal": killed,
            "ExitCode": outcome.exit_code,
            "ExitSignal": outcome.signal,
        }
    return Told(Code.TERMINATED, at, body.lines, body.fields)


def _evicted(event: JobEvent, ad: JobAd, attempt: Attempt, result: Result) -> Told:
    again = event.happening is Happening.REQUEUED
    body = _Body("Job was evicted.", "\t(0) Job terminated and was requeued" if again else "\t(0) CPU times")
    body.fields |= {"Checkpointed": False, "TerminatedAndRequeued": again, "TerminatedNormally": False}
    body.add_cpu("Run", result.usage.user_s, result.usage.system_s)
    body.add_bytes("Run", "Job", *_moved(attempt, result))
    if again:
        body.add_status(result.outcome)
    body.lines += _reason(event.reason)
    if attempt.grant.slots and not again:
        body.add_resources(ad, attempt, result, event.at)
    return Told(Code.EVICTED, event.at, body.lines, body.fields | {"Reason": event.reason or None})
