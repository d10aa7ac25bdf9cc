"""Programs written against a release go on working."""

import builtins
import difflib
import re

import msgspec
import pytest
from promises import surface

import gridherd
from gridherd.model.codec import decode, read_answer

PROMISE = """\
tests/promises/snapshots/{name} no longer describes the code:

{difference}

Programs that were written against a release, and all that it has stored, must work with every later one.
- A line that is new is a new promise. A new field that callers send, or that is stored, needs a default.
- A line that is gone or changed breaks one. Keep the old name beside the new. For a stored record, add a step
  to spool/schema.py; a default counts, as it is not stored. Only the name of a record's class is free.
Once that holds, run `make snapshots`. docs/contributing.md has the rules."""
STANDARD = {"Any", "Exception", "Iterable", "Iterator", "Literal", "Mapping", "NoneType", "Path", "PathLike"}


@pytest.mark.parametrize("name", surface.SNAPSHOTS)
def test_the_snapshot_holds(name):
    promised, found = (surface.DIRECTORY / name).read_text(), surface.SNAPSHOTS[name]()
    if found != promised:
        lines = difflib.unified_diff(
            promised.splitlines(), found.splitlines(), "promised", "now", lineterm=""
        )
        pytest.fail(PROMISE.format(name=name, difference="\n".join(lines)), pytrace=False)


def test_each_type_that_the_client_takes_or_returns_is_exported():
    named = set(re.findall(r"(?<!\")\b[A-Z][a-z]\w+", surface.python()))
    assert named - STANDARD - set(dir(builtins)) == set(gridherd.__all__) - {"__version__"}


def test_a_client_reads_the_words_and_fields_of_a_later_master():
    known = dict.fromkeys(("host", "exit_code", "signal", "reason"))
    sent = known | {"cursor": "1", "kind": "teleported", "at": "", "job": 1, "procs": [], "distance": 7}
    assert read_answer(sent, gridherd.Event).kind == "teleported"
    assert read_answer(sent | {"kind": "held"}, gridherd.Event).kind is gridherd.EventKind.HELD
    with pytest.raises(ValueError, match="teleported"):
        decode(msgspec.json.encode(sent), gridherd.Event)
