"""The loop that carries out a run. Each fact is on the disk before anything is done because of it."""

import math
import os
import signal
import subprocess
import time
from contextlib import suppress

from gridherd.cli.dagman.journal import Journal
from gridherd.cli.dagman.link import Report, call
from gridherd.cli.dagman.node_jobs import Submitter
from gridherd.cli.following import Follower
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.dag import reports
from gridherd.dialects.htcondor.dag.graph import Node
from gridherd.dialects.htcondor.dag.jobs import Jobs
from gridherd.dialects.htcondor.dag.nodes import script_of
from gridherd.dialects.htcondor.dag.options import Options
from gridherd.dialects.htcondor.dag.run import (
    NOT_STARTED,
    REMOVED,
    Began,
    Ended,
    Fact,
    Queued,
    Removed,
    Run,
    Status,
    Step,
)
from gridherd.model.condor.dags import DagJob, DagRequest

STEPS_A_TURN = 50
SECONDS_BETWEEN_SUMMARIES = 1.0
_WHY_HALTED = {
    Status.ABORT: "DAG Abort: a node has returned its ABORT-DAG-ON value.",
    Status.RM: "DAG Removed: its own job has been removed.",
}
_WHY_SPOILT = "Node Error: another proc of this node has failed."


class Manager:
    def __init__(self, run: Run, job: DagJob, options: Options, journal: Journal, report: Report) -> None:
        self.jobs = Jobs()
        self._run, self._job, self._journal, self._report = run, job, journal, report
        self._max_idle = options.number("maxidle") or math.inf
        self._submitter = Submitter(run, job, options, report)
        self._log = Follower(f"{options.path}.nodes.log")
        self._scripts: dict[Node, subprocess.Popen[bytes]] = {}
        # How many procs the next node may be taken to have. The first is submitted alone.
        self._likely_procs = self._max_idle
        self._has_halted = False
        self._published: dict[str, int] = {}
        self._publish_at = 0.0

    def work(self, signals: int) -> int:
        """`signals` is a pipe that gets each signal's number. Return the DAG's exit code."""
        self._resume()
        while True:
            with suppress(BlockingIOError):
                if signal.SIGUSR1 in os.read(signals, 4096):
                    self._record(Removed())
            self._collect()
            self._stop_unwanted()
            if (code := self._run.exit_code) is not None:
                return code
            if begun := self._begin_steps():
                self._launch(begun)
            seconds = self._publish()
            self._log.wait(0 if begun else seconds, [signals])

    def _resume(self) -> None:
        """A script that was cut off runs again. A job is looked for by its key."""
        unqueued = []
        for node, progress in self._run.progress.items():
            if node in self._run.active and progress.step is Step.JOB and progress.job:
                self.jobs.add(progress.job)
            elif node in self._run.active:
                unqueued.append(node)
        self._launch(unqueued)

    def _record(self, fact: Fact) -> None:
        self._journal.add(fact)
        if not isinstance(fact, Ended):
            self._run.apply(fact)
            return
        progress = self._run.progress[node := self._run.dag.nodes[fact.node]]
        retry = progress.retry
        self._report.say(f"Node {node.name} {progress.step} {reports.say_value(fact.value)}.")
        self._run.apply(fact)
        if progress.retry > retry:
            self._report.say(f"Retrying node {node.name} (retry #{progress.retry} of {node.retries})...")

    def _collect(self) -> None:
        for node, script in list(self._scripts.items()):
            if (value := script.poll()) is not None:
                del self._scripts[node]
                self._record(Ended(node.name, value))
        held = len(self.jobs.held)
        for event in self._log.new_events():
            if ended := self.jobs.note(event):
                self._record(ended)
        if len(self.jobs.held) > held:
            self._report.say("Procs are held, and the DAG waits for them: condor_q -hold says why.")
        if self._log.is_removed:
            raise CommandError("the log of the nodes has been removed")

    def _stop_unwanted(self) -> None:
        removals = dict.fromkeys(self.jobs.spoilt, _WHY_SPOILT)
        self.jobs.spoilt.clear()
        if (why := _WHY_HALTED.get(self._run.status)) and not self._has_halted:
            self._has_halted = True
            self._report.say(why)
            self._journal.sync()
            for node in filter(self._run.is_unwanted, self._run.active):
                if script := self._scripts.get(node):
                    with suppress(ProcessLookupError):
                        os.killpg(script.pid, signal.SIGKILL)
                elif queued := self._run.progress[node].job:
                    removals[queued.cluster] = why
        if removals:
            call(DagRequest(self._job.id, removals=list(removals.items())), self._report)

    def _begin_steps(self) -> list[Node]:
        begun: list[Node] = []
        idle: float = self.jobs.not_running
        while len(begun) < STEPS_A_TURN and (node := self._run.next_node(jobs=idle < self._max_idle)):
            if self._run.progress[node].step is Step.JOB and not node.noop:
                idle += self._likely_procs
            self._record(Began(node.name))
            begun.append(node)
        return begun

    def _launch(self, nodes: list[Node]) -> None:
        self._journal.sync()
        to_submit = []
        for node in nodes:
            if self._run.progress[node].step is not Step.JOB:
                self._start_script(node)
            elif node.noop:
                self._record(Ended(node.name, 0))
            else:
                to_submit.append(node)
        for fact in self._submitter.submit(to_submit):
            self._record(fact)
            if isinstance(fact, Queued):
                self._report.say(f"Node {fact.node} is cluster {fact.cluster}, of {fact.procs} proc(s).")
                self.jobs.add(fact)
                self._likely_procs = fact.procs
                # Only if the journal has lost its end.
                if fact.cluster in self.jobs.passed_over:
                    self._log.rewind()

    def _start_script(self, node: Node) -> None:
        if self._run.is_unwanted(node):
            self._record(Ended(node.name, REMOVED))
            return
        command = script_of(self._run, node, self._job.id)
        self._report.say(f"Running {self._run.progress[node].step} of node {node.name}: {' '.join(command)}")
        try:
            self._scripts[node] = subprocess.Popen(command, cwd=node.directory or None, process_group=0)
        except OSError as error:
            self._report.say(f"ERROR: {error}")
            self._record(Ended(node.name, NOT_STARTED))

    def _publish(self) -> float:
        """Tell `condor_q` and the report. Return the seconds until there may be more to tell."""
        self._journal.sync()
        if (attributes := reports.attributes(self._run, self.jobs)) == self._published:
            return math.inf
        if (left := self._publish_at - time.monotonic()) > 0:
            return left
        self._report.say(*reports.summary(self._run, self.jobs))
        call(DagRequest(self._job.id, attributes=attributes), self._report)
        self._published, self._publish_at = attributes, time.monotonic() + SECONDS_BETWEEN_SUMMARIES
        return math.inf
