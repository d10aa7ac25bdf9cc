"""What can be told of an expression without evaluating it."""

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
        references: set[Reference] = set()
        # `ad.name` falls back on the ads around `ad`, so these names may be looked up on either side.
        selected: set[str] = set()
        pending: list[tuple[Node, int, tuple[frozenset[str], ...]]] = [(root, 1, ())]
        while pending:
            node, depth, records = pending.pop()
            self.depth = max(self.depth, depth)
            self.steps += 1 + _characters(node) // CHARACTERS_PER_STEP
            if isinstance(node, tree.Name):
                if node.scope in ("target", "root") or not any(node.key in names for names in records):
                    references.update(self._note_name(node))
            elif isinstance(node, tree.Call):
                self._note_call(node)
            elif isinstance(node, tree.Select):
                selected.add(node.name.lower())
            elif isinstance(node, tree.Record):
                records = (*records, frozenset(name.lower() for name in node.names))
            depth += type(node) is not tree.Brackets
            pending.extend((part, depth, records) for part in node.parts)
        self.references = frozenset(references)
        self.selected = tuple(selected)
        self.reads_clock |= "currenttime" in selected

    def _note_name(self, node: tree.Name) -> list[Reference]:
        self.reads_clock |= node.key == "currenttime"
        if not node.scope and node.key in tree.AD_NAMES:
            self.opaque = True
            if node.key in ("my", "target"):
                return []
        return [Reference("my" if node.scope == "root" else node.scope, node.key)]

    def _note_call(self, node: tree.Call) -> None:
        self.opaque |= node.key in _OPAQUE
        self.is_random |= node.key == "random"
        self.reads_clock |= node.key in _CLOCKS or (node.key in _CLOCKS_WITHOUT_ARGUMENTS and not node.parts)


def _characters(node: Node) -> int:
    if isinstance(node, tree.Literal):
        return len(node.value) if isinstance(node.value, str) else 0
    if isinstance(node, tree.Record):
        return sum(map(len, node.names))
    return len(node.name) if isinstance(node, (tree.Name, tree.Call, tree.Select)) else 0
