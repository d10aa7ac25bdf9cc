"""Rules for when a job starts, runs again and leaves the queue."""

from gridherd.classad import parse, quote
from gridherd.dialects.htcondor.submit.commands import Attributes, Commands, Rule
from gridherd.dialects.htcondor.submit.functions import evaluate
from gridherd.model.condor.procs import HoldCode, Status

DEFAULT_RETRIES = 2
# A spooled job waits ten days for its output to be fetched.
UNTIL_FETCHED = parse(
    "JobStatus == 4 && (CompletionDate =?= undefined || CompletionDate == 0 || "
    "((time() - CompletionDate) < 864000))"
).text


def hold(commands: Commands) -> Attributes:
    if commands.boolean("hold"):
        if commands.spool:
            raise commands.error("Cannot set hold to 'true' when using -remote or -spool")
        reason, code = "submitted on hold at user's request", HoldCode.SUBMITTED_ON_HOLD
    elif commands.spool:
        reason, code = "Spooling input data files", HoldCode.SPOOLING_INPUT
    else:
        return {}
    return {
        "JobStatus": str(Status.HELD.value),
        "HoldReason": quote(reason),
        "HoldReasonCode": str(code.value),
    }


def leave_in_queue(commands: Commands) -> Attributes:
    given = commands.expression("LeaveJobInQueue", "leave_in_queue")
    return {"LeaveJobInQueue": given or (UNTIL_FETCHED if commands.spool else "false")}


def on_exit(commands: Commands) -> Attributes:
    """Retries are only a way to write `OnExitRemove`."""
    remove = commands.expression("OnExitRemove", "on_exit_remove")
    held = commands.expression("OnExitHold", "on_exit_hold")
    most = commands.integer("max_retries", "jobmaxretries")
    success = commands.integer("success_exit_code", "jobsuccessexitcode")
    until = commands.expression("retry_until")
    if most is None and success is None and not until:
        return {name: text for name, text in (("OnExitRemove", remove), ("OnExitHold", held)) if text}
    found = {"JobMaxRetries": str(DEFAULT_RETRIES if most is None else most), "OnExitHold": held or "false"}
    if success is not None:
        found["JobSuccessExitCode"] = str(success)
    if type(evaluate(until, commands.surroundings.now)) is int:
        until = f"ExitCode is {until}"
    succeeded = f"ExitCode =?= {0 if success is None else 'JobSuccessExitCode'}"
    # Only `?` binds more loosely than `||`.
    own = [f"({text})" if "?" in text else text for text in (until, remove) if text]
    reasons = ["NumJobCompletions > JobMaxRetries", succeeded, *own]
    return found | {"OnExitRemove": commands.reread("OnExitRemove", " || ".join(reasons)).text}


def checkpoints(commands: Commands) -> Attributes:
    code = commands.integer("checkpoint_exit_code")
    return {} if code is None else {"SuccessCheckpointExitCode": str(code), "WantFTOnCheckpoint": "true"}


def deferral(commands: Commands) -> Attributes:
    found = {"DeferralTime": commands.expression("DeferralTime", "deferral_time")}
    if not found["DeferralTime"]:
        return {}
    found["DeferralWindow"] = commands.expression("DeferralWindow", "deferral_window") or "0"
    found["DeferralPrepTime"] = commands.expression("DeferralPrepTime", "deferral_prep_time") or "300"
    for attribute, text in found.items():
        if isinstance(value := evaluate(text, commands.surroundings.now), str) or (
            isinstance(value, int | float) and value < 0
        ):
            raise commands.error(f"{attribute} = {text} is invalid, must eval to a non-negative integer.")
    return found


RULES: tuple[Rule, ...] = (hold, leave_in_queue, on_exit, checkpoints, deferral)
