"""Submitting nodes. Each try of a node has a request key, so no crash can make two jobs of it."""

import os
import time
from collections.abc import Iterator
from contextlib import chdir

from gridherd.cli.dagman import files
from gridherd.cli.dagman.link import Report, call
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.dag.graph import Node
from gridherd.dialects.htcondor.dag.nodes import as_node, description_of
from gridherd.dialects.htcondor.dag.options import Options
from gridherd.dialects.htcondor.dag.run import NOT_STARTED, REMOVED, Ended, Queued, Run
from gridherd.dialects.htcondor.submit import SubmitError, Surroundings, expand
from gridherd.model.condor.dags import DagJob, DagRequest, Offer, Receipt
from gridherd.model.spec import Origin
from gridherd.wire import questions
from gridherd.wire.environment import original_environment
from gridherd.wire.locks import host_name


class Submitter:
    def __init__(self, run: Run, job: DagJob, options: Options, report: Report) -> None:
        self._run, self._job, self._options, self._report = run, job, options, report
        self._log = os.path.abspath(f"{options.path}.nodes.log")
        self._environment = original_environment()
        self._zone = {name: value for name, value in self._environment.items() if name == "TZ"}
        self._warned: set[str] = set()

    def submit(self, nodes: list[Node]) -> Iterator[Queued | Ended]:
        offers = {node: Offer(self._key(node)) for node in nodes}
        while offers:
            reply = call(DagRequest(self._job.id, list(offers.values())), self._report)
            if reply.job is None:
                raise CommandError(f"job {self._job.id} has left the queue")
            answered, offers = zip(offers, reply.receipts, strict=True), {}
            for node, receipt in answered:
                if isinstance(result := self._go_on(node, receipt), Offer):
                    offers[node] = result
                else:
                    yield result

    def _key(self, node: Node) -> str:
        return f"dag {self._job.id} {self._run.progress[node].retry} {node.name}"

    def _go_on(self, node: Node, receipt: Receipt) -> Offer | Queued | Ended:
        if receipt.procs:
            return Queued(node.name, receipt.cluster, receipt.procs)
        if self._run.is_unwanted(node):
            return Ended(node.name, REMOVED)
        try:
            if receipt.refusal:
                raise SubmitError(receipt.refusal)
            with chdir(node.directory or "."):
                return self._offer(node, receipt.cluster)
        except (SubmitError, CommandError, OSError) as error:
            self._report.say(f"ERROR: cannot submit node {node.name}: {error}")
            return Ended(node.name, NOT_STARTED)

    def _offer(self, node: Node, cluster: int) -> Offer:
        job, directory, key = self._job, os.getcwd(), self._key(node)
        if node.is_subdag:
            is_retry = bool(self._run.progress[node].retry)
            files.prepare(self._options.for_subdag(node.source, node.priority, is_retry=is_retry))
        surroundings = Surroundings(
            lambda asked: [questions.answer(question) for question in asked],
            directory,
            self._environment,
            job.owner,
            cluster,
            int(time.time()),
            time.localtime().tm_gmtoff,
            f"{key} {job.submitted_at}",
            job.architecture,
        )
        ads, warnings = expand(description_of(self._run, node, job.id), surroundings)
        if not ads.count:
            raise SubmitError("its description queues no job")
        self._report.say(*(f"Warning: {text}" for text in warnings if text not in self._warned))
        self._warned.update(warnings)
        ads = as_node(ads, node, job, self._log, self._options.number("priority"))
        return Offer(key, cluster, ads, Origin(host_name(), directory, self._zone))
