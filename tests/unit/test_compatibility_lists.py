"""The lists of flags and attributes in `docs/compatibility.md` are those of the code."""

import re
from pathlib import Path

import pytest
from support.commands import answer

from gridherd.dialects.gridengine.advance import RESERVATION_OPTIONS
from gridherd.dialects.gridengine.alter import QALTER_OPTIONS
from gridherd.dialects.gridengine.arguments import Syntax
from gridherd.dialects.gridengine.config import objects
from gridherd.dialects.gridengine.config.complexes import COMPLEX
from gridherd.dialects.gridengine.config.forms import REPORTED, Inert
from gridherd.dialects.gridengine.config.quota_sets import QUOTA_SET
from gridherd.dialects.gridengine.interactive import LOGIN_OPTIONS, REMOTE_OPTIONS
from gridherd.dialects.gridengine.options import NO_EFFECT, OPTIONS, UNSUPPORTED
from gridherd.master.commands import (
    control,
    qacct,
    qconf,
    qhost,
    qmod,
    qquota,
    qresub,
    qselect,
    qstat,
    reservations,
)
from gridherd.master.commands.qconf_objects import KINDS
from gridherd.master.commands.serve import COMMANDS

PAGE = Path(__file__).parents[2] / "docs/compatibility.md"
PARSERS = {
    "qsub": OPTIONS,
    "qalter": QALTER_OPTIONS,
    "qrsh": REMOTE_OPTIONS,
    "qlogin": LOGIN_OPTIONS,
    "qresub": qresub.SYNTAX,
    "qdel": control.QDEL,
    "qhold": control.QHOLD,
    "qrls": control.QRLS,
    "qmod": qmod.SYNTAX,
    "qstat": qstat.SYNTAX,
    "qacct": qacct.SYNTAX,
    "qhost": qhost.SYNTAX,
    "qselect": qselect.SYNTAX,
    "qquota": qquota.SYNTAX,
    "qrsub": RESERVATION_OPTIONS,
    "qrstat": reservations.QRSTAT,
    "qrdel": reservations.QRDEL,
    "qconf": qconf.ACTIONS,
}
FORMS = {kind.noun: kind.form for kind in KINDS.values()} | {
    "complex": COMPLEX,
    "resource quota set": QUOTA_SET,
    "scheduler": objects.SCHEDULER,
    "global": objects.CLUSTER,
}


def table(heading):
    """For each row, the quoted words in each column."""
    pattern = rf"^\| {heading} \| Supported \| Without effect \|.*\n.*\n((?:\|.*\n)+)"
    rows = [
        line.split("|")[1:-1] for line in re.search(pattern, PAGE.read_text(), re.MULTILINE)[1].splitlines()
    ]
    return {
        name.strip(" `"): [set(" ".join(re.findall("`(.*?)`", cell)).split()) for cell in cells]
        for name, *cells in rows
    }


def flags_of(command):
    """Those that are supported, without effect, and refused with a message of their own."""
    parser = PARSERS[command]
    known = parser.flags if isinstance(parser, Syntax) else parser
    inert = {name for name, flag in known.items() if flag.purpose == NO_EFFECT}
    named = parser.unsupported if isinstance(parser, Syntax) else UNSUPPORTED * (command == "qsub")
    return set(known) - inert - {"-help"}, inert, set(named.split())


def attributes_of(noun):
    """Those that are supported, and without effect."""
    form = FORMS[noun]
    inert = {
        name for name, kind in form.attributes.items() if isinstance(kind, Inert) and kind is not REPORTED
    }
    return [{*form.attributes, *["limit"] * (form is QUOTA_SET)} - inert, inert]


def test_each_command_and_object_has_a_row():
    assert set(table("Command")) == set(PARSERS) == {name for name in COMMANDS if name.startswith("q")}
    assert set(table("Object")) == set(FORMS)


@pytest.mark.parametrize("command", PARSERS)
def test_a_commands_row_lists_its_flags(cluster, command):
    supported, inert, refused = table("Command")[command]
    *accepted, named = flags_of(command)
    assert [supported, inert] == accepted
    assert named <= refused
    for flag in refused:
        code, _, error = answer(cluster, f"{command} {flag} 1")
        assert code and re.search(f'(option argument "|not support .*){flag}', error)


@pytest.mark.parametrize("noun", FORMS)
def test_an_objects_row_lists_its_attributes(noun):
    assert table("Object")[noun] == attributes_of(noun)
    with pytest.raises(ValueError, match='unknown attribute name "flavour"'):
        FORMS[noun].check("flavour", "NONE")
