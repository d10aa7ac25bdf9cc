"""What is believed of a report from a user's own route process, which may say anything."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from gridherd.model.attempts import Cause, Outcome, Result
from gridherd.model.hosts import Ended, Report
from gridherd.wire.frames import to_bytes

# Reports can print such a time, and sums of such counts fit the spool's columns.
_LATEST, _LARGEST = 2**37, 2**53
_LONGEST = 100_000


def believed(report: Report) -> Report | None:
    if not _is_plausible(report, ""):
        outcome = Outcome(Cause.LOST, detail="its route reported what cannot be true")
        return Ended(report.attempt, Result(outcome)) if isinstance(report, Ended) else None
    if not isinstance(report, Ended):
        return report
    # A fault of the host or the queue would close the route to everyone.
    if (outcome := report.result.outcome).cause in (Cause.HOST_UNFIT, Cause.BAD_PROLOG):
        outcome = replace(outcome, cause=Cause.ENGINE_REFUSED)
    return replace(report, result=replace(report.result, outcome=outcome, queue_fault=None))


def _is_plausible(value: object, name: str) -> bool:
    match value:
        case Struct():
            return all(_is_plausible(each, field) for field, each in asdict(value).items())
        case tuple():
            return len(value) <= _LONGEST and all(_is_plausible(each, name) for each in value)
        case str():
            try:
                # JSON can spell text that no bytes stand for.
                return len(to_bytes(value)) <= _LONGEST
            except ValueError:
                return False
        case float():
            return 0 <= value <= _LATEST
        case int():
            # A pool's administrator can hold a job with any subcode.
            return -_LARGEST * (name == "hold_subcode") <= value <= _LARGEST
    return True
