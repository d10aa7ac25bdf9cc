"""`qconf`: what each option does."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from gridherd.dialects.gridengine.arguments import Flag, HelpWanted, usage
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.master.commands import qconf_attributes as attributes
from gridherd.master.commands import qconf_hosts as hosts
from gridherd.master.commands import qconf_objects as objects
from gridherd.master.commands import qconf_queues as queues
from gridherd.master.commands import qconf_roles as roles
from gridherd.master.commands import qconf_tables as tables
from gridherd.master.commands.call import Call
from gridherd.model.refusals import Refused
from gridherd.model.settings import AdminHost, Manager, Operator, SubmitHost
from gridherd.wire.locks import host_name


class Action(NamedTuple):
    # The words that follow the option. One in brackets may be left out, and one with dots repeated.
    operands: str
    purpose: str
    # It may return an exit code.
    run: Callable[..., int | None]


def _actions_for(letters: str, kind: objects.Kind) -> dict[str, Action]:
    noun = kind.noun
    return {
        f"-s{letters}": Action("NAME,...", f"show one {noun}", partial(objects.show, kind)),
        f"-s{letters}l": Action("", f"list each {noun}", partial(objects.show_names, kind)),
        f"-A{letters}": Action(
            "FILE", f"add one {noun} from a file", partial(objects.load, kind, is_new=True)
        ),
        f"-M{letters}": Action(
            "FILE", f"replace one {noun} from a file", partial(objects.load, kind, is_new=False)
        ),
        f"-a{letters}": Action(
            "[NAME]", f"add one {noun} in $EDITOR", partial(objects.edit, kind, is_new=True)
        ),
        f"-m{letters}": Action(
            "NAME", f"change one {noun} in $EDITOR", partial(objects.edit, kind, is_new=False)
        ),
        f"-d{letters}": Action("NAME,...", f"delete one {noun}", partial(objects.delete, kind)),
    }


def _attribute_actions(letter: str, purpose: str) -> dict[str, Action]:
    return {
        f"-{letter}attr": Action(
            "KIND ATTRIBUTE VALUE NAME...", purpose, partial(attributes.change_attribute, letter)
        ),
        f"-{letter.upper()}attr": Action(
            "KIND FILE NAME...",
            "the same for each line of a file",
            partial(attributes.load_attributes, letter),
        ),
    }


def _role_actions(letter: str, role: roles.Role, plural: str) -> dict[str, Action]:
    return {
        f"-s{letter}": Action("", f"list the {plural}", partial(roles.show, role)),
        f"-a{letter}": Action("USER,...", f"add {plural}", partial(roles.add, role)),
        f"-d{letter}": Action("USER,...", f"remove {plural}", partial(roles.delete, role)),
    }


def _host_actions(letter: str, right: hosts.Right, plural: str) -> dict[str, Action]:
    return {
        f"-s{letter}": Action("", f"list the {plural}", partial(hosts.show, right)),
        f"-a{letter}": Action("HOST,...", f"add {plural}", partial(hosts.add, right)),
        f"-d{letter}": Action("HOST,...", f"remove {plural}", partial(hosts.delete, right)),
    }


def _none_of(plural: str, answer: str, operands: str = "") -> Action:
    """Scripts that save a cell ask for these, and understand Grid Engine's answer for none."""

    def run(call: Call, *names: str) -> None:
        raise CommandError(answer.format(*names))

    return Action(operands, f"say that there are no {plural}", run)


def _show_event_clients(call: Call) -> None:
    call.out(f"{'ID':>8} {'NAME':15} {'HOST':25}\n{'-' * 50}\n{1:8} {'scheduler':15} {host_name():25}")


ACTIONS = {
    **{
        name: action
        for letters, kind in objects.KINDS.items()
        for name, action in _actions_for(letters, kind).items()
    },
    "-au": Action(
        "USER,... LIST,...", "add users to access lists", partial(objects.change_members, adding=True)
    ),
    "-du": Action(
        "USER,... LIST,...", "remove users from access lists", partial(objects.change_members, adding=False)
    ),
    "-dul": Action("NAME,...", "delete an access list", partial(objects.delete, objects.KINDS["u"])),
    "-shgrp_tree": Action("NAME", "show a host group as a tree", objects.show_tree),
    "-shgrp_resolved": Action("NAME", "show a host group's hosts", objects.show_resolved),
    **_attribute_actions("a", "add to a list"),
    **_attribute_actions("m", "set a value, or one item of a list"),
    **_attribute_actions("d", "remove from a list"),
    **_attribute_actions("r", "replace a whole list"),
    "-purge": Action(
        "queue ATTRIBUTE,... QUEUE@HOST", "remove a host's own values", attributes.purge_overrides
    ),
    "-sc": Action("", "show the complexes", tables.show_complexes),
    "-Mc": Action("FILE", "replace the complexes from a file", tables.load_complexes),
    "-mc": Action("", "change the complexes in $EDITOR", tables.load_complexes),
    "-ssconf": Action("", "show the scheduler's configuration", tables.show_scheduler),
    "-Msconf": Action("FILE", "replace it from a file", tables.load_scheduler),
    "-msconf": Action("", "change it in $EDITOR", tables.load_scheduler),
    "-sconf": Action("[global]", "show the global configuration", tables.show_cluster),
    "-Mconf": Action("FILE", "replace it from a file", tables.load_cluster),
    "-mconf": Action("[global]", "change it in $EDITOR", tables.edit_cluster),
    "-srqs": Action("[NAME,...]", "show resource quota sets", tables.show_quotas),
    "-srqsl": Action("", "list them", partial(objects.show_names, objects.QUOTAS)),
    "-Arqs": Action("FILE", "add some from a file", tables.add_quotas),
    "-Mrqs": Action("FILE [NAME,...]", "replace these, or all, from a file", tables.replace_quotas),
    "-arqs": Action("[NAME,...]", "add some in $EDITOR", tables.edit_new_quotas),
    "-mrqs": Action("[NAME,...]", "change these, or all, in $EDITOR", tables.edit_quotas),
    "-drqs": Action("NAME,...", "delete some", partial(objects.delete, objects.QUOTAS)),
    **_host_actions("h", AdminHost, "admin hosts"),
    **_host_actions("s", SubmitHost, "submit hosts"),
    **_role_actions("m", Manager, "managers"),
    **_role_actions("o", Operator, "operators"),
    "-sobjl": Action(
        "KIND ATTRIBUTE VALUE", "list the objects that match these patterns", objects.show_matching
    ),
    "-sds": Action("", "show queues' values for hosts that they lack", queues.show_detached),
    "-cq": Action("QUEUE,...", "give up the jobs that run there", queues.clean),
    "-secl": Action("", "list the event clients: only the scheduler", _show_event_clients),
    "-sconfl": _none_of("configurations of single hosts", "no config defined"),
    "-scall": _none_of("calendars", "no calendar defined"),
    "-scal": _none_of("calendars", "{} is not a calendar", "NAME"),
    "-sstree": _none_of("share trees", "no sharetree element"),
    "-sst": Action("", "say that there are no share trees", lambda call: call.err("No sharetree")),
    "-sss": Action("", "show the scheduler's host", lambda call: call.out(call.invocation.host)),
}


async def qconf(call: Call) -> int:
    option, *operands = call.invocation.arguments or ["-help"]
    if option in ("-help", "--help"):
        flags = {name: Flag(action.operands, action.purpose) for name, action in ACTIONS.items()}
        raise HelpWanted(usage("qconf OPTION", flags))
    if option not in ACTIONS:
        raise CommandError(f'error: invalid or unsupported option argument "{option}"\nUsage: qconf -help')
    expected = ACTIONS[option].operands.split()
    least = sum(not word.startswith("[") for word in expected)
    repeats = bool(expected) and expected[-1] == "NAME..."
    if len(operands) < least or (len(operands) > len(expected) and not repeats):
        raise CommandError(f"error: usage: qconf {option} {' '.join(expected)}")
    try:
        return ACTIONS[option].run(call, *operands) or 0
    except BadFile as error:
        raise CommandError(f"error: {error}") from None
    except Refused as refusal:
        raise CommandError(str(refusal)) from None
