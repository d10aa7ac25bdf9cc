"""Rules for how a job runs: its universe, arguments, environment and owner's accounts."""

import re
import signal
from functools import lru_cache

from gridherd.classad import quote
from gridherd.dialects.htcondor import quoting
from gridherd.dialects.htcondor.submit.commands import Attributes, Commands, Rule
from gridherd.model.condor.procs import Universe
from gridherd.model.patterns import check_patterns, fits_pattern

_UNIVERSES = {spelling: kind for kind in Universe for spelling in (kind.name.lower(), str(kind.value))}
_OTHER_UNIVERSES = "container docker grid java mpi pvm standard vm 1 4 8 9 10 13".split()
_NOTIFICATIONS = ("never", "always", "complete", "error", "start")
_SIGNALS = {
    "KillSig": "kill_sig",
    "RemoveKillSig": "remove_kill_sig",
    "HoldKillSig": "hold_kill_sig",
}
_SIGNAL_NAMES = {
    **{name: name for name in signal.Signals.__members__},
    **{str(each.value): each.name for each in signal.Signals},
}


def universe_of(commands: Commands) -> Universe:
    name = commands.text("universe", "jobuniverse") or "vanilla"
    if name.lower() in _OTHER_UNIVERSES:
        raise commands.error(f"'{name.title()}' is not a supported universe.")
    if name.lower() not in _UNIVERSES:
        raise commands.error(f"I don't know about the '{name}' universe.")
    return _UNIVERSES[name.lower()]


def universe(commands: Commands) -> Attributes:
    kind = universe_of(commands)
    found = {"JobUniverse": str(kind.value)}
    if kind is not Universe.PARALLEL:
        return found
    if (count := commands.integer("machine_count", "node_count", "machinecount", "nodecount")) is None:
        raise commands.error("No machine_count specified!")
    if count < 1:
        raise commands.error("machine_count must be 1 or more")
    hosts = dict.fromkeys(("MinHosts", "MaxHosts"), str(count))
    return found | hosts | {"WantIOProxy": "true", "JobRequiresSandbox": "true"}


def arguments(commands: Commands) -> Attributes:
    if line := commands.text("shell"):
        return {"Arguments": quote(quoting.join_arguments(["-c", line]))}
    text = commands.text("arguments", "args")
    try:
        words, new = quoting.typed_arguments(text)
    except ValueError as error:
        raise commands.error(f"{error}\nThe full arguments you specified were: {text}") from None
    if new or not words:
        return {"Arguments": quote(quoting.join_arguments(words))}
    return {"Args": quote(" ".join(words))}


def environment(commands: Commands) -> Attributes:
    ours = commands.surroundings.environment
    getenv = commands.text("getenv", "get_env")
    try:
        taken = _taken(getenv, tuple(ours))
    except ValueError as error:
        raise commands.error(f"in getenv, {error}") from None
    # As in HTCondor, values of several lines stay behind. Most are a shell's functions.
    variables = {name: ours[name] for name in taken if "\n" not in ours[name]}
    text = commands.text("environment", "env")
    try:
        variables |= quoting.typed_environment(text)
    except ValueError as error:
        raise commands.error(f"{error}\nThe environment you specified was: '{text}'") from None
    return {"Environment": quote(quoting.join_environment(variables))}


@lru_cache(8)
def _taken(getenv: str, names: tuple[str, ...]) -> list[str]:
    """`getenv` is true, false, or patterns for names, of which those led by `!` are to be left out."""
    if (getenv := getenv.lower()) in ("", "false", "no", "0"):
        return []
    patterns = [] if getenv in ("true", "yes", "1") else re.findall(r"[^\s,;]+", getenv)
    check_patterns(patterns)
    wanted = [pattern for pattern in patterns if pattern[0] != "!"] or ["*"]
    unwanted = [pattern[1:] for pattern in patterns if pattern[0] == "!"]
    return [name for name in names if name and _fits(name, wanted) and not _fits(name, unwanted)]


def _fits(name: str, patterns: list[str]) -> bool:
    return any(fits_pattern(name.lower(), pattern) for pattern in patterns)


def signals(commands: Commands) -> Attributes:
    found = {} if universe_of(commands) is Universe.VANILLA else {"KillSig": quote("SIGTERM")}
    for attribute, command in _SIGNALS.items():
        if text := commands.text(command, attribute.lower()):
            if not (name := _SIGNAL_NAMES.get(text.upper())):
                raise commands.error(f"invalid signal {text}")
            found[attribute] = quote(name)
    return found


def notification(commands: Commands) -> Attributes:
    when = commands.text("notification", "jobnotification").lower() or "never"
    if when not in _NOTIFICATIONS:
        raise commands.error("Notification must be 'Never', 'Always', 'Complete', 'Start', or 'Error'")
    return {"JobNotification": str(_NOTIFICATIONS.index(when))}


def accounting(commands: Commands) -> Attributes:
    group = _account_name(commands, "accounting_group", "accountinggroup")
    user = _account_name(commands, "accounting_group_user", "acctgroupuser")
    if not group and commands.boolean("nice_user", "niceuser"):
        group = "nice-user"
    if not group and not user:
        return {}
    user = user or commands.surroundings.user
    found = {
        "AcctGroup": group,
        "AcctGroupUser": user,
        "AccountingGroup": f"{group}.{user}" if group else user,
    }
    return {attribute: quote(name) for attribute, name in found.items() if name}


def _account_name(commands: Commands, *names: str) -> str:
    if len((name := commands.text(*names)).split()) > 1:
        raise commands.error(f"Invalid {names[0]}: {name}")
    return name


RULES: tuple[Rule, ...] = (universe, arguments, environment, signals, notification, accounting)
