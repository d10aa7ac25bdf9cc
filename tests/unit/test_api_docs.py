"""The OpenAPI document and docs/api.md, against the code."""

import ast
import json
import re
from pathlib import Path

import gridherd
from gridherd.core.transactions import _FATAL
from gridherd.master.remote import openapi, problems
from gridherd.master.remote.routes import ROUTES
from gridherd.model.api.problems import REFUSALS
from gridherd.model.journal import EventKind
from gridherd.model.refusals import Refusal

MANUAL = (Path(__file__).parents[2] / "docs/api.md").read_text()


def first_column(heading):
    table = MANUAL.partition(f"\n| `{heading}` |")[2].partition("\n\n")[0]
    return [word for row in table.splitlines()[2:] for word in re.findall(r"`(\w+)`", row.split("|")[1])]


def codes_raised():
    """SOAP and the dashboard have their own."""
    for path in Path(gridherd.__file__).parent.rglob("*.py"):
        if path.parts[-2] not in ("soap", "dashboard") and "Problem(" in (text := path.read_text()):
            for call in ast.walk(ast.parse(text)):
                if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "Problem":
                    yield from (
                        part.value for part in ast.walk(call.args[1]) if isinstance(part, ast.Constant)
                    )


def test_the_manual_lists_each_code_once():
    tables = [*problems._CODES.values(), *_FATAL, *(code for code, _ in REFUSALS.values()), "refused"]
    assert sorted(first_column("code")) == sorted({*codes_raised(), *tables})


def test_the_manual_lists_each_kind_of_event():
    assert sorted(first_column("kind")) == sorted(EventKind)


def test_refusals_that_share_a_message_are_told_apart():
    assert len(Refusal) == len(Refusal.__members__)


def test_the_document_has_each_route_once_and_no_loose_reference():
    document = openapi.document(ROUTES)
    ids = {operation["operationId"] for path in document["paths"].values() for operation in path.values()}
    assert len(ids) == len(ROUTES)
    references = re.findall(r'"#/components/(\w+)/(\w+)"', json.dumps(document))
    assert references and all(name in document["components"][kind] for kind, name in references)
