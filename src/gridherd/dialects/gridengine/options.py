"""`qsub`'s options: what each one takes, and what it does to the job."""

import math
import os.path
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from gridherd.dialects.gridengine.dates import DATE_FORMAT, parse_date
from gridherd.dialects.gridengine.errors import CannotRun, CommandError
from gridherd.dialects.gridengine.parallel import parse_slots
from gridherd.dialects.gridengine.ranges import parse_range, split_list
from gridherd.dialects.gridengine.text import Clock
from gridherd.model.checkpoints import OCCASIONS
from gridherd.model.invocation import Invocation
from gridherd.model.layouts import parse_rule
from gridherd.model.patterns import is_number
from gridherd.model.quantities import parse_duration
from gridherd.model.spec import After, Dependency, HostPaths

NO_EFFECT = "has no effect"
_VARIABLE = re.compile(r"""([^=,]+)(?:=(?:'([^']*)'(?=,|\Z)|"([^"]*)"(?=,|\Z)|([^,]*)))?""")


@dataclass(slots=True)
class Draft:
    """A submission while its options are applied, weakest first."""

    invocation: Invocation
    hosts: Collection[str]
    now: float
    # Fields of `JobSpec`.
    spec: dict[str, Any] = field(default_factory=dict)
    # Options that steer `qsub` itself.
    switches: dict[str, bool] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    # Fields of `Request`. Resources are dictionaries until the end.
    request: dict[str, Any] = field(default_factory=dict)
    # Each of `-ac`, `-sc` and `-dc`, with its list.
    context_edits: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    # What `-w` asks for.
    validation: str = "w"
    dependencies: list[Dependency] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def edited_context(self, context: dict[str, str]) -> dict[str, str]:
        edited = dict(context)
        for flag, items in self.context_edits:
            if flag == "-sc":
                edited = dict(items)
            elif flag == "-ac":
                edited |= items
            else:
                for name in items:
                    edited.pop(name, None)
        return edited

    def request_fields(self) -> dict[str, Any]:
        return {
            name: tuple(value.items() if name.endswith("resources") else value)
            if isinstance(value, dict)
            else value
            for name, value in self.request.items()
        }


# Raises ValueError for a bad value.
Apply = Callable[..., None]


class Option(NamedTuple):
    # The names of the words that follow it.
    value: str
    purpose: str
    # None for the options that decide where other options come from.
    apply: Apply | None


class BadValue(ValueError):
    """The message has no need to say more than the option and its value."""


def yes_or_no(text: str) -> bool:
    if text.lower() not in ("y", "yes", "n", "no"):
        raise BadValue
    return text[0] in "yY"


def sets(name: str, read: Callable[[str], object] = str) -> Apply:
    return lambda draft, text: draft.spec.update({name: read(text)})


def _turns_on(name: str) -> Apply:
    return lambda draft: draft.spec.update({name: True})


def switches(name: str) -> Apply:
    return lambda draft, text="y": draft.switches.update({name: yes_or_no(text)})


def _sets_paths(name: str) -> Apply:
    return lambda draft, text: draft.spec.update({name: _host_paths(text, draft.hosts)})


def _waits_for(after: After) -> Apply:
    def apply(draft: Draft, text: str) -> None:
        # `qsub -terse` prints an array as `7.1-9:1`, and scripts hand that on whole.
        references = [re.sub(r"^([0-9]+)\.[0-9]+-[0-9]+:[0-9]+$", r"\1", item) for item in split_list(text)]
        if after is After.SUCCESS and not references:
            raise BadValue
        draft.dependencies += [Dependency(after, reference) for reference in references]

    return apply


def _without_effect(flag: str, value: str, why: str, harmless: str = "") -> Option:
    def apply(draft: Draft, text: str) -> None:
        if text != harmless:
            draft.warnings.append(f"{flag} has no effect: {why}")

    return Option(value, NO_EFFECT, apply)


def _host_paths(text: str, hosts: Collection[str]) -> HostPaths:
    if not text:
        raise BadValue
    items = [item.partition(":") if ":" in item else ("", "", item) for item in text.split(",")]
    # Unless it names a host, a colon or comma is part of the path.
    if any(colon and (not host or host in hosts) for host, colon, _ in items):
        return {host: path for host, _, path in items}
    return {"": text}


def _name(text: str) -> str:
    if "/" in text:
        raise CommandError("argument to -N option must not contain / ", 2)
    return text


def _priority(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,4}", text) or not -1023 <= int(text) <= 1024:
        raise ValueError(f'invalid priority "{text}".  Must be an integer from -1023 to 1024')
    return int(text)


def _max_running(text: str) -> int | None:
    if not is_number(text):
        raise BadValue
    return int(text) or None


def _start_time(draft: Draft, text: str) -> None:
    draft.spec["not_before"] = parse_date(text, "-a", Clock(draft.invocation), draft.now)


def _directory(draft: Draft, path: str = "") -> None:
    if not path.startswith(("/", "$", "~")):
        if draft.invocation.directory is None:
            raise ValueError("the current directory no longer exists")
        path = os.path.join(draft.invocation.directory, path) if path else draft.invocation.directory
    draft.spec["directory"] = path


def _variables(text: str) -> Iterator[tuple[str, str | None]]:
    if text.startswith("=") or ",=" in text:
        raise BadValue
    for match in _VARIABLE.finditer(text):
        yield match[1].strip(), next((value for value in match.groups()[1:] if value is not None), None)


def _export(draft: Draft, text: str) -> None:
    for name, value in _variables(text):
        draft.environment[name] = draft.invocation.environment.get(name, "") if value is None else value


def _edits_context(flag: str) -> Apply:
    return lambda draft, text: draft.context_edits.append(
        (flag, {name: value or "" for name, value in _variables(text)})
    )


def _checkpointing(draft: Draft, name: str) -> None:
    draft.request["checkpointing"] = name


def _checkpoint_when(draft: Draft, text: str) -> None:
    if text.lower() == "n":
        raise CannotRun('job rejected: checkpointing with "-c n" requested')
    if text and not set(text.lower()) - set(OCCASIONS):
        draft.spec["checkpoint_occasions"] = text.lower()
    elif (interval := parse_duration(text)) < math.inf:
        draft.spec["checkpoint_interval"] = interval
    else:
        raise BadValue


def _export_all(draft: Draft) -> None:
    draft.environment.update(draft.invocation.environment)


def _resources(draft: Draft, text: str) -> None:
    resources = draft.request.setdefault("soft_resources" if draft.switches.get("soft") else "resources", {})
    for item in split_list(text):
        name, equals, value = item.partition("=")
        # The latest request for a resource also comes last in reports.
        resources.pop(name, None)
        resources[name] = value if equals else "true"


def _queues(draft: Draft, text: str, name: str = "") -> None:
    name = name or ("soft_queues" if draft.switches.get("soft") else "queues")
    draft.request.setdefault(name, {}).update(dict.fromkeys(split_list(text)))


def _parallel(draft: Draft, name: str, slots: str) -> None:
    draft.request.update(pe=name, slots=parse_slots(slots))


def _rule(draft: Draft, text: str) -> None:
    draft.request["rule"] = None if text.upper() == "NONE" else parse_rule(text)


def _validation(draft: Draft, text: str) -> None:
    if text.lower() not in ("e", "w", "n", "v", "p"):
        raise BadValue
    draft.validation = text.lower()


def _immediate(draft: Draft, text: str) -> None:
    draft.request["immediate"] = yes_or_no(text)


def _reservation(draft: Draft, text: str) -> None:
    if not is_number(text):
        raise BadValue
    draft.request["reservation"] = int(text) or None


def _mail_events(text: str) -> str:
    if not text or set(text) - set("abesn, "):
        raise ValueError(f'Wrong mail options list format "{text}" specified to -m option')
    return "" if "n" in text else "".join(letter for letter in "abes" if letter in text)


_UNBOUND = "jobs are not bound to cores"
OPTIONS = {
    "-@": Option("FILE", "read more options from FILE", None),
    "-a": Option(DATE_FORMAT, "start no earlier than this", _start_time),
    "-ac": Option("NAME[=VALUE],...", "add to the context; ENV:NAME sets a variable", _edits_context("-ac")),
    "-ar": Option("ID", "run in this advance reservation", _reservation),
    "-A": Option("ACCOUNT", "account to put in the job's record", sets("account")),
    "-b": Option("y|n", "run a program, not a script", switches("binary")),
    "-bamount": _without_effect("-bamount", "COUNT", _UNBOUND),
    "-binding": _without_effect("-binding", "STRATEGY", _UNBOUND),
    "-bunit": _without_effect("-bunit", "UNIT", _UNBOUND),
    "-c": Option("OCCASIONS|INTERVAL", "when to checkpoint: s, m, x and r, or a time", _checkpoint_when),
    "-C": Option("PREFIX", "what starts a line of options in the script (#$)", None),
    "-ckpt": Option("NAME", "use this checkpointing environment", _checkpointing),
    "-clear": Option("", "forget all options so far, the script's included", None),
    "-cwd": Option("", "run in the current directory", _directory),
    "-dc": Option("NAME,...", "remove from the context", _edits_context("-dc")),
    "-dl": _without_effect("-dl", "TIME", "deadlines do not raise a job's priority"),
    "-e": Option("[HOST:]PATH,...", "where standard error goes", _sets_paths("stderr")),
    "-h": Option("", "hold the job until qrls", _turns_on("held")),
    "-hard": Option("", "the requests that follow must be met", partial(switches("soft"), text="n")),
    "-help": Option("", "print this", None),
    "-hold_jid": Option("JOB,...", "wait until these jobs have ended", _waits_for(After.END)),
    "-hold_jid_ad": Option("JOB,...", "each task waits for the same task there", _waits_for(After.SAME_TASK)),
    "-hold_jid_ok": Option("JOB,...", "wait for their success, or be cancelled", _waits_for(After.SUCCESS)),
    "-i": Option("[HOST:]PATH,...", "where standard input comes from", _sets_paths("stdin")),
    "-j": Option("y|n", "send standard error to standard output", sets("merge_stderr", yes_or_no)),
    "-js": _without_effect("-js", "SHARES", "jobs have no shares of their own", "0"),
    "-l": Option("NAME=VALUE,...", "request resources", _resources),
    "-m": Option(
        "b|e|a|s|n...",
        "mail at its beginning, end, abortion or suspension",
        sets("mail_events", _mail_events),
    ),
    "-M": Option(
        "ADDRESS,...", "mail to these, not the owner", sets("mail_to", lambda text: tuple(split_list(text)))
    ),
    "-masterq": Option(
        "QUEUE[@HOST],...", "where the script may run", partial(_queues, name="master_queues")
    ),
    "-N": Option("NAME", "name the job", sets("name", _name)),
    "-notify": Option("", "send SIGUSR2 some time before a kill", _turns_on("warn_before_kill")),
    "-now": Option("y|n", "start at once or not at all", _immediate),
    "-o": Option("[HOST:]PATH,...", "where standard output goes", _sets_paths("stdout")),
    "-ot": _without_effect("-ot", "TICKETS", "there are no tickets", "0"),
    "-p": Option("PRIORITY", "from -1023 to 1024; higher starts first", sets("priority", _priority)),
    "-P": Option("PROJECT", "the job's project", sets("project")),
    "-par": Option("RULE", "the same as -pe_alloc", _rule),
    "-pe": Option("NAME SLOTS", "run in parallel, with the most of SLOTS that fit", _parallel),
    "-pe_alloc": Option("RULE", "slots a host, $pe_slots, $fill_up or $round_robin", _rule),
    "-q": Option("QUEUE[@HOST],...", "run only in these queues", _queues),
    "-r": Option("y|n", "run again if the host restarts", sets("rerunnable", yes_or_no)),
    "-R": Option("y|n", "reserve at once, or never", sets("reserve", yes_or_no)),
    "-S": Option("[HOST:]PATH,...", "the shell that runs the script", _sets_paths("shell")),
    "-sc": Option("NAME[=VALUE],...", "replace the context", _edits_context("-sc")),
    "-shell": Option("y|n", "with -b y, let a shell parse the command", sets("through_shell", yes_or_no)),
    "-soft": Option("", "the requests that follow are wishes", switches("soft")),
    "-sync": Option("y|n", "wait, and exit with the job's code", switches("sync")),
    "-t": Option("FIRST[-LAST[:STEP]]", "submit an array of tasks", sets("array", parse_range)),
    "-tc": Option("COUNT", "run at most COUNT tasks at a time", sets("max_running", _max_running)),
    "-terse": Option("", "print only the job's number", switches("terse")),
    "-v": Option("NAME[=VALUE],...", "pass these variables to the job", _export),
    "-V": Option("", "pass all variables to the job", _export_all),
    "-verify": Option("", "show the job and do not submit it", switches("verify")),
    "-w": Option("e|w|n|v|p", "if it can never run: refuse, warn, say nothing; or only check", _validation),
    "-wd": Option("DIRECTORY", "run in this directory", _directory),
}

# Grid Engine has these too. They are refused by name.
UNSUPPORTED = "-display -jsv -pty"
