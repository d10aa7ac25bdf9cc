"""A DAG as its files describe it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gridherd.dialects.htcondor.submit.errors import Place


class BadDag(Exception):
    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(f"{place.path} (line {place.line}): {message}" if place else message)


@dataclass(slots=True, eq=False)
class Node:
    name: str
    place: Place
    # A submit file, the name of a description in the DAG file, or the DAG file of a sub-DAG.
    source: str
    description: str | None = None
    is_subdag: bool = False
    directory: str = ""
    noop: bool = False
    done: bool = False
    # Macros that the submit description can override, and those that override it.
    variables: dict[str, str] = field(default_factory=dict)
    appended: dict[str, str] = field(default_factory=dict)
    pre: tuple[str, ...] = ()
    post: tuple[str, ...] = ()
    pre_skip: int | None = None
    retries: int = 0
    unless_exit: int | None = None
    # The value that aborts the DAG, and what the DAG then exits with.
    abort: tuple[int, int] | None = None
    priority: int = 0
    category: str = ""
    # The lines in which it is a child, and those in which it is a parent.
    after: list["Dependency"] = field(default_factory=list)
    before: list["Dependency"] = field(default_factory=list)

    def parents(self) -> Iterator["Node"]:
        return (parent for dependency in self.after for parent in dependency.parents)


@dataclass(slots=True, eq=False)
class Dependency:
    """One `PARENT` line. It stays whole, so 1,000 parents of 1,000 children cost 2,000 links."""

    parents: list[Node]
    children: list[Node]
    place: Place


class Dag(NamedTuple):
    # In the order of the file, and with the final node.
    nodes: dict[str, Node]
    final: Node | None
    # The most jobs at once, by category.
    throttles: dict[str, int]
