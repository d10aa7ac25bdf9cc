"""What can be told of an expression without evaluating it."""

from collections.abc import Sequence
from typing import NamedTuple

from gridherd.classad import tree
from gridherd.classad.limits import CHARACTERS_PER_STEP
from gridherd.classad.tree import Node

# Functions that look up names which their arguments do not show, or look them up in other ads.
_OPAQUE = frozenset(["eval", "evalineachcontext", "countmatches", "unresolved"])
_CLOCKS = frozenset(["time", "currenttime", "daytime", "timezoneoffset"])
_CLOCKS_WITHOUT_ARGUMENTS = frozenset(["abstime", "formattime", "splittime"])


class Reference(NamedTuple):
    scope: str
    name: str


class Survey:
    __slots__ = ("depth", "is_random", "opaque", "reads_clock", "references", "selected", "steps")

    def __init__(self, root: Node) -> None:
        self.depth = self.steps = 0
        self.is_random = self.opaque = self.reads_clock = False
        references: set[tuple[str, str]] = set()
        # `ad.name` falls back on the ads around `ad`, so these names may be looked up on either side.
        selected: set[str] = set()
        # Siblings, their depth, and the names that each nested ad around them defines.
        pending: list[tuple[Sequence[Node], int, tuple[frozenset[str], ...]]] = [((root,), 1, ())]
        characters = 0
        while pending:
            nodes, depth, records = pending.pop()
            self.depth = max(self.depth, depth)
            self.steps += len(nodes)
            for node in nodes:
                within = records
                if type(node) is tree.Name:
                    characters += len(node.key)
                    if not (records and _is_defined(node, records)):
                        references.add((node.scope, node.key))
                elif type(node) is tree.Literal:
                    characters += len(node.value) if type(node.value) is str else 0
                elif type(node) is tree.Call:
                    characters += len(node.key)
                    self._note_call(node)
                elif type(node) is tree.Select:
                    characters += len(node.name)
                    selected.add(node.name.lower())
                elif type(node) is tree.Record:
                    characters += sum(map(len, node.names))
                    within = (*records, frozenset(map(str.lower, node.names)))
                if node.parts:
                    pending.append((node.parts, depth + (type(node) is not tree.Brackets), within))
        self.steps += characters // CHARACTERS_PER_STEP
        self.references = frozenset(
            Reference("my" if scope == "root" else scope, name) for scope, name in references
        )
        self.selected = tuple(selected)
        self.reads_clock |= "currenttime" in selected or any(name == "currenttime" for _, name in references)
        self.opaque |= any(not scope and name in tree.AD_NAMES for scope, name in references)

    def _note_call(self, node: tree.Call) -> None:
        self.opaque |= node.key in _OPAQUE
        self.is_random |= node.key == "random"
        self.reads_clock |= node.key in _CLOCKS or (node.key in _CLOCKS_WITHOUT_ARGUMENTS and not node.parts)


def _is_defined(name: tree.Name, records: Sequence[frozenset[str]]) -> bool:
    return name.scope in ("", "my") and any(name.key in names for names in records)
