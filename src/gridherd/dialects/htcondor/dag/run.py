"""One run of a DAG, as a state machine.

A node goes through up to three steps: its PRE script, its job and its POST script. `next_node` names a
step that may begin, and changes nothing that matters. Only facts change the state, so the same
facts in the same order rebuild it after a crash.
"""

import math
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from gridherd.dialects.htcondor.dag.graph import Dag, Dependency, Node
from gridherd.model.codec import Record

# A step's value is its exit code, minus its signal, or one of these.
NOT_STARTED, REMOVED, PRE_FAILED = -1001, -1002, -1004


class Began(Record, frozen=True, tag="began"):
    node: str


class Queued(Record, frozen=True, tag="queued"):
    node: str
    cluster: int
    procs: int


class Ended(Record, frozen=True, tag="ended"):
    node: str
    value: int


class Removed(Record, frozen=True, tag="removed"):
    """The DAG's own job has been removed."""


Fact = Began | Queued | Ended | Removed


class Step(StrEnum):
    WAITING = "waiting"
    PRE = "PRE script"
    JOB = "job"
    POST = "POST script"
    DONE = "done"
    FAILED = "failed"
    # An ancestor has failed.
    FUTILE = "futile"


class Status(IntEnum):
    """The values of `$DAG_STATUS`."""

    OK = 0
    NODE_FAILED = 2
    ABORT = 3
    RM = 4


class Rules(NamedTuple):
    """0 is no limit."""

    max_jobs: int = 0
    max_pre: int = 20
    max_post: int = 20
    always_run_post: bool = False


@dataclass(slots=True)
class Progress:
    unmet: int
    step: Step = Step.WAITING
    # Its place in the line for its step, or None once that has begun.
    ticket: int | None = None
    retry: int = 0
    pre_value: int = -1
    job_value: int = 0
    job: Queued | None = None
    # Of the step that decided the node's last try.
    value: int = 0


_Line = list[tuple[int, int, Node]]


class Run:
    def __init__(self, dag: Dag, rules: Rules) -> None:
        self.dag, self._rules = dag, rules
        self.progress = {node: Progress(len(node.after)) for node in dag.nodes.values()}
        self.status = Status.OK
        self.counts = Counter({Step.WAITING: len(dag.nodes)})
        # The nodes whose step has begun, and how many there are for each step and category.
        self.active: dict[Node, None] = {}
        self.active_counts = Counter[Step]()
        self._in_category = Counter[str]()
        self._lines: dict[Step, _Line] = {Step.POST: [], Step.PRE: [], Step.JOB: []}
        self._throttled: dict[str, _Line] = {}
        self._tickets = count()
        self._parents_done = Counter[Dependency]()
        self._doomed: set[Dependency] = set()
        self._halt_code: int | None = None
        # Marked first, so that a parent that is done does not start a child that is done too.
        for node in (done := [node for node in dag.nodes.values() if node.done]):
            self._enter(node, Step.DONE)
        for node in dag.nodes.values():
            if not (node.after or node.done or node is dag.final):
                self._start(node)
        for node in done:
            self._free_children(node)
        self._consider_final()

    @property
    def exit_code(self) -> int | None:
        """None until the run is over."""
        if self._has_work():
            return None
        if self.dag.final:
            return int(self.progress[self.dag.final].step is not Step.DONE)
        return int(self.status is not Status.OK) if self._halt_code is None else self._halt_code

    @property
    def needs_rescue(self) -> bool:
        """As in DAGMan, also if the final node has made a success of a failure."""
        return bool(self.exit_code or (self.status and self._halt_code != 0))

    def is_unwanted(self, node: Node) -> bool:
        """Whether what runs for it is to be stopped."""
        return self._halt_code is not None and node is not self.dag.final

    def next_node(self, *, jobs: bool = True) -> Node | None:
        limits = {
            Step.POST: self._rules.max_post,
            Step.PRE: self._rules.max_pre,
            Step.JOB: self._rules.max_jobs,
        }
        for step, line in self._lines.items():
            if self.active_counts[step] >= (limits[step] or math.inf) or (step is Step.JOB and not jobs):
                continue
            while line:
                _, ticket, node = line[0]
                if ticket != self.progress[node].ticket or self.is_unwanted(node):
                    heappop(line)
                elif step is Step.JOB and self._is_throttled(node.category):
                    heappush(self._throttled.setdefault(node.category, []), heappop(line))
                else:
                    return node
        return None

    def apply(self, fact: Fact) -> None:
        if isinstance(fact, Removed):
            self._halt(Status.RM, 2)
        elif isinstance(fact, Began):
            self._count_active(node := self.dag.nodes[fact.node], 1)
            self.active[node] = self.progress[node].ticket = None
        elif isinstance(fact, Queued):
            self.progress[self.dag.nodes[fact.node]].job = fact
        else:
            self._count_active(node := self.dag.nodes[fact.node], -1)
            del self.active[node]
            self._end_step(node, fact.value)
        self._consider_final()

    def _is_throttled(self, category: str) -> bool:
        return self._in_category[category] >= self.dag.throttles.get(category, math.inf)

    def _count_active(self, node: Node, change: int) -> None:
        self.active_counts[step := self.progress[node].step] += change
        if step is Step.JOB:
            self._in_category[node.category] += change
            if change < 0 and (waiting := self._throttled.get(node.category)):
                heappush(self._lines[step], heappop(waiting))

    def _end_step(self, node: Node, value: int) -> None:
        progress = self.progress[node]
        if progress.step is Step.PRE:
            progress.pre_value = value
            if value == node.pre_skip:
                return self._end_try(node, 0)
            if self._aborts(node, value):
                return self._end_try(node, value or REMOVED)
            if value == 0:
                return self._enter(node, Step.JOB)
            if node.post and self._rules.always_run_post:
                progress.job_value = PRE_FAILED
                return self._enter(node, Step.POST)
        elif progress.step is Step.JOB and node.post:
            progress.job_value = value
            return self._enter(node, Step.POST)
        else:
            self._aborts(node, value)
        return self._end_try(node, value)

    def _aborts(self, node: Node, value: int) -> bool:
        if node.abort and node.abort[0] == value:
            self._halt(Status.ABORT, node.abort[1])
            return True
        return False

    def _halt(self, status: Status, code: int) -> None:
        if self._halt_code is None:
            self.status, self._halt_code = status, code

    def _end_try(self, node: Node, value: int) -> None:
        progress = self.progress[node]
        progress.value = value
        if value == 0:
            self._enter(node, Step.DONE)
            self._free_children(node)
        elif progress.retry < node.retries and value != node.unless_exit and not self.is_unwanted(node):
            progress.retry, progress.job = progress.retry + 1, None
            self._start(node)
        else:
            self._enter(node, Step.FAILED)
            self.status = self.status or Status.NODE_FAILED
            self._doom_descendants(node)

    def _start(self, node: Node) -> None:
        self._enter(node, Step.PRE if node.pre else Step.JOB)

    def _enter(self, node: Node, step: Step) -> None:
        progress = self.progress[node]
        self.counts[progress.step] -= 1
        self.counts[step] += 1
        progress.step = step
        if step in self._lines:
            progress.ticket = next(self._tickets)
            heappush(self._lines[step], (-node.priority, progress.ticket, node))

    def _free_children(self, node: Node) -> None:
        for dependency in node.before:
            self._parents_done[dependency] += 1
            if self._parents_done[dependency] == len(dependency.parents):
                for child in dependency.children:
                    self.progress[child].unmet -= 1
                    if not self.progress[child].unmet and self.progress[child].step is Step.WAITING:
                        self._start(child)

    def _doom_descendants(self, node: Node) -> None:
        failed = [node]
        while failed:
            for dependency in [line for line in failed.pop().before if line not in self._doomed]:
                self._doomed.add(dependency)
                for child in dependency.children:
                    if self.progress[child].step is Step.WAITING:
                        self._enter(child, Step.FUTILE)
                        failed.append(child)

    def _has_work(self) -> bool:
        if self._halt_code is None:
            return any(self.counts[step] for step in self._lines)
        return bool(self.active or (self.dag.final and self.progress[self.dag.final].step in self._lines))

    def _consider_final(self) -> None:
        if (final := self.dag.final) and self.progress[final].step is Step.WAITING and not self._has_work():
            self._start(final)
