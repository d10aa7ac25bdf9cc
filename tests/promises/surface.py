"""The public surface as text. Descriptions are left out, so that rewording changes no snapshot."""

import ast
import inspect
import json
import re
from enum import Enum
from pathlib import Path
from types import UnionType
from typing import Annotated, Union, get_args, get_origin

import click
import msgspec

import gridherd
from gridherd.cli.catalogue import ENTRIES
from gridherd.cli.menu import load
from gridherd.dialects.toml import issuers, routes, site, tables
from gridherd.master.doctor.checks import CHECKS
from gridherd.master.monitoring import metrics
from gridherd.master.monitoring.meters import Meters
from gridherd.master.remote import openapi
from gridherd.master.remote.routes import ROUTES
from gridherd.model.api.operations import Body
from gridherd.model.codec import tag_of
from gridherd.model.membership import MemberStatus
from gridherd.model.reasons import Reason
from gridherd.model.settings import UserRule
from gridherd.simulator.schedule import Figures
from promises import records

DIRECTORY = Path(__file__).with_name("snapshots")
ROOT = Path(__file__).parents[2]
WIDTH = 160


def api():
    document = _without_prose(json.loads(json.dumps(openapi.document(ROUTES))))
    del document["info"]
    for operation in (operation for path in document["paths"].values() for operation in path.values()):
        answers = operation["responses"]
        operation["problems"] = [int(status) for status in answers if "$ref" in answers[status]]
        operation["responses"] = {status: each for status, each in answers.items() if "$ref" not in each}
    return _laid_out(document) + "\n"


def _without_prose(node):
    if isinstance(node, list):
        return list(map(_without_prose, node))
    if isinstance(node, dict):
        # A field of such a name has a schema as its value.
        prose = {key for key in ("description", "summary", "title") if isinstance(node.get(key), str)}
        return {key: _without_prose(node[key]) for key in sorted(node.keys() - prose)}
    return node


def _laid_out(node, indent=""):
    if len(line := json.dumps(node)) <= WIDTH or isinstance(node, str):
        return line
    inner = indent + " "
    if isinstance(node, list):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in node) + f"\n{indent}]"
    items = (f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in node.items())
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"


def python():
    lines = []
    for name in sorted(set(gridherd.__all__) - {"__version__"}):
        if not isinstance(kind := getattr(gridherd, name), type):
            lines.append(f"{name} = {_alias(kind)}")
            continue
        bases = [
            base.__name__ for base in kind.__mro__[1:] if base.__name__ in (*gridherd.__all__, "Exception")
        ]
        lines += [f"{name}({', '.join(bases)})", *(f"    {member}" for member in _members(kind))]
    # The modules are private.
    return re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Za-z])", "", _text(lines))


def _alias(kind):
    if get_origin(kind) is Annotated:
        return _alias(get_args(kind)[0])
    parts = list(map(_alias, get_args(kind)))
    if get_origin(kind) in (Union, UnionType):
        return " | ".join(parts)
    return kind.__name__ + f"[{', '.join(parts)}]" * bool(parts)


def _members(kind):
    if issubclass(kind, Enum):
        yield from (f"{member.name} = {member.value!r}" for member in kind)
        return
    if issubclass(kind, msgspec.Struct):
        yield from map(records.field_text, msgspec.inspect.type_info(kind).fields)
    if issubclass(kind, Body):
        given = inspect.signature(kind).parameters.values()
        yield from (f"{each.name} by position" for each in given if each.kind is not each.KEYWORD_ONLY)
    for name, member in sorted(vars(kind).items()):
        is_made_by_users = name == "__init__" and kind in (gridherd.Client, gridherd.ApiError)
        if isinstance(member, property) and not name.startswith("_"):
            yield f"{name}: {inspect.formatannotation(inspect.signature(member.fget).return_annotation)}"
        elif inspect.isfunction(member) and (is_made_by_users or not name.startswith("_")):
            yield f"{name}{_signature(member)}"


def _signature(function):
    """From the source, as each version of Python prints annotations in its own way."""
    (definition,) = ast.parse("if 1:\n" + inspect.getsource(function)).body[0].body
    return f"({ast.unparse(definition.args)}) -> {ast.unparse(definition.returns)}"


def commands():
    own = [line for name in sorted(ENTRIES) for line in _usage(f"gridherd {name}", load(name))]
    return _text([*sorted(path.name for path in (ROOT / "bin").iterdir() if path.is_file()), *own])


def _usage(path, command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    yield " ".join([path, *(each.make_metavar(click.Context(command)) for each in arguments)])
    for option in sorted(set(command.params) - set(arguments), key=lambda option: option.opts):
        value = "|".join(option.type.choices) if isinstance(option.type, click.Choice) else "VALUE"
        names = ", ".join(option.opts + option.secondary_opts)
        yield f"    {names}" + f" {value}" * (not option.is_flag) + "..." * option.multiple
    for name, inner in sorted(getattr(command, "commands", {}).items()):
        yield from _usage(f"{path} {name}", inner)


def settings():
    keys = {section: form.attributes for section, form in tables.SECTIONS.items()} | {
        tables.ROLES_SECTION: tables.ROLES,
        tables.MACHINE_SECTION: [tables.EXPRESSION],
        issuers.ISSUER_SECTION: [*issuers.ISSUER_KEYS, *(f"map.{key}" for key in UserRule.__struct_fields__)],
        routes.ROUTE_SECTION: routes.ROUTE_KEYS,
        site.SITE_SECTION: site.SITE_KEYS,
    }
    special = f"queue.{tables.ON}", f"quota.{tables.LIMIT}", f"*.{tables.REMOVE}"
    return _text(
        sorted({*special, *(f"{section}.{key}" for section, names in keys.items() for key in names)})
    )


def words():
    """What programs match on, and the OpenAPI document does not list."""
    groups = {
        "problem": problem_codes(),
        "reason": [f"{tag_of(kind)}: {' '.join(kind.__struct_fields__)}" for kind in _leaves(Reason)],
        "metric": _metrics(),
        "doctor": [check.__name__ for check in CHECKS],
        "host list --json": MemberStatus.__struct_fields__,
        "simulate --json": Figures.__annotations__,
    }
    return _text(f"{group} {word}" for group, found in groups.items() for word in sorted(found))


def problem_codes():
    """From the manual, which `test_api_docs.py` holds to the code."""
    table = (ROOT / "docs/api.md").read_text().partition("\n| `code` |")[2].partition("\n\n")[0]
    return [code for row in table.splitlines()[2:] for code in re.findall(r"`(\w+)`", row.split("|")[1])]


def _metrics():
    """Some gauges are there only with PostgreSQL, a host or a route, so they are found in the source."""
    for call in ast.walk(ast.parse(inspect.getsource(metrics))):
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "_gauge":
            yield f"gridherd_{call.args[0].value} gauge {call.args[2].value}".strip()
    for family in Meters().registry.collect():
        if family.name.startswith("gridherd_"):
            labels = sorted({label for sample in family.samples for label in sample.labels})
            yield " ".join([family.name, family.type, *labels])


def _leaves(kind):
    return [leaf for below in kind.__subclasses__() for leaf in _leaves(below)] or [kind]


def _text(lines):
    return "".join(f"{line}\n" for line in lines)


SNAPSHOTS = {
    "openapi.json": api,
    "python.txt": python,
    "commands.txt": commands,
    "settings.txt": settings,
    "words.txt": words,
    "records.txt": records.describe,
}
