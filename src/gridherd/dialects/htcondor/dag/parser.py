"""From a DAG file, and perhaps a rescue file, to a checked `Dag`. Everything raises `BadDag`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from gridherd.dialects.htcondor.dag.graph import BadDag, Dag, Dependency, Node
from gridherd.dialects.htcondor.dag.lines import Files, Read, Statement, shown

MAX_NODES = 500_000
# An ALL_NODES line makes one for each node.
MAX_SETTINGS = 10_000_000
_CYCLE_SHOWN = 10

_RESERVED = ("PARENT", "CHILD", "ALL_NODES")
_UNSUPPORTED = """
    SPLICE CONNECT PIN_IN PIN_OUT SERVICE PROVISIONER CONFIG SET_JOB_ATTR ENV DOT NODE_STATUS_FILE
    JOBSTATE_LOG SAVE_POINT_FILE REJECT DATA
""".split()
_VARIABLE = re.compile(r'\s*+(\+?[\w.]++)\s*+=\s*+"((?:[^"\\]++|\\.)*+)"(?!\S)', re.ASCII)


def parse_dag(paths: Sequence[str], read: Read) -> Dag:
    """Later files, such as a rescue file, add to the first."""
    parser, files = _Parser(), Files(read)
    # A line may name a node that is defined further down.
    others = [line for path in paths for line in files.statements(path) if not parser.define(line)]
    for line in others:
        parser.describe(line)
    for node in parser.nodes.values():
        if node.description is None and not node.is_subdag:
            node.description = parser.descriptions.get(node.source)
    _refuse_cycle(parser.nodes)
    return Dag(parser.nodes, parser.final, parser.throttles)


class _Parser:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.final: Node | None = None
        self.throttles: dict[str, int] = {}
        self.descriptions: dict[str, str] = {}
        self._settings = 0
        self._describers: dict[str, Callable[[Statement], None]] = {
            "PARENT": self._parent,
            "VARS": self._vars,
            "RETRY": self._retry,
            "SCRIPT": self._script,
            "PRE_SKIP": self._pre_skip,
            "ABORT-DAG-ON": self._abort,
            "PRIORITY": self._priority,
            "CATEGORY": self._category,
            "MAXJOBS": self._max_jobs,
            "DONE": self._done,
        }

    def define(self, line: Statement) -> bool:
        """Return whether the line was one that defines something."""
        if line.keyword in ("JOB", "NODE", "FINAL", "SUBDAG"):
            self._node(line)
        elif line.keyword == "SUBMIT-DESCRIPTION":
            if (name := line.word("the name")) in self.descriptions or line.block is None:
                raise line.error("it needs a name of its own, and a description in braces")
            self.descriptions[name] = line.block
        elif line.keyword in self._describers:
            return False
        elif line.keyword in _UNSUPPORTED:
            raise BadDag(f"gridherd does not support {line.keyword}", line.place)
        elif "=" in line.keyword or line.rest().startswith("="):
            raise BadDag("this looks like a submit file; submit it with condor_submit", line.place)
        else:
            raise BadDag(f"{shown(line.keyword)} is not a DAG command", line.place)
        line.end()
        return True

    def describe(self, line: Statement) -> None:
        self._describers[line.keyword](line)
        line.end()

    def _node(self, line: Statement) -> None:
        if (is_subdag := line.keyword == "SUBDAG") and not line.take("EXTERNAL"):
            raise line.error("EXTERNAL is missing")
        name = self._new_name(line)
        source = line.place.path if line.block is not None else line.word("the file")
        node = self.nodes[name] = Node(name, line.place, source, line.block, is_subdag)
        while True:
            if line.take("DIR"):
                node.directory = line.word("the directory")
            elif line.take("NOOP"):
                node.noop = True
            elif line.keyword != "FINAL" and line.take("DONE"):
                node.done = True
            else:
                break
        if line.keyword == "FINAL":
            if self.final:
                raise line.error(f"{self.final.name} is the final node already")
            self.final = node

    def _new_name(self, line: Statement) -> str:
        name = line.word("the node's name")
        if name.upper() in _RESERVED or re.search(r'[+\s"]', name) or not name.isprintable():
            raise line.error(f"{shown(name)} cannot be a node's name")
        if earlier := self.nodes.get(name):
            place = earlier.place
            raise line.error(f"node {shown(name)} is defined already, in {place.path} (line {place.line})")
        if len(self.nodes) >= MAX_NODES:
            raise line.error(f"a DAG may have at most {MAX_NODES:,} nodes")
        return name

    def _named(self, line: Statement, name: str, *, final: bool = False) -> Node:
        if (node := self.nodes.get(name)) is None:
            raise line.error(f"unknown node {shown(name)}")
        if node is self.final and not final:
            raise line.error(f"it cannot apply to the final node {shown(name)}")
        return node

    def _targets(self, line: Statement, *, final: bool = False) -> list[Node]:
        if not line.take("ALL_NODES"):
            return [self._named(line, line.word("the node's name"), final=final)]
        self._spend(line, len(self.nodes))
        return [node for node in self.nodes.values() if node is not self.final]

    def _spend(self, line: Statement, settings: int) -> None:
        self._settings += settings
        if self._settings > MAX_SETTINGS:
            raise line.error(f"the nodes have more than {MAX_SETTINGS:,} settings")

    def _parent(self, line: Statement) -> None:
        names = list(iter(line.maybe_word, None))
        middle = next((at for at, name in enumerate(names) if name.upper() == "CHILD"), 0)
        if not 0 < middle < len(names) - 1:
            raise line.error("expected PARENT, some nodes, CHILD and some more")
        parents, children = (
            [self._named(line, name) for name in dict.fromkeys(side)]
            for side in (names[:middle], names[middle + 1 :])
        )
        dependency = Dependency(parents, children, line.place)
        for parent in parents:
            parent.before.append(dependency)
        for child in children:
            child.after.append(dependency)

    def _vars(self, line: Statement) -> None:
        nodes = self._targets(line, final=True)
        append = not line.take("PREPEND") and line.take("APPEND")
        text, at, variables = line.rest(), 0, {}
        while found := _VARIABLE.match(text, at):
            if found[1].lower().startswith("queue"):
                raise line.error(f"a name cannot begin with queue: {shown(found[1])}")
            at, variables[found[1]] = found.end(), re.sub(r'\\(["\\])', r"\1", found[2])
        if text[at:] or not variables:
            raise line.error(f'expected name="value", not {shown(text[at:].strip()) or "nothing"}')
        self._spend(line, len(nodes) * len(variables))
        for node in nodes:
            chosen, other = (node.appended, node.variables) if append else (node.variables, node.appended)
            for name, value in variables.items():
                # Of two spellings of a name, the later must come last.
                chosen.pop(name, None)
                other.pop(name, None)
                chosen[name] = value

    def _retry(self, line: Statement) -> None:
        nodes, retries = self._targets(line), line.integer("the number of retries", 0)
        unless_exit = line.integer("the exit value") if line.take("UNLESS-EXIT") else None
        for node in nodes:
            node.retries, node.unless_exit = retries, unless_exit

    def _script(self, line: Statement) -> None:
        if (kind := line.word("PRE or POST").upper()) in ("DEFER", "DEBUG", "HOLD"):
            raise BadDag(f"gridherd does not support SCRIPT {kind}", line.place)
        if kind not in ("PRE", "POST"):
            raise line.error(f"expected PRE or POST, not {shown(kind)}")
        nodes = self._targets(line, final=True)
        command = (line.word("the program"), *line.rest().split())
        for node in nodes:
            node.pre, node.post = (command, node.post) if kind == "PRE" else (node.pre, command)

    def _pre_skip(self, line: Statement) -> None:
        nodes, code = self._targets(line, final=True), line.integer("the exit code", 1, 255)
        for node in nodes:
            node.pre_skip = code

    def _abort(self, line: Statement) -> None:
        nodes, value = self._targets(line), line.integer("the exit value")
        code = line.integer("the DAG's exit code", 0, 255) if line.take("RETURN") else value
        for node in nodes:
            node.abort = value, code if 0 <= code <= 255 else 1

    def _priority(self, line: Statement) -> None:
        nodes, priority = self._targets(line), line.integer("the priority")
        for node in nodes:
            node.priority = priority

    def _category(self, line: Statement) -> None:
        nodes, category = self._targets(line), line.word("the category")
        for node in nodes:
            node.category = category

    def _max_jobs(self, line: Statement) -> None:
        category = line.word("the category")
        self.throttles[category] = line.integer("the number of jobs", 1)

    def _done(self, line: Statement) -> None:
        self._named(line, line.word("the node's name")).done = True


def _refuse_cycle(nodes: dict[str, Node]) -> None:
    """Take away nodes that have no parents left. Each one that stays has a parent that stays."""
    blocked = {node: len(node.after) for node in nodes.values() if node.after}
    free, passed = [node for node in nodes.values() if not node.after], Counter[Dependency]()
    while free:
        for dependency in free.pop().before:
            passed[dependency] += 1
            for child in dependency.children if passed[dependency] == len(dependency.parents) else ():
                blocked[child] -= 1
                if not blocked[child]:
                    del blocked[child]
                    free.append(child)
    if blocked:
        raise _cycle_above(next(iter(blocked)), blocked, passed)


def _cycle_above(node: Node, blocked: dict[Node, int], passed: Counter[Dependency]) -> BadDag:
    path: dict[Node, Dependency] = {}
    while node not in path:
        path[node] = next(line for line in node.after if passed[line] < len(line.parents))
        node = next(parent for parent in path[node].parents if parent in blocked)
    cycle = list(path)[list(path).index(node) :]
    names = [shown(member.name) for member in (node, *reversed(cycle))]
    names[_CYCLE_SHOWN:-1] = ["..."] if len(names) > _CYCLE_SHOWN + 1 else []
    return BadDag(f"the DAG has a cycle: {' -> '.join(names)}", path[node].place)
