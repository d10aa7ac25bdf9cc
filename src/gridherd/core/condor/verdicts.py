"""What a proc's own expressions say should become of it."""

import math
from enum import Enum, auto
from typing import NamedTuple

from gridherd.classad import Expr, Value, next_check, parse, unparse
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.job_attributes import engine_hold
from gridherd.model.condor.matching import deferral_time
from gridherd.model.condor.procs import HoldCode, HoldReason, Status

POLICY_ATTRIBUTES = (
    *("periodichold", "periodicrelease", "periodicremove", "periodicvacate", "timerremove"),
    *("allowedjobduration", "allowedexecuteduration", "deferralwindow", "leavejobinqueue"),
)
# A proc that is held and released, or vacated, over and over must not keep the master busy.
QUICK_TURNS, QUICK_PAUSE, SLOW_PAUSE = 10, 1, 60
_DURATIONS = (
    ("AllowedJobDuration", "JobCurrentStartDate", "job", HoldCode.JOB_DURATION_EXCEEDED),
    ("AllowedExecuteDuration", "JobCurrentStartExecutingDate", "execute", HoldCode.JOB_EXECUTE_EXCEEDED),
)


class Action(Enum):
    HOLD = auto()
    RELEASE = auto()
    REMOVE = auto()
    # Back to waiting, and on from the queue to the history.
    REQUEUE = auto()
    LEAVE = auto()


class Verdict(NamedTuple):
    action: Action
    # When to look again, or no later than now if it is to be done.
    at: float
    why: HoldReason = HoldReason("", HoldCode.JOB_POLICY)


NEVER = Verdict(Action.LEAVE, math.inf)


class _WithThisRun(JobAd):
    """HTCondor counts the time of the current run for a proc's policy, and for nothing else."""

    __slots__ = ()

    def get(self, name: str) -> Expr | Value | None:
        if name == "remotewallclocktime":
            return parse(f"time() - ShadowBday + {int(self.proc.runs.wall_s)}.0")
        return super().get(name)


def periodic_verdict(ad: JobAd, now: float) -> Verdict:
    """The first that is due, in HTCondor's order, or else the one that may be due soonest."""
    status = ad.status
    if ad.proc.kept:
        return _of_kept(ad, now)
    if status is Status.REMOVED:
        return NEVER
    if ad.run:
        ad = _WithThisRun(ad.job, ad.task, ad.proc, ad.attempt)
    verdicts = [_timer(ad, now)]
    if status is Status.IDLE:
        verdicts.append(_missed_deferral(ad, now))
    elif status is not Status.HELD:
        verdicts += (_overran(ad, *duration, now) for duration in _DURATIONS)
    if status is not Status.HELD:
        verdicts.append(_when(ad, "PeriodicHold", Action.HOLD, now))
    elif (hold := ad.proc.hold or engine_hold(ad.attempt)) and hold.code not in (
        HoldCode.USER_REQUEST,
        HoldCode.SPOOLING_INPUT,
    ):
        verdicts.append(_release(ad, now))
    verdicts.append(_when(ad, "PeriodicRemove", Action.REMOVE, now))
    if status is Status.RUNNING and ad.attempt and not ad.attempt.is_leaving:
        vacate = _when(ad, "PeriodicVacate", Action.REQUEUE, now)
        verdicts.append(_paced(vacate, ad.attempt.started_at, ad.proc.runs.matches))
    return min(verdicts, key=lambda verdict: max(verdict.at, now))


def exit_verdict(ad: JobAd, now: float) -> Verdict | None:
    """For a program that has ended by itself. None lets the proc complete."""
    for name, action in (
        ("PeriodicHold", Action.HOLD),
        ("PeriodicRemove", Action.REMOVE),
        ("OnExitHold", Action.HOLD),
    ):
        if (expression := _expression(ad, name)) and expression.holds(ad, now=now):
            return Verdict(action, now, _why(ad, name, expression, now))
    # Only a plain no keeps it: what is undefined would do so for ever.
    if (expression := _expression(ad, "OnExitRemove")) and ad.number("OnExitRemove", now) == 0:
        return Verdict(
            Action.REQUEUE, now, HoldReason(_fired("OnExitRemove", expression, "FALSE"), HoldCode.JOB_POLICY)
        )
    return None


def more_memory(ad: JobAd, now: float) -> int | None:
    """The next request in MiB that `retry_request_memory` allows."""
    listed, asked = ad.value("RetryRequestMemory", now), ad.number("RequestMemory", now) or 0
    values = listed if isinstance(listed, tuple) else (listed,)
    return next((math.ceil(n) for n in values if isinstance(n, int | float) and asked < n < 2**40), None)


def _expression(ad: JobAd, name: str) -> Expr | None:
    found = ad.get(name.lower())
    return found if found is None or isinstance(found, Expr) else parse(unparse(found))


def _when(ad: JobAd, name: str, action: Action, now: float) -> Verdict:
    if (expression := _expression(ad, name)) is None:
        return NEVER
    at = next_check(expression, ad, now=now)
    return Verdict(action, at, _why(ad, name, expression, now)) if at <= now else Verdict(action, at)


def _why(ad: JobAd, name: str, expression: Expr, now: float) -> HoldReason:
    text = ad.string(f"{name}Reason", now) or _fired(name, expression, "TRUE")
    return HoldReason(text, HoldCode.JOB_POLICY, int(ad.number(f"{name}SubCode", now) or 0))


def _fired(name: str, expression: Expr, value: str) -> str:
    return f"The job attribute {name} expression '{expression.old_text}' evaluated to {value}"


def _of_kept(ad: JobAd, now: float) -> Verdict:
    if not parse("LeaveJobInQueue").holds(ad, now=now):
        return Verdict(Action.LEAVE, now)
    leave = Verdict(Action.LEAVE, next_check(parse("!LeaveJobInQueue"), ad, now=now))
    remove = NEVER if ad.status is Status.REMOVED else _when(ad, "PeriodicRemove", Action.REMOVE, now)
    return min(leave, remove, key=lambda verdict: verdict.at)


def _release(ad: JobAd, now: float) -> Verdict:
    # One that is still being stopped is judged again when it has.
    since = math.inf if ad.attempt and ad.proc.hold else ad.proc.since or ad.job.submission.submitted_at
    return _paced(_when(ad, "PeriodicRelease", Action.RELEASE, now), since, sum(ad.proc.holds.values()))


def _paced(verdict: Verdict, since: float, turns: int) -> Verdict:
    return verdict._replace(at=max(verdict.at, since + (QUICK_PAUSE if turns <= QUICK_TURNS else SLOW_PAUSE)))


def _timer(ad: JobAd, now: float) -> Verdict:
    if (at := ad.number("TimerRemove", now)) is None or at < 0:
        return NEVER
    why = _fired("TimerRemove", _expression(ad, "TimerRemove") or parse("0"), "TRUE")
    return Verdict(Action.REMOVE, at + 1, HoldReason(why, HoldCode.JOB_POLICY))


def _overran(ad: JobAd, limit: str, start: str, noun: str, code: HoldCode, now: float) -> Verdict:
    if (allowed := ad.number(limit, now)) is None or allowed < 0 or not (since := ad.number(start, now)):
        return NEVER
    minutes, seconds = divmod(int(allowed), 60)
    hours, minutes = divmod(minutes, 60)
    said = (
        (f"{hours // 24}+" * (hours >= 24))
        + (f"{hours % 24:02}:" * bool(hours))
        + f"{minutes:02}:{seconds:02}"
    )
    # The start was rounded down.
    return Verdict(
        Action.HOLD,
        since + allowed + 1,
        HoldReason(f"The job exceeded allowed {noun} duration of {said}", code),
    )


def _missed_deferral(ad: JobAd, now: float) -> Verdict:
    window, deferred = ad.number("DeferralWindow", now), deferral_time(ad)
    if not window or deferred is None or ad.proc.runs.starts or ad.proc.last_hold:
        return NEVER
    why = HoldReason("Job missed deferred execution time", HoldCode.MISSED_DEFERRED_EXECUTION_TIME)
    return Verdict(Action.HOLD, deferred + window + 1, why)
