"""What makes a route's setting valid."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gridherd.model.routing import EngineKind
from gridherd.model.settings import GLOBAL, HostSetting, Queue, Resource, Route, Settings

MOST_IN_FLIGHT = 1_000_000
# It is also a host's and a directory's name, and stands in the engine's job names.
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
_DIRECTIVES = {
    EngineKind.SLURM: (re.compile(r"--?[A-Za-z].*"), 'an option of sbatch, such as "--qos=short"'),
    EngineKind.HTCONDOR: (
        re.compile(r"\+?[A-Za-z_][\w.]*\s*=.*(?<!\\)"),
        'a line of a submit description, such as "nice_user = true"',
    ),
}


class Fault(NamedTuple):
    # Empty if it lies in the name.
    key: str
    text: str
    # A name that is unknown, and those that it may stand for.
    word: str = ""
    choices: Collection[str] = ()


def faults_of(route: Route, settings: Settings) -> Iterator[Fault]:
    yield from _clashes(route, settings)
    yield from _faults_in_text(route)
    if route.engine is EngineKind.HTCONDOR and route.partition:
        yield Fault("partition", 'HTCondor has no partitions; to have none, write partition = ""')
    if route.engine is EngineKind.SLURM and not route.shared_filesystem:
        yield Fault("shared_filesystem", "Slurm moves no files, so only HTCondor can do without")
    if not 1 <= route.max_in_flight <= MOST_IN_FLIGHT:
        yield Fault("max_in_flight", f"it must be from 1 to {MOST_IN_FLIGHT:,}")
    known = settings.all(Resource)
    for name in route.resources:
        if name not in known:
            yield Fault("resources", f'complex attribute "{name}" does not exist', name, known)


def _clashes(route: Route, settings: Settings) -> Iterator[Fault]:
    name = route.name
    if not _NAME.fullmatch(name):
        yield Fault("", f'"{name}" is not a valid name for a route: use up to 64 letters, digits and . _ -')
    if name in settings.all(Queue):
        yield Fault("", f'a route appears as a queue of its name, and there is a queue "{name}" already')
    served = settings.hosts_in(place for queue in settings.all(Queue).values() for place in queue.hostlist)
    if name == GLOBAL or name in settings.all(HostSetting) or name in served:
        yield Fault("", f'a route appears as a host of its name, and there is a host "{name}" already')
    for other in settings.all(Route).values():
        if route.default and other.default and other.name != name:
            yield Fault("default", f'the routes "{name}" and "{other.name}" cannot both be the default')


def _faults_in_text(route: Route) -> Iterator[Fault]:
    paths = {"bin": route.bin, "config": route.config, "directory": route.directory}
    words = [("partition", route.partition), ("account", route.account)]
    words += [("resources", name) for name in route.resources.values()]
    for key, text in [*paths.items(), *words, *(("directives", line) for line in route.directives)]:
        if text and not text.isprintable():
            yield Fault(key, "it holds a control character, or is not UTF-8")
    for key, path in paths.items():
        if path and not path.startswith("/"):
            yield Fault(key, f'"{path}" is not an absolute path')
    for key, word in words:
        if word is not None and not re.fullmatch(r"[^\s\"'\\$]+", word):
            yield Fault(key, f'"{word}" is not a name: it is empty, or holds a blank, a quote, \\ or $')
    if route.min_version and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){0,3}", route.min_version):
        yield Fault("min_version", f'"{route.min_version}" is not a version such as "23.02"')
    pattern, what = _DIRECTIVES[route.engine]
    for line in route.directives:
        if not pattern.fullmatch(line):
            yield Fault("directives", f'"{line}" is not {what}')
